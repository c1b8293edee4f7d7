"""A real OpenID Connect server on loopback, oidc-provider-mock, with replies that a test can spoil."""

import threading

import oidc_provider_mock
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from flask import request
from oidc_provider_mock._app import OpenIDCode
from werkzeug.serving import make_server

ROLES = "admins=administrator; Support Team=operator:assistant; audit=auditor:*; staff=member:assistant"

# Its last release for Python 3.11 uses names that Authlib 1.10 has moved. These lead from the old to the new,
# in classes that only a server uses.
FlaskOAuth2Request.redirect_uri = property(lambda self: self.payload.redirect_uri)
FlaskOAuth2Request.data = property(lambda self: self.payload.data)
OpenIDCode.get_client_claims = lambda self, client: {"iss": self.get_jwt_config(None)["iss"], "aud": client.id}
OpenIDCode.resolve_client_private_key = lambda self, client: self.get_jwt_config(None)["key"]
OpenIDCode.get_client_algorithm = lambda self, client: self.get_jwt_config(None)["alg"]


class IdentityProvider:
    """`spoil` maps a path to a function that is given the real reply and returns another. `seen` has each request."""

    def __init__(self, tls=None, host="127.0.0.1"):
        self.spoil, self.seen = {}, {}
        app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        app.after_request(self._after)
        self._app, self._control = app, app.test_client()
        self._server = make_server("127.0.0.1", 0, app, threaded=True, ssl_context=tls)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def _after(self, reply):
        self.seen[request.path] = request.values.to_dict()
        return self._app.make_response(self.spoil.get(request.path, lambda reply: reply)(reply))

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def register(self, site_url, **client):
        """Returns the environment variables of a new client."""
        client = {"redirect_uris": [f"{site_url}/sign-in/callback/"], **client}
        made = self._control.post("/oauth2/clients", json=client).json
        return {
            "MESHSITE_OIDC_ISSUER": self.url,
            "MESHSITE_OIDC_CLIENT_ID": made["client_id"],
            "MESHSITE_OIDC_CLIENT_SECRET": made["client_secret"],
            "MESHSITE_OIDC_ROLES": ROLES,
        }

    def knows(self, subject, **claims):
        assert self._control.put(f"/users/{subject}", json=claims).status_code == 204

    def authorize(self, url, **form):
        """Sends the provider's own form, as the person would. Returns the address to which it sends them back."""
        return self._control.post(url, data=form).headers["Location"]

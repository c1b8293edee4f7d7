"""
Talks to the identity provider. Authlib speaks the protocol and checks the ID token; this says what went wrong.

Nothing is kept between sign-ins, so a provider's new keys and addresses apply at once.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

import requests
from asgiref.sync import async_to_sync
from authlib.common.errors import AuthlibBaseError
from authlib.integrations import base_client
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from authlib.integrations.requests_client import OAuth2Session
from django.db import connection
from django.http import HttpRequest
from joserfc.errors import JoseError
from requests.adapters import BaseAdapter

from decisions.errors import CallFailed
from decisions.providers.strict_json import UNSTORABLE
from decisions.providers.transport import exchange
from meshsite.sign_on.config import DISCOVERY_PATH, SignOn, is_protected
from meshsite.sign_on.people import Claims, SignOnFailed

DEADLINE_SECONDS = 10
LONGEST_SUBJECT = 255
ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
NAME_CLAIMS = ("preferred_username", "email", "name")
WRONG_CLIENT = "Check MESHSITE_OIDC_CLIENT_ID and MESHSITE_OIDC_CLIENT_SECRET."
# By the protocol's error code.
ADVICE = {
    "access_denied": "You declined, or it does not let you use Meshsite.",
    "invalid_client": WRONG_CLIENT,
    "unauthorized_client": WRONG_CLIENT,
    "invalid_scope": "Check MESHSITE_OIDC_SCOPES.",
    "invalid_grant": "The sign-in may have taken too long.",
}


class Unfinished(SignOnFailed):
    """The browser came back with a sign-in that it did not begin, that is too old, or that is already done."""


def begin(request: HttpRequest, sign_on: SignOn, *, callback: str, destination: str) -> str:
    """Notes a new sign-in in the session, and returns the address at the provider to which the browser goes."""
    with _explaining():
        client = _discover(sign_on)
        attempt = client.create_authorization_url(callback)
    client.save_authorize_data(request, redirect_uri=callback, destination=destination, **attempt)
    return str(attempt["url"])


def finish(request: HttpRequest, sign_on: SignOn) -> tuple[Claims, str]:
    """Checks what the browser brought back from the provider. Returns who it is, and the page that they wanted."""
    if "error" in request.GET:
        raise SignOnFailed(_refusal(request.GET["error"]), status=403)
    attempt = _framework().get_state_data(request.session, request.GET.get("state"))
    if not (attempt and request.GET.get("code")):
        raise Unfinished(
            "This sign-in was begun too long ago, in another browser or at another address of this site, or the "
            "browser blocks cookies.",
            status=400,
        )
    with _explaining():
        client = _discover(sign_on)
        token = client.authorize_access_token(request)
        if "id_token" not in token:
            raise SignOnFailed("The identity provider sent no ID token. Allow this client the scope “openid”.")
        said = dict(token["userinfo"])
        claims = _claims(said, sign_on)
        # Some providers keep the ID token small, and say the rest only when asked.
        lacking = not claims.name or (sign_on.rules and claims.groups is None)
        if lacking and "userinfo_endpoint" in client.server_metadata:
            claims = _claims({**client.userinfo(token=token), **said}, sign_on)
    return claims, attempt["destination"]


class _OurTransport(BaseAdapter):
    """Sends Authlib's requests as all others are sent: the same proxies, authorities and limits, and no redirects."""

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        url, body = str(request.url), request.body.encode() if isinstance(request.body, str) else request.body
        assert isinstance(body, bytes | None)
        headers = {
            name: str(request.headers[name]) for name in ("Authorization", "Content-Type") if name in request.headers
        }
        connection.close()  # A provider that hangs must not hold the pool's connections.
        try:
            reply = async_to_sync(exchange)(url, key="", deadline=DEADLINE_SECONDS, body=body, headers=headers)
        except CallFailed as error:
            raise SignOnFailed(f"No answer from the identity provider at {urlsplit(url).netloc}. {error}") from None
        # A refusal from the token endpoint is a 400 or a 401, whose body Authlib reads.
        if reply.status != 200 and not (body and reply.status in (400, 401)):
            advice = "Check MESHSITE_OIDC_ISSUER." if url.endswith(DISCOVERY_PATH) else ""
            advice = "It may be down." if reply.status >= 500 else advice
            raise SignOnFailed(f"The identity provider answered {reply.status} at {url}. {advice}".strip())
        response = requests.Response()
        response.status_code, response.raw, response.url = reply.status, BytesIO(reply.body), url
        return response

    def close(self) -> None:
        pass


class _Session(OAuth2Session):
    def get_adapter(self, url: str) -> BaseAdapter:
        return _OurTransport()


class _Client(DjangoOAuth2App):
    client_cls = _Session


def _framework() -> DjangoIntegration:
    return DjangoIntegration("sign_on")


def _discover(sign_on: SignOn) -> _Client:
    """Returns a client that has read the provider's description of itself."""
    url = sign_on.issuer + DISCOVERY_PATH
    client = _Client(
        _framework(),
        client_id=sign_on.client_id,
        client_secret=sign_on.client_secret,
        server_metadata_url=url,
        client_kwargs={"scope": sign_on.scopes, "code_challenge_method": "S256", "trust_env": False},
    )
    try:
        described = client.load_server_metadata()
    except base_client.MismatchingIssuerError:
        raise SignOnFailed(f"MESHSITE_OIDC_ISSUER is not the “issuer” that {url} gives. Copy it from there.") from None
    except (ValueError, AttributeError):
        raise SignOnFailed(f"{url} does not describe an identity provider. Check MESHSITE_OIDC_ISSUER.") from None
    for name in (*ENDPOINTS, *described.keys() & {"userinfo_endpoint"}):
        if not is_protected(str(described.get(name))):
            raise SignOnFailed(f"The identity provider gives no https address as its “{name}”, in {url}.")
    methods = described.get("token_endpoint_auth_methods_supported") or ()
    if "client_secret_post" in methods and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


@contextmanager
def _explaining() -> Iterator[None]:
    """Turns the libraries' errors into our own words. Theirs can quote a token."""
    try:
        yield
    except base_client.InvalidIDTokenError as error:
        claim = re.search(r"\b(iss|aud|azp|sub|nonce|at_hash)\b", error.description or "")
        late = re.search(r"expired|future|not valid yet", error.description or "")
        cause = f"its “{claim[1]}” is wrong or missing" if claim else "its signature does not fit the provider's keys"
        cause = "it is out of date or not yet valid. Check both machines' clocks" if late else cause
        raise SignOnFailed(f"The identity provider's ID token was refused: {cause}.") from None
    except base_client.InvalidUserInfoError:
        raise SignOnFailed("The identity provider's user information does not fit its ID token.") from None
    except AuthlibBaseError as error:
        raise SignOnFailed(_refusal(str(error.error))) from None
    except (JoseError, requests.RequestException, ValueError, KeyError, TypeError) as error:
        raise SignOnFailed(f"The identity provider's answer could not be read ({type(error).__name__}).") from None


def _refusal(code: str) -> str:
    """Repeats the error code only if it looks like one, since anyone can put words in a link to this site."""
    shown = f" ({code})" if re.fullmatch(r"[a-z_]{1,40}", code) else ""
    return f"The identity provider refused the sign-in{shown}. {ADVICE.get(code, 'Its own log may say why.')}"


def _claims(said: Mapping[str, Any], sign_on: SignOn) -> Claims:
    subject = said["sub"]
    if not (isinstance(subject, str) and 0 < len(subject) <= LONGEST_SUBJECT) or UNSTORABLE.search(subject):
        raise SignOnFailed(f"The identity provider's “sub” is not a text of 1 to {LONGEST_SUBJECT} characters.")
    name = next((said[claim] for claim in NAME_CLAIMS if said.get(claim) and isinstance(said[claim], str)), "")
    return Claims(subject, name, _groups(said, sign_on.groups_claim))


def _groups(said: Any, claim: str) -> frozenset[str] | None:
    """Reads the claim with this name, or else follows it as a path, such as `realm_access.roles`."""
    for step in [claim] if claim in said else claim.split("."):
        said = said.get(step) if isinstance(said, Mapping) else None
    if said is None:
        return None
    return frozenset(map(str, said if isinstance(said, list | Mapping) else [said]))

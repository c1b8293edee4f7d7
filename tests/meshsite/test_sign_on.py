"""Signing in through a real OpenID Connect server on loopback."""

import os
import socket
import ssl
import time
from contextlib import closing
from datetime import timedelta
from io import StringIO

import pytest
import trustme
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from joserfc import jwt
from joserfc.jwk import RSAKey

from agents.invitations import first_administrator_path, invitation_path
from agents.live import Visitor
from agents.models import Event, Identity
from decisions.providers import transport
from meshsite.home import InstallationError
from meshsite.sign_on import config
from tests.support.cast import PASSWORD, ApiClient, signed_in
from tests.support.identity_provider import IdentityProvider
from tests.support.proxy import Proxy

SITE = "https://mesh.example"
DISCOVERY = config.DISCOVERY_PATH


@pytest.fixture(scope="module")
def server():
    with closing(IdentityProvider()) as server:
        yield server


@pytest.fixture
def configure(settings, monkeypatch):
    """Sets environment variables, and reads them as a process does when it starts."""

    def configure(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        settings.PUBLIC_URL, settings.SIGN_ON = SITE, config.read_sign_on()
        settings.PASSWORDS, settings.LAPSE_DAYS = config.read_passwords(settings.SIGN_ON), config.read_lapse_days()

    return configure


@pytest.fixture
def idp(db, server, configure):
    server.spoil.clear()
    configure(**server.register(SITE))
    server.knows("s-1", preferred_username="grace", groups=["Support Team"])
    return server


def way_back(idp, browser, next="", **form):
    leaving = browser.get("/sign-in/provider/", {"next": next})
    assert leaving.status_code == 302, leaving.context["explanation"]
    return idp.authorize(leaving["Location"], **form or {"sub": "s-1"}).removeprefix(SITE)


def sign_on(idp, subject="s-1", next="", **claims):
    """Returns the last reply, whose `client` is the browser."""
    if claims:
        idp.knows(subject, **claims)
    browser = Client()
    return browser.get(way_back(idp, browser, next, sub=subject))


def who(browser):
    return get_user(browser).get_username()


def access(username="grace"):
    person = User.objects.get(username=username)
    return person.is_superuser, dict(person.memberships.values_list("agent__slug", "role"))


def events():
    return list(Event.objects.order_by("id").values_list("username", "action", "detail"))


def server_link(*arguments):
    call_command("link", *arguments, stdout=(printed := StringIO()))
    return printed.getvalue().strip().removeprefix(SITE)


def changed(**fields):
    return lambda reply: reply.json | fields


def test_a_first_sign_in_makes_an_account_with_its_groups_roles_and_is_logged(idp):
    reply = sign_on(idp, next="/settings/tokens/?a=1&b=2")
    assert (reply["Location"], who(reply.client)) == ("/settings/tokens/?a=1&b=2", "grace")
    assert access() == (False, {"assistant": "operator"})
    assert idp.seen["/oauth2/authorize"]["code_challenge_method"] == "S256"
    assert idp.seen["/oauth2/token"]["code_verifier"]
    assert events() == [
        ("grace", "joined through sign-on", ""),
        ("grace", "changed a role", "grace: no access → operator, by their groups"),
        ("grace", "signed in", "With sign-on"),
    ]


def test_each_sign_in_sets_the_roles_anew_and_with_none_left_is_refused(idp):
    first = sign_on(idp, preferred_username="grace", groups=["admins", "staff", "audit", "Support Team"]).client
    assert access() == (True, {"assistant": "operator", "price-change-finder": "auditor"})
    sign_on(idp, preferred_username="renamed", groups="staff")
    assert access() == (False, {"assistant": "member"})
    assert first.get("/settings/people/").status_code == 403

    refused = sign_on(idp, groups=["sales"])
    assert (refused.status_code, who(refused.client), access()) == (403, "", (False, {}))
    assert "None of your groups" in refused.text
    assert events()[-1] == ("grace", "failed to sign in", "With sign-on. No group gives them a role.")
    assert User.objects.count() == 1


@pytest.mark.parametrize(
    ("claims", "cause"),
    [({"groups": []}, "None of your groups"), ({}, "no “groups” claim"), ({"groups": ["x"]}, "do not exist: typo")],
)
def test_a_stranger_is_told_why_and_leaves_no_account_and_no_name(idp, configure, claims, cause):
    configure(MESHSITE_OIDC_ROLES="x=member:typo")
    assert cause in sign_on(idp, preferred_username="Zanzibar", **claims).text
    assert not User.objects.exists()
    assert events() == [("(visitor)", "failed to sign in", "With sign-on. No group gives them a role.")]


def test_a_matching_name_address_or_subject_takes_over_no_account(idp, administrator):
    User.objects.update(email="ada@example.org")
    Identity.objects.create(user=administrator, issuer="https://other.example", subject="s-1")
    assert who(sign_on(idp, preferred_username="Ada", email="ada@example.org", groups=["staff"]).client) == "Ada-2"
    assert who(sign_on(idp, "s-2", email="ada@example.org", groups=["staff"]).client) == "ada-3"
    assert (
        who(sign_on(idp, "s-3", name="(visitor) <b>\0" + "x" * 99, groups=["staff"]).client) == "visitor-b-" + "x" * 49
    )
    assert who(sign_on(idp, "s-4", groups=["staff"]).client) == "person"
    assert access("ada") == (True, {})


def test_a_deactivated_account_stays_out_until_it_is_reactivated(idp, administrator):
    browser, page = sign_on(idp).client, f"/settings/people/{User.objects.get(username='grace').pk}"
    signed_in(administrator).post(f"{page}/deactivate/")
    refused = sign_on(idp)
    assert (refused.status_code, who(refused.client), who(browser)) == (403, "", "")
    assert events()[-1] == ("grace", "failed to sign in", "With sign-on. The account is deactivated.")
    assert "grace can sign in again" in signed_in(administrator).post(f"{page}/reactivate/", follow=True).text
    assert who(sign_on(idp).client) == "grace"


def test_roles_from_groups_are_shown_and_cannot_be_edited_but_others_can(idp, configure, administrator):
    sign_on(idp)
    browser, page = signed_in(administrator), f"/settings/people/{User.objects.get(username='grace').pk}/"
    assert browser.get("/settings/people/").text.count("From their groups") == 1
    assert 'name="administrator"' not in browser.get(page).text
    assert browser.post(page, {"administrator": "on"}).status_code == 403
    assert browser.post(f"{page}link/").status_code == 403

    configure(MESHSITE_OIDC_ROLES="")
    assert browser.post(page, {"role_assistant": "auditor"}).status_code == 302
    assert who(sign_on(idp).client) == "grace"
    assert access() == (False, {"assistant": "auditor"})
    assert access(who(sign_on(idp, "s-2", name="new", groups=["admins"]).client)) == (False, {})


def test_groups_may_be_nested_or_only_in_the_user_information(idp, configure):
    configure(MESHSITE_OIDC_GROUPS_CLAIM="realm.roles", MESHSITE_OIDC_ROLES="CN=A,DC=b=administrator\n*=member:*")
    idp.spoil["/userinfo"] = changed(realm={"roles": ["CN=A,DC=b"]})
    sign_on(idp)
    held = (True, {"assistant": "member", "price-change-finder": "member"})
    assert access() == held
    for spoilt in (changed(sub="another"), lambda reply: ("", 503)):
        idp.spoil["/userinfo"] = spoilt
        assert (sign_on(idp).status_code, access()) == (502, held)


@pytest.mark.parametrize("next", ["https://elsewhere.example/", "//elsewhere.example", "javascript:alert(1)"])
def test_a_sign_in_never_ends_on_another_site(idp, next):
    assert sign_on(idp, next=next)["Location"] == "/"


def test_the_way_back_works_once_and_only_in_the_browser_that_left(idp):
    browser, other = Client(), Client()
    first, second = way_back(idp, browser, "/runs/"), way_back(idp, browser, "/finders/")
    assert (other.get(first).status_code, who(other)) == (400, "")
    assert [browser.get(path)["Location"] for path in (first, second, first)] == ["/runs/", "/finders/", "/"]


def test_a_refusal_by_the_provider_is_explained_in_our_own_words(idp):
    browser = Client()
    assert "You declined" in browser.get(way_back(idp, browser, action="deny")).text
    assert "555" not in browser.get("/sign-in/callback/?error=Ring+555&error_description=Ring+555").text


@pytest.fixture(scope="module")
def keys():
    return [RSAKey.generate_key(2048, {"kid": "one"}) for _ in "12"]


@pytest.mark.parametrize(
    ("key", "wrong", "cause"),
    [
        (0, {}, None),
        (1, {}, "signature"),
        (0, {"iss": "https://other.example"}, "“iss”"),
        (0, {"aud": "another client"}, "“aud”"),
        (0, {"nonce": "another sign-in"}, "“nonce”"),
        (0, {"exp": 1}, "clocks"),
        (0, {"iat": 2**33}, "clocks"),
        (0, {"sub": "\0"}, "“sub”"),
    ],
)
def test_only_an_id_token_that_is_signed_fresh_and_for_this_sign_in_is_believed(idp, keys, key, wrong, cause):
    browser = Client()
    path, asked, now = way_back(idp, browser), idp.seen["/oauth2/authorize"], int(time.time())
    claims = {"iss": idp.url, "aud": asked["client_id"], "nonce": asked["nonce"], "iat": now, "exp": now + 600}
    claims |= {"sub": "s-1", "name": "grace", "groups": ["staff"], **wrong}
    idp.spoil["/jwks"] = changed(keys=[keys[0].as_dict(private=False)])
    idp.spoil["/oauth2/token"] = changed(id_token=jwt.encode({"alg": "RS256", "kid": "one"}, claims, keys[key]))
    reply = browser.get(path)
    assert who(browser) == ("" if cause else "grace")
    assert not cause or cause in reply.context["explanation"]


@pytest.mark.parametrize(
    ("path", "spoilt", "cause"),
    [
        (DISCOVERY, lambda reply: ("", 404), "Check MESHSITE_OIDC_ISSUER"),
        (DISCOVERY, lambda reply: "<html>", "does not describe an identity provider"),
        (DISCOVERY, lambda reply: [], "does not describe an identity provider"),
        (DISCOVERY, changed(issuer="https://other.example"), "MESHSITE_OIDC_ISSUER is not the “issuer”"),
        (DISCOVERY, changed(jwks_uri=None), "no https address as its “jwks_uri”"),
        ("/oauth2/token", lambda reply: ("", 503), "may be down"),
        ("/oauth2/token", lambda reply: {"access_token": "a", "token_type": "Bearer"}, "no ID token"),
        ("/jwks", lambda reply: {"keys": 7}, "could not be read"),
    ],
)
def test_a_provider_that_misbehaves_is_named_as_the_cause(idp, path, spoilt, cause):
    browser = Client()
    back = way_back(idp, browser)
    idp.spoil[path] = spoilt
    reply = browser.get(back)
    assert (reply.status_code, who(browser)) == (502, "")
    assert cause in reply.context["explanation"]


def test_a_wrong_secret_and_a_provider_that_is_down_are_named(idp, configure, caplog):
    configure(MESHSITE_OIDC_CLIENT_SECRET="not-the-secret")
    assert "MESHSITE_OIDC_CLIENT_SECRET" in sign_on(idp).text
    assert "invalid_client" in caplog.text
    assert "not-the-secret" not in caplog.text
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        configure(MESHSITE_OIDC_ISSUER=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "No answer from the identity provider at 127.0.0.1" in Client().get("/sign-in/provider/").text


def test_the_secret_goes_in_the_body_if_the_provider_takes_it_only_there(idp, configure):
    configure(**idp.register(SITE, token_endpoint_auth_method="client_secret_post"))
    idp.spoil[DISCOVERY] = changed(token_endpoint_auth_methods_supported=["client_secret_post"])
    assert who(sign_on(idp).client) == "grace"


def test_the_provider_is_reached_through_the_proxy_once_its_authority_is_trusted(db, configure, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("login.example").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(transport, "_tls", transport._tls.__wrapped__)
    with closing(IdentityProvider(tls, "login.example")) as idp, closing(Proxy(idp.port)) as proxy:
        configure(**idp.register(SITE), HTTPS_PROXY=f"http://{proxy.address}")
        assert "certificate is not trusted" in Client().get("/sign-in/provider/").text
        configure(SSL_CERT_FILE=str(tmp_path / "authority.pem"))
        assert who(sign_on(idp, name="grace", groups=["staff"]).client) == "grace"
    assert set(proxy.asked) == {"login.example"}


def test_tokens_lapse_without_a_sign_in_and_work_again_after_one(idp, configure, settings):
    configure(MESHSITE_OIDC_LAPSE_DAYS="7")
    sign_on(idp)
    program = ApiClient(User.objects.get())
    User.objects.update(last_login=timezone.now() - timedelta(days=6))
    assert program.get("/api/agents").status_code == 200
    User.objects.update(last_login=timezone.now() - timedelta(days=7))
    for path in ("/api/agents", "/api/agents/assistant/v1/models"):
        assert (reply := program.get(path)).status_code == 401
        assert "has not signed in for 7 days" in reply.text
    settings.SIGN_ON = None
    assert program.get("/api/agents").status_code == 401
    configure()
    sign_on(idp)
    assert program.get("/api/agents").status_code == 200


def test_a_session_and_its_sockets_end_after_twelve_hours_however_much_it_is_used(idp, monkeypatch):
    browser, began = sign_on(idp).client, timezone.now()
    visitor = Visitor(session_key=browser.session.session_key)
    monkeypatch.setattr(timezone, "now", lambda: began + timedelta(hours=11))
    way_back(idp, browser)  # This saves the session again.
    assert (who(browser), visitor.person().is_authenticated) == ("grace", True)
    monkeypatch.setattr(timezone, "now", lambda: began + timedelta(hours=12))
    assert (browser.get("/").status_code, visitor.person().is_authenticated) == (302, False)


def test_passwords_work_beside_sign_on_but_never_for_its_accounts(idp, operator):
    browser = sign_on(idp).client
    assert browser.get("/settings/password/").status_code == 403
    assert "/settings/password/" not in browser.get("/settings/tokens/").text
    User.objects.update(password=operator.password)
    for name, expected in (("otto", "otto"), ("grace", "")):
        assert who(Client().post("/sign-in/", {"username": name, "password": PASSWORD}).client) == expected
    assert events()[-1] == ("grace", "failed to sign in", "The account may not use a password.")


def test_with_passwords_off_no_page_takes_or_sets_one(idp, configure, administrator, outsider):
    earlier_link, browser = invitation_path(outsider), signed_in(administrator)
    configure(MESHSITE_PASSWORDS="off")
    assert 'type="password"' not in Client().get("/sign-in/").text
    reply = Client().post("/sign-in/", {"username": "ada", "password": PASSWORD})
    assert (who(reply.client), "Passwords are turned off" in reply.text) == ("", True)
    assert who(Client().post("/admin/login/", {"username": "ada", "password": PASSWORD}).client) == ""
    assert Client().post(earlier_link).status_code == 410
    assert "Invite someone" not in browser.get("/settings/people/").text
    for path in ("/settings/people/", f"/settings/people/{outsider.pk}/link/", "/settings/password/"):
        assert browser.post(path, {"username": "new"}).status_code == 403


def test_a_link_from_the_server_signs_in_once_and_sets_no_password(idp, configure):
    sign_on(idp)
    link, browser = server_link("grace"), Client()
    assert (browser.get(link).status_code, who(browser)) == (200, "")
    assert who(browser.post(link).client) == "grace"
    assert Client().post(link).status_code == 410
    assert events()[-1] == ("grace", "signed in", "With a one-time link")

    configure(MESHSITE_PASSWORDS="off")
    link = server_link()
    assert "already has this username" in Client().post(link, {"username": "Grace"}).text
    assert who(Client().post(link, {"username": "rescue"}).client) == "rescue"
    assert access("rescue") == (True, {})
    assert not any(user.has_usable_password() for user in User.objects.all())
    assert Session.objects.latest("expire_date").expire_date <= timezone.now() + timedelta(hours=12)


def test_an_administrator_by_group_spends_the_first_link_and_counts_as_able_to_sign_in(idp):
    link = first_administrator_path()
    sign_on(idp, name="grace", groups=["admins"])
    sign_on(idp, groups=["staff"])
    assert Client().get(link).status_code == 410

    local, browser = User.objects.create_superuser("ada", password=PASSWORD), sign_on(idp, groups=["admins"]).client
    browser.post(f"/settings/people/{local.pk}/deactivate/")
    assert not User.objects.get(pk=local.pk).is_active


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OIDC_CLIENT_SECRET", ""),
        ("OIDC_ISSUER", "http://login.example"),
        ("OIDC_ISSUER", "login.example"),
        ("OIDC_ISSUER", "https://["),
        ("OIDC_ROLES", "staff=member"),
        ("OIDC_ROLES", "staff=owner:assistant"),
        ("OIDC_ROLES", "admins=administrator, staff=member:assistant"),
        ("OIDC_LAPSE_DAYS", "0"),
        ("PASSWORDS", "no"),
    ],
)
def test_a_mistake_in_a_variable_stops_the_start_and_names_it(server, configure, name, value):
    with pytest.raises(InstallationError, match=f"MESHSITE_{name}"):
        configure(**server.register(SITE) | {f"MESHSITE_{name}": value})


def test_without_a_provider_none_is_offered_and_passwords_cannot_be_turned_off(db, configure):
    assert "Continue with" not in Client().get("/sign-in/provider/", follow=True).text
    with pytest.raises(InstallationError, match="nobody could sign in"):
        configure(MESHSITE_PASSWORDS="off")

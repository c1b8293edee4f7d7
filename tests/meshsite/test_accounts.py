from datetime import timedelta
from io import StringIO

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client
from django.utils import timezone

from agents.invitations import first_administrator_path, invitation_path
from agents.models import Event, Invitation
from tests.support.cast import PASSWORD

ACCOUNT = {"username": "first", "password1": PASSWORD, "password2": PASSWORD}


def sign_in(username, password):
    return Client().post("/sign-in/", {"username": username, "password": password})


def test_the_first_link_makes_one_administrator_and_signs_them_in(db):
    link, browser = first_administrator_path(), Client()
    browser.post(link, ACCOUNT)
    assert browser.get("/settings/people/").status_code == 200
    assert Client().post(link, ACCOUNT | {"username": "second"}).status_code == 410
    assert first_administrator_path() is None


def test_a_weak_password_does_not_use_up_the_link(db):
    link = first_administrator_path()
    assert "too short" in Client().post(link, ACCOUNT | {"password1": "abc", "password2": "abc"}).text
    assert Client().post(link, ACCOUNT).status_code == 302


def test_the_first_link_dies_when_an_administrator_is_made_another_way(db):
    link = first_administrator_path()
    User.objects.create_superuser("ada")
    assert Client().get(link).status_code == 410


def test_a_link_expires(outsider):
    link = invitation_path(outsider)
    Invitation.objects.update(expires_at=timezone.now())
    assert Client().get(link).status_code == 410


@pytest.mark.parametrize("path", ["/", "/model-status/", "/settings/tokens/"])
def test_pages_need_a_sign_in_and_htmx_is_sent_there_whole(db, path):
    assert Client().get(path).url == f"/sign-in/?next={path}"
    assert Client().get(path, headers={"HX-Request": "true"})["HX-Redirect"] == "/sign-in/"


def test_failed_sign_ins_are_throttled_until_a_link_is_used(administrator, operator):
    assert [sign_in("ada", "wrong").status_code for _ in range(5)] == [200, 200, 200, 200, 429]
    assert (sign_in("ada", PASSWORD).status_code, sign_in("otto", PASSWORD).status_code) == (429, 302)
    Client().post(invitation_path(administrator), {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert sign_in("ada", PASSWORD).status_code == 302


@pytest.mark.parametrize("username", ["a\0b", "n" * 1000])
def test_an_impossible_username_is_just_a_failed_sign_in(db, username):
    assert sign_in(username, "wrong").status_code == 200


@pytest.mark.parametrize("path", ["/sign-in/", "/api/agents", "/no-such-page/"])
def test_every_reply_allows_only_our_own_scripts(db, path):
    policy = Client().get(path)["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "script-src" not in policy


def test_token_prints_a_working_token_and_nothing_else(operator):
    call_command("token", "otto", stdout=(output := StringIO()))
    (secret,) = output.getvalue().splitlines()
    assert Client(headers={"Authorization": f"Bearer {secret}"}).get("/api/agents").status_code == 200
    with pytest.raises(CommandError, match="no active user"):
        call_command("token", "nobody")


def test_an_attempt_during_a_lockout_does_not_extend_it(administrator):
    for _ in range(5):
        sign_in("ada", "wrong")
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=10))
    assert sign_in("ada", "wrong").status_code == 429
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=6))
    assert sign_in("ada", PASSWORD).status_code == 302


@pytest.mark.parametrize(("wanted", "reached"), [("/runs/", "/runs/"), ("https://elsewhere.example/", "/")])
def test_a_tab_opened_before_signing_in_leads_on_or_explains_itself(operator, wanted, reached):
    browser = Client(enforce_csrf_checks=True)
    page = browser.get("/sign-in/")
    assert "Forgot your password?" in page.text
    form = {"username": "otto", "password": PASSWORD, "csrfmiddlewaretoken": str(page.context["csrf_token"])}
    browser.post("/sign-in/", form)
    assert browser.post("/sign-in/", form | {"next": wanted}).url == reached
    assert "already signed in as otto" in browser.get(reached).text
    stale = browser.post("/settings/tokens/", form | {"name": "Laptop"})
    assert (stale.status_code, "out of date" in stale.text, operator.tokens.count()) == (403, True, 0)


def logged():
    return list(Event.objects.order_by("pk").values_list("username", "action", "detail"))


def test_each_way_of_signing_in_and_signing_out_is_logged(db):
    browser = Client()
    browser.post(first_administrator_path(), ACCOUNT)
    browser.post("/sign-out/")
    browser.post("/sign-out/")
    sign_in("first", PASSWORD)
    assert logged()[1:] == [
        ("first", "signed in", "With a one-time link"),
        ("first", "signed out", ""),
        ("first", "signed in", "With a password"),
    ]


def test_a_failed_sign_in_names_the_account_but_nothing_else_that_was_typed(administrator, outsider):
    User.objects.filter(pk=outsider.pk).update(is_active=False)
    for username, password in [("ada", "a guess"), (PASSWORD, "ada"), ("olive", PASSWORD)]:
        sign_in(username, password)
    assert logged() == [
        ("ada", "failed to sign in", "The password was wrong."),
        ("(visitor)", "failed to sign in", "No account has the name that was typed."),
        ("olive", "failed to sign in", "The account is deactivated."),
    ]


def test_failed_sign_ins_cannot_fill_the_event_log(administrator, operator):
    for number in range(12):
        sign_in("ada", "wrong")
        sign_in(f"stranger {number}", "wrong")
    details = [detail for username, _, detail in logged() if username == "ada"]
    assert (len(details), len(logged())) == (10, 20)
    assert [detail.startswith("Locked out") for detail in details] == [False] * 4 + [True] * 6
    assert details[-1].endswith("no more than that are logged.")
    sign_in("otto", "wrong")
    assert logged()[-1][:2] == ("otto", "failed to sign in")

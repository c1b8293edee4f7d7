import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from agents.configuration import people
from agents.live import EVERYONE
from agents.models import Agent, Event, Token
from tests.support.cast import PASSWORD, ApiClient, signed_in

NEW_PASSWORD = {"new_password1": "quite another password", "new_password2": "quite another password"}


def secret_in(response):
    assert "no-store" in response["Cache-Control"]
    return re.search(r'id="secret">(.*?)<', response.text)[1]


@pytest.fixture
def announced(monkeypatch):
    topics = []
    monkeypatch.setattr(people, "announce", topics.append)
    return topics


def test_an_invited_person_sets_a_password_once_and_has_the_roles_given(administrator):
    link = secret_in(
        signed_in(administrator).post("/settings/people/", {"username": "ivy", "role_assistant": "auditor"})
    )
    ivy = Client()
    assert ivy.post(link, NEW_PASSWORD).status_code == 302
    assert [ivy.get(f"/settings/agents/{s}/").status_code for s in ("assistant", "price-change-finder")] == [200, 404]
    assert Client().get(link).status_code == 410


def test_a_taken_username_is_refused_in_any_case(administrator):
    assert "already has this username" in signed_in(administrator).post("/settings/people/", {"username": "ADA"}).text


def test_a_new_link_replaces_the_last(administrator, operator):
    first, second = (secret_in(signed_in(administrator).post(f"/settings/people/{operator.pk}/link/")) for _ in "12")
    assert [Client().get(link).status_code for link in (first, second)] == [410, 200]


def test_losing_a_role_takes_effect_at_once_and_is_logged(administrator, operator, announced):
    api = ApiClient(operator)
    signed_in(administrator).post(f"/settings/people/{operator.pk}/", {"role_assistant": ""})
    assert [agent["slug"] for agent in api.get("/api/agents").json()] == ["price-change-finder"]
    assert (Event.objects.get().detail, announced) == ("otto: operator → no access", [EVERYONE])


def test_deactivating_ends_sessions_and_tokens_and_reactivating_revives_neither(administrator, operator, announced):
    api, browser, idle = ApiClient(operator), signed_in(operator), signed_in(operator)
    signed_in(administrator).post(f"/settings/people/{operator.pk}/deactivate/")
    assert (browser.get("/settings/tokens/").status_code, announced) == (302, [EVERYONE])
    signed_in(administrator).post(f"/settings/people/{operator.pk}/reactivate/")
    assert signed_in(operator).get("/settings/tokens/").status_code == 200
    assert (api.get("/api/agents").status_code, idle.get("/settings/tokens/").status_code) == (401, 302)


@pytest.mark.parametrize("action", ["", "deactivate/"])
def test_the_last_administrator_who_can_sign_in_stays(administrator, operator, action):
    browser, path = signed_in(administrator), f"/settings/people/{administrator.pk}/{action}"
    browser.post("/settings/people/", {"username": "invited", "administrator": "on"})
    assert "last administrator" in browser.post(path, follow=True).text
    browser.post(f"/settings/people/{operator.pk}/", {"administrator": "on"})
    browser.post(path)
    assert {user.username for user in User.objects.filter(is_superuser=True, is_active=True)} == {"invited", "otto"}


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(auditor, operator):
    browser = signed_in(auditor)
    secret = secret_in(browser.post("/settings/tokens/", {"name": "Reports"}))
    api, revoke = (
        Client(headers={"Authorization": f"Bearer {secret}"}),
        f"/settings/tokens/{Token.objects.get().pk}/revoke/",
    )
    assert secret not in str([browser.get("/settings/tokens/").text, Token.objects.values(), Event.objects.values()])
    assert signed_in(operator).post(revoke).status_code == 404
    assert api.get("/api/agents").status_code == 200
    browser.post(revoke)
    assert api.get("/api/agents").status_code == 401


def test_a_token_can_be_limited_to_asking_on_an_agent_that_one_operates(auditor, operator, assistant):
    limited = {"name": "Client", "ask_only": "assistant"}
    signed_in(auditor).post("/settings/tokens/", limited)
    secret = secret_in(signed_in(operator).post("/settings/tokens/", limited))
    assert Token.objects.get().ask_only == assistant
    assert Client(headers={"Authorization": f"Bearer {secret}"}).get("/api/agents/assistant").status_code == 403


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(outsider):
    here, there = signed_in(outsider), signed_in(outsider)
    assert here.post("/settings/password/", {"old_password": "wrong"} | NEW_PASSWORD).status_code == 200
    here.post("/settings/password/", {"old_password": PASSWORD} | NEW_PASSWORD)
    assert [browser.get("/settings/tokens/").status_code for browser in (here, there)] == [200, 302]


def test_the_event_log_shows_each_person_what_concerns_them(administrator, auditor, agent, assistant):
    auditor.memberships.filter(agent=agent).delete()
    Event.log(administrator, "changed", "<theirs>", agent=assistant)
    Event.log(administrator, "changed", "<other agent>", agent=agent)
    Event.log(administrator, "invited", "<installation>")
    Event.log(auditor, "created", "<own>")

    def seen(user, **filters):
        return re.findall("&lt;(.*?)&gt;", signed_in(user).get("/settings/events/", filters).text)

    assert seen(auditor) == ["own", "theirs"]
    assert seen(auditor, agent=agent.slug) == []
    assert seen(administrator) == ["own", "installation", "other agent", "theirs"]
    assert seen(administrator, action="changed", agent="assistant", page="x") == ["theirs"]


def test_an_invited_member_is_led_to_their_conversations_and_shown_nothing_else(administrator):
    invitation = {"username": "ivy", "role_assistant": "member"}
    ivy = Client()
    home = ivy.post(
        secret_in(signed_in(administrator).post("/settings/people/", invitation)), NEW_PASSWORD, follow=True
    )
    assert "You can talk to Mesh," in home.text
    assert 'href="/conversations/">Your conversations' in home.text
    assert "ask_only" not in ivy.get("/settings/", follow=True).text

    Event.log(User.objects.get(username="ivy"), "invited someone", "as an administrator, once")
    assert [event.action for event in ivy.get("/settings/events/").context["events"]] == ["signed in", "set a password"]
    api = ApiClient(User.objects.get(username="ivy"))
    assert (api.get("/api/agents").json(), api.get("/api/settings/decision").status_code) == ([], 403)


def test_two_agents_with_one_name_can_be_told_apart(administrator):
    Agent.objects.update(name="Twin")
    for path in ("/settings/people/", "/settings/tokens/", "/settings/events/"):
        page = signed_in(administrator).get(path).text
        assert "Twin (assistant)" in page
        assert "Twin (price-change-finder)" in page


def test_reactivating_someone_without_a_password_says_that_they_need_a_link(administrator):
    ivy = User.objects.create_user("ivy", is_active=False)
    page = signed_in(administrator).post(f"/settings/people/{ivy.pk}/reactivate/", follow=True).text
    assert "has no password yet" in page
    assert "can sign in again" not in page

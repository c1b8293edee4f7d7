import html
import re
from decimal import Decimal

import pytest
from django.forms import model_to_dict

from agents.models import Agent, Event
from decisions.models import Call, DecisionSettings
from decisions.secrets import seal, unseal
from decisions.totals import recount
from tests.decisions.asking import ask
from tests.decisions.test_classifier import completion
from tests.support.cast import ApiClient, signed_in
from tests.support.database import as_owner
from tests.support.provider import MODEL, Response

API, PAGE = "/api/agents/assistant", "/settings/agents/assistant/"


def form(agent, **changes):
    return {name: value for name, value in (model_to_dict(agent) | changes).items() if value is not None}


def test_a_new_agent_has_every_switch_off_and_reports_its_route(administrator, decision_model):
    created = ApiClient(administrator).post("/api/agents", {"slug": "Scout", "provider_api_key": "private-key"})
    shown = created.json()
    assert (created.status_code, shown["slug"], shown["provider_key_set"]) == (201, "scout", True)
    assert [shown[s] for s in ("capture", "model_selection", "commitments", "dreaming")] == ["off", "off", False, False]
    assert (shown["route"]["source"], shown["route"]["model"]) == ("self_hosted", MODEL)
    assert "private-key" not in created.text + Event.objects.get(action="created an agent").detail


@pytest.mark.parametrize("slug", ["assistant", "ASSISTANT", "two words", "", "s" * 51])
def test_a_slug_must_be_new_and_fit_a_url(administrator, slug):
    refusal = ApiClient(administrator).post("/api/agents", {"slug": slug, "name": "Scout"})
    assert (refusal.status_code, refusal.json()["detail"][0]["loc"][-1]) == (422, "slug")


def test_an_agent_is_created_and_archived_on_the_pages(administrator):
    browser = signed_in(administrator)
    assert browser.post("/settings/agents/", {"name": "Scout", "slug": "scout"}).url == "/settings/agents/scout/"
    scout = Agent.objects.get(slug="scout", provider_logprobs=True)
    browser.post("/settings/agents/scout/", form(scout, archived="on"))
    assert "Archived" in browser.get("/settings/agents/").text
    assert "/settings/agents/scout/" not in browser.get("/settings/models/").text


def test_a_pasted_azure_deployment_is_asked_at_its_v1_api(administrator, assistant, provider):
    DecisionSettings(enabled=False).save()
    provider.routes["/openai/v1/chat/completions"] = lambda request: Response(completion('{"label": "B"}'))
    # Azure lists the models that could be deployed, and not the deployments.
    provider.routes["/openai/v1/models"] = lambda request: Response({"data": [{"id": "gpt-4.1"}]})
    pasted = f"{provider.url}/openai/deployments/ours/chat/completions?api-version=2025-01-01-preview"
    saved = ApiClient(administrator).patch(API, {"provider_url": pasted, "fast_model": "ours"}).json()
    assert (saved["provider_url"], saved["route"]["problem"]) == (f"{provider.url}/openai/v1", None)
    assistant.refresh_from_db()
    assert ask(assistant).answers["next"].choice == "react"


def test_the_list_holds_only_ones_own_agents(auditor, outsider, agent):
    auditor.memberships.filter(agent=agent).delete()
    assert [shown["slug"] for shown in ApiClient(auditor).get("/api/agents").json()] == ["assistant"]
    assert ApiClient(outsider).get("/api/agents").json() == []


def test_an_operator_changes_only_what_is_sent(operator):
    api = ApiClient(operator)
    before = api.get(API).json()
    changes = {"heartbeat_model": "slow", "capture": "shadow", "dreaming": True}
    assert api.patch(API, changes).json() == before | changes
    assert api.patch(API, before).json() == before
    assert api.patch(API, {"slug": "other"}).status_code == 422


def test_only_an_administrator_moves_the_spend_cap(administrator, operator, assistant):
    assert ApiClient(administrator).patch(API, {"daily_spend_cap": 0.1}).json()["daily_spend_cap"] == 0.1
    assert ApiClient(administrator).patch(API, {"daily_spend_cap": -1}).status_code == 422
    assert ApiClient(operator).patch(API, {"daily_spend_cap": None}).status_code == 403
    assert ApiClient(operator).patch(API, {"fast_model": "small"}).status_code == 200
    assert signed_in(operator).post(PAGE, form(assistant, daily_spend_cap=9)).status_code == 403
    signed_in(operator).post(PAGE, form(assistant, name="Renamed"))
    assistant.refresh_from_db()
    assert (assistant.name, assistant.daily_spend_cap) == ("Renamed", Decimal("0.1"))


@pytest.mark.parametrize(
    ("url", "kept"),
    [("http://127.0.0.1:9/other", True), ("https://127.0.0.1:9", False), ("http://127.0.0.1:8", False), ("", False)],
)
def test_the_providers_key_stays_with_its_origin(operator, assistant, url, kept):
    Agent.objects.update(provider_url="http://127.0.0.1:9/v1", sealed_provider_key=seal("key"))
    ApiClient(operator).patch(API, {"provider_url": url})
    assistant.refresh_from_db()
    assert unseal(assistant.sealed_provider_key) == ("key" if kept else "")


def test_the_page_shows_todays_spend_against_the_cap(auditor, assistant, decision_model):
    ask(assistant)
    with as_owner():
        Call.objects.update(cost=Decimal("0.25"))
        recount()
    DecisionSettings.objects.update(source="typesafe", sealed_typesafe_key=seal("key"))
    Agent.objects.update(daily_spend_cap=2)
    assert "<strong>$0.25</strong> of $2.00" in signed_in(auditor).get(PAGE).text


def test_a_cap_is_shown_exactly_and_as_not_applying_on_ones_own_hardware(auditor, decision_model):
    Agent.objects.update(daily_spend_cap=Decimal("0.01525"))
    browser = signed_in(auditor)
    assert "The cap of $0.01525 does not apply" in browser.get(PAGE).text
    assert '$0.01525<div class="help">Does not apply' in browser.get("/settings/agents/").text


@pytest.mark.parametrize(
    ("model", "cap", "problem"),
    [("", "1", None), ("", "0.25", "daily cap of $0.25"), ("unpriced", "1", "no known price")],
)
def test_a_route_says_when_the_cap_refuses_every_call(auditor, assistant, decision_model, model, cap, problem):
    ask(assistant)
    with as_owner():
        Call.objects.update(cost=Decimal("0.25"))
        recount()
    DecisionSettings.objects.update(source="typesafe", typesafe_model=model, sealed_typesafe_key=seal("key"))
    Agent.objects.filter(pk=assistant.pk).update(daily_spend_cap=cap)
    problems = {shown["slug"]: shown["route"]["problem"] for shown in ApiClient(auditor).get("/api/agents").json()}
    assert problems["price-change-finder"] is None
    assert problem in problems["assistant"] if problem else problems["assistant"] is None


def test_archiving_names_the_runs_that_go_on(operator, agent, decision_model):
    run = ApiClient(operator).post(f"/api/agents/{agent.slug}/runs", {}).json()["id"]
    page = signed_in(operator).post(f"/settings/agents/{agent.slug}/", form(agent, archived="on"), follow=True).text
    assert "does not stop a run" in page
    assert f">run {run}</a>" in page


def test_conversation_settings_are_folded_until_there_is_a_conversation_or_an_error(operator, assistant):
    browser, unfolded = signed_in(operator), 'class="card folded" open'
    assert unfolded not in browser.get(PAGE).text
    assert unfolded in browser.post(PAGE, form(assistant, capture="sometimes")).text
    assistant.conversations.create(kind="room")
    assert unfolded in browser.get(PAGE).text


@pytest.mark.parametrize(
    ("theirs", "mine", "warning"),
    [
        ({"provider_url": "http://127.0.0.1:8"}, {"provider_api_key": "mine"}, "changed the URL"),
        ({"provider_api_key": "theirs"}, {"provider_api_key": "mine"}, "changed this key"),
        ({"provider_api_key": "theirs"}, {"remove_provider_api_key": "on"}, "changed this key"),
    ],
)
def test_an_older_page_neither_loses_a_new_key_nor_sends_one_to_a_new_url(operator, assistant, theirs, mine, warning):
    Agent.objects.update(provider_url="http://127.0.0.1:9/v1", sealed_provider_key=seal("first"))
    assistant.refresh_from_db()
    browser = signed_in(operator)
    snapshot = html.unescape(re.search(r'name="snapshot" value="(.*?)"', browser.get(PAGE).text)[1])
    ApiClient(operator).patch(API, theirs)
    assert warning in browser.post(PAGE, form(assistant, snapshot=snapshot, **mine)).text
    assistant.refresh_from_db()
    assert unseal(assistant.sealed_provider_key) == theirs.get("provider_api_key", "")

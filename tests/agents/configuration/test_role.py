import threading

import pytest
from django.forms import model_to_dict
from django.utils import timezone

from agents.configuration.decision_settings import DecisionSettingsForm
from agents.models import Agent, Event
from decisions.models import BuiltinServer, Call, DecisionSettings
from decisions.modelserver import TURNED_OFF
from decisions.secrets import seal, unseal
from tests.support.cast import ApiClient, signed_in
from tests.support.provider import MODEL, Provider, Response

API, PAGE = "/api/settings/decision", "/settings/models/"
KEY = "sk-a-very-private-key"


@pytest.fixture
def api(administrator):
    return ApiClient(administrator)


@pytest.fixture
def browser(administrator):
    return signed_in(administrator)


@pytest.fixture
def elsewhere():
    server = Provider()
    yield server
    server.close()


def form(**changes):
    return {
        name: value for name, value in model_to_dict(DecisionSettings.load()).items() if value is not None
    } | changes


def fields_named(response):
    assert response.status_code == 422
    return [problem["loc"][-1] for problem in response.json()["detail"]]


def give_account(agent, provider, *models):
    provider.routes["/v1/models"] = lambda request: Response({"data": [{"id": model} for model in models]})
    Agent.objects.filter(pk=agent.pk).update(provider_url=f"{provider.url}/v1", primary_model="big", fast_model="small")


def test_the_page_leads_to_the_role_and_shows_the_declared_defaults(browser):
    BuiltinServer.objects.create(url="http://127.0.0.1:9", state="ready", model="a/reader", seen_at=timezone.now())
    page = browser.get("/settings/", follow=True).text
    for words in ("Use a decision model", "~typesafe/jev-latest", "$0.042", "not a list of", "a/reader", "it is free"):
        assert words in page


def test_choosing_a_source_turns_on_nothing_else_and_changes_no_agent(api):
    before = list(Agent.objects.values())
    assert api.patch(API, {"enabled": True, "source": "typesafe", "typesafe_api_key": KEY}).status_code == 200
    assert list(Agent.objects.values()) == before
    assert {(a["capture"], a["model_selection"], a["commitments"], a["dreaming"]) for a in before} == {
        ("off", "off", False, False)
    }


def test_a_key_is_trimmed_sealed_and_kept_when_the_source_changes(api):
    api.patch(API, {"source": "typesafe", "typesafe_api_key": f" {KEY}\n"})
    shown = api.patch(API, {"source": "openrouter", "openrouter_api_key": "another"}).json()
    assert (shown["typesafe_key_set"], shown["openrouter_key_set"], shown["self_hosted_key_set"]) == (True, True, False)
    assert unseal(DecisionSettings.load().sealed_typesafe_key) == KEY
    assert api.patch(API, {"typesafe_api_key": None}).json() == shown | {"typesafe_key_set": False}


def test_on_the_page_a_blank_key_is_kept_and_a_ticked_one_removed(browser):
    DecisionSettings(sealed_typesafe_key=seal(KEY), sealed_openrouter_key=seal(KEY)).save()
    browser.post(PAGE, form(typesafe_api_key="", remove_openrouter_api_key="on"))
    role = DecisionSettings.load()
    assert (unseal(role.sealed_typesafe_key), role.sealed_openrouter_key) == (KEY, "")


def test_a_key_appears_in_no_reply_page_event_or_column(api, browser, caplog):
    replies = [
        api.patch(API, {"typesafe_api_key": KEY}),
        api.patch(API, {"typesafe_api_key": f"{KEY} {KEY}"}),
        api.patch(API, {"typesafe_api_key": [KEY]}),
        api.patch(API, {"self_hosted_url": f"http://me:{KEY}@127.0.0.1:9"}),
        browser.post(f"{PAGE}preview/", form(typesafe_api_key=KEY)),
        browser.get("/settings/events/"),
        refused := browser.post(PAGE, form(typesafe_api_key=KEY, body_retention_days=-1)),
    ]
    assert "Enter the key again" in refused.text
    assert KEY not in str([[reply.text for reply in replies], list(DecisionSettings.objects.values()), caplog.text])


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("source", "oracle"),
        ("enabled", None),
        ("body_retention_days", 3651),
        ("body_retention_days", -1),
        ("body_retention_days", True),
        ("self_hosted_deadline", 0),
        ("self_hosted_url", "localhost:11434"),
        ("typesafe_model", "two\nlines"),
        ("typesafe_model", "m" * 201),
        ("typesafe_api_key", "clé"),
        ("typesafe_api_key", "one\r\nX-Two: 2"),
        ("typesafe_api_key", "  "),
        ("retention", 3),
    ],
)
def test_bad_input_names_its_field_and_saves_nothing(api, field, value):
    assert fields_named(api.patch(API, {"openrouter_model": "new", field: value})) == [field]
    assert DecisionSettings.load().openrouter_model == ""


def test_what_was_read_can_be_sent_back_and_logs_nothing(api):
    shown = api.get(API).json()
    assert api.patch(API, shown).json() == shown
    assert not Event.objects.exists()


def test_a_change_is_logged_with_who_and_both_values(api):
    api.patch(API, {"source": "typesafe", "typesafe_api_key": KEY, "body_retention_days": 3650})
    event = Event.objects.get()
    assert (event.username, event.detail.splitlines()) == (
        "ada",
        ["source: builtin → typesafe", "typesafe_api_key: set", "body_retention_days: 0 → 3650"],
    )


def test_another_origin_never_gets_the_stored_key(api, browser, provider, elsewhere):
    provider.become_the_source(sealed_self_hosted_key=seal(KEY), self_hosted_model="")
    moved = form(self_hosted_url=elsewhere.url)
    assert "stored key is not sent there" in browser.post(f"{PAGE}preview/", moved).text
    assert api.get(API).json()["self_hosted_key_set"]
    assert "stored key was dropped" in browser.post(PAGE, moved, follow=True).text
    assert api.post(f"{API}/test").json()["ok"]
    assert {request.headers.get("Authorization") for request in elsewhere.requests} == {None}


def test_the_key_stays_on_the_same_origin_or_when_entered_again(api, provider, elsewhere):
    provider.become_the_source(sealed_self_hosted_key=seal(KEY))
    assert api.patch(API, {"self_hosted_url": f"{provider.url}/kev"}).json()["self_hosted_key_set"]
    api.patch(API, {"self_hosted_url": elsewhere.url, "self_hosted_api_key": KEY})
    api.post(f"{API}/test")
    assert elsewhere.posts[0].headers["Authorization"] == f"Bearer {KEY}"


def test_overlapping_changes_both_hold_but_never_pair_a_key_with_anothers_url(administrator, provider):
    provider.become_the_source()
    role = DecisionSettings.load()
    for change in ({"self_hosted_api_key": KEY, "typesafe_model": "m"}, {"self_hosted_url": "http://127.0.0.1:9"}):
        assert DecisionSettingsForm.amending(role, change, by=administrator).submit()
    role = DecisionSettings.load()
    assert (role.typesafe_model, role.self_hosted_url, role.sealed_self_hosted_key) == ("m", "http://127.0.0.1:9", "")


def test_the_preview_shows_each_agents_route_and_payer_and_saves_nothing(browser, assistant, provider):
    give_account(assistant, provider, "small")
    preview = browser.post(f"{PAGE}preview/", form(source="automatic")).text
    for words in ("not saved", "Text classifier", "Mesh&#x27;s own account", "PriceChangeFinder has no provider"):
        assert words in preview
    preview = browser.post(f"{PAGE}preview/", form(source="typesafe", typesafe_api_key=KEY)).text
    assert preview.count("The installation&#x27;s TypeSafe key") == preview.count("jev-latest") == 1
    assert ">PriceChangeFinder</a>" in preview
    assert ">Mesh</a>" in preview
    assert DecisionSettings.load().source == "builtin"


def test_an_override_that_an_agents_provider_lacks_is_refused_by_name(api, agent, assistant, provider, elsewhere):
    give_account(agent, provider, "tiny:latest", "other")
    give_account(assistant, elsewhere, "tiny")
    refusal = api.patch(API, {"text_model": "other"})
    assert fields_named(refusal) == ["text_model"]
    assert "Mesh" in refusal.text
    assert "PriceChangeFinder" not in refusal.text
    assert api.patch(API, {"text_model": "tiny"}).status_code == 200


@pytest.mark.parametrize("status", [404, 500])
def test_an_override_is_saved_when_the_provider_does_not_say(api, assistant, provider, status):
    give_account(assistant, provider)
    provider.routes["/v1/models"] = lambda request: Response({}, status)
    assert api.patch(API, {"text_model": "tiny"}).status_code == 200


def test_the_override_classifies_only_without_a_native_route_and_leaves_the_agents_models(api, assistant, provider):
    give_account(assistant, provider, "tiny")
    api.patch(API, {"text_model": "tiny", "source": "typesafe", "typesafe_api_key": KEY})
    assert api.get("/api/agents/assistant").json()["route"]["model"] == "jev-latest"
    api.patch(API, {"enabled": False})
    shown = api.get("/api/agents/assistant").json()
    assert (shown["route"]["kind"], shown["route"]["model"]) == ("text", "tiny")
    assert (shown["primary_model"], shown["fast_model"]) == ("big", "small")


def test_a_provider_chosen_later_that_lacks_the_override_is_reported(api, assistant, provider):
    api.patch(API, {"text_model": "tiny", "enabled": False})
    give_account(assistant, provider, "small")
    assert "does not list" in api.get("/api/agents/assistant").json()["route"]["problem"]


def test_the_connection_test_sends_synthetic_text_and_claims_no_accuracy(api, decision_model):
    result = api.post(f"{API}/test").json()
    assert (result["ok"], result["model"], type(result["latency_ms"])) == (True, MODEL, int)
    assert "not accuracy" in result["detail"]
    assert [b"connection test" in request.body for request in decision_model.requests] == [True, True]
    assert not Call.objects.exists()


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [({}, 401, "key"), ({}, 402, "credit"), ({"error": "no such model"}, 404, "model"), (b"<html>", 200, "URL")],
)
def test_a_failed_connection_test_names_the_cause(api, decision_model, body, status, cause):
    decision_model.will_send(body, status)
    result = api.post(f"{API}/test").json()
    assert not result["ok"]
    assert cause in result["detail"]


def test_a_connection_test_names_a_timeout(api, provider):
    provider.become_the_source(self_hosted_deadline=0.1)
    over = threading.Event()
    provider.on_request = lambda request: over.wait() and None
    detail = api.post(f"{API}/test").json()["detail"]
    over.set()
    assert "Timeout" in detail


@pytest.mark.parametrize("change", [{"source": "automatic"}, {"enabled": False}])
def test_without_a_single_account_there_is_nothing_to_test(api, browser, change):
    api.patch(API, change)
    assert api.post(f"{API}/test").status_code == 409
    assert "disabled>Test saved connection" in browser.get(PAGE).text


def test_someone_with_a_role_reads_the_settings_for_their_agents_only(auditor, agent):
    auditor.memberships.filter(agent=agent).delete()
    page = signed_in(auditor).get(PAGE).text
    assert ">Mesh</a>" in page
    assert "PriceChangeFinder" not in page
    assert ">Save<" not in page


def test_with_a_blank_model_a_wrong_url_is_named_as_the_likely_cause(api, provider):
    provider.become_the_source(self_hosted_url=f"{provider.url}/wrong", self_hosted_model="")
    assert "(HTTP 404), so check the URL" in api.post(f"{API}/test").json()["detail"]


def test_the_saved_deadline_covers_the_list_of_models(api, provider):
    provider.become_the_source(self_hosted_model="", self_hosted_deadline=0.1)
    over = threading.Event()
    provider.on_request = lambda request: over.wait() and None
    detail = api.post(f"{API}/test").json()["detail"]
    over.set()
    assert "within 0.1 s" in detail


@pytest.mark.parametrize(
    ("model", "status", "lacking"), [(MODEL, 200, False), ("typo", 200, True), ("any", 404, False)]
)
def test_a_self_hosted_model_that_its_server_does_not_list_is_reported(api, provider, model, status, lacking):
    provider.become_the_source(self_hosted_model=model)
    provider.routes["/v1/models"] = lambda request: Response({"models": [{"name": MODEL}]}, status)
    assert ("does not list" in (api.get("/api/agents/assistant").json()["route"]["problem"] or "")) is lacking


def test_that_the_built_in_model_is_off_is_said_once(browser, settings):
    settings.BUILTIN_MODEL = "off"
    BuiltinServer.objects.create(
        url="http://127.0.0.1:9", seen_at=timezone.now(), state="off", detail=TURNED_OFF.detail
    )
    assert browser.get(PAGE).text.count("The built-in model is") == 1

import threading
from datetime import timedelta
from decimal import Decimal

import httpx
import psycopg
import pytest
from django.utils import timezone
from typesafe_sdk import RetryPolicy, TypeSafeAPIError, TypeSafeClient

from agents.gateway.views import zstd
from agents.models import Agent, Token
from decisions.models import BuiltinServer, Call, DecisionSettings
from decisions.secrets import seal
from meshsite.postgres.database import connection_parameters
from tests.support.browser import installation_on_test_database
from tests.support.cast import ApiClient, SiteClient

ROOT = "/api/agents/assistant"
ASK, MODELS = f"{ROOT}/v1/systemone", f"{ROOT}/v1/models"
QUESTIONS = {
    "team": {"type": "choice", "instructions": "Who handles it?", "criteria": {"support": None, "billing": "Money"}},
    "urgent": {"type": "noul", "instructions": "Is it urgent?"},
    "anger": {"type": "score", "instructions": "How angry is it?", "criteria": ["Calm", "Annoyed", "Furious"]},
}
REQUEST = {"model": "selects-nothing", "state": "I was charged twice for Zanzibar.", "questions": QUESTIONS}
BARE_ANSWERS = {
    "team": {"type": "choice", "choice": "billing", "probabilities": {"billing": 1, "support": 0}},
    "urgent": {"type": "noul", "noul": 0.3},
    "anger": {"type": "score", "probabilities": {"0": 0.1, "1": 0.7, "2": 0.2}},
}


@pytest.fixture(scope="module")
def installation(migrated):
    with installation_on_test_database() as installation:
        installation.site = installation.web()
        yield installation


@pytest.fixture
def sdk(installation, operator, assistant):
    key = Token.issue(operator, name="sdk", ask_only=assistant)
    options = {"base_url": installation.site.url + ROOT, "timeout": 120, "retry": RetryPolicy(max_retries=0)}
    with TypeSafeClient(api_key=key, **options) as client:
        yield client


def test_the_official_sdk_gets_all_three_answer_types_from_the_built_in_model(sdk, small_model_url):
    BuiltinServer.objects.create(url=small_model_url, state="ready", seen_at=timezone.now() + timedelta(hours=1))
    reply = sdk.system_one(state=REQUEST["state"], questions=QUESTIONS)
    assert sum(reply.choices["team"].probabilities.values()) == pytest.approx(1)
    assert 0 < reply.nouls["urgent"].noul < 1
    assert reply.scores["anger"].legend == {0: "Calm", 1: "Annoyed", 2: "Furious"}
    call = Call.objects.get(pk=reply.raw_http_response.headers["X-Meshsite-Call-Id"])
    assert (call.outcome, call.served_model, call.input_tokens) == ("answered", reply.model, reply.usage.input_tokens)
    assert [model.name for model in sdk.models.list().models] == [call.requested_model]


def test_the_sdk_is_satisfied_by_a_source_that_leaves_out_all_it_may(sdk, decision_model):
    decision_model.will_send({"answers": BARE_ANSWERS})
    reply = sdk.system_one(state="long enough for the client to compress " * 50, questions=QUESTIONS)
    assert reply.raw_http_response.request.headers["Content-Encoding"] == "zstd"
    assert (reply.model, reply.usage.input_tokens, reply.usage.output_tokens) == ("scripted-1", None, None)
    assert (reply.scores["anger"].score, reply.scores["anger"].confidence) == (1.1, 0.55)
    assert (reply.choices["team"].confidence, reply.request_id) == (1, f"call-{Call.objects.get().pk}")


def test_bodies_and_keys_stay_out_of_the_logs(sdk, installation, provider):
    provider.become_the_source(sealed_self_hosted_key=seal("sk-very-secret"))
    sdk.system_one(state=REQUEST["state"], questions=QUESTIONS)
    provider.will_send({"detail": "Zanzibar broke sk-very-secret"}, 500)
    with pytest.raises(TypeSafeAPIError, match="provider failed") as failure:
        sdk.system_one(state=REQUEST["state"], questions=QUESTIONS)
    logs = installation.site.output + (installation.home / "logs" / "meshsite.log").read_text()
    assert ASK in logs
    assert not [secret for secret in ("Zanzibar", "sk-very-secret", "msh_") if secret in logs + str(failure.value)]


def test_the_web_process_checks_the_token_and_the_host(installation, db):
    with httpx.Client(base_url=installation.site.url, trust_env=False, timeout=120) as client:
        unsigned = client.post(ASK, json=REQUEST)
        assert (unsigned.status_code, unsigned.headers["X-Content-Type-Options"]) == (401, "nosniff")
        assert client.post(ASK, json=REQUEST, headers={"Host": "elsewhere.example"}).status_code == 400


def test_a_call_goes_through_the_agents_route_onto_its_ledger(operator, assistant, decision_model):
    answers = BARE_ANSWERS | {"team": BARE_ANSWERS["team"] | {"confidence": 0.9}}
    usage = {"input_tokens": 412, "output_tokens": 61, "cost": 0.00002}
    decision_model.will_send({"model": "kev-4b", "answers": answers, "usage": usage}, headers={"x-request-id": "req_7"})
    reply = ApiClient(operator).post(ASK, REQUEST)
    call = Call.objects.get()
    assert decision_model.posts[0].json == REQUEST | {"model": "scripted-1"}
    assert (reply.json()["usage"], reply.json()["answers"]["team"]) == (usage, answers["team"])
    assert (reply["X-Meshsite-Call-Id"], reply["X-TypeSafe-Request-Id"]) == (str(call.pk), "req_7")
    assert (call.agent, call.purpose, call.cause_kind, call.cause_id) == (
        assistant,
        "api",
        "token",
        Token.objects.get().pk,
    )
    assert "billing" not in str(call.answers)


def test_asking_takes_an_operator_of_an_agent_in_use(agent, operator, auditor, outsider, decision_model):
    def statuses(asker):
        return {asker.post(ASK, REQUEST, "application/json").status_code, asker.get(MODELS).status_code}

    assert statuses(SiteClient()) == {401}
    assert statuses(ApiClient(outsider)) == {404}
    assert statuses(ApiClient(auditor)) == statuses(ApiClient(operator, ask_only=agent)) == {403}
    Agent.objects.update(archived=True)
    assert statuses(ApiClient(operator)) == {403}
    assert not decision_model.requests


@pytest.mark.parametrize(("status", "kind"), [(401, "provider"), (413, "too_large"), (200, "malformed")])
def test_a_failed_call_is_a_502_that_names_its_row(operator, decision_model, status, kind):
    decision_model.will_send({}, status)
    reply = ApiClient(operator).post(ASK, REQUEST)
    assert (reply.status_code, reply.json()["error_kind"]) == (502, kind)
    assert reply["X-Meshsite-Call-Id"] == str(Call.objects.get().pk)


def test_the_deadline_is_a_504(operator, provider):
    provider.become_the_source(self_hosted_deadline=1)
    done = threading.Event()
    provider.on_request = lambda request: done.wait() and None
    assert ApiClient(operator).post(ASK, REQUEST).status_code == 504
    done.set()


def test_refusals_are_recorded_and_get_a_status_that_clients_do_not_repeat(operator, decision_model):
    assert ApiClient(operator).post(ASK, REQUEST | {"state": "x" * 70_000}).status_code == 413
    DecisionSettings.objects.update(source="typesafe", sealed_typesafe_key=seal("key"))
    Agent.objects.update(daily_spend_cap=Decimal(0))
    assert ApiClient(operator).post(ASK, REQUEST).status_code == 402
    assert list(Call.objects.values_list("outcome", flat=True)) == ["refused", "refused"]


def test_a_text_classifier_is_no_native_route(operator, provider):
    DecisionSettings(enabled=False).save()
    Agent.objects.update(provider_url=f"{provider.url}/v1", fast_model="small")
    client = ApiClient(operator)
    assert client.post(ASK, REQUEST).status_code == client.get(MODELS).status_code == 409
    assert not provider.requests


def test_a_loading_model_asks_the_client_to_come_back(operator):
    reply = ApiClient(operator).post(ASK, REQUEST)
    assert (reply.status_code, reply["Retry-After"]) == (503, "5")


def test_an_answer_that_cannot_be_recorded_is_not_given(operator, decision_model):
    def lock_the_ledger(request):
        other.execute("LOCK TABLE decisions_call")

    decision_model.on_request = lock_the_ledger
    with psycopg.connect(**connection_parameters()) as other:
        reply = ApiClient(operator).post(ASK, REQUEST)
    assert (reply.status_code, "answers" in reply.json()) == (503, False)


def test_bad_input_is_refused_before_the_ledger(operator, decision_model):
    client = ApiClient(operator)
    reply = client.post(ASK, REQUEST | {"questions": {"q": {"type": "score"}}})
    assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["body", "questions", "q", "criteria"])
    for body, encoding, status in [
        (b" " * 3_000_000, "identity", 413),
        (zstd.compress(b" " * 3_000_000), "zstd", 413),
        (b"{}", "zstd", 400),
        (b"{}", "br", 415),
    ]:
        assert client.post(ASK, body, headers={"Content-Encoding": encoding}).status_code == status
    assert not Call.objects.exists()

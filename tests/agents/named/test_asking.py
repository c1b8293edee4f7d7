import json

import pytest

from agents.ledger.bodies import READ_A_BODY
from agents.models import Agent, Event
from decisions.maintenance import remove_bodies
from decisions.models import Call, CallBody, DecisionSettings, Verdict
from decisions.questions import Score, YesNo
from tests.agents.ledger.calls import LEDGER
from tests.agents.ledger.test_names import text_at
from tests.decisions.test_classifier import completion
from tests.support.cast import ApiClient, signed_in
from tests.support.named import QUEUES, TICKET_QUESTIONS, make_decision
from tests.support.provider import MODEL

A = "/api/agents/assistant"
ASK, GATEWAY = f"{A}/decisions/tickets/ask", f"{A}/v1/systemone"
NAMED = {"X-Meshsite-Decision": "tickets"}
QUESTIONS = TICKET_QUESTIONS | {"urgent": YesNo("Is it urgent?"), "anger": Score("How angry?", ["Calm", "Furious"])}
QUEUE = {"type": "choice", "criteria": dict.fromkeys(reversed(QUEUES))}


@pytest.fixture
def decision(assistant, decision_model):
    decision_model.judge = lambda name, question, state: {"queue": "technical", "urgent": 0.7}.get(name)
    return make_decision(assistant, questions=QUESTIONS, thresholds={"queue": 0.9, "urgent": 0.8})


@pytest.fixture
def app(operator, assistant):
    return ApiClient(operator, ask_only=assistant)


def test_an_ask_gives_each_answer_and_records_positions_with_its_version(app, decision):
    reply = app.post(ASK, {"state": "It crashes.", "reference": 1042}).json()
    call = decision.calls().get()
    assert (reply["call_id"], reply["model"], reply["version"], reply["shortened"]) == (call.pk, MODEL, 1, False)
    assert reply["answers"]["queue"] == {
        "choice": "technical",
        "probability": 0.96,
        "probabilities": {"billing": 0.02, "technical": 0.96, "sales": 0.02},
        "accepted": True,
    }
    assert [(one["choice"], one["accepted"]) for one in reply["answers"].values()][1:] == [("yes", False), ("0", True)]
    assert (call.purpose, call.version_id, call.body.reference) == ("tickets", decision.current.pk, "1042")
    assert list(call.verdicts.values_list("question", "choice", "probability", "threshold", "accepted")) == [
        ("#1", "#2", 0.96, 0.9, True),
        ("#2", "yes", 0.7, 0.8, False),
        ("#3", "0", 0.96, 0, True),
    ]


def test_the_very_next_ask_uses_a_new_version(app, decision, assistant):
    app.post(ASK, {"state": "It crashes."})
    make_decision(assistant, thresholds={"queue": 0.99})
    reply = app.post(ASK, {"state": "It crashes."}).json()
    assert (reply["version"], list(reply["answers"]), reply["answers"]["queue"]["accepted"]) == (2, ["queue"], False)


def test_a_failed_ask_keeps_its_reference_and_has_no_verdict(app, decision, decision_model):
    decision_model.will_send({}, 500)
    reply = app.post(ASK, {"state": "It crashes.", "reference": "T-1"})
    assert (reply.status_code, reply.json()["call_id"]) == (502, CallBody.objects.get(reference="T-1").call_id)
    assert not Verdict.objects.exists()


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "state"),
        ({"state": 7}, "state"),
        ({"text": "Hello"}, "text"),
        ({"state": "Hello", "reference": "x" * 201}, "reference"),
        ({"state": "Hello", "reference": "a\0b"}, "reference"),
        ({"state": "Hello", "reference": True}, "reference"),
        (["Hello"], "body"),
    ],
)
def test_a_bad_ask_names_its_field(app, decision, body, field):
    reply = app.post(ASK, json.dumps(body))
    assert (reply.status_code, reply.json()["detail"][0]["loc"][-1]) == (422, field)
    assert not Call.objects.exists()


def test_a_text_classifier_answers_an_ask(app, assistant, provider, auditor):
    DecisionSettings(enabled=False).save()
    Agent.objects.update(provider_url=f"{provider.url}/v1", fast_model="small")
    make_decision(assistant, thresholds={"queue": 0.9})
    for label, choice, accepted in (("C", "sales", True), ("unsure", None, False)):
        provider.will_send(completion(json.dumps({"label": label})))
        reply = app.post(ASK, {"state": "More seats, please."}).json()
        expected = {"choice": choice, "probability": None, "probabilities": {}, "accepted": accepted}
        assert reply["answers"] == {"queue": expected}
        assert "<code>queue</code>" in text_at(f"{reply['call_id']}/change/", auditor)
    assert "sales: Buying more" in signed_in(auditor).get(f"/playground/?call={reply['call_id']}").text


def test_a_stock_client_asks_the_decisions_wording_and_gets_its_own_shape(app, decision, decision_model):
    headers = NAMED | {"X-Meshsite-Reference": "Zoë-1".encode()}
    reply = app.post(GATEWAY, {"state": "It crashes.", "questions": {"queue": QUEUE}}, headers=headers).json()
    assert decision_model.posts[0].json["questions"] == decision.current.document
    (answer,) = reply["answers"].values()
    assert (answer["choice"], answer["accepted"], reply["version"]) == ("technical", True, 1)
    assert list(answer["probabilities"]) == ["sales", "technical", "billing"]
    call = decision.calls().get()
    assert (call.body.reference, call.verdicts.count()) == ("Zoë-1", 3)


@pytest.mark.parametrize(
    ("questions", "at", "says"),
    [
        ({"team": QUEUE}, ["team"], "which has “queue”, “urgent”, “anger”"),
        ({"urgent": QUEUE}, ["urgent", "type"], "must be noul"),
        ({"queue": QUEUE | {"criteria": {"sales": None, "hr": None}}}, ["queue", "criteria"], "also has “hr”"),
        ({"anger": {"type": "score", "criteria": ["a", "b", "c"]}}, ["anger", "criteria"], "2 levels, not 3"),
    ],
)
def test_questions_that_the_decision_cannot_answer_are_refused(app, decision, questions, at, says):
    reply = app.post(GATEWAY, {"state": "Hello", "questions": questions}, headers=NAMED)
    (problem,) = reply.json()["detail"]
    assert (reply.status_code, problem["loc"]) == (422, ["body", "questions", *at])
    assert says in problem["msg"]
    assert not Call.objects.exists()


def test_the_headers_alone_and_at_fault(app, decision):
    def ask(**headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return app.post(GATEWAY, {"state": "Hello", "questions": {"queue": QUEUE}}, headers=headers)

    assert ask(X_Meshsite_Decision="nothing").status_code == 404
    assert ask(X_Meshsite_Decision="consent").json()["detail"][0]["loc"] == ["header", "X-Meshsite-Decision"]
    assert ask(X_Meshsite_Reference="x" * 201).json()["detail"][0]["loc"] == ["header", "X-Meshsite-Reference"]
    assert ask(X_Meshsite_Reference="T-1", Idempotency_Key="k").status_code == 200
    assert ask(X_Meshsite_Reference="T-2", Idempotency_Key="k").status_code == 422
    assert Call.objects.values_list("purpose", "version_id", "body__reference").get() == ("api", None, "T-1")


def test_the_reference_is_found_and_exported_until_the_body_goes(app, decision, auditor):
    call_id = app.post(ASK, {"state": "It crashes.", "reference": "Zanzibar/7"}).json()["call_id"]
    app.post(ASK, {"state": "It crashes."})
    api = ApiClient(auditor)

    def found():
        listed = api.get(f"{A}/decision-calls", {"reference": "Zanzibar/7"}).json()["items"]
        return [(item["id"], item["reference"], item["version"]) for item in listed]

    places = [f"{call_id}/change/", "export.csv", "export.jsonl"]
    assert found() == [(call_id, "Zanzibar/7", 1)]
    assert Event.objects.filter(action=READ_A_BODY).get().detail == f"Call {call_id}, references only, through the API"
    assert text_at("?q=Zanzibar/7", auditor).count(f'href="{LEDGER}{call_id}/change/"') == 1
    assert f"{call_id + 1}/change/" not in text_at("?q=Zanzibar/7", auditor)
    assert all("Zanzibar/7" in text_at(place, auditor) for place in places)

    remove_bodies(Call.objects.all())
    assert found() == []
    assert not any("Zanzibar" in text_at(place, auditor) for place in places)
    assert "Zanzibar" not in str([list(model.objects.values()) for model in (Call, Verdict, Event)])


def test_options_show_by_the_names_of_the_version_that_asked_even_once_pruned(app, decision, assistant, auditor):
    call_id = app.post(ASK, {"state": "It crashes."}).json()["call_id"]
    make_decision(assistant, questions=dict(reversed(QUESTIONS.items())))
    remove_bodies(Call.objects.all())
    assert "technical" not in str([list(model.objects.values()) for model in (Call, Verdict)])

    detail = ApiClient(auditor).get(f"{A}/decision-calls/{call_id}")
    for shown in (detail.text, *(text_at(at, auditor) for at in ("", f"{call_id}/change/", "export.csv"))):
        assert "technical" in shown
        assert "#1" not in shown
        assert "#2" not in shown.replace("&#2", "")
    sentence = "on “queue”, “technical” won at 0.96, reaching the threshold of 0.90"
    assert sentence in text_at(f"{call_id}/change/", auditor)
    assert not Event.objects.filter(action=READ_A_BODY).exists()


def test_text_past_the_routes_size_fails_unless_the_decision_reads_its_start(app, decision, assistant, decision_model):
    state = {"body": "It crashes. Déjà vu. " * 20_000, "subject": "Crash"}
    assert app.post(ASK, {"state": state}).status_code == 413

    make_decision(assistant, read_start=True)
    assert app.post(ASK, {"state": "Short"}).json()["shortened"] is False
    reply = app.post(ASK, {"state": state}).json()
    sent = decision_model.posts[-1]
    assert reply["shortened"] is Call.objects.get(pk=reply["call_id"]).shortened is True
    assert 65_500 < len(sent.body) < 65_536
    assert state["body"].startswith(sent.json["state"]["body"])
    assert sent.json["state"]["subject"] == "Crash"


@pytest.mark.parametrize(("read_start", "status"), [(False, 502), (True, 200)])
def test_a_model_may_cut_the_text_only_if_the_decision_says_so(app, assistant, decision_model, read_start, status):
    make_decision(assistant, questions={"urgent": YesNo("Is it urgent?")}, read_start=read_start)
    decision_model.will_send({"answers": {"urgent": {"type": "noul", "noul": 0.9}}, "usage": {"truncated": True}})
    assert app.post(ASK, {"state": "Long"}).status_code == status
    assert Call.objects.get().shortened is read_start


def test_a_copy_of_a_shortened_call_is_read_from_its_start_too(app, assistant, decision_model, operator):
    make_decision(assistant, questions={"urgent": YesNo("Is it urgent?")}, read_start=True)
    original = app.post(ASK, {"state": "It crashes whenever I open it. " * 5000}).json()["call_id"]
    longer = {"state": decision_model.posts[0].json["state"], "questions": {"q": QUEUE}}
    signed_in(operator).post(f"/playground/?call={original}", {"json": json.dumps(longer), "agent": "assistant"})
    assert Call.objects.get(purpose="playground").outcome == "answered"
    remove_bodies(Call.objects.filter(pk=original))
    assert not CallBody.objects.exists()

"""Every reply and fault that providers are known to give, played by a real server."""

import itertools
import json
import time

import psycopg
import pytest

from decisions.errors import CallFailed
from decisions.models import Call
from decisions.questions import Choice, YesNo
from meshsite.postgres.database import connection_parameters
from tests.decisions.asking import EFFORT, IS_TASK, NEXT, ask

USAGE = {"input_tokens": 412, "output_tokens": 61}


def reply(chosen="reply", usage=USAGE, **probabilities):
    probabilities = probabilities or {"reply": 0.82, "react": 0.11, "ignore": 0.07}
    answer = {"type": "choice", "choice": chosen, "confidence": 0.2, "probabilities": probabilities}
    return {"model": "jev-1.14.0", "answers": {"next": answer}} | ({"usage": usage} if usage else {})


def answered(answer):
    return {"model": "jev-1.14.0", "answers": {"next": answer}, "usage": USAGE}


def dripping():
    for byte in itertools.islice(itertools.cycle(b" "), 600):
        time.sleep(0.05)
        yield bytes([byte])


@pytest.fixture
def witness(decision_model):
    """What another connection finds in the ledger at the moment each request arrives."""
    seen = []

    def look(request):
        with psycopg.connect(**connection_parameters()) as other:
            query = "SELECT outcome, request FROM decisions_call JOIN decisions_callbody ON call_id = id"
            seen.append(other.execute(query).fetchall() == [("pending", request.body)])

    decision_model.on_request = look
    return seen


ACCEPTED = {
    "a plain answer": (reply(), 0.82),
    "a sum of 0.99": (reply(reply=0.33, react=0.33, ignore=0.33), 0.33),
    "a sum of 1.02": (reply(reply=0.34, react=0.34, ignore=0.34), 0.34),
    "a choice 0.01 under the top": (reply(reply=0.49, react=0.5, ignore=0.01), 0.49),
    "reordered keys": (reply(ignore=0.07, reply=0.82, react=0.11), 0.82),
    "whole numbers": (reply(reply=1, react=0, ignore=0), 1),
    "no usage": (reply(usage=None), 0.82),
    "half the usage": (reply(usage={"output_tokens": 3}), 0.82),
    "absurd usage": (reply(usage={"input_tokens": 10**30, "cost": "free"}), 0.82),
    "unknown fields": (reply() | {"routing": {"a": 1}, "latency_ms": 3, "error": None}, 0.82),
    "a NUL in the model's name": (reply() | {"model": "jev\0\ud800"}, 0.82),
}


@pytest.mark.parametrize("case", ACCEPTED)
def test_accepted(case, agent, decision_model, witness):
    body, probability = ACCEPTED[case]
    decision_model.will_send(body)
    answer = ask(agent).answers["next"]
    assert (answer.choice, answer.probability) == ("reply", probability)
    assert list(answer.probabilities) == ["reply", "react", "ignore"]
    assert Call.objects.get().outcome == "answered"
    assert witness == [True]


FAULTS = {
    "a refusal": (answered({"type": "refusal"}), 200, "provider"),
    "an error inside a 200": ({"error": {"code": 502, "message": "upstream"}}, 200, "provider"),
    "HTML inside a 200": (b"<!doctype html><title>Hello</title>", 200, "malformed"),
    "an empty body": (b"", 200, "malformed"),
    "a list": ([], 200, "malformed"),
    "deep nesting": (b"[" * 100_000, 200, "malformed"),
    "no answer": ({"model": "m", "answers": {}}, 200, "malformed"),
    "another type": (answered({"type": "noul", "noul": 0.9}), 200, "malformed"),
    "no probabilities": (answered({"type": "choice", "choice": "reply", "confidence": 0.99}), 200, "malformed"),
    "NaN": (reply(reply=float("nan"), react=0.5, ignore=0.5), 200, "malformed"),
    "all zeros": (reply(reply=0, react=0, ignore=0), 200, "malformed"),
    "a sum of 0.97": (reply(reply=0.8, react=0.1, ignore=0.07), 200, "malformed"),
    "a negative": (reply(reply=0.9, react=0.2, ignore=-0.1), 200, "malformed"),
    "booleans": (reply(reply=True, react=False, ignore=False), 200, "malformed"),
    "strings": (reply(reply="0.8", react="0.1", ignore="0.1"), 200, "malformed"),
    "a missing option": (reply(reply=0.9, react=0.1), 200, "malformed"),
    "an extra option": (reply(reply=0.9, react=0.1, ignore=0, other=0), 200, "malformed"),
    "a choice that is no option": (reply("dance"), 200, "malformed"),
    "a choice that is a list": (reply(["reply"]), 200, "malformed"),
    "a choice 0.02 under the top": (reply(reply=0.49, react=0.51, ignore=0), 200, "malformed"),
    "a cut state": (reply(usage={"truncated": True}), 200, "too_large"),
    "an oversized body": (json.dumps(reply()).encode() + b" " * 3_000_000, 200, "too_large"),
    "too many tokens": ({"detail": {"error_type": "max_tokens_exceeded"}}, 400, "too_large"),
    "413": (b"", 413, "too_large"),
    "a firewall": (b"<html>Blocked</html>", 403, "provider"),
    "a schema violation": ({"detail": [{"loc": ["body", "state"], "input": "secret"}]}, 422, "provider"),
    **{str(status): ({"detail": "no"}, status, "provider") for status in (400, 401, 402, 403, 404, 429)},
    **{str(status): (b"down", status, "provider") for status in (500, 501, 502, 503, 524, 529)},
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_an_error_of_its_kind_and_never_tried_again(case, agent, decision_model, witness):
    body, status, kind = FAULTS[case]
    decision_model.will_send(body, status, {"Retry-After": "0"})
    with pytest.raises(CallFailed) as failure:
        ask(agent)
    call = Call.objects.get()
    assert (failure.value.kind, failure.value.call_id) == (kind, call.pk)
    assert (call.outcome, call.error_kind, call.answers) == ("failed", kind, [])
    assert witness == [True]


def test_the_deadline_covers_a_slowly_dripped_body(agent, decision_model, witness):
    decision_model.will_send(dripping())
    with pytest.raises(CallFailed, match="within 2 s"):
        ask(agent, deadline=2)
    assert Call.objects.get().error_kind == "timeout"
    assert witness == [True]


def test_a_redirect_is_not_followed(agent, decision_model):
    decision_model.will_send(b"", 307, {"Location": f"{decision_model.url}/elsewhere/v1/systemone"})
    with pytest.raises(CallFailed, match="redirects"):
        ask(agent)
    assert len(decision_model.requests) == 1


def test_a_closed_port_is_unreachable(agent, decision_model):
    decision_model.close()
    with pytest.raises(CallFailed):
        ask(agent)
    assert Call.objects.get().error_kind == "unreachable"


def test_all_three_kinds_of_question_in_one_call(agent, decision_model):
    verdicts = {"next": "react", "is_task": 0.06, "effort": {"2": 0.2, "1": 0.7, "0": 0.1}}
    decision_model.judge = lambda name, question, state: verdicts[name]
    answers = ask(agent, NEXT | IS_TASK | EFFORT).answers
    assert [(a.choice, a.probability) for a in answers.values()] == [("react", 0.96), ("no", 0.94), ("1", 0.7)]


def test_a_threshold_compares_the_probability_not_the_confidence(agent, decision_model):
    decision_model.will_send(reply())
    answer = ask(agent).answers["next"]
    assert answer.reaches(0.82)
    assert not answer.reaches(0.83)


def test_the_request_is_one_that_every_server_accepts(agent, decision_model):
    questions = {"z": Choice("Which?", {"b": "B", "a": "A"}), "y": YesNo("Is it?", topic="Prices")}
    ask(agent, questions, state={"text": "£5 \ud800"})
    assert decision_model.posts[0].body.decode() == (
        '{"model":"scripted-1","state":{"text":"£5 ?"},"questions":{'
        '"z":{"type":"choice","instructions":"Which?","criteria":{"b":"B","a":"A"}},'
        '"y":{"type":"noul","instructions":"Is it?"}}}'
    )

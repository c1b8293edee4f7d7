"""OpenAI as a source, against a server that keeps the rules of OpenAI's SDK."""

import json
from decimal import Decimal
from functools import reduce

import pytest

from agents.ledger.bodies import recover
from decisions.errors import CallFailed, ErrorKind, Reason
from decisions.models import Call, DecisionSettings
from decisions.questions import Asked, Choice, Score, YesNo
from decisions.secrets import seal
from tests.decisions.asking import EFFORT, IS_TASK, NEXT, STATE, ask
from tests.support.provider import REFUSE, Response

ALL = NEXT | IS_TASK | EFFORT


@pytest.fixture
def openai(db, provider, settings):
    settings.OPENAI_URL = provider.url
    DecisionSettings(source="openai", sealed_openai_key=seal("sk-openai-key")).save()
    return provider


def test_all_three_kinds_are_answered_priced_and_read_back(agent, openai):
    openai.judge = lambda name, question, state: {"next": "react", "is_task": 0.9, "effort": "2"}[name]
    decision = ask(agent, ALL)
    assert {name: answer.choice for name, answer in decision.answers.items()} == {
        "next": "react",
        "is_task": "yes",
        "effort": "2",
    }
    call, [sent] = Call.objects.get(), openai.posts
    assert (sent.path, sent.json["model"], call.wire) == ("/v1/decisions", "gpt-6-luna", "openai_decisions")
    assert call.cost == Decimal("0.10") * call.input_tokens / 1_000_000
    assert recover(call, bytes(call.body.request)) == Asked(STATE, ALL)


def test_what_yes_and_no_mean_reaches_the_model_though_a_predicate_has_no_criteria(agent, openai):
    questions = {"both": YesNo("Is it work?", "It asks", "It informs"), "one": YesNo("Is it late?", no="In time")}
    call = ask(agent, questions).call
    assert (
        openai.posts[0].json["questions"][0]["instructions"] == "Is it work?\nYes means: It asks\nNo means: It informs"
    )
    assert recover(call, bytes(call.body.request)).questions == questions


def test_questions_without_instructions_or_with_structured_words_are_taken(agent, openai):
    questions = {
        "bare": Choice(None, {"a": {"means": ["x"]}, "b": None}),
        "sides": YesNo(None, yes={"is": "work"}),
        "levels": Score({"rate": "effort"}, [["low"], "high"]),
    }
    assert list(ask(agent, questions).answers) == list(questions)


STATES = {
    "text": ("Plain words", True),
    "a list of objects": ([{"a": 1}, {"b": 2}], True),
    "a list of texts": (["a", "b"], False),
    "as deep as JSON may be": (reduce(lambda inner, _: {"a": inner}, range(32), 1), True),
    "deeper": (reduce(lambda inner, _: {"a": inner}, range(33), 1), False),
    "too many values": ({"numbers": list(range(10_000))}, False),
    "too many bytes": ({"text": "é" * 140_000}, False),
}


@pytest.mark.parametrize("case", STATES)
def test_a_state_goes_as_json_where_openai_takes_that_and_else_as_text(agent, openai, case):
    state, kept = STATES[case]
    call = ask(agent, IS_TASK, state).call
    read_back = recover(call, bytes(call.body.request)).state
    assert (read_back if kept else json.loads(read_back)) == state


@pytest.mark.parametrize(
    ("questions", "named"),
    [
        ({f"q{n}": YesNo("Is it?") for n in range(401)}, "401 questions; this route allows 400"),
        ({"one": Choice("Which?", {"only": None})}, "needs at least 2"),
    ],
)
def test_a_call_that_openai_would_refuse_is_not_sent(agent, openai, questions, named):
    with pytest.raises(CallFailed, match=named):
        ask(agent, questions)
    assert not openai.posts


def test_a_refusal_fails_the_call_unless_its_caller_allows_that_one(agent, openai):
    openai.judge = lambda name, question, state: REFUSE if name == "is_task" else None
    for refusable in ((), ["next"]):
        with pytest.raises(CallFailed, match="Question 2 was refused") as raised:
            ask(agent, ALL, refusable=refusable)
        assert (raised.value.kind, raised.value.reason) == (ErrorKind.PROVIDER, Reason.REFUSAL)
    answers = ask(agent, ALL, refusable=["is_task"]).answers
    refused = answers["is_task"]
    assert (refused.refused, refused.choice, refused.reaches(0), answers["next"].choice) == (True, None, False, "reply")


def predicate(name, **fields):
    return {"type": "predicate", "name": name, "probability": 0.5} | fields


def choice(*values):
    return {"type": "choice", "choice": "a", "probabilities": [{"value": one, "probability": 0.5} for one in values]}


@pytest.mark.parametrize(
    "answers",
    [
        [predicate("second"), predicate("first"), choice("a", "b")],
        [predicate("first"), predicate("second")],
        [predicate("first"), predicate("second", probability="high"), choice("a", "b")],
        [predicate("first"), predicate("second"), choice("a", "b", "b")],
        [predicate("first"), predicate("second"), {"type": "choice", "choice": "a", "probabilities": [1, 2]}],
        [predicate("first"), predicate("second"), None],
        {"first": predicate("first")},
    ],
)
def test_answers_that_are_misplaced_or_malformed_are_not_used(agent, openai, answers):
    openai.will_send({"answers": answers})
    questions = {"first": YesNo("One?"), "second": YesNo("Two?"), "third": Choice("Which?", {"a": None, "b": None})}
    with pytest.raises(CallFailed) as raised:
        ask(agent, questions)
    assert raised.value.kind is ErrorKind.MALFORMED


def test_automatic_uses_an_agents_openai_account_if_that_has_the_decision_model(agent, openai):
    DecisionSettings.objects.update(source="automatic")
    agent.provider_url, agent.sealed_provider_key = f"{openai.url}/v1", seal("the-agents-key")
    openai.routes["/v1/models"] = lambda request: Response({"data": [{"id": "gpt-5.6"}, {"id": "gpt-6-luna"}]})
    call = ask(agent).call
    assert (call.native, call.wire, call.payer) == (True, "openai_decisions", f"{agent.name}'s own account")
    assert call.cost > 0

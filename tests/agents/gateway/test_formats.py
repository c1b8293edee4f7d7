"""Either client format on either kind of source, with the clients that people use."""

import asyncio
import threading
from typing import Literal

import openai
import pytest
import uvicorn
from django.urls import reverse
from pydantic import BaseModel, Field
from pydantic_ai import Agent
from pydantic_ai.models.openai_decisions import OpenAIDecisionsModel
from pydantic_ai.models.system_one import SystemOneModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.system_one import SystemOneProvider
from typesafe_sdk import TypeSafeClient

from agents.models import Token
from decisions.models import Call
from decisions.secrets import seal
from meshsite.asgi import application
from tests.agents.gateway.test_gateway import QUESTIONS, ROOT
from tests.support.cast import ApiClient, signed_in
from tests.support.installation import eventually
from tests.support.provider import REFUSE

DECISIONS = f"{ROOT}/v1/decisions"
URGENT = {"type": "predicate", "name": "urgent", "instructions": "Is it urgent?"}
TEAM = {
    "type": "choice",
    "name": "team",
    "instructions": "Who?",
    "choices": [{"value": "support"}, {"value": "billing"}],
}
LEVELS = [{"label": "Calm"}, {"label": "Annoyed", "description": "Short with us"}, {"label": "Furious"}]
ANGER = {"type": "score", "name": "anger", "instructions": "How angry?", "levels": LEVELS}
VERDICTS = {"urgent": 0.9, "team": "billing", "anger": "1"}


@pytest.fixture(params=["self_hosted", "openai"])
def source(request, decision_model, settings):
    settings.OPENAI_URL = decision_model.url
    decision_model.become_the_source(source=request.param, sealed_openai_key=seal("sk-openai-key"))
    decision_model.judge = lambda name, question, state: VERDICTS.get(name)
    return decision_model


@pytest.fixture
def gateway(operator, assistant):
    """The agent's address and a key. It is served from this process, whose settings keep OpenAI on loopback."""
    server = uvicorn.Server(uvicorn.Config(application, port=0, lifespan="off", log_config=None, ws="none"))
    thread = threading.Thread(target=server.run)
    thread.start()
    eventually(lambda: server.started)
    port = server.servers[0].sockets[0].getsockname()[1]
    yield f"http://127.0.0.1:{port}{ROOT}", Token.issue(operator, name="client", ask_only=assistant)
    server.should_exit = True
    thread.join()


@pytest.fixture
def client(gateway):
    url, key = gateway
    with openai.OpenAI(base_url=f"{url}/v1", api_key=key, _strict_response_validation=True) as client:
        yield client


@pytest.fixture
def api(operator):
    return ApiClient(operator)


def test_openais_client_gets_all_three_kinds_of_answer(client, source, operator):
    reply = client.decisions.create(model="any", input="I was charged twice.", questions=[URGENT, TEAM, ANGER])
    urgent, team, anger = reply.answers
    assert (urgent.name, urgent.probability, team.choice) == ("urgent", 0.9, "billing")
    assert [(one.value, one.probability) for one in team.probabilities] == [("support", 0.04), ("billing", 0.96)]
    assert [(one.value, one.label) for one in anger.probabilities] == [(0, "Calm"), (1, "Annoyed"), (2, "Furious")]
    call = Call.objects.get()
    assert (anger.score, reply.usage.total_tokens, reply._request_id) == (1, call.input_tokens, f"call-{call.pk}")
    assert [model.id for model in client.models.list()] == [call.requested_model]

    browser = signed_in(operator)
    assert "Annoyed: Short with us" in browser.get(f"/admin/decisions/call/{call.pk}/change/").text
    assert "I was charged twice." in browser.get(reverse("playground", query={"call": call.pk})).text


def test_typesafes_client_gets_all_three_kinds_of_answer(gateway, source):
    with TypeSafeClient(base_url=gateway[0], api_key=gateway[1]) as client:
        reply = client.system_one(state={"message": "I was charged twice."}, questions=QUESTIONS)
    assert (reply.nouls["urgent"].noul, reply.choices["team"].choice, reply.scores["anger"].score) == (
        0.9,
        "billing",
        1,
    )


class Ticket(BaseModel):
    urgent: bool = Field(description="Is it urgent?")
    team: Literal["support", "billing"] = Field(description="Who handles it?")


@pytest.mark.parametrize("format_", ["System One", "OpenAI's"])
def test_pydantic_ai_fills_a_model_in_either_format(gateway, source, format_):
    url, key = gateway

    async def run():
        if format_ == "System One":
            model = SystemOneModel("any", provider=SystemOneProvider(base_url=url, api_key=key))
        else:
            model = OpenAIDecisionsModel("any", provider=OpenAIProvider(base_url=f"{url}/v1", api_key=key))
        async with Agent(model, output_type=Ticket, instructions="You sort tickets.") as agent:
            return (await agent.run("I was charged twice.")).output

    assert asyncio.run(run()) == Ticket(urgent=True, team="billing")
    assert b"I was charged twice." in source.posts[0].body


def test_a_refusal_fails_the_call_and_openais_client_does_not_ask_again(client, source):
    source.judge = lambda name, question, state: REFUSE if name == "team" else None
    with pytest.raises(openai.InternalServerError, match="Question 2 was refused") as raised:
        client.decisions.create(model="any", input="A text", questions=[URGENT, TEAM])
    assert (raised.value.body["reason"], len(source.posts)) == ("refusal", 1)


def test_openais_client_shows_why_it_was_turned_away(client):
    with pytest.raises(openai.UnprocessableEntityError, match="questions must not be empty"):
        client.decisions.create(model="any", input="A text", questions=[])
    with pytest.raises(openai.AuthenticationError, match="401 - "):
        client.with_options(api_key="wrong").decisions.create(model="any", input="A text", questions=[URGENT])


def test_a_named_decision_can_be_asked_in_openais_format(api, source):
    api.put(f"{ROOT}/decisions/triage", {"questions": QUESTIONS, "thresholds": {"team": 0.99}})
    headers = {"X-Meshsite-Decision": "triage", "X-Meshsite-Reference": "t-1"}
    asked = {"input": "I was charged twice.", "questions": [TEAM | {"choices": TEAM["choices"][::-1]}, URGENT]}
    team, urgent = api.post(DECISIONS, asked, headers=headers).json()["answers"]
    assert (team["choice"], team["probabilities"][0]["value"], team["accepted"]) == ("billing", "billing", False)
    assert urgent["probability"] == 0.9
    outcome = api.post(f"{ROOT}/decisions/triage/outcomes", {"reference": "t-1", "labels": {"team": "support"}})
    assert outcome.status_code == 201


def test_unnamed_and_same_named_questions_and_boolean_choices_come_back_as_sent(api, source):
    source.judge = lambda name, question, state: [*question["criteria"]][1] if question["type"] == "choice" else 0.9
    values = [{"value": "true"}, {"value": True}, {"value": False}]
    unnamed = {"type": "choice", "instructions": "", "choices": values}
    questions = [unnamed, URGENT, URGENT, URGENT | {"name": "question_1"}]
    answers = api.post(DECISIONS, {"input": "A text", "questions": questions}).json()["answers"]
    assert [answer["name"] for answer in answers] == [None, "urgent", "urgent", "question_1"]
    assert answers[0]["choice"] is True
    assert [one["value"] for one in answers[0]["probabilities"]] == ["true", True, False]


TEXT, DATA = {"type": "input_text", "text": "Hello"}, {"type": "input_json", "data": {"order": 7}}


@pytest.mark.parametrize(
    ("given", "state"),
    [
        ([{"role": "user", "content": [TEXT, TEXT]}], "Hello\nHello"),
        ([{"role": "user", "type": "message", "content": [DATA]}], {"order": 7}),
        ([{"role": "user", "content": [TEXT, DATA]}], ["Hello", {"order": 7}]),
        (
            [{"role": "system", "content": "Sort"}, {"type": "function_call_output", "call_id": "c", "output": [TEXT]}],
            [
                {"role": "system", "content": "Sort"},
                {"type": "function_call_output", "call_id": "c", "output": "Hello"},
            ],
        ),
    ],
)
def test_messages_become_the_state(api, decision_model, given, state):
    assert api.post(DECISIONS, {"input": given, "questions": [URGENT]}).status_code == 200
    assert decision_model.posts[0].json["state"] == state


IMAGE = [{"role": "user", "content": [{"type": "input_image", "image_url": "data:Zanzibar"}]}]


@pytest.mark.parametrize(
    ("change", "place", "words"),
    [
        ({"input": IMAGE}, ["input", 0, "content", 0, "type"], "images are not supported"),
        ({"input": {"Zanzibar": 1}}, ["input"], "must be an array"),
        ({"input": [{"role": "user", "content": [{"type": "input_text"}]}]}, ["input", 0, "content", 0, "text"], "req"),
        ({"questions": []}, ["questions"], "must not be empty"),
        ({"questions": QUESTIONS}, ["questions"], "must be an array"),
        ({"questions": [URGENT | {"type": "Zanzibar"}]}, ["questions", 0, "type"], "predicate, choice or score"),
        (
            {"questions": [{"type": "predicate", "instruction": "Is it?"}]},
            ["questions", 0, "instruction"],
            "not a field",
        ),
        ({"questions": [URGENT | {"instructions": ""}]}, ["questions", 0, "instructions"], "must not be empty"),
        ({"questions": [TEAM | {"choices": [{"value": "a"}] * 2}]}, ["questions", 0, "choices"], "same value twice"),
        ({"questions": [TEAM | {"choices": [{"value": 1}]}]}, ["questions", 0, "choices", 0, "value"], "a string"),
    ],
)
def test_a_faulty_request_is_refused_by_field_and_never_quoted(api, decision_model, change, place, words):
    refused = api.post(DECISIONS, {"input": "A text", "questions": [URGENT]} | change)
    [fault] = refused.json()["detail"]
    assert (refused.status_code, fault["loc"]) == (422, ["body", *place])
    assert words in fault["msg"]
    assert "Zanzibar" not in refused.text
    assert not Call.objects.exists()


def test_a_providers_wait_is_passed_on_but_not_its_words(api, source):
    source.will_send({"error": {"message": "Too many calls for org-7."}}, 429, {"retry-after-ms": "1500"})
    failed = api.post(DECISIONS, {"input": "A text", "questions": [URGENT]})
    assert (failed.status_code, failed.json()["reason"], failed["Retry-After"]) == (502, "rate", "2")
    assert "org-7" not in failed.text
    assert "org-7" in api.get(f"{ROOT}/decision-calls/{failed.json()['call_id']}").json()["explanation"]

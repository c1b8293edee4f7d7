import json
import math
from dataclasses import replace

import pytest
from asgiref.sync import async_to_sync

from decisions.errors import CallFailed, NoRoute
from decisions.limits import TEXT_LIMITS
from decisions.models import Call, DecisionSettings
from decisions.routing import Route, route_for
from tests.decisions.asking import IS_TASK, NEXT, ask
from tests.support.provider import Response


@pytest.fixture
def agent(agent, provider):
    DecisionSettings(enabled=False).save()
    agent.provider_url, agent.fast_model = f"{provider.url}/v1", "small"
    return agent


def token(text, p=1.0, **alternatives):
    others = [{"token": other, "logprob": math.log(q)} for other, q in alternatives.items()]
    return {"token": text, "logprob": math.log(p), "top_logprobs": others}


def completion(content, tokens=None, finish_reason="stop", **message):
    logprobs = tokens and {"content": tokens}
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason, "logprobs": logprobs}
    return {"model": "small-1", "choices": [choice], "usage": {"prompt_tokens": 90, "completion_tokens": 6}}


def spoken(*tokens):
    return completion("".join(t["token"] for t in tokens), list(tokens))


def test_log_probabilities_become_the_distribution_unscaled(agent, provider):
    provider.will_send(spoken(token('{"label":"'), token("B", 0.6, B=0.6, A=0.2, uns=0.15), token('"}')))
    answer = ask(agent).answers["next"]
    assert answer.choice == "react"
    assert answer.probabilities == pytest.approx({"reply": 0.2, "react": 0.6})
    assert not answer.reaches(0.7)
    assert provider.posts[0].path == "/v1/chat/completions"
    assert Call.objects.values_list("native", "input_tokens", "cost").get() == (False, 90, None)


@pytest.mark.parametrize(
    ("written", "others", "choice", "probability"),
    [
        (["A"], {"B": 0.98}, "no", 0.98),
        (["A"], {"B": 0.3, "uns": 0.4, "un": 0.2}, None, None),
        (["uns", "ure"], {"A": 0.9}, "yes", 0.9),
        (["B"], {"A": 0.015, "Z": 0.9}, "no", 0.015),
    ],
    ids=["another option", "unsure", "an option over unsure", "a tie"],
)
def test_the_likeliest_label_is_taken_and_not_the_sampled_one(agent, provider, written, others, choice, probability):
    first, *rest = written
    provider.will_send(spoken(token('{"label":"'), token(first, 0.015, **others), *map(token, rest), token('"}')))
    answer = ask(agent, IS_TASK).answers["is_task"]
    assert (answer.choice, answer.probability) == (choice, pytest.approx(probability))


def test_a_local_server_is_told_not_to_sample_and_a_model_that_may_refuse_that_is_not(agent, provider):
    def samples_unless_told(request):
        return Response(completion(json.dumps({"label": "B" if request.json.get("temperature") == 0 else "A"})))

    provider.routes["/v1/chat/completions"] = samples_unless_told
    assert ask(agent, IS_TASK).answers["is_task"].choice == "no"
    ask(agent, route=replace(async_to_sync(route_for)(agent.asker), local=False))
    agent.provider_logprobs = False
    ask(agent)
    assert ["temperature" in request.json for request in provider.posts] == [True, False, False]


def test_a_route_that_a_program_builds_with_no_source_speaks_to_a_chat_model(agent, provider):
    provider.will_send(completion('{"label": "A"}'))
    route = Route(None, "Mine", "Me", "small", f"{provider.url}/v1/chat/completions", "", TEXT_LIMITS, None)
    assert ask(agent, route=route).answers["next"].choice == "reply"
    assert Call.objects.values_list("native", "wire").get() == (False, "classifier")


def test_each_question_gets_its_own_tokens_probability(agent, provider):
    provider.will_send(spoken(token('{"label1": '), token('"A', 0.9), token('", "label2": "'), token('B"}', 0.7)))
    answers = ask(agent, NEXT | IS_TASK).answers
    assert [(a.choice, round(a.probability, 2)) for a in answers.values()] == [("reply", 0.9), ("no", 0.7)]


def test_without_log_probabilities_a_label_counts_and_no_probability_is_invented(agent, provider):
    provider.will_send(completion('{"label": "A"}'))
    answer = ask(agent).answers["next"]
    assert (answer.choice, answer.probability, answer.reaches(0.99)) == ("reply", None, True)
    assert Call.objects.get().answers[0]["probabilities"] == []


def test_unsure_is_offered_and_reaches_no_threshold(agent, provider):
    provider.will_send(completion('{"label": "unsure"}'))
    assert not ask(agent).answers["next"].reaches(0)
    schema = provider.posts[0].json["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["label"]["enum"] == ["A", "B", "C", "unsure"]


def test_log_probabilities_can_be_left_out_for_a_model_that_rejects_them(agent, provider):
    agent.provider_logprobs = False
    provider.will_send(completion('{"label": "A"}'))
    ask(agent)
    assert "logprobs" not in provider.posts[0].json


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (completion("Sure! I would reply."), "malformed"),
        (completion(None), "malformed"),
        (completion(json.dumps({"label": "Z"})), "malformed"),
        (completion('{"label": "A"}', finish_reason="length"), "malformed"),
        (completion('{"label": "A"}', [{"token": '{"label": "A"}', "logprob": 3}]), "malformed"),
        (completion(None, refusal="No."), "provider"),
        ({"error": {"message": "upstream"}}, "provider"),
    ],
)
def test_a_bad_reply_is_an_error_not_a_no(agent, provider, reply, kind):
    provider.will_send(reply)
    with pytest.raises(CallFailed) as failure:
        ask(agent)
    assert failure.value.kind == kind


def test_a_caller_can_insist_on_a_native_route(agent, provider):
    with pytest.raises(NoRoute, match="needs a decision model"):
        ask(agent, native_only=True)
    assert not provider.requests

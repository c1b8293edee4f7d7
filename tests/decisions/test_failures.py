"""Providers' error replies, in the shapes that their SDKs and their users' reports show."""

import json
import time
from email.utils import formatdate

import pytest

from decisions.errors import CallFailed, ErrorKind, Reason
from decisions.providers.failures import MAX_EXPLANATION_CHARS
from decisions.providers.transport import exchange

KEY = "sk-live/0123456789"


def openai(message, code=None, kind="invalid_request_error"):
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


ERRORS = {
    "OpenAI's spent quota": (429, openai("You exceeded your current quota.", "insufficient_quota"), Reason.QUOTA),
    "OpenAI's rate limit": (429, openai("Slow down: the model gpt was not found idle.", "rate_limit"), Reason.RATE),
    "OpenAI's key": (401, openai("Incorrect API key provided.", "invalid_api_key"), Reason.KEY),
    "OpenAI's context": (400, openai("Too many tokens for this model.", "context_length_exceeded"), Reason.CONTEXT),
    "OpenAI's model": (404, openai("The model `gpt-7` does not exist.", "model_not_found"), Reason.MODEL),
    "a model that the key may not use": (403, openai("No access.", "model_not_found"), Reason.MODEL),
    "a parameter that a model refuses": (400, openai("'logprobs' is not supported with this model."), None),
    "Anthropic's credit": (400, openai("Your credit balance is too low."), Reason.QUOTA),
    "Anthropic's context": (400, openai("prompt is too long: 210000 tokens > 200000 maximum"), Reason.CONTEXT),
    "Gemini's key": (400, [{"error": {"code": 400, "message": "API key not valid."}}], Reason.KEY),
    "Gemini's rate limit": (429, [{"error": {"message": "You exceeded your current quota."}}], Reason.RATE),
    "Azure's deployment": (404, {"error": {"code": "DeploymentNotFound", "message": "No such."}}, Reason.MODEL),
    "OpenRouter's credit": (402, {"error": {"code": 402, "message": "Add more."}}, Reason.QUOTA),
    "OpenRouter's limit inside a 200": (200, {"error": {"code": 429, "message": "Busy."}}, Reason.RATE),
    "TypeSafe's context": (400, {"detail": {"error_type": "max_tokens_exceeded"}}, Reason.CONTEXT),
    "Ollama's model": (404, {"error": "model 'tev2' not found"}, Reason.MODEL),
    "llama.cpp's batch": (500, openai("input is too large. increase the physical batch size", 500), Reason.CONTEXT),
    "a crash": (500, b"Internal Server Error", None),
}


async def failure(provider, body, status, headers=None):
    provider.will_send(body, status, headers)
    with pytest.raises(CallFailed) as raised:
        (await exchange(provider.url, key=KEY, deadline=30, body=b"{}")).json_object()
    return raised.value


@pytest.mark.parametrize("case", ERRORS)
async def test_quota_key_context_and_model_are_told_apart(provider, case):
    status, body, reason = ERRORS[case]
    failed = await failure(provider, body, status)
    assert failed.reason is reason
    assert failed.kind is (ErrorKind.TOO_LARGE if reason is Reason.CONTEXT else ErrorKind.PROVIDER)
    assert failed.explanation in str(body).replace("\\'", "'")
    assert failed.explanation not in str(failed)


async def test_words_of_the_request_that_a_provider_repeats_decide_nothing(provider):
    fault = {"loc": ["body", "state"], "msg": "Field required", "input": "insufficient quota, context length"}
    failed = await failure(provider, {"detail": [fault]}, 422)
    assert (failed.reason, failed.explanation) == (None, "body.state: Field required")


@pytest.mark.parametrize("quoted", [KEY, KEY.replace("/", r"\/"), "sk-live********6789"])
async def test_an_explanation_never_holds_the_key(provider, quoted):
    failed = await failure(provider, f'{{"error": {{"message": "Wrong key: {quoted}."}}}}'.encode(), 401)
    assert failed.explanation == "Wrong key: [key removed]."


async def test_an_explanation_is_one_bounded_line_that_can_be_stored(provider):
    failed = await failure(provider, json.dumps({"error": "a\0\n\ud800b " + "c" * 100_000}).encode(), 400)
    assert failed.explanation.startswith("a b ccc")
    assert len(failed.explanation) == MAX_EXPLANATION_CHARS


async def test_a_firewalls_page_is_no_explanation_and_no_wrong_key(provider):
    failed = await failure(provider, b"<html>Blocked</html>", 403)
    assert (failed.reason, failed.explanation) == (None, "")
    assert "firewall" in str(failed)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        ({"Retry-After": formatdate(0, usegmt=True)}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "nan"}, None),
        ({}, None),
    ],
)
async def test_a_failure_says_how_long_the_provider_asked_to_wait(provider, headers, seconds):
    assert (await failure(provider, {}, 429, headers)).retry_after == seconds


async def test_a_date_to_wait_for_becomes_seconds(provider):
    failed = await failure(provider, {}, 429, {"Retry-After": formatdate(time.time() + 3600, usegmt=True)})
    assert 3000 < failed.retry_after <= 3600

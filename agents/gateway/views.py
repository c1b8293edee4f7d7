"""The gateway's routes: passing on a client's request, asking a named decision, and naming the route's model."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from math import ceil
from typing import Any, TypeVar

from django.core.exceptions import RequestDataTooBig
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja.errors import HttpError

from agents.gateway import named
from agents.gateway.callers import Caller
from agents.named.asking import ask
from agents.named.models import Version
from agents.web.api import refusal
from agents.web.submissions import Identity, SentBefore, at_most_once
from decisions.database import in_db_thread
from decisions.door import Decision, decide
from decisions.errors import CallFailed, DecisionError, ErrorKind, ModelLoading, NoRoute, Reason
from decisions.ledger import Filing
from decisions.models import Call, Outcome
from decisions.providers import openai_request
from decisions.providers.openai_decisions import reply_to
from decisions.providers.strict_json import MAX_BYTES, InvalidRequest
from decisions.providers.systemone import parse_request
from decisions.providers.systemone_replies import reply_document
from decisions.providers.wires import WIRES
from decisions.questions import Asked, Questions, Readable
from decisions.routing import route_for, route_if_reachable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PURPOSE = "api"
RETRY_WHILE_LOADING_SECONDS = 5
MAY_HAVE_BEEN_BILLED = (502, 504)
# A longer request would hold up the other calls on the event loop while it is checked.
PARSED_ON_THE_LOOP_BYTES = 32 * 1024

Parsed = TypeVar("Parsed")


async def system_one(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Answers a request in System One's format."""
    return await _answer_client(request, caller, await _parse_body(request, parse_request), lambda reply: reply)


async def openai_decisions(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Answers a request in OpenAI's Decisions format."""
    sent, asked = await _parse_body(request, _parse_openai_request)
    return await _answer_client(request, caller, asked, partial(reply_to, sent))


def with_message(error: HttpResponse) -> HttpResponse:
    """Repeats an error's `detail` as `message`, which is all that OpenAI's client shows of one."""
    problem = json.loads(error.content)
    match problem["detail"]:
        case [{"loc": [_, *path], "msg": reason}, *_]:
            problem["message"] = str(InvalidRequest(tuple(path), reason))
        case detail:
            problem["message"] = detail
    error.content = json.dumps(problem)
    return error


def _parse_openai_request(body: bytes) -> tuple[openai_request.DecisionsRequest, Asked]:
    sent = openai_request.parse_request(body)
    return sent, sent.asked()


async def _answer_client(
    request: HttpRequest, caller: Caller, asked: Asked, in_its_format: Callable[[dict[str, Any]], dict[str, Any]]
) -> HttpResponse:
    """Asks through the agent's route, as the named decision if a header names one."""
    reference, name = named.reference_in(request), request.headers.get(named.DECISION_HEADER, "").strip()

    async def pass_on() -> HttpResponse:
        decision = await _ask_as_sent(caller, asked, reference)
        reply = _system_one_reply(decision, asked.questions, asked.questions)
        return _response(decision, in_its_format(reply))

    async def ask_by_name() -> HttpResponse:
        version = await named.version_named(caller.asker, name, where="header", field=named.DECISION_HEADER)
        named.check_answerable(asked.questions, version)
        decision = await _ask_named(caller, version, asked.state, reference, native_only=True)
        reply = _system_one_reply(decision, asked.questions, version.questions)
        for question, document in reply["answers"].items():
            document["accepted"] = decision.answers[question].reaches(version.threshold(question))
        reply |= {"version": version.number, "shortened": decision.call.shortened}
        return _response(decision, in_its_format(reply))

    return await _once(request, caller, ask_by_name if name else pass_on)


async def ask_decision(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    """Asks a named decision's current version, on any route."""
    state, reference = await _parse_body(request, named.parse_ask)

    async def answer() -> HttpResponse:
        version = await named.version_named(caller.asker, name, where="path", field="name")
        decision = await _ask_named(caller, version, state, reference, native_only=False)
        return _response(decision, named.ask_reply(version, decision))

    return await _once(request, caller, answer)


async def _once(request: HttpRequest, caller: Caller, answer: Callable[[], Awaitable[HttpResponse]]) -> HttpResponse:
    """Returns the answer or the reason for its failure. A repeat of a request with a key gets the first reply."""

    async def respond() -> HttpResponse:
        try:
            return await answer()
        except DecisionError as error:
            return await _error_response(error)

    if not (key := request.META.get("HTTP_IDEMPOTENCY_KEY")):
        return await respond()
    headers = (named.DECISION_HEADER, named.REFERENCE_HEADER)
    sent = [f"{header}: {request.headers[header]}" for header in headers if header in request.headers]
    contents = [request.path, request.body.hex(), *sent]
    identity = Identity.of(sender=f"token {caller.token_id}", key=key, contents=contents)
    try:
        return await at_most_once(identity, respond, final=MAY_HAVE_BEEN_BILLED)
    except SentBefore as reason:
        raise HttpError(409, str(reason)) from None
    except Error:
        raise HttpError(503, "The database could not be written, so nothing was sent.") from None


async def _ask_as_sent(caller: Caller, asked: Asked, reference: str) -> Decision:
    return await decide(
        caller.asker,
        purpose=PURPOSE,
        state=asked.state,
        questions=asked.questions,
        cause=caller.cause,
        route=await route_if_reachable(caller.asker, role=caller.role, native_only=True),
        native_only=True,
        patient=caller.patient,
        foreign_names=True,
        filing=Filing(reference=reference),
    )


async def _ask_named(
    caller: Caller, version: Version, state: Readable, reference: str, *, native_only: bool
) -> Decision:
    return await ask(
        caller.asker,
        version,
        state,
        reference=reference,
        cause=caller.cause,
        role=caller.role,
        native_only=native_only,
        patient=caller.patient,
    )


def _system_one_reply(decision: Decision, sent: Questions, asked: Questions) -> dict[str, Any]:
    """Returns the reply to the questions that the client `sent`, which are among those that the model was `asked`."""
    call, answers = decision.call, named.in_order_sent(sent, decision.answers)
    upstream = WIRES[call.wire].as_system_one(json.loads(decision.response), asked)
    return reply_document(call.served_model or call.requested_model, sent, answers, upstream)


def _response(decision: Decision, reply: dict[str, Any]) -> HttpResponse:
    return JsonResponse(reply, headers=_call_headers(decision.call.pk, decision.call.request_id))


async def served_models(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Lists the one model that the agent's route asks for."""
    try:
        route = await route_for(caller.asker, role=caller.role, native_for="System One")
    except DecisionError as error:
        return await _error_response(error)
    description = f"{route.provider}, through {caller.asker.name} on Meshsite"
    # Clients require the field, and an alias has no date of its own.
    listed = {"name": route.model, "description": description, "release_date": ""}
    for_openai = {"id": route.model, "object": "model", "created": 0, "owned_by": route.provider}
    for_openai["architecture"] = {"output_modalities": ["decisions"]}
    return JsonResponse({"models": [listed], "object": "list", "data": [for_openai]})


async def _parse_body(request: HttpRequest, parse: Callable[[bytes], Parsed]) -> Parsed:
    body = _decompressed_body(request)
    try:
        if len(body) > PARSED_ON_THE_LOOP_BYTES:
            return await asyncio.to_thread(parse, body)
        return parse(body)
    except InvalidRequest as error:
        raise refusal(error) from None


def _decompressed_body(request: HttpRequest) -> bytes:
    """Returns the body, unpacked. The official client compresses any body from 1 KiB wherever zstd is installed."""
    body, encoding = request.body, request.META.get("HTTP_CONTENT_ENCODING", "identity").strip().lower()
    if encoding not in ("identity", "zstd"):
        raise HttpError(415, "Send the body uncompressed, or compressed with zstd.")
    if encoding == "zstd":
        try:
            body = zstd.ZstdDecompressor().decompress(body, max_length=MAX_BYTES + 1)
        except zstd.ZstdError:
            raise HttpError(400, "The body is not valid zstd.") from None
    if len(body) > MAX_BYTES:
        raise RequestDataTooBig
    return body


async def _error_response(error: DecisionError) -> HttpResponse:
    failure = error if isinstance(error, CallFailed) else None
    headers = _call_headers(error.call_id) if error.call_id else {}
    if isinstance(error, ModelLoading):
        headers["Retry-After"] = str(RETRY_WHILE_LOADING_SECONDS)
    elif failure and failure.retry_after:
        headers["Retry-After"] = str(ceil(failure.retry_after))
    # OpenAI's client would send these again, though they can only recur.
    if isinstance(error, NoRoute) or (failure and failure.reason not in (None, Reason.RATE)):
        headers["X-Should-Retry"] = "false"
    problem = {"detail": str(error), "error_kind": failure and failure.kind, "call_id": error.call_id}
    problem["reason"] = failure and failure.reason
    return JsonResponse(problem, status=await _status_for(error), headers=headers)


async def _status_for(error: DecisionError) -> int:
    """Chooses the HTTP status. Clients retry after 429 and 5xx, so a refusal that would only recur gets neither."""
    if isinstance(error, NoRoute):
        return 409
    if isinstance(error, ModelLoading) or not isinstance(error, CallFailed):
        return 503
    if error.kind is ErrorKind.TOO_LARGE and await _was_refused(error.call_id):
        return 413
    return {ErrorKind.SPEND_CAP: 402, ErrorKind.TIMEOUT: 504}.get(error.kind, 502)


@in_db_thread
def _was_refused(call_id: int | None) -> bool:
    return call_id is not None and Call.objects.filter(pk=call_id, outcome=Outcome.REFUSED).exists()


def _call_headers(call_id: int, request_id: str = "") -> dict[str, str]:
    """Returns the headers that name a call. The ledger's search finds it by either."""
    request_id = request_id if request_id and request_id.isascii() else f"call-{call_id}"
    return {"X-Meshsite-Call-Id": str(call_id), "X-TypeSafe-Request-Id": request_id, "X-Request-Id": request_id}

"""The gateway's two routes: asking for a decision, and naming the model that would answer."""

import asyncio
import json
import sys
from contextlib import suppress

from django.core.exceptions import RequestDataTooBig
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja.errors import HttpError, ValidationError

from agents.gateway.callers import Caller, caller_of
from agents.web.submissions import Identity, SentBefore, at_most_once
from decisions.askers import Cause
from decisions.database import in_db_thread
from decisions.door import decide
from decisions.errors import CallFailed, DecisionError, ErrorKind, ModelLoading, NoRoute
from decisions.models import Call, Outcome
from decisions.providers.strict_json import MAX_BYTES, InvalidRequest
from decisions.providers.systemone import parse_request, reply_document
from decisions.questions import Asked
from decisions.routing import Route, route_for

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PURPOSE = "api"
RETRY_WHILE_LOADING_SECONDS = 5
MAY_HAVE_BEEN_BILLED = (502, 504)
# A longer request would hold up the other calls on the event loop while it is checked.
PARSED_ON_THE_LOOP_BYTES = 32 * 1024


async def system_one(request: HttpRequest, slug: str) -> HttpResponse:
    """Answers a System One request through the agent's route, with the call on its ledger."""
    caller = await caller_of(request, slug)
    asked = await _parse_body(request)
    if not (key := request.META.get("HTTP_IDEMPOTENCY_KEY")):
        return await _ask(caller, asked)
    identity = Identity.of(sender=f"token {caller.token_id}", key=key, contents=[request.path, request.body.hex()])
    try:
        return await at_most_once(identity, lambda: _ask(caller, asked), final=MAY_HAVE_BEEN_BILLED)
    except SentBefore as reason:
        raise HttpError(409, str(reason)) from None
    except Error:
        raise HttpError(503, "The database could not be written, so nothing was sent.") from None


async def _ask(caller: Caller, asked: Asked) -> HttpResponse:
    try:
        decision = await decide(
            caller.asker,
            purpose=PURPOSE,
            state=asked.state,
            questions=asked.questions,
            cause=Cause("token", caller.token_id),
            route=await _route_if_reachable(caller),
            native_only=True,
            # The built-in model takes a pass for each question, and has no deadline that an operator could raise.
            patient=caller.role.uses_builtin,
            foreign_names=True,
        )
    except DecisionError as error:
        return await _error_response(error)
    call, upstream = decision.call, json.loads(decision.response)
    reply = reply_document(call.served_model or call.requested_model, asked.questions, decision.answers, upstream)
    return JsonResponse(reply, headers=_call_headers(call.pk, call.request_id))


async def served_models(request: HttpRequest, slug: str) -> HttpResponse:
    """Lists the one model that the agent's route asks for."""
    caller = await caller_of(request, slug)
    try:
        route = await route_for(caller.asker, role=caller.role, native_for="System One")
    except DecisionError as error:
        return await _error_response(error)
    description = f"{route.provider}, through {caller.asker.name} on Meshsite"
    # Clients require the field, and an alias has no date of its own.
    return JsonResponse({"models": [{"name": route.model, "description": description, "release_date": ""}]})


async def _parse_body(request: HttpRequest) -> Asked:
    body = _decompressed_body(request)
    try:
        if len(body) > PARSED_ON_THE_LOOP_BYTES:
            return await asyncio.to_thread(parse_request, body)
        return parse_request(body)
    except InvalidRequest as error:
        raise ValidationError([{"type": "value_error", "loc": ["body", *error.path], "msg": error.reason}]) from None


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


async def _route_if_reachable(caller: Caller) -> Route | None:
    """Finds the route from the settings already read. Given None, `decide` meets the same failure and records it."""
    with suppress(CallFailed, Error):
        return await route_for(caller.asker, role=caller.role, native_for="This call")
    return None


async def _error_response(error: DecisionError) -> HttpResponse:
    kind = error.kind if isinstance(error, CallFailed) else None
    headers = _call_headers(error.call_id) if error.call_id else {}
    if isinstance(error, ModelLoading):
        headers["Retry-After"] = str(RETRY_WHILE_LOADING_SECONDS)
    problem = {"detail": str(error), "error_kind": kind, "call_id": error.call_id}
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
    usable = request_id and request_id.isascii()
    return {"X-Meshsite-Call-Id": str(call_id), "X-TypeSafe-Request-Id": request_id if usable else f"call-{call_id}"}

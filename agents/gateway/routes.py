"""An agent as a System One server: a client that changes its base URL gains the agent's route and its ledger."""

from contextlib import suppress

from django.db import Error
from django.http import HttpResponse, JsonResponse
from ninja import Router

from agents.gateway.admission import AskingTokenAuth, Client, ClientRequest, asked_in
from agents.gateway.replies import reply_for
from agents.gateway.shapes import REQUEST_BODY, CallProblem, ServedModels, SystemOneReply
from decisions.database import in_db_thread
from decisions.door import decide
from decisions.errors import CallFailed, DecisionError, ErrorKind, ModelLoading, NoRoute
from decisions.models import Call, Outcome
from decisions.routing import Route, resolve_native_route, resolve_route

PURPOSE = "api"
RETRY_WHILE_LOADING_SECONDS = 5

router = Router(auth=AskingTokenAuth(), tags=["System One"])


@router.post(
    "/agents/{slug}/v1/systemone",
    response={200: SystemOneReply, frozenset({402, 409, 413, 502, 503, 504}): CallProblem},
    openapi_extra={"requestBody": REQUEST_BODY},
    summary="Ask through the agent's route",
)
async def system_one(request: ClientRequest, slug: str) -> HttpResponse:
    """The call goes onto the agent's ledger, and the `X-Meshsite-Call-Id` header names its row."""
    client, asked = request.auth, await asked_in(request)
    try:
        decision = await decide(
            client.asker,
            purpose=PURPOSE,
            state=asked.state,
            questions=asked.questions,
            cause=client.cause,
            route=await _native_route(client),
            native_only=True,
            # It takes a pass for each question, and has no deadline that an operator could raise.
            patient=client.role.uses_builtin,
            foreign_names=True,
        )
    except DecisionError as error:
        return await _problem(error)
    headers = _naming(decision.call.pk, decision.call.request_id)
    return JsonResponse(reply_for(decision, asked.questions), headers=headers)


@router.get(
    "/agents/{slug}/v1/models",
    response={200: ServedModels, frozenset({409, 502, 503, 504}): CallProblem},
    summary="The model on the agent's route",
)
async def served_models(request: ClientRequest, slug: str) -> HttpResponse:
    try:
        route = await resolve_native_route(request.auth.asker, needed_by="System One")
    except DecisionError as error:
        return await _problem(error)
    description = f"{route.provider}, through {request.auth.asker.name} on Meshsite"
    # Clients require the field, and an alias has no date of its own.
    return JsonResponse({"models": [{"name": route.model, "description": description, "release_date": ""}]})


async def _native_route(client: Client) -> Route | None:
    """Saves reading the settings again. Without a route, the door meets the same obstacle and records it."""
    with suppress(CallFailed, Error):
        route = await resolve_route(client.asker, client.role)
        return route if route.native else None
    return None


async def _problem(error: DecisionError) -> HttpResponse:
    kind = error.kind if isinstance(error, CallFailed) else None
    headers = _naming(error.call_id) if error.call_id else {}
    if isinstance(error, ModelLoading):
        headers["Retry-After"] = str(RETRY_WHILE_LOADING_SECONDS)
    problem = {"detail": str(error), "error_kind": kind, "call_id": error.call_id}
    return JsonResponse(problem, status=await _status_for(error), headers=headers)


async def _status_for(error: DecisionError) -> int:
    """Clients repeat a request after 429 and 5xx, so a refusal that would only be repeated gets neither."""
    if isinstance(error, NoRoute):
        return 409
    if isinstance(error, ModelLoading) or not isinstance(error, CallFailed):
        return 503
    if error.kind is ErrorKind.TOO_LARGE and await in_db_thread(_was_refused)(error.call_id):
        return 413
    return {ErrorKind.SPEND_CAP: 402, ErrorKind.TIMEOUT: 504}.get(error.kind, 502)


def _was_refused(call_id: int | None) -> bool:
    return call_id is not None and Call.objects.filter(pk=call_id, outcome=Outcome.REFUSED).exists()


def _naming(call_id: int, request_id: str = "") -> dict[str, str]:
    """The ledger's search finds the call by either header."""
    usable = request_id and request_id.isascii()
    return {"X-Meshsite-Call-Id": str(call_id), "X-TypeSafe-Request-Id": request_id if usable else f"call-{call_id}"}

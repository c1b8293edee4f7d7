"""Describes the gateway's routes in the API's OpenAPI document, which by itself lists only django-ninja's."""

from http import HTTPStatus
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from agents.gateway.named import DECISION_HEADER, REFERENCE_HEADER, Ask, AskReply
from agents.gateway.sharing import MOST_CALLS
from agents.web.api import Problem
from decisions.errors import Reason
from decisions.providers import openai_request
from decisions.providers.openai_decisions import DecisionsReply
from decisions.providers.systemone import EXAMPLE, request_schema
from decisions.providers.systemone_replies import ServedModels, SystemOneReply

REFERENCE = "#/components/schemas/{model}"
FAILURES = [402, 409, 413, 429, 502, 503, 504]
HEADERS = {
    DECISION_HEADER: "Asks this named decision, whose questions and options the request must have.",
    REFERENCE_HEADER: "Your own name for the case, by which to find the call and report its outcome.",
}
TOO_MANY_CALLS = {
    "description": f"The agent already has {MOST_CALLS} calls under way in this web process. Nothing was sent.",
    "headers": {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}},
}


class CallProblem(Problem):
    """Why a call was refused or failed, and its row on the ledger if it has one."""

    error_kind: str | None = None
    reason: Reason | None = None
    call_id: int | None = None


def add_gateway_routes(document: dict[str, Any]) -> None:
    """Adds the routes, and the schemas of their bodies, to an OpenAPI document."""
    _, schemas = models_json_schema(
        [(model, "validation") for model in (SystemOneReply, DecisionsReply, ServedModels, Ask, AskReply, CallProblem)],
        ref_template=REFERENCE,
    )
    document["components"]["schemas"] |= schemas["$defs"]
    ask = _passing_on("system_one", "Ask through the agent's route", SystemOneReply, request_schema(), EXAMPLE)
    schema = request_schema(openai_request.DecisionsRequest)
    as_openai = _passing_on("decisions", "Ask in OpenAI's format", DecisionsReply, schema, openai_request.EXAMPLE)
    models = _operation("served_models", "The model on the agent's route", ServedModels, [409, 429, 502, 503, 504])
    document["paths"]["/api/agents/{slug}/v1/systemone"] = {"post": ask}
    document["paths"]["/api/agents/{slug}/v1/decisions"] = {"post": as_openai}
    document["paths"]["/api/agents/{slug}/v1/models"] = {"get": models}
    document["paths"]["/api/agents/{slug}/decisions/{name}/ask"] = {"post": _ask_decision()}


def _passing_on(name: str, summary: str, reply: type[BaseModel], schema: Any, example: Any) -> dict[str, Any]:
    operation = _operation(name, summary, reply, FAILURES)
    operation["parameters"] += [
        {"in": "header", "name": header, "schema": {"type": "string"}, "required": False, "description": words}
        for header, words in HEADERS.items()
    ]
    return operation | {
        "description": "The call goes onto the agent's ledger, and the `X-Meshsite-Call-Id` header names its row.",
        "requestBody": {"required": True, "content": {"application/json": {"schema": schema, "example": example}}},
    }


def _ask_decision() -> dict[str, Any]:
    operation = _operation("ask_decision", "Ask a named decision", AskReply, FAILURES)
    operation["parameters"].append({"in": "path", "name": "name", "schema": {"type": "string"}, "required": True})
    example = {"state": "I was charged twice.", "reference": "ticket-1042"}
    body = {"schema": {"$ref": REFERENCE.format(model=Ask.__name__)}, "example": example}
    return operation | {
        "tags": ["Named decisions"],
        "description": "A token that is limited to asking on this agent may use it.",
        "requestBody": {"required": True, "content": {"application/json": body}},
    }


def _operation(name: str, summary: str, reply: type[BaseModel], errors: list[int]) -> dict[str, Any]:
    bodies = {200: reply} | dict.fromkeys(errors, CallProblem)
    return {
        # Generated clients name their methods after it, so it stays as released.
        "operationId": f"agents_audit_gateway_routes_{name}",
        "summary": summary,
        "tags": ["System One"],
        "security": [{"TokenAuth": []}],
        "parameters": [{"in": "path", "name": "slug", "schema": {"type": "string"}, "required": True}],
        "responses": {
            status: {
                "description": HTTPStatus(status).phrase,
                "content": {"application/json": {"schema": {"$ref": REFERENCE.format(model=body.__name__)}}},
                **(TOO_MANY_CALLS if status == 429 else {}),
            }
            for status, body in bodies.items()
        },
    }

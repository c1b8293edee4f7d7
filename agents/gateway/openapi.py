"""Describes the gateway's routes in the API's OpenAPI document, which by itself lists only django-ninja's."""

from http import HTTPStatus
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from agents.web.api import Problem
from decisions.providers.systemone import EXAMPLE, ServedModels, SystemOneReply, request_schema

REFERENCE = "#/components/schemas/{model}"


class CallProblem(Problem):
    """Why a call was refused or failed, and its row on the ledger if it has one."""

    error_kind: str | None = None
    call_id: int | None = None


def add_gateway_routes(document: dict[str, Any]) -> None:
    """Adds the two routes, and the schemas of their bodies, to an OpenAPI document."""
    _, schemas = models_json_schema(
        [(model, "validation") for model in (SystemOneReply, ServedModels, CallProblem)], ref_template=REFERENCE
    )
    document["components"]["schemas"] |= schemas["$defs"]
    ask = _operation("system_one", "Ask through the agent's route", SystemOneReply, [402, 409, 413, 502, 503, 504])
    ask["description"] = "The call goes onto the agent's ledger, and the `X-Meshsite-Call-Id` header names its row."
    body = {"schema": request_schema(), "example": EXAMPLE}
    ask["requestBody"] = {"required": True, "content": {"application/json": body}}
    models = _operation("served_models", "The model on the agent's route", ServedModels, [409, 502, 503, 504])
    document["paths"]["/api/agents/{slug}/v1/systemone"] = {"post": ask}
    document["paths"]["/api/agents/{slug}/v1/models"] = {"get": models}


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
            }
            for status, body in bodies.items()
        },
    }

"""The routes' bodies, for the OpenAPI document. `agents.ledger.incoming` is what reads a request."""

from typing import Any

from ninja import Schema

from agents.web.api import Problem

READABLE = {"type": ["string", "object", "array"]}
OPTIONAL = {"type": ["string", "object", "array", "null"]}


def _question(kind: str, criteria: dict[str, Any], *required: str, **more: Any) -> dict[str, Any]:
    properties = {"type": {"const": kind}, "instructions": OPTIONAL, "criteria": criteria, **more}
    return {
        "title": kind,
        "type": "object",
        "properties": properties,
        "required": ["type", *required],
        "additionalProperties": False,
    }


QUESTIONS = [
    _question("choice", {"type": "object", "minProperties": 1, "additionalProperties": OPTIONAL}, "criteria"),
    _question("score", {"type": "array", "minItems": 1, "items": READABLE}, "criteria"),
    _question(
        "noul",
        {
            "type": ["object", "null"],
            "properties": {"true": OPTIONAL, "false": OPTIONAL},
            "additionalProperties": False,
        },
        topic={"type": "string"},
        topic_part={"type": "string"},
    ),
]
REQUEST = {
    "type": "object",
    "required": ["state", "questions"],
    "properties": {
        "model": {"type": "string", "description": "Selects nothing: the agent's route decides."},
        "state": READABLE,
        "questions": {"type": "object", "minProperties": 1, "additionalProperties": {"oneOf": QUESTIONS}},
    },
}
EXAMPLE = {
    "state": {"message": "The invoice for March is wrong."},
    "questions": {"billing": {"type": "noul", "instructions": "Is `message` about billing?"}},
}
REQUEST_BODY = {"required": True, "content": {"application/json": {"schema": REQUEST, "example": EXAMPLE}}}


class SystemOneReply(Schema):
    model: str
    answers: dict[str, dict[str, Any]]
    usage: dict[str, float]


class CallProblem(Problem):
    error_kind: str | None = None
    call_id: int | None = None


class ServedModel(Schema):
    name: str
    description: str
    release_date: str


class ServedModels(Schema):
    models: list[ServedModel]

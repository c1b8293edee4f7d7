"""The API routes that define, read and delete named decisions. Asking one is a route of `agents.gateway`."""

from datetime import datetime
from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from agents.access import Need, active_agent_for, agent_for
from agents.named import definitions
from agents.named.models import NamedDecision, Version
from agents.web.api import Input, TokenRequest, refusal
from decisions.providers.strict_json import InvalidRequest

D = "/agents/{slug}/decisions/{name}"
EXAMPLE = {"queue": {"type": "choice", "instructions": "Which team?", "criteria": {"billing": None, "sales": None}}}

router = Router(tags=["Named decisions"])


class Definition(Input):
    questions: dict[str, Any] = Field(description="By id, as in a System One request.", examples=[EXAMPLE])
    thresholds: dict[str, Annotated[float, Field(strict=True)]] | None = Field(
        None,
        description="By question id, from 0 to 1. Without one, every answer is accepted.",
        examples=[{"queue": 0.9}],
    )
    read_start: bool = Field(False, description="Read text that is too long for the route from its start.")
    name: str | None = Field(None, description="Ignored, so that a reply can be edited and sent back.")
    version: int | None = Field(None, description="Ignored, like `name`.")


class NamedDecisionOut(Schema):
    name: str
    version: int
    questions: dict[str, Any]
    thresholds: dict[str, float]
    read_start: bool


class VersionOut(NamedDecisionOut):
    created_by: str
    created_at: datetime


def decision_for(request: TokenRequest, slug: str, name: str, need: Need = Need.READ) -> NamedDecision:
    """Returns the decision that an address names. Raises Http404 or PermissionDenied."""
    return get_object_or_404(agent_for(request.user, slug, need).decisions, name=name)


@router.get("/agents/{slug}/decisions", response=list[NamedDecisionOut], summary="List an agent's decisions")
def list_decisions(request: TokenRequest, slug: str) -> list[dict[str, Any]]:
    return [
        _shown(version) for version in Version.objects.current().filter(decision__agent=agent_for(request.user, slug))
    ]


@router.get(D, response=NamedDecisionOut, summary="Read a decision")
def read_decision(request: TokenRequest, slug: str, name: str) -> dict[str, Any]:
    return _shown(decision_for(request, slug, name).current)


@router.put(D, response=NamedDecisionOut, summary="Define a decision, or replace its definition")
def define_decision(request: TokenRequest, slug: str, name: str, body: Definition) -> dict[str, Any]:
    """A change makes a new version. Sending the same definition again changes nothing."""
    agent = active_agent_for(request.user, slug)
    try:
        version = definitions.define(
            agent,
            name,
            questions=definitions.read_questions(body.questions),
            thresholds=body.thresholds,
            read_start=body.read_start,
            by=request.user,
        )
    except InvalidRequest as error:
        raise refusal(error, "path" if error.path == ("name",) else "body") from None
    return _shown(version)


@router.delete(D, response={204: None}, summary="Delete a decision")
def delete_decision(request: TokenRequest, slug: str, name: str) -> Status[None]:
    """Its versions, examples and lessons go too. Its calls stay on the ledger."""
    definitions.delete(decision_for(request, slug, name, Need.OPERATE), by=request.user)
    return Status(204, None)


@router.get(f"{D}/versions", response=list[VersionOut], summary="List a decision's versions, newest first")
def list_versions(request: TokenRequest, slug: str, name: str) -> list[dict[str, Any]]:
    return [_shown(version) for version in decision_for(request, slug, name).versions.order_by("-number")]


def _shown(version: Version) -> dict[str, Any]:
    return vars(version) | {"name": version.decision.name, "version": version.number, "questions": version.document}

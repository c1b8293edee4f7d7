"""The Decision settings and the agents, over the API."""

from typing import Any

from django.forms import model_to_dict
from ninja import Router, Status
from ninja.errors import HttpError

from agents.access import Need, agent_for, agents_for, require_administrator, require_role
from agents.configuration.agent import AgentForm
from agents.configuration.changes import ChangeForm
from agents.configuration.role import RoleForm
from agents.configuration.routes import EffectiveRoute, route_of, routes_of, wait_for
from agents.configuration.schemas import (
    AgentChanges,
    AgentOut,
    ConnectionTest,
    InvalidInput,
    NewAgent,
    RoleChanges,
    RoleOut,
)
from agents.models import Agent
from agents.web.api import Problem, TokenRequest, invalid
from decisions.models import DecisionSettings
from decisions.probe import ProbeResult, probe, why_untestable

router = Router(tags=["Settings"])

DENIED = {401: Problem, 403: Problem}
HIDDEN = {404: Problem}
INVALID = {413: Problem, 422: InvalidInput}


@router.get("/settings/decision", response={200: RoleOut, **DENIED})
def read_decision_settings(request: TokenRequest) -> DecisionSettings:
    """For administrators, and anyone with a role on an agent."""
    require_role(request.user)
    return DecisionSettings.load()


@router.patch("/settings/decision", response={200: RoleOut, **DENIED, **INVALID})
def change_decision_settings(request: TokenRequest, changes: RoleChanges) -> DecisionSettings:
    """For administrators. What is left out stays as it is."""
    require_administrator(request.user)
    _submit(RoleForm.amending(DecisionSettings.load(), changes.model_dump(exclude_unset=True), by=request.user))
    return DecisionSettings.load()


@router.post("/settings/decision/test", response={200: ConnectionTest, **DENIED, 409: Problem})
def test_saved_connection(request: TokenRequest) -> ProbeResult:
    """For administrators. Sends synthetic text and writes no ledger row. It proves protocol, not accuracy."""
    require_administrator(request.user)
    role = DecisionSettings.load()
    if reason := why_untestable(role):
        raise HttpError(409, reason)
    return wait_for(lambda: probe(role))


@router.get("/agents", response={200: list[AgentOut], **DENIED})
def list_agents(request: TokenRequest) -> list[dict[str, Any]]:
    """The agents that the user may see, archived ones included."""
    return [_shown(*pair) for pair in routes_of(agents_for(request.user), DecisionSettings.load())]


@router.post("/agents", response={201: AgentOut, **DENIED, **INVALID})
def create_agent(request: TokenRequest, agent: NewAgent) -> Status[dict[str, Any]]:
    """For administrators."""
    require_administrator(request.user)
    form = AgentForm.amending(Agent(), {"name": agent.slug} | agent.model_dump(exclude_unset=True), by=request.user)
    _submit(form)
    return Status(201, read_agent(request, form.instance.slug))


@router.get("/agents/{slug}", response={200: AgentOut, **DENIED, **HIDDEN})
def read_agent(request: TokenRequest, slug: str) -> dict[str, Any]:
    agent = agent_for(request.user, slug)
    return _shown(agent, route_of(agent, DecisionSettings.load()))


@router.patch("/agents/{slug}", response={200: AgentOut, **DENIED, **HIDDEN, **INVALID})
def change_agent(request: TokenRequest, slug: str, changes: AgentChanges) -> dict[str, Any]:
    """For the agent's operators. What is left out stays as it is."""
    agent = agent_for(request.user, slug, Need.OPERATE)
    _submit(AgentForm.amending(agent, changes.model_dump(exclude_unset=True), by=request.user))
    return read_agent(request, slug)


def _submit(form: ChangeForm) -> None:
    if not form.submit():
        raise invalid(form.errors)


def _shown(agent: Agent, route: EffectiveRoute) -> dict[str, Any]:
    return model_to_dict(agent) | {"provider_key_set": bool(agent.sealed_provider_key), "route": route}

"""The API for the decision settings and the agents. Schemas check types only; the pages' forms check the values."""

from decimal import Decimal
from typing import Annotated, Any

from django.forms import model_to_dict
from ninja import Router, Schema, Status
from ninja.errors import HttpError
from pydantic import BeforeValidator, Field, StrictBool, StrictFloat, StrictInt, StringConstraints, create_model
from pydantic.json_schema import SkipJsonSchema

from agents.access import Need, agent_for, agents_for, require_administrator, require_role
from agents.configuration import text_checks
from agents.configuration.agents import AgentForm
from agents.configuration.decision_settings import KEYS, DecisionSettingsForm
from agents.configuration.forms import ChangeForm
from agents.configuration.routes import EffectiveRoute, route_of, routes_of
from agents.models import Agent, Mode
from agents.web.api import Input, Problem, TokenRequest, invalid
from decisions.database import wait_for
from decisions.errors import Reason
from decisions.models import DecisionSettings
from decisions.probe import ProbeResult, probe, why_untestable
from decisions.providers.dialects import DIALECTS, EFFORTS
from decisions.servers import SERVERS
from decisions.sources import HOSTED_SOURCES, Source

NewKey = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None
Unpublished = Annotated[Any, SkipJsonSchema()]
KEY_HELP = "Write-only. Left out keeps the stored key; null removes it."


def _kept(description: str | None = None) -> Any:
    """A field that stays as it is when left out. A factory keeps the placeholder out of the published schema."""
    return Field(default_factory=lambda: None, description=description)


def _read_only() -> Any:
    """A field that is ignored, so that a client can send back what it was given."""
    return Field(None, exclude=True)


def _key_is_set(source: Source) -> Any:
    """A field that says whether the source has a stored key, and never what it is."""
    return Annotated[bool, BeforeValidator(bool), Field(validation_alias=source.key_setting)]


# The fields that each source in the table adds to `RoleOut` and `RoleChanges`.
_shown_fields: dict[str, Any] = {
    **{source.model_setting: str for source in HOSTED_SOURCES},
    **{f"{source}_key_set": _key_is_set(source) for source in KEYS},
}
_changeable_fields: dict[str, Any] = {
    **{source.model_setting: (str | None, _kept("Blank means the declared default.")) for source in HOSTED_SOURCES},
    **{key.field: (NewKey, _kept(KEY_HELP)) for key in KEYS.values()},
    **{f"{source}_key_set": (Unpublished, _read_only()) for source in KEYS},
}


class RoleOut(create_model("SourcesOut", __base__=Schema, **_shown_fields)):  # type: ignore[misc]
    enabled: bool
    source: Source
    self_hosted_url: str
    self_hosted_model: str
    self_hosted_server: str
    self_hosted_context_tokens: int | None
    self_hosted_price: float | None
    self_hosted_deadline: float
    text_model: str
    body_retention_days: int


class RoleChanges(create_model("SourceChanges", __base__=Input, **_changeable_fields)):  # type: ignore[misc]
    enabled: StrictBool = _kept()
    source: Source = _kept()
    self_hosted_url: str | None = _kept("The root, without /v1. Another origin drops the key unless it is sent too.")
    self_hosted_model: str | None = _kept("Blank means the first decision model that the server lists.")
    self_hosted_server: str | None = _kept(f"One of {', '.join(filter(None, SERVERS))}. Blank means any other.")
    self_hosted_context_tokens: StrictInt | None = _kept("At least 512. Null means the usual size for the server.")
    self_hosted_price: Decimal | None = _kept("Dollars per million input tokens. Null means free.")
    self_hosted_deadline: StrictFloat = _kept("Seconds.")
    text_model: str | None = _kept("Blank means each agent's fast model.")
    body_retention_days: StrictInt = _kept("0 keeps bodies for good; otherwise 1 to 3650.")


class ConnectionTest(Schema):
    ok: bool
    detail: str
    model: str | None
    latency_ms: int | None
    reason: Reason | None
    explanation: str = Field(description="The provider's own words about a failure.")


class AgentOut(Schema):
    slug: str
    name: str
    provider_url: str
    provider_key_set: bool
    provider_type: str
    provider_tools: bool
    provider_logprobs: bool
    reasoning_effort: str
    primary_model: str
    fast_model: str
    heartbeat_model: str
    capture: Mode
    model_selection: Mode
    commitments: bool
    dreaming: bool
    daily_spend_cap: float | None
    body_retention_days: int | None
    effective_body_retention_days: int = Field(description="The shorter of its own and the installation's; 0 for good.")
    archived: bool
    route: EffectiveRoute


class AgentChanges(Input):
    slug: str = _kept("Cannot be changed.")
    name: str = _kept()
    provider_url: str | None = _kept("With /v1. Another origin drops the key unless it is sent too.")
    provider_api_key: NewKey = _kept(KEY_HELP)
    provider_type: str | None = _kept(f"One of {', '.join(DIALECTS)}. Blank goes by the URL and the model's name.")
    provider_tools: StrictBool = _kept()
    provider_logprobs: StrictBool = _kept()
    reasoning_effort: str | None = _kept(f"One of {', '.join(EFFORTS)}. Blank is automatic.")
    primary_model: str | None = _kept()
    fast_model: str | None = _kept()
    heartbeat_model: str | None = _kept()
    capture: Mode = _kept()
    model_selection: Mode = _kept()
    commitments: StrictBool = _kept()
    dreaming: StrictBool = _kept()
    daily_spend_cap: Decimal | None = _kept("Dollars per UTC day; null for no cap. Administrators only.")
    body_retention_days: StrictInt | None = _kept("1 to 3650; null follows the installation. The shorter applies.")
    archived: StrictBool = _kept()
    effective_body_retention_days: Unpublished = _read_only()
    provider_key_set: Unpublished = _read_only()
    route: Unpublished = _read_only()


class NewAgent(AgentChanges):
    slug: str
    name: str = _kept("Left out means the slug.")


class FieldProblem(Schema):
    type: str
    loc: list[str | int] = Field(description="Ends with the field's name.")
    msg: str


class InvalidInput(Schema):
    detail: list[FieldProblem]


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
    given = changes.model_dump(exclude_unset=True)
    _submit(DecisionSettingsForm.amending(DecisionSettings.load(), given, by=request.user))
    return DecisionSettings.load()


@router.post("/settings/decision/test", response={200: ConnectionTest, **DENIED, 409: Problem})
def test_saved_connection(request: TokenRequest) -> ProbeResult:
    """For administrators. Sends synthetic text and writes no ledger row. It proves protocol, not accuracy."""
    require_administrator(request.user)
    settings = DecisionSettings.load()
    if reason := why_untestable(settings):
        raise HttpError(409, reason)
    return wait_for(lambda: probe(settings))


@router.get("/agents", response={200: list[AgentOut], **DENIED})
def list_agents(request: TokenRequest) -> list[dict[str, Any]]:
    """The agents that the user may see, archived ones included."""
    settings = DecisionSettings.load()
    return [_shown(*pair, settings) for pair in routes_of(agents_for(request.user), settings)]


@router.post("/agents", response={201: AgentOut, **DENIED, **INVALID})
def create_agent(request: TokenRequest, agent: NewAgent) -> Status[dict[str, Any]]:
    """For administrators."""
    require_administrator(request.user)
    form = AgentForm.amending(Agent(), {"name": agent.slug} | agent.model_dump(exclude_unset=True), by=request.user)
    _submit(form)
    return Status(201, read_agent(request, form.instance.slug))


@router.get("/agents/{slug}", response={200: AgentOut, **DENIED, **HIDDEN})
def read_agent(request: TokenRequest, slug: str) -> dict[str, Any]:
    agent, settings = agent_for(request.user, slug), DecisionSettings.load()
    return _shown(agent, route_of(agent, settings), settings)


@router.patch("/agents/{slug}", response={200: AgentOut, **DENIED, **HIDDEN, **INVALID})
def change_agent(request: TokenRequest, slug: str, changes: AgentChanges) -> dict[str, Any]:
    """For the agent's operators. What is left out stays as it is."""
    agent = agent_for(request.user, slug, Need.OPERATE)
    _submit(AgentForm.amending(agent, changes.model_dump(exclude_unset=True), by=request.user))
    return read_agent(request, slug)


@router.post("/agents/{slug}/test", response={200: text_checks.TextTest, **DENIED, **HIDDEN, 409: Problem})
def test_text_models(request: TokenRequest, slug: str) -> text_checks.TextTest:
    """For the agent's operators. Tries a reply, a tool call and a classification on its saved provider."""
    agent = agent_for(request.user, slug, Need.OPERATE)
    if reason := text_checks.why_untestable(agent):
        raise HttpError(409, reason)
    return text_checks.try_text_models(agent)


def _submit(form: ChangeForm) -> None:
    if not form.submit():
        raise invalid(form.errors)


def _shown(agent: Agent, route: EffectiveRoute, settings: DecisionSettings) -> dict[str, Any]:
    return model_to_dict(agent) | {
        "provider_key_set": bool(agent.sealed_provider_key),
        "route": route,
        "effective_body_retention_days": settings.retention_days_for(agent.body_retention_days),
    }

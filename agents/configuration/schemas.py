"""The shapes of the settings API. They check types only; the forms that the pages use check the values."""

from decimal import Decimal
from typing import Annotated, Any

from ninja import Schema
from pydantic import Field, StrictBool, StrictFloat, StrictInt, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from agents.configuration.routes import EffectiveRoute
from agents.models import Mode
from agents.web.api import Input
from decisions.catalog import Source
from decisions.models import DecisionSettings

NewKey = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None
KEY = "Write-only. Left out keeps the stored key; null removes it."


def _kept(description: str | None = None) -> Any:
    """A field that stays as it is when left out. A factory keeps the placeholder out of the published schema."""
    return Field(default_factory=lambda: None, description=description)


def _read_only() -> Any:
    """Ignored, so that a client can send back what it was given."""
    return Field(None, exclude=True)


class RoleOut(Schema):
    enabled: bool
    source: Source
    typesafe_model: str
    openrouter_model: str
    self_hosted_url: str
    self_hosted_model: str
    self_hosted_deadline: float
    text_model: str
    body_retention_days: int
    typesafe_key_set: bool
    openrouter_key_set: bool
    self_hosted_key_set: bool

    @staticmethod
    def resolve_typesafe_key_set(role: DecisionSettings) -> bool:
        return bool(role.sealed_typesafe_key)

    @staticmethod
    def resolve_openrouter_key_set(role: DecisionSettings) -> bool:
        return bool(role.sealed_openrouter_key)

    @staticmethod
    def resolve_self_hosted_key_set(role: DecisionSettings) -> bool:
        return bool(role.sealed_self_hosted_key)


class RoleChanges(Input):
    enabled: StrictBool = _kept()
    source: Source = _kept()
    typesafe_model: str | None = _kept("Blank means the declared default.")
    typesafe_api_key: NewKey = _kept(KEY)
    openrouter_model: str | None = _kept("Blank means the declared default.")
    openrouter_api_key: NewKey = _kept(KEY)
    self_hosted_url: str | None = _kept("The root, without /v1. Another origin drops the key unless it is sent too.")
    self_hosted_model: str | None = _kept("Blank means the first decision model that the server lists.")
    self_hosted_api_key: NewKey = _kept(KEY)
    self_hosted_deadline: StrictFloat = _kept("Seconds.")
    text_model: str | None = _kept("Blank means each agent's fast model.")
    body_retention_days: StrictInt = _kept("0 keeps bodies for good; otherwise 1 to 3650.")
    typesafe_key_set: SkipJsonSchema[Any] = _read_only()
    openrouter_key_set: SkipJsonSchema[Any] = _read_only()
    self_hosted_key_set: SkipJsonSchema[Any] = _read_only()


class ConnectionTest(Schema):
    ok: bool
    detail: str
    model: str | None
    latency_ms: int | None


class AgentOut(Schema):
    slug: str
    name: str
    provider_url: str
    provider_key_set: bool
    provider_logprobs: bool
    primary_model: str
    fast_model: str
    heartbeat_model: str
    capture: Mode
    model_selection: Mode
    commitments: bool
    dreaming: bool
    daily_spend_cap: float | None
    archived: bool
    route: EffectiveRoute


class AgentChanges(Input):
    slug: str = _kept("Cannot be changed.")
    name: str = _kept()
    provider_url: str | None = _kept("With /v1. Another origin drops the key unless it is sent too.")
    provider_api_key: NewKey = _kept(KEY)
    provider_logprobs: StrictBool = _kept()
    primary_model: str | None = _kept()
    fast_model: str | None = _kept()
    heartbeat_model: str | None = _kept()
    capture: Mode = _kept()
    model_selection: Mode = _kept()
    commitments: StrictBool = _kept()
    dreaming: StrictBool = _kept()
    daily_spend_cap: Decimal | None = _kept("Dollars per UTC day; null for no cap. Administrators only.")
    archived: StrictBool = _kept()
    provider_key_set: SkipJsonSchema[Any] = _read_only()
    route: SkipJsonSchema[Any] = _read_only()


class NewAgent(AgentChanges):
    slug: str
    name: str = _kept("Left out means the slug.")


class FieldProblem(Schema):
    type: str
    loc: list[str | int] = Field(description="Ends with the field's name.")
    msg: str


class InvalidInput(Schema):
    detail: list[FieldProblem]

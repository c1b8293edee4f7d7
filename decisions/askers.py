"""Who asks for a decision and why, as plain values, so that `decisions` need not import `agents`."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple


@dataclass(frozen=True)
class Asker:
    """The agent that asks, with its own provider account if it has one."""

    agent_id: int
    name: str
    provider_url: str = ""
    sealed_provider_key: str = field(default="", repr=False)
    fast_model: str = ""
    logprobs: bool = True
    daily_spend_cap: Decimal | None = None
    # Both are as `decisions.providers.dialects.dialect_for` takes them.
    provider_type: str = ""
    reasoning_effort: str = ""


class Cause(NamedTuple):
    """What a call was made for, such as `Cause("run", 12)`."""

    kind: str
    id: int

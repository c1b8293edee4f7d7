"""The sources of decisions, with the default model, prices and limits that Meshsite declares for each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from decisions.limits import *  # noqa: F403
from decisions.limits import BUILTIN_LIMITS as BUILTIN_LIMITS
from decisions.limits import JEV_LIMITS as JEV_LIMITS
from decisions.limits import PORTABLE_LIMITS as PORTABLE_LIMITS
from decisions.limits import Limits as Limits

FREE = Decimal(0)
JEV_PRICE = Decimal("0.042")


class Source(StrEnum):
    BUILTIN = "builtin"
    AUTOMATIC = "automatic"
    TYPESAFE = "typesafe"
    OPENROUTER = "openrouter"
    SELF_HOSTED = "self_hosted"


SOURCE_LABELS = {
    Source.BUILTIN: "Built-in",
    Source.AUTOMATIC: "Automatic",
    Source.TYPESAFE: "TypeSafe",
    Source.OPENROUTER: "OpenRouter",
    Source.SELF_HOSTED: "Self-hosted",
}


@dataclass(frozen=True)
class Entry:
    provider: str
    default_model: str
    limits: Limits
    # Dollars per million input tokens, by the start of the model's name. Output is free wherever a price is known.
    prices: Mapping[str, Decimal] = field(default_factory=dict)

    def price(self, model: str) -> Decimal | None:
        return next((price for prefix, price in self.prices.items() if model.startswith(prefix)), None)


BUILTIN = Entry("Built-in", "meshsite-builtin", BUILTIN_LIMITS, {"": FREE})
TYPESAFE = Entry("TypeSafe", "jev-latest", JEV_LIMITS, {"jev-": JEV_PRICE})
OPENROUTER = Entry(
    "OpenRouter",
    "~typesafe/jev-latest",
    JEV_LIMITS,
    {"~typesafe/jev-": JEV_PRICE, "typesafe/jev-": JEV_PRICE, "jev-": JEV_PRICE},
)
SELF_HOSTED = Entry("Self-hosted", "", PORTABLE_LIMITS, {"": FREE})

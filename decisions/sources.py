"""
The table of sources: the places that an installation can get its decisions from.

Routing, the settings page and API, the `reseal` command and replays all read this table. To add a hosted service,
add a row with a `url` to `Source`.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Self

from decisions.limits import BUILTIN_LIMITS, JEV_LIMITS, LUNA_LIMITS, PORTABLE_LIMITS, Limits
from decisions.providers.wires import OPENAI_DECISIONS, SYSTEM_ONE, Wire

MILLION = 1_000_000
FREE = Decimal(0)
JEV_PRICE = Decimal("0.042")
LUNA_PRICE = Decimal("0.10")


@dataclass(frozen=True)
class Entry:
    """What Meshsite declares about one source."""

    provider: str  # The name that people see.
    default_model: str
    limits: Limits
    # Dollars per million input tokens, by the start of the model's name. Output is free wherever a price is known.
    prices: Mapping[str, Decimal] = field(default_factory=dict)
    _: KW_ONLY
    url: str = ""  # A hosted service's root, without /v1.
    wire: Wire = SYSTEM_ONE
    summary: str = ""  # For the settings page. Left blank, the page says whose key pays.

    def price(self, model: str) -> Decimal | None:
        return next((price for prefix, price in self.prices.items() if model.startswith(prefix)), None)

    @property
    def default_price(self) -> Decimal | None:
        return self.price(self.default_model)


class Source(StrEnum):
    """Where an installation gets its decisions from."""

    # Each row gives the name that is stored and sent over the API, then the member's `entry`.
    # fmt: off
    BUILTIN = "builtin", Entry(
        "Built-in", "meshsite-builtin", BUILTIN_LIMITS, {"": FREE},
        summary="Runs on this installation. No account, and free.",
    )
    AUTOMATIC = "automatic", Entry(
        "Automatic", "", PORTABLE_LIMITS,
        summary="Each agent's own provider account, where it serves decision models.",
    )
    TYPESAFE = "typesafe", Entry(
        "TypeSafe", "jev-latest", JEV_LIMITS, {"jev-": JEV_PRICE},
        url="https://api.typesafe.ai",
    )
    OPENROUTER = "openrouter", Entry(
        "OpenRouter", "~typesafe/jev-latest", JEV_LIMITS,
        {"~typesafe/jev-": JEV_PRICE, "typesafe/jev-": JEV_PRICE, "jev-": JEV_PRICE},
        url="https://openrouter.ai/api",
    )
    OPENAI = "openai", Entry(
        "OpenAI", "gpt-6-luna", LUNA_LIMITS, {"gpt-6-luna": LUNA_PRICE},
        url="https://api.openai.com", wire=OPENAI_DECISIONS,
    )
    SELF_HOSTED = "self_hosted", Entry(
        "Self-hosted", "", PORTABLE_LIMITS, {"": FREE},
        summary="Your own Kev, Ollama, llama.cpp, SGLang, vLLM or Laya, or a paid host of System One.",
    )
    # fmt: on

    entry: Entry

    def __new__(cls, name: str, *row: Entry) -> Self:
        source = str.__new__(cls, name)
        source._value_ = name
        (source.entry,) = row
        return source

    @property
    def model_setting(self) -> str:
        """The name of this source's model, on `DecisionSettings` and in the API."""
        return f"{self}_model"

    @property
    def key_setting(self) -> str:
        """The name of this source's sealed key on `DecisionSettings`."""
        return f"sealed_{self}_key"


HOSTED_SOURCES = tuple(source for source in Source if source.entry.url)
SOURCES_WITH_KEYS = (*HOSTED_SOURCES, Source.SELF_HOSTED)
SOURCE_LABELS = {source: source.entry.provider for source in Source}

"""Reads a reply's model, token counts and cost. What is missing or absurd counts as unknown, not as zero."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeGuard

MAX_LABEL_CHARS = 200
MAX_COUNT = 10**12
MAX_DOLLARS = 10**6


@dataclass(frozen=True)
class Usage:
    served_model: str = ""
    provider: str = ""
    request_id: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    passes: int | None = None
    cost: Decimal | None = None


def read_usage(document: dict[str, Any]) -> Usage:
    """Returns what a reply reports, under System One's field names or the chat format's."""
    usage = document["usage"] if isinstance(document.get("usage"), dict) else {}
    cost = usage.get("cost")
    return Usage(
        served_model=label(document.get("model")),
        provider=label(document.get("provider")),
        request_id=label(document.get("id")),
        input_tokens=_count(usage.get("input_tokens", usage.get("prompt_tokens"))),
        output_tokens=_count(usage.get("output_tokens", usage.get("completion_tokens"))),
        passes=_count(usage.get("passes")),
        cost=Decimal(str(cost)) if is_number_within(cost, 0, MAX_DOLLARS) else None,
    )


def is_number_within(value: object, low: float, high: float) -> TypeGuard[float]:
    """Says whether a JSON value is a number in this range. Neither NaN nor `true` is one."""
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


def label(value: object) -> str:
    """Returns a provider's name for something, cut short and cleaned so that it fits a text column."""
    return "".join(filter(str.isprintable, value[:MAX_LABEL_CHARS])) if isinstance(value, str) else ""


def _count(value: object) -> int | None:
    return int(value) if is_number_within(value, 0, MAX_COUNT) else None

"""Each OpenRouter model's own limits and price, from OpenRouter's list of decision models."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from decisions.errors import CallFailed
from decisions.limits import DEADLINE_SECONDS, PORTABLE_LIMITS, SMALLEST_CONTEXT_TOKENS, Limits
from decisions.providers.listing import MAX_LISTING_BYTES, entries_of, remembered
from decisions.providers.transport import exchange
from decisions.providers.usage import MAX_COUNT, MAX_DOLLARS, is_number_within
from decisions.sources import MILLION, Source

# The list does not say how many questions a model takes. These do, by the start of its name.
MOST_QUESTIONS = {"typesafe/jev-": 1000, "cloudflare/clef": 64, "openai/gpt-6-luna": 200}
ALPHA_PATH = "/alpha/decisions"

Catalog = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Terms:
    limits: Limits
    price: Decimal | None  # Dollars per million input tokens.
    url: str = ""  # Set for a model that is not served at the usual address.


async def terms_on_openrouter(base_url: str, key: str, model: str) -> Terms:
    """Returns a model's terms. What the list does not give comes from the table of sources."""
    catalog = await remembered(f"decision models at {base_url} {key}", lambda last: _fetch(base_url, key, last or {}))
    name, declared = _full_name(model), Source.OPENROUTER.entry
    listed = catalog.get(name) or catalog.get(f"~{name}") or catalog.get(name.partition(":")[0], {})
    limits = replace(declared.limits, split_questions=PORTABLE_LIMITS.questions)
    for start, most in MOST_QUESTIONS.items():
        if name.startswith(start):
            limits = replace(declared.limits, questions=most)
    if is_number_within(context := listed.get("context_length"), SMALLEST_CONTEXT_TOKENS, MAX_COUNT):
        limits = replace(limits, context_tokens=int(context))
    price = _price(listed)
    url = base_url.removesuffix("/v1") + ALPHA_PATH if _only_in_alpha(listed) else ""
    return Terms(limits, declared.price(model) if price is None else price, url)


async def _fetch(base_url: str, key: str, last: Catalog) -> Catalog:
    """Returns the models by each of their names. A call does not need the list, so an outage leaves the `last` one."""
    url = f"{base_url}/models?output_modalities=decisions"
    try:
        reply = await exchange(url, key=key, deadline=DEADLINE_SECONDS, max_bytes=MAX_LISTING_BYTES)
        entries = entries_of(reply.json_object(), "data", "id")
    except CallFailed:
        return last
    return {str(entry.get(field)): entry for field in ("canonical_slug", "id") for entry in entries}


def _full_name(model: str) -> str:
    """Returns the name with its maker, which OpenRouter adds to a bare one, and without an alias's tilde."""
    return model.removeprefix("~") if "/" in model else f"typesafe/{model}"


def _price(listed: dict[str, Any]) -> Decimal | None:
    """The list gives dollars a token as a string, and -1 where the price varies."""
    try:
        price = Decimal(listed["pricing"]["prompt"]) * MILLION
        return price if 0 <= price <= MAX_DOLLARS else None
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return None


def _only_in_alpha(listed: dict[str, Any]) -> bool:
    match listed:
        case {"endpoints": [str(path)]}:
            return path.endswith(ALPHA_PATH)
    return False

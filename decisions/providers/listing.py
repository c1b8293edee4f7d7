"""Asks a provider which models it serves, and remembers the answer for a minute."""

import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from decisions.errors import CallFailed
from decisions.limits import DEADLINE_SECONDS
from decisions.providers.transport import exchange
from decisions.providers.usage import label

REMEMBER_SECONDS = 60
# A list of every hosted model, with descriptions, runs to megabytes.
MAX_LISTING_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True)
class Listing:
    decision_models: tuple[str, ...] = ()
    other_models: tuple[str, ...] = ()
    missing_status: int | None = None  # The HTTP status with which the provider said that it has no list.

    @property
    def first_decision_model(self) -> str:
        return self.decision_models[0] if self.decision_models else ""

    @property
    def may_be_ollamas(self) -> bool:
        """Whether it marks no decision model, and every name has a tag, as in `tev1:latest`."""
        return not self.decision_models and bool(self.other_models) and all(":" in one for one in self.other_models)


Fetched = TypeVar("Fetched")

_remembered: dict[str, tuple[float, Any]] = {}


async def listed_models(base_url: str, key: str, *, deadline: float = DEADLINE_SECONDS) -> Listing:
    """Returns a provider's models, or none if it has no list. A failure raises CallFailed, lest calls go elsewhere."""
    return await remembered(f"{base_url} {key}", lambda _: _fetch(base_url, key, deadline))


async def remembered(name: str, fetch: Callable[[Any], Awaitable[Fetched]]) -> Fetched:
    """Returns what `fetch` gave under this name in the last minute, or else calls it with what it gave before."""
    name = hashlib.sha256(name.encode(errors="replace")).hexdigest()
    expires, known = _remembered.get(name, (0.0, None))
    if time.monotonic() >= expires:
        known = await fetch(known)
        _remembered[name] = time.monotonic() + REMEMBER_SECONDS, known
    return cast(Fetched, known)


async def _fetch(base_url: str, key: str, deadline: float) -> Listing:
    reply = await exchange(f"{base_url}/models", key=key, deadline=deadline, max_bytes=MAX_LISTING_BYTES)
    listing = Listing(missing_status=reply.status) if reply.status in (404, 405, 501) else _read(reply.json_object())
    if listing.may_be_ollamas:
        listing = await _with_capabilities(listing, base_url, key, deadline)
    return listing


def forget_listings() -> None:
    _remembered.clear()


async def _with_capabilities(listing: Listing, base_url: str, key: str, deadline: float) -> Listing:
    """Sorts the models by Ollama's own list, which alone says what they can do. Another server has no such list."""
    url = f"{base_url.removesuffix('/v1')}/api/tags"
    reply = await exchange(url, key=key, deadline=deadline, max_bytes=MAX_LISTING_BYTES)
    try:
        entries = entries_of(reply.json_object(), "models", "name")
    except CallFailed:
        return listing
    able = {label(one["name"]): one["capabilities"] for one in entries if isinstance(one.get("capabilities"), list)}
    deciding = tuple(name for name, capabilities in able.items() if "decision" in capabilities)
    others = (name for name in listing.other_models if name not in deciding or "completion" in able[name])
    return Listing(deciding, tuple(others))


def _read(document: dict[str, Any]) -> Listing:
    # llama.cpp sends both lists, and only `data` tells a decision model from a chat model.
    if "data" not in document:
        return Listing(decision_models=tuple(label(entry["name"]) for entry in entries_of(document, "models", "name")))
    entries = entries_of(document, "data", "id")
    return Listing(
        decision_models=tuple(label(entry["id"]) for entry in entries if _decides(entry)),
        other_models=tuple(label(entry["id"]) for entry in entries if not _decides(entry)),
    )


def entries_of(document: dict[str, Any], field: str, name_field: str) -> list[dict[str, Any]]:
    """Returns the objects in a listing's `field` that have a name."""
    entries = document.get(field)
    if not isinstance(entries, list):
        return []
    return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get(name_field), str)]


def _decides(entry: dict[str, Any]) -> bool:
    match entry:
        case {"architecture": {"output_modalities": list(modalities)}}:
            return "decisions" in modalities
    return False

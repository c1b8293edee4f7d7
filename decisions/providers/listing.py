"""Asks a provider which models it serves, and remembers the answer for a minute."""

import hashlib
import time
from dataclasses import dataclass
from typing import Any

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


_remembered: dict[str, tuple[float, Listing]] = {}


async def listed_models(base_url: str, key: str, *, deadline: float = DEADLINE_SECONDS) -> Listing:
    """Returns a provider's models, or none if it has no list. A failure raises CallFailed, lest calls go elsewhere."""
    account = hashlib.sha256(f"{base_url} {key}".encode(errors="replace")).hexdigest()
    expires, listing = _remembered.get(account, (0.0, Listing()))
    if time.monotonic() < expires:
        return listing
    reply = await exchange(f"{base_url}/models", key=key, deadline=deadline, max_bytes=MAX_LISTING_BYTES)
    listing = Listing(missing_status=reply.status) if reply.status in (404, 405, 501) else _read(reply.json_object())
    _remembered[account] = time.monotonic() + REMEMBER_SECONDS, listing
    return listing


def forget_listings() -> None:
    _remembered.clear()


def _read(document: dict[str, Any]) -> Listing:
    # llama.cpp sends both lists, and only `data` tells a decision model from a chat model.
    if "data" not in document:
        return Listing(decision_models=tuple(label(entry["name"]) for entry in _entries(document, "models", "name")))
    entries = _entries(document, "data", "id")
    return Listing(
        decision_models=tuple(label(entry["id"]) for entry in entries if _decides(entry)),
        other_models=tuple(label(entry["id"]) for entry in entries if not _decides(entry)),
    )


def _entries(document: dict[str, Any], field: str, name_field: str) -> list[dict[str, Any]]:
    entries = document.get(field)
    if not isinstance(entries, list):
        return []
    return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get(name_field), str)]


def _decides(entry: dict[str, Any]) -> bool:
    match entry:
        case {"architecture": {"output_modalities": list(modalities)}}:
            return "decisions" in modalities
    return False

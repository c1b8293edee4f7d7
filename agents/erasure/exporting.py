"""Writes the ticked matches as a zip, piece by piece: `matches.jsonl`, and each matching file as it was stored."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.contrib.auth.models import User
from django.db.models import QuerySet

from agents.erasure import actions, showing
from agents.erasure.matching import Needle
from agents.erasure.models import Erasure, Match
from agents.erasure.places import PLACES
from agents.erasure.places.base import Exported, Location, Place
from agents.erasure.places.calls import Calls
from agents.erasure.places.files import Files
from agents.models import Agent

AT_ONCE = 100
PIECE_BYTES = 256 * 1024
LONGEST_NAME = 100


class _Pieces(io.RawIOBase):
    """Collects what the zip has written so far."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def take(self, at_least: int = PIECE_BYTES) -> Iterator[bytes]:
        if len(self.waiting) >= at_least:
            piece, self.waiting = bytes(self.waiting), bytearray()
            yield piece


def description_of(erasure: Erasure) -> str:
    return f"The ticked matches of {str(erasure).lower()}, as a zip"


def export(erasure: Erasure, *, by: User | None) -> tuple[list[Agent], Iterator[bytes]]:
    """
    Logs an inspection of each conversation that it quotes, and a reading of each call. Returns the agents whose text it
    holds, for the caller to log the download, and the zip's pieces. Raises WrongStatus.
    """
    actions.require_review(erasure)
    ticked, through = actions.selected(erasure, ticked=True), f"the export of {str(erasure).lower()}"
    showing.log_inspections(by, ticked.values("conversation_id"), through=through)
    agents = set()
    for place, locations in _batches(ticked):
        agents |= {location.agent for location in locations.values()}
        if isinstance(place, Calls):
            showing.log_calls(by, locations, through=through)
    return sorted(filter(None, agents), key=lambda agent: agent.pk), _pieces(ticked, Needle(erasure.text))


def _batches(matches: QuerySet[Match]) -> Iterator[tuple[Place, dict[str, Location]]]:
    for name, place in PLACES.items():
        last = 0
        while batch := dict(matches.filter(place=name, pk__gt=last).values_list("pk", "key")[:AT_ONCE]):
            last = max(batch)
            yield place, place.locate(list(batch.values()))


def _rows(matches: QuerySet[Match], needle: Needle) -> Iterator[tuple[Place, Location, Exported]]:
    return chain.from_iterable(
        ((place, locations[row.key], row) for row in place.export(list(locations), needle))
        for place, locations in _batches(matches)
    )


def _pieces(matches: QuerySet[Match], needle: Needle) -> Iterator[bytes]:
    output = _Pieces()
    with ZipFile(output, "w", ZIP_DEFLATED) as archive:
        with archive.open("matches.jsonl", "w", force_zip64=True) as lines:
            for place, location, row in _rows(matches, needle):
                lines.write(_line(place, location, row))
                yield from output.take()
        # A zip is written one member at a time, so the files are fetched again.
        for _, _, row in _rows(matches.filter(place=Files.name), needle):
            if row.content is not None:
                archive.writestr(_path_of(row), row.content)
                yield from output.take()
    yield from output.take(0)


def _line(place: Place, location: Location, row: Exported) -> bytes:
    line = {
        "match": f"{place.name}-{row.key}",
        "place": place.name,
        "label": location.label,
        "within": location.within or None,
        "agent": location.agent and location.agent.slug,
        "at": location.at and location.at.isoformat(),
        "fields": row.fields,
        "file": None if row.content is None else _path_of(row),
    }
    text = json.dumps(line, ensure_ascii=False, default=lambda body: bytes(body).decode(errors="replace"))
    return f"{text}\n".encode(errors="replace")


def _path_of(row: Exported) -> str:
    """Returns a path that stays within the zip's own folder, on any system."""
    name = re.sub(r"[^\w. -]", "_", row.fields["name"].rpartition("/")[2])[-LONGEST_NAME:]
    return f"files/{row.key}-{name}"

"""
Writes an evidence bundle, a piece at a time. docs/evidence.md has the format, and `check` reads it.

It copies rows as they are now, and judges nothing: a row that was changed in the database fails the outsider's check.
"""

import base64
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from io import RawIOBase
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.contrib.auth.models import User
from django.db.models import Exists, Min, OuterRef, QuerySet
from django.utils import timezone

from agents.ledger.bodies import READ_A_BODY
from agents.ledger.evidence.check import cutoff_after
from agents.models import Agent, Event
from agents.sealing import chain
from agents.sealing.models import WITH_ROWS, Entry, Name, Seal, SealKind
from agents.sealing.rows import CALL, REFERENCE, Row, read_rows, snapshot
from agents.web.paging import Period
from decisions.models import Call

FORMAT = 1
ENCLOSED = ("README.txt", "check.py")
SEALS_AT_ONCE = 50
BODIES_AT_ONCE = 25
PIECE_BYTES = 256 * 1024

Line = dict[str, Any]


class NothingSealed(Exception):
    def __str__(self) -> str:
        return "Nothing is sealed yet, so there is no evidence to give. A worker seals new rows within seconds."


@dataclass(frozen=True)
class Contents(Period):
    """
    What a bundle is to hold: these agents' calls in a period, with their verdicts, labels and removals. Unless it is
    `partial`, it also holds whatever else was sealed for them meanwhile, which shows that no call was left out.
    """

    agents: Sequence[Agent]
    since: date | None = None
    until: date | None = None
    bodies: bool = False
    partial: bool = False

    @property
    def in_words(self) -> str:
        kind = "A partial evidence bundle" if self.partial else "An evidence bundle"
        return f"{kind}{self.days_in_words}, {'with' if self.bodies else 'without'} bodies"

    def calls(self) -> QuerySet[Call]:
        return Call.objects.filter(agent__in=self.agents, created_at__range=(self.start, self.end))

    def log_reading(self, by: User | None) -> None:
        for agent in self.agents if self.bodies else []:
            Event.log(by, READ_A_BODY, f"All calls{self.days_in_words}, through an evidence bundle", agent=agent)


class Bundle:
    """The ledger up to the seal that is newest when this is made. Raises NothingSealed if there is none."""

    def __init__(self, contents: Contents) -> None:
        if not (newest := chain.newest_seal()):
            raise NothingSealed
        self.contents, self.last = contents, newest.number

    @property
    def filename(self) -> str:
        agents = self.contents.agents
        return f"evidence-{agents[0].slug if len(agents) == 1 else 'all'}-seal-{self.last}.zip"

    def pieces(self) -> Iterator[bytes]:
        """Yields the zip file. No transaction is open between pieces, which may be asked for from any thread."""
        sink = _Sink()
        with ZipFile(sink, "w", ZIP_DEFLATED) as archive:
            for name in ENCLOSED:
                archive.writestr(name, Path(__file__).with_name(name).read_bytes())
            entry = ZipInfo("ledger.jsonl", timezone.now().timetuple()[:6])
            entry.compress_type = ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as file:
                for line in self.lines():
                    file.write(json.dumps(line, ensure_ascii=False).encode() + b"\n")
                    if len(sink.written) >= PIECE_BYTES:
                        yield sink.take()
        yield sink.take()

    def lines(self) -> Iterator[Line]:
        contents = self.contents
        yield {
            "type": "bundle",
            "format": FORMAT,
            "agents": {slug: None if contents.partial else key for slug, key in self._agent_keys.items()},
            "since": contents.since and contents.since.isoformat(),
            "until": contents.until and contents.until.isoformat(),
            "bodies": contents.bodies,
        }
        first, time_before = self._first_seal(), ""
        yield from map(_seal_line, Seal.objects.filter(number__lt=first).exclude(kind__in=WITH_ROWS).order_by("number"))
        remaining = Seal.objects.filter(number__lte=self.last).order_by("number")
        while seals := list(remaining.filter(number__gte=first)[:SEALS_AT_ONCE]):
            yield from self._lines_of(seals, time_before)
            first, time_before = seals[-1].number + 1, seals[-1].time
        sealed = Entry.objects.filter(kind=CALL, row_id=OuterRef("pk"), seal_number__lte=self.last)
        yield {"type": "end", "unsealed_calls": contents.calls().exclude(Exists(sealed)).count()}

    @cached_property
    def _agent_keys(self) -> dict[str, str]:
        first = Seal.objects.earliest("number")
        return {agent.slug: chain.agent_key(first, agent.slug) for agent in self.contents.agents}

    def _first_seal(self) -> int:
        """Returns the last seal from before the period, which shows that none of the period's is skipped."""
        if not self.contents.since:
            return 1
        earlier = Seal.objects.filter(number__lte=self.last, time__lt=self.contents.since.isoformat())
        before = earlier.order_by("-number").values_list("number", flat=True).first() or 1
        # A machine whose clock is behind can seal a call before it was made.
        entries = Entry.objects.filter(kind=CALL, row_id__in=self.contents.calls().values("pk"))
        return min(before, int(entries.aggregate(first=Min("seal_number", default=before))["first"]))

    def _is_shown_in_full(self, seal: Seal, time_before: str) -> bool:
        """Whether every row that the seal has of these agents is shown. The checker has the same rule."""
        if self.contents.partial or seal.time < self.contents.start.date().isoformat():
            return False
        return seal.kind == SealKind.BACKLOG or time_before < cutoff_after(self.contents.end.date())

    def _lines_of(self, seals: list[Seal], time_before: str) -> Iterator[Line]:
        of_the_calls = self._rows_of_the_calls(seals)
        for seal in seals:
            in_full, time_before = self._is_shown_in_full(seal, time_before), seal.time
            wanted = of_the_calls[seal.number]
            if not (in_full or wanted):
                yield _seal_line(seal)
                continue
            yield _seal_line(seal) | {"list": seal.digests}
            yield from self._rows_in(seal, wanted, in_full=in_full)

    def _rows_of_the_calls(self, seals: list[Seal]) -> dict[int, set[Name]]:
        """Returns, by seal, the period's calls and the rows that are about them."""
        entries = Entry.objects.filter(
            Exists(self.contents.calls().filter(pk=OuterRef("call_id"))),
            seal_number__range=(seals[0].number, seals[-1].number),
        )
        found = defaultdict(set)
        for number, kind, id in entries.values_list("seal_number", "kind", "row_id"):
            found[number].add(Name(kind, id))
        return found

    def _rows_in(self, seal: Seal, wanted: set[Name], *, in_full: bool) -> Iterator[Line]:
        marks = dict(line.partition(" ")[::2] for line in seal.digests.splitlines())
        # The signed mark says whose a row is, and not the index or the row, which may have been changed since.
        ours = [
            name
            for name, digest in seal.listed.items()
            if (in_full or name in wanted)
            and any(chain.mark_of(key, digest) == marks[digest] for key in self._agent_keys.values())
        ]
        with_text = wanted if self.contents.bodies else set()
        references = [name for name in seal.listed if name.kind == REFERENCE and name in with_text]
        rows = sorted(_read(ours + references))
        for start in range(0, len(rows), BODIES_AT_ONCE):
            batch = rows[start : start + BODIES_AT_ONCE]
            bodies = _bodies_of([row.name.id for row in batch if row.name.kind == CALL and row.name in with_text])
            for row in batch:
                line = {"type": "row", "text": row.text, "salt": seal.salt_of(row.name)}
                yield line | ({"bodies": bodies[row.name]} if row.name in bodies else {})


def _seal_line(seal: Seal) -> Line:
    handover = {"handover": seal.handover} if seal.handover else {}
    return {"type": "seal", "header": seal.header, "signature": seal.signature} | handover


def _read(names: list[Name]) -> list[Row]:
    if not names:
        return []
    with snapshot():
        return list(read_rows(names))


def _bodies_of(call_ids: list[int]) -> dict[Name, Any]:
    """Returns each call's bodies, or "removed" if they were pruned or erased. Any other call is left out."""
    calls = Call.objects.filter(pk__in=call_ids).values_list("pk", "pruned_at", "body__request", "body__response")
    return {
        Name(CALL, id): "removed" if request is None else {"request": _body(request), "response": _body(response)}
        for id, pruned_at, request, response in calls
        if pruned_at or request is not None
    }


def _body(content: bytes | memoryview | None) -> dict[str, str] | None:
    if content is None:
        return None
    try:
        return {"text": bytes(content).decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode()}


class _Sink(RawIOBase):
    """Collects what `zipfile` writes. Since it cannot seek, `zipfile` never goes back to what was already sent."""

    def __init__(self) -> None:
        self.written = bytearray()

    def write(self, data: Any) -> int:
        self.written += data
        return len(data)

    def take(self) -> bytes:
        taken, self.written = bytes(self.written), bytearray()
        return taken

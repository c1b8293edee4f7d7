"""
Pages of the ledger, newest first, at a cost that does not grow with it.

A call's *kind* is its agent, purpose, outcome and two models: all that can be filtered on but the date. There are few
kinds, and the `call_by_kind` index keeps each in order of time. So a page is the merged heads of the kinds that match,
however rare the match or deep the page. The ORM can write neither the skipping scan nor the lateral join.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple, Self

from django.db import connection
from django.db.models import Q, QuerySet

from decisions.models import Call

PAGE_SIZE = 50
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

KINDS = """
    WITH RECURSIVE kind AS (
        SELECT first.* FROM unnest(%s::bigint[]) AS agent(id), LATERAL (
            SELECT agent_id, purpose, outcome, requested_model, served_model FROM decisions_call
            WHERE agent_id = agent.id ORDER BY 2, 3, 4, 5 LIMIT 1
        ) AS first
        UNION ALL
        SELECT next.* FROM kind, LATERAL (
            SELECT agent_id, purpose, outcome, requested_model, served_model FROM decisions_call
            WHERE agent_id = kind.agent_id AND (purpose, outcome, requested_model, served_model)
                > (kind.purpose, kind.outcome, kind.requested_model, kind.served_model)
            ORDER BY 2, 3, 4, 5 LIMIT 1
        ) AS next
    )
    SELECT * FROM kind
"""
HEADS = """
    SELECT head.* FROM unnest(%s::bigint[], %s::text[], %s::text[], %s::text[], %s::text[])
        AS kind(agent_id, purpose, outcome, requested_model, served_model),
    LATERAL (
        SELECT created_at, id FROM decisions_call
        WHERE (agent_id, purpose, outcome, requested_model, served_model)
            = (kind.agent_id, kind.purpose, kind.outcome, kind.requested_model, kind.served_model)
            AND (created_at, id) > (%s, %s) AND (created_at, id) < (%s, %s)
        ORDER BY created_at {direction}, id {direction} LIMIT %s
    ) AS head
    ORDER BY created_at {direction}, id {direction} LIMIT %s
"""


class Kind(NamedTuple):
    agent_id: int
    purpose: str
    outcome: str
    requested_model: str
    served_model: str


class Place(NamedTuple):
    """Where a call stands in the ledger's order."""

    created_at: datetime
    id: int

    @property
    def cursor(self) -> str:
        return f"{(self.created_at - EPOCH) // MICROSECOND}-{self.id}"

    @classmethod
    def parse(cls, cursor: str) -> Self:
        if not (parts := re.fullmatch(r"([0-9]{1,17})-([0-9]{1,18})", cursor)):
            raise ValueError("This is not a cursor that the ledger gave out.")
        return cls(EPOCH + int(parts[1]) * MICROSECOND, int(parts[2]))


def kinds_of(agent_ids: Iterable[int]) -> list[Kind]:
    with connection.cursor() as cursor:
        cursor.execute(KINDS, [list(agent_ids)])
        return [Kind(*row) for row in cursor.fetchall()]


@dataclass(frozen=True)
class Selection:
    """Blank filters select everything. Both days are included, in UTC. `known_kinds` saves looking them up again."""

    agent_ids: Sequence[int]
    purpose: str = ""
    outcome: str = ""
    model: str = ""
    since: date | None = None
    until: date | None = None
    search: str = ""
    known_kinds: Sequence[Kind] | None = None

    @property
    def start(self) -> datetime:
        return datetime.combine(self.since or date.min, time.min, UTC)

    @property
    def end(self) -> datetime:
        return datetime.combine(self.until or date.max, time.max, UTC)

    def kinds(self) -> list[Kind]:
        return [
            kind
            for kind in (kinds_of(self.agent_ids) if self.known_kinds is None else self.known_kinds)
            if kind.agent_id in self.agent_ids
            and self.purpose in ("", kind.purpose)
            and self.outcome in ("", kind.outcome)
            and self.model in ("", kind.requested_model, kind.served_model)
        ]

    def calls(self) -> QuerySet[Call]:
        """The same calls as a query, for work that reads them all."""
        conditions = Q(agent__in=self.agent_ids, created_at__range=(self.start, self.end))
        if self.purpose:
            conditions &= Q(purpose=self.purpose)
        if self.outcome:
            conditions &= Q(outcome=self.outcome)
        if self.model:
            conditions &= Q(requested_model=self.model) | Q(served_model=self.model)
        if self.search:
            number = re.fullmatch(r"(?:call[- ]|#)?([0-9]{1,18})", self.search, re.IGNORECASE)
            conditions &= Q(request_id=self.search) | (Q(pk=number[1]) if number else Q())
        return Call.objects.filter(conditions)


@dataclass(frozen=True)
class Page:
    """`older` and `newer` are the cursors of its neighbours, where it has any."""

    ids: list[int]
    older: Place | None
    newer: Place | None


def page_of(
    selection: Selection, *, older_than: Place | None = None, newer_than: Place | None = None, size: int = PAGE_SIZE
) -> Page:
    start, end = Place(selection.start, 0), Place(selection.end, 2**63 - 1)
    low, high = max(start, newer_than or start), min(end, older_than or end)
    find = _searched if selection.search else _heads
    found = find(selection, low, high, size + 1, newest_first=not newer_than)
    places, more = sorted(found[:size], reverse=True), len(found) > size
    has_older, has_newer = (True, more) if newer_than else (more, bool(older_than))
    return Page(
        ids=[place.id for place in places],
        older=places[-1] if places and has_older else None,
        newer=places[0] if places and has_newer else None,
    )


def between(calls: QuerySet[Call], low: Place | None, high: Place | None) -> QuerySet[Call]:
    if low:
        calls = calls.filter(created_at__gte=low.created_at).exclude(created_at=low.created_at, pk__lte=low.id)
    if high:
        calls = calls.filter(created_at__lte=high.created_at).exclude(created_at=high.created_at, pk__gte=high.id)
    return calls


def _heads(selection: Selection, low: Place, high: Place, count: int, *, newest_first: bool) -> list[Place]:
    if not (kinds := selection.kinds()):
        return []
    columns = [list(column) for column in zip(*kinds, strict=True)]
    with connection.cursor() as cursor:
        cursor.execute(HEADS.format(direction="DESC" if newest_first else "ASC"), [*columns, *low, *high, count, count])
        return [Place(*row) for row in cursor.fetchall()]


def _searched(selection: Selection, low: Place, high: Place, count: int, *, newest_first: bool) -> list[Place]:
    calls = between(selection.calls(), low, high).order_by("created_at", "pk").values_list("created_at", "pk")
    return [Place(*row) for row in (calls.reverse() if newest_first else calls)[:count]]

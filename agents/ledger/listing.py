"""
Filters the ledger and pages through it, newest first, at a cost that does not grow with its size.

A call's *kind* is its agent, purpose, outcome and two models: all that can be filtered on but the date. There are few
kinds, and the `call_by_kind` index keeps each in order of time. So a page is found by taking the first rows of each
kind that matches and merging them, however rare the match or deep the page. The ORM can write neither query.
A search, a cause and an outcome that is finer than the stored one are no part of a kind, and use an ordinary query.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import NamedTuple

from django.db import connection
from django.db.models import Case, F, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from agents.web.paging import PAGE_SIZE, Page, Period, Position, between, find_page
from decisions.askers import Cause
from decisions.errors import ErrorKind
from decisions.models import Call, CallBody, CallTotal, Outcome, Verdict

# What the list can say of a call beyond its stored outcome. The first three come from its leading verdict.
ACCEPTED, BELOW_THRESHOLD, NOT_ACCEPTED, INTERRUPTED = "accepted", "below threshold", "not accepted", "interrupted"
FINER_OUTCOMES = (ACCEPTED, BELOW_THRESHOLD, NOT_ACCEPTED, INTERRUPTED)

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
FIRST_OF_KINDS = """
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


class CallKind(NamedTuple):
    agent_id: int
    purpose: str
    outcome: str
    requested_model: str
    served_model: str


def kinds_of(agent_ids: Iterable[int]) -> list[CallKind]:
    """Returns each kind of call that these agents have made, skipping through the index from one to the next."""
    with connection.cursor() as cursor:
        cursor.execute(KINDS, [list(agent_ids)])
        return [CallKind(*row) for row in cursor.fetchall()]


@dataclass(frozen=True)
class Selection(Period):
    """Filters on calls. A blank one selects all. `known_kinds` saves a `kinds_of` query."""

    agent_ids: Sequence[int]
    purpose: str = ""
    outcome: str = ""
    model: str = ""
    since: date | None = None
    until: date | None = None
    search: str = ""  # A caller's reference, a provider's request id or a call's number.
    reference: str = ""
    cause: Cause | None = None
    known_kinds: Sequence[CallKind] | None = None

    @property
    def by_kind_alone(self) -> bool:
        return not (self.search or self.reference or self.cause or self.outcome in FINER_OUTCOMES)

    def kinds(self) -> list[CallKind]:
        return [
            kind
            for kind in (kinds_of(self.agent_ids) if self.known_kinds is None else self.known_kinds)
            if kind.agent_id in self.agent_ids
            and self.purpose in ("", kind.purpose)
            and self.outcome in ("", kind.outcome)
            and self.model in ("", kind.requested_model, kind.served_model)
        ]

    def _of_kind(self) -> Q:
        conditions = Q(agent__in=self.agent_ids)
        if self.purpose:
            conditions &= Q(purpose=self.purpose)
        if self.outcome:
            conditions &= _with_outcome(self.outcome)
        if self.model:
            conditions &= Q(requested_model=self.model) | Q(served_model=self.model)
        return conditions

    def totals(self) -> QuerySet[CallTotal]:
        """Returns the running totals of a selection that is `by_kind_alone`."""
        return CallTotal.objects.filter(self._of_kind(), day__range=(self.start.date(), self.end.date()))

    def calls(self) -> QuerySet[Call]:
        """Returns the selected calls as a query, for work that reads them all."""
        conditions = self._of_kind() & Q(created_at__range=(self.start, self.end))
        if self.cause:
            conditions &= Q(cause_kind=self.cause.kind, cause_id=self.cause.id)
        if self.search:
            number = re.fullmatch(r"(?:call[- ]|#)?([0-9]{1,18})", self.search, re.IGNORECASE)
            by_id = Call.objects.filter(Q(request_id=self.search) | (Q(pk=number[1]) if number else Q()))
            # A union, because PostgreSQL would use no index for an OR across two tables.
            by_reference = CallBody.objects.filter(reference=self.search)
            conditions &= Q(pk__in=by_id.values("pk").union(by_reference.values("call")))
        if self.reference:
            conditions &= Q(body__reference=self.reference)
        return Call.objects.alias(first_question=KT("answers__0__id")).filter(conditions)


def _with_outcome(outcome: str) -> Q:
    """Selects the calls with a stored outcome, or those that `summary.badge_of` gives a finer one."""
    if outcome not in FINER_OUTCOMES:
        return Q(outcome=outcome)
    if outcome == INTERRUPTED:
        return Q(error_kind=ErrorKind.INTERRUPTED)
    words = Case(
        When(accepted=True, then=Value(ACCEPTED)),
        When(probability__lt=F("threshold"), then=Value(BELOW_THRESHOLD)),
        default=Value(NOT_ACCEPTED),
    )
    verdicts = Verdict.objects.filter(call=OuterRef("pk")).order_by("-accepted", "pk").values(words=words)
    on_first = verdicts.filter(question=OuterRef("first_question"))
    return Q(Exact(Coalesce(Subquery(on_first[:1]), Subquery(verdicts[:1])), outcome), outcome=Outcome.ANSWERED)


def page_of(
    selection: Selection,
    *,
    older_than: Position | None = None,
    newer_than: Position | None = None,
    size: int = PAGE_SIZE,
) -> Page:
    find = _first_of_kinds if selection.by_kind_alone else _searched
    return find_page(partial(find, selection), selection, older_than, newer_than, size)


def _first_of_kinds(
    selection: Selection, low: Position, high: Position, count: int, *, newest_first: bool
) -> list[Position]:
    if not (kinds := selection.kinds()):
        return []
    columns = [list(column) for column in zip(*kinds, strict=True)]
    with connection.cursor() as cursor:
        cursor.execute(
            FIRST_OF_KINDS.format(direction="DESC" if newest_first else "ASC"), [*columns, *low, *high, count, count]
        )
        return [Position(*row) for row in cursor.fetchall()]


def _searched(selection: Selection, low: Position, high: Position, count: int, *, newest_first: bool) -> list[Position]:
    calls = between(selection.calls(), low, high).order_by("created_at", "pk").values_list("created_at", "pk")
    return [Position(*row) for row in (calls.reverse() if newest_first else calls)[:count]]

"""Works out what another threshold would have done to recorded decisions. It asks no model and reads no body."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib.postgres.aggregates import BoolAnd
from django.db import connection
from django.db.models import BooleanField, ExpressionWrapper, F, Min, Q, QuerySet

from agents.subjects import Subject
from agents.web import figures
from decisions.models import Verdict

BANDS = 20
PAGE_SIZE = 20

# The ORM cannot group the rows of a grouped query.
TALLY = f"""
    SELECT CASE WHEN can_act AND weakest IS NOT NULL THEN least(floor(weakest * {BANDS} + 1e-9), {BANDS - 1})::int END,
        count(*),
        count(*) FILTER (WHERE acted AND would_act),
        count(*) FILTER (WHERE NOT acted AND would_act),
        count(*) FILTER (WHERE acted AND NOT would_act)
    FROM ({{decisions}}) AS decisions GROUP BY 1
"""


@dataclass(frozen=True)
class Band:
    """Counts the decisions in a twentieth of the scale. `position` is None for those that no threshold could change."""

    position: int | None
    count: int
    still_acted: int
    now_acted: int
    now_held: int


@dataclass(frozen=True)
class ChangedDecision:
    """A decision that would have gone the other way."""

    threshold_tried: float
    verdict_id: int
    call_id: int
    question: str
    choice: str
    created_at: datetime
    probability: float | None
    threshold_then: float
    would_act: bool

    @property
    def written(self) -> str:
        """The probability, with the digits that it takes to read on the right side of both thresholds."""
        thresholds = (self.threshold_then, self.threshold_tried)
        return max((figures.probability(self.probability, threshold) for threshold in thresholds), key=len)


@dataclass(frozen=True)
class WhatIf:
    """The counts in each band, their totals, and one page of the decisions that would change."""

    bands: list[Band]
    count: int
    acted: int
    would_act: int
    now_acted: int
    now_held: int
    examples: list[ChangedDecision]
    next_page: int | None

    @property
    def changed(self) -> int:
        return self.now_acted + self.now_held


def what_if(subject: Subject, verdicts: QuerySet[Verdict], threshold: float, *, before: int | None = None) -> WhatIf:
    """Compares `threshold` with the one that each decision really met. `before` is an earlier result's `next_page`."""
    decisions = _decisions(subject, verdicts, threshold)
    sql, parameters = decisions.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(TALLY.format(decisions=sql), parameters)
        bands = [Band(*row) for row in cursor.fetchall()]

    changed = decisions.exclude(acted=F("would_act")).order_by("-decision")
    page = changed.filter(decision__lt=before) if before else changed
    # In the order of ChangedDecision's later fields. Of a decision's several verdicts, the least value stands for all.
    details = ("id", "call", "question", "choice", "call__created_at", "probability", "threshold")
    rows = page.values_list("decision", *(Min(name) for name in details), "would_act")
    found = list(rows[: PAGE_SIZE + 1])
    return WhatIf(
        bands=bands,
        count=sum(band.count for band in bands),
        acted=sum(band.still_acted + band.now_held for band in bands),
        would_act=sum(band.still_acted + band.now_acted for band in bands),
        now_acted=sum(band.now_acted for band in bands),
        now_held=sum(band.now_held for band in bands),
        examples=[ChangedDecision(threshold, *row[1:]) for row in found[:PAGE_SIZE]],
        next_page=found[PAGE_SIZE - 1][0] if len(found) > PAGE_SIZE else None,
    )


def _decisions(subject: Subject, verdicts: QuerySet[Verdict], threshold: float) -> QuerySet[Any]:
    """Returns a row for each verdict or, where a subject acts only when all its questions agree, for each call."""
    reaches = Q(probability=None) | Q(probability__gte=threshold)
    return (
        verdicts.order_by()
        .values(decision=F("id" if subject.itemised else "call"))
        .annotate(
            weakest=Min("probability"),
            can_act=_all(subject.acting),
            acted=_all(subject.acting & Q(accepted=True)),
            would_act=_all(subject.acting & reaches),
        )
    )


def _all(condition: Q) -> BoolAnd:
    return BoolAnd(ExpressionWrapper(condition, BooleanField()))

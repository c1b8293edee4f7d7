"""Decisions totalled by day and purpose, and text models totalled apart from them."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Aggregate, Count, FloatField, Q, Sum
from django.db.models.functions import TruncDate

from agents.conversations.models import TextUsage
from agents.ledger.listing import Selection
from decisions.models import Outcome


class Percentile(Aggregate):
    function = "percentile_disc"
    template = "%(function)s(%(fraction)s) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


@dataclass(frozen=True)
class Totals:
    """`dollars` adds up the costs that are known, and `unpriced` counts the calls that it leaves out."""

    calls: int = 0
    failed: int = 0
    refused: int = 0
    tokens_in: int | None = None
    tokens_out: int | None = None
    dollars: Decimal | None = None
    unpriced: int = 0
    median_ms: float | None = None
    slow_ms: float | None = None

    @property
    def cost(self) -> Decimal | None:
        """None when nothing is known of what was spent."""
        return Decimal(0) if self.dollars is None and not self.unpriced else self.dollars


@dataclass(frozen=True)
class Overview:
    total: Totals
    by_day: dict[date, Totals]
    by_purpose: dict[str, Totals]
    calls_by_purpose_and_day: dict[tuple[str, date], int]
    text_by_model: dict[str, Totals]


USAGE: dict[str, Any] = {
    "calls": Count("*"),
    "tokens_in": Sum("input_tokens"),
    "tokens_out": Sum("output_tokens"),
    "dollars": Sum("cost"),
}
TEXT_TOTALS = USAGE | {"unpriced": Count("pk", filter=Q(cost=None))}
DECISION_TOTALS = USAGE | {
    "failed": Count("pk", filter=Q(outcome=Outcome.FAILED)),
    "refused": Count("pk", filter=Q(outcome=Outcome.REFUSED)),
    # A refused call was never sent, so it is known to have cost nothing.
    "unpriced": Count("pk", filter=Q(cost=None) & ~Q(outcome=Outcome.REFUSED)),
    "median_ms": Percentile("latency_ms", fraction=0.5),
    "slow_ms": Percentile("latency_ms", fraction=0.95),
}


def overview_of(selection: Selection) -> Overview:
    start, end = selection.start, selection.end
    calls = selection.calls().annotate(day=TruncDate("created_at"))
    text = TextUsage.objects.filter(agent__in=selection.agent_ids, created_at__range=(start, end))
    quiet_days = {start.date() + timedelta(days=n): Totals() for n in range((end - start).days + 1)}
    counts = calls.values_list("purpose", "day").annotate(Count("pk"))
    return Overview(
        total=Totals(**selection.calls().aggregate(**DECISION_TOTALS)),
        by_day=quiet_days | _grouped(calls, "day", DECISION_TOTALS),
        by_purpose=_grouped(calls, "purpose", DECISION_TOTALS),
        calls_by_purpose_and_day={(purpose, day): count for purpose, day, count in counts},
        text_by_model=_grouped(text, "model", TEXT_TOTALS),
    )


def _grouped(rows: Any, column: str, totals: dict[str, Any]) -> dict[Any, Totals]:
    """The busiest first."""
    groups = rows.values(column).annotate(**totals).order_by("-calls", column)
    return {group.pop(column): Totals(**group) for group in groups}

"""Totals and charts for the usage page: decisions by day and by purpose, and text models apart from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Aggregate, Count, FloatField, Q, Sum
from django.db.models.functions import TruncDate
from django.utils.dateformat import format as format_date

from agents.conversations.models import TextUsage
from agents.ledger.listing import Selection
from agents.web.charts import Chart, Point, column_chart
from agents.web.figures import dollars
from decisions.models import Outcome

SMALLEST_COST_SCALE = 0.0001


class Percentile(Aggregate):
    function = "percentile_disc"
    template = "%(function)s(%(fraction)s) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


@dataclass(frozen=True)
class Totals:
    """Sums over some calls. `dollars` adds up the known costs, `unpriced` counts the others; `slow_ms` is the p95."""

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
        """The known cost in dollars, or None when nothing is known of what was spent."""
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
    """Returns the totals for each value of a column, the busiest first."""
    groups = rows.values(column).annotate(**totals).order_by("-calls", column)
    return {group.pop(column): Totals(**group) for group in groups}


@dataclass(frozen=True)
class UsageCharts:
    daily: list[Chart]
    purposes: list[tuple[str, Totals, Chart]]


def usage_charts(overview: Overview, ledger_url: Callable[[date], str]) -> UsageCharts:
    def each_day(draw: Callable[[Totals], Point]) -> list[Point]:
        days = overview.by_day.items()
        return [replace(draw(totals), label=format_date(day, "j M"), url=ledger_url(day)) for day, totals in days]

    unknown = "? marks a day with calls of unknown cost" if overview.total.unpriced else ""
    daily = [
        column_chart("Calls", each_day(_calls)),
        column_chart("Failures", each_day(_failures), legend=["failed", "refused"]),
        column_chart("Latency", each_day(_latency), write="{:,.0f} ms".format, legend=["median", "95th percentile"]),
        column_chart("Cost", each_day(_cost), write=dollars, note=unknown, least_top=SMALLEST_COST_SCALE),
    ]
    purposes = [(purpose, totals, _trend(overview, purpose)) for purpose, totals in overview.by_purpose.items()]
    return UsageCharts(daily, purposes)


def _calls(day: Totals) -> Point:
    return Point("", day.calls, words=f"{day.calls:,}")


def _failures(day: Totals) -> Point:
    return Point("", day.failed, day.failed + day.refused, f"{day.failed:,} failed, {day.refused:,} refused")


def _latency(day: Totals) -> Point:
    if day.median_ms is None or day.slow_ms is None:
        return Point("", 0, words="nothing was timed")
    return Point("", day.median_ms, day.slow_ms, f"median {day.median_ms:,.0f} ms, 95th {day.slow_ms:,.0f} ms")


def _cost(day: Totals) -> Point:
    words = dollars(day.cost) + (
        f", and {day.unpriced:,} of unknown cost" if day.unpriced and day.cost is not None else ""
    )
    return Point("", float(day.cost or 0), words=words, mark="?" if day.unpriced else "")


def _trend(overview: Overview, purpose: str) -> Chart:
    counts = {day: overview.calls_by_purpose_and_day.get((purpose, day), 0) for day in overview.by_day}
    points = [Point(format_date(day, "j M"), count, words=f"{count:,}") for day, count in counts.items()]
    return column_chart(f"Calls a day for {purpose}", points)

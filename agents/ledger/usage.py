"""Totals and charts for the usage page: decisions by day and by purpose, and text models apart from them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from django.db.models import Count, Q, Sum
from django.utils.dateformat import format as format_date

from agents.conversations.models import TextUsage
from agents.ledger.listing import Selection
from agents.web.charts import Chart, Point, column_chart
from agents.web.figures import dollars
from decisions.totals import Totals, add_up, count

SMALLEST_COST_SCALE = 0.0001


@dataclass(frozen=True)
class Overview:
    total: Totals
    by_day: dict[date, Totals]
    by_purpose: dict[str, Totals]
    calls_by_purpose_and_day: dict[tuple[str, date], int]
    text_by_model: dict[str, Totals]


TEXT_TOTALS: dict[str, Any] = {
    "calls": Count("*"),
    "tokens_in": Sum("input_tokens"),
    "tokens_out": Sum("output_tokens"),
    "dollars": Sum("cost"),
    "unpriced": Count("pk", filter=Q(cost=None)),
}


def overview_of(selection: Selection) -> Overview:
    start, end = selection.start, selection.end
    if selection.by_kind_alone:
        parts = add_up(selection.totals(), "purpose", "day")
    else:
        parts = count(selection.calls(), "purpose", "day")
    by_day = {start.date() + timedelta(days=n): Totals() for n in range((end - start).days + 1)}
    by_purpose: dict[str, Totals] = defaultdict(Totals)
    for (purpose, day), part in parts.items():
        by_day[day] += part
        by_purpose[purpose] += part
    text: Any = TextUsage.objects.filter(agent__in=selection.agent_ids, created_at__range=(start, end))
    models = text.values("model").annotate(**TEXT_TOTALS).order_by("-calls", "model")
    return Overview(
        total=sum(by_purpose.values(), Totals()),
        by_day=by_day,
        by_purpose=dict(sorted(by_purpose.items(), key=lambda item: (-item[1].calls, item[0]))),
        calls_by_purpose_and_day={key: part.calls for key, part in parts.items()},
        text_by_model={model.pop("model"): Totals(**model) for model in models},
    )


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
    points = [Point(format_date(day, "j M"), calls, words=f"{calls:,}") for day, calls in counts.items()]
    return column_chart(f"Calls a day for {purpose}", points)

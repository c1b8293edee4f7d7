"""The usage overview, drawn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

from django.utils.dateformat import format as format_date

from agents.ledger.usage import Overview, Totals
from agents.web.charts import Chart, Point, column_chart
from agents.web.figures import dollars

SMALLEST_COST_SCALE = 0.0001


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

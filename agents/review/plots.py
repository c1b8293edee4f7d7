"""Lays out the calibration plots and the what-if histogram. Lengths are percentages, so that text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.review.whatif import BANDS, Band
from agents.statistics import Bin, Interval, OperatingPoint
from agents.web.charts import THINNEST
from agents.web.figures import exact


@dataclass(frozen=True)
class Dot:
    """A point of a plot. `top` and `bottom` are the ends of its interval."""

    x: float
    y: float
    top: float
    bottom: float
    words: str
    label: str = ""
    marked: bool = False


@dataclass(frozen=True)
class Plot:
    """A plot with both axes from 0 to 1: if `joined` a line in a band, else dots with whiskers and a diagonal."""

    title: str
    across: str
    up: str
    dots: list[Dot]
    joined: bool = False

    ticks = {0: "0", 25: "0.25", 50: "0.5", 75: "0.75", 100: "1"}

    @property
    def line(self) -> str:
        return " ".join(f"{dot.x},{dot.y}" for dot in self.dots)

    @property
    def band(self) -> str:
        edge = [(dot.x, dot.top) for dot in self.dots] + [(dot.x, dot.bottom) for dot in reversed(self.dots)]
        return " ".join(f"{x},{y}" for x, y in edge)


@dataclass(frozen=True)
class BandColumn:
    """A column of the histogram. `acted` is the part of its height that the threshold would act on."""

    x: float
    height: float
    acted: float
    words: str


def reliability_plot(bins: Sequence[Bin], title: str = "Reliability") -> Plot:
    dots = [
        _dot(each.said, each.came_true, f"Said {each.said:.2f}; right", label=str(each.came_true.count))
        for each in bins
    ]
    return Plot(title, "Probability that the model gave", "Share that was right", dots)


def precision_plot(curve: Sequence[OperatingPoint], today: OperatingPoint | None) -> Plot:
    dots = []
    for point in reversed(curve):
        marked = today is not None and point.precision.count == today.precision.count
        words = f"At {point.threshold:.2f}: coverage {point.coverage.value:.0%}; precision"
        label = f"now {exact(today.threshold)}" if today and marked else ""
        dots.append(_dot(point.coverage.value, point.precision, words, label=label, marked=marked))
    return Plot("Precision against coverage", "Share of decisions acted on", "Share of actions right", dots, True)


def band_columns(bands: Sequence[Band]) -> list[BandColumn]:
    placed = {band.position: band for band in bands if band.position is not None}
    tallest = max((band.count for band in placed.values()), default=0)
    columns = []
    for position, band in sorted(placed.items()):
        height, acted = max(2 * THINNEST, 100 * band.count / tallest), band.still_acted + band.now_acted
        words = f"{position / BANDS:.2f} to {(position + 1) / BANDS:.2f}: {acted:,} of {band.count:,} acted on"
        x = 100 * position / BANDS
        columns.append(BandColumn(x, round(height, 2), round(height * acted / band.count, 2), words))
    return columns


def _dot(x: float, estimate: Interval, words: str, *, label: str, marked: bool = False) -> Dot:
    y, top, bottom = (round(100 - 100 * value, 2) for value in (estimate.value, estimate.high, estimate.low))
    words = f"{words} {estimate.value:.0%} ({estimate.in_percent}) of {estimate.count:,}"
    return Dot(round(100 * x, 2), y, top, bottom, words, label, marked)

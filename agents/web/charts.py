"""
Column charts for `audit/chart.html` and `audit/sparkline.html`. Every length is a percentage of the plot, so a chart
fits any width while its text keeps its size.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# So that one failure among thousands still shows.
THINNEST = 1.5
GAP = 0.2
ROUND_TOPS = (1, 2, 4, 6, 8, 10)


@dataclass(frozen=True)
class Point:
    """One column's data. `value` is drawn solid, an outline goes on to `upper`, and a `mark` is written above."""

    label: str
    value: float
    upper: float = 0
    words: str = ""
    mark: str = ""
    url: str = ""


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float

    @property
    def middle(self) -> float:
        return round(self.x + self.width / 2, 2)


@dataclass(frozen=True)
class Column:
    point: Point
    solid: Box
    outline: Box


@dataclass(frozen=True)
class Chart:
    """A chart ready to draw. `ticks` are labels by distance from the top; `legend` names the solid and the outline."""

    title: str
    columns: list[Column]
    ticks: dict[int, str]
    legend: Sequence[str] = ()
    note: str = ""


def column_chart(
    title: str,
    points: Sequence[Point],
    *,
    write: Callable[[float], str] = "{:,.0f}".format,
    legend: Sequence[str] = (),
    note: str = "",
    least_top: float = 2,
) -> Chart:
    """Lays out a column for each point, on a scale from zero to at least `least_top`. `write` formats its ticks."""
    top = round_up(max([least_top, *(max(point.value, point.upper) for point in points)]))
    columns = []
    for position, point in enumerate(points):
        x, width = round((position + GAP / 2) * 100 / len(points), 2), round((1 - GAP) * 100 / len(points), 2)
        solid = _height(point.value, top)
        outline = min(100 - solid, _height(point.upper - point.value, top))
        columns.append(
            Column(
                point,
                Box(x, round(100 - solid, 2), width, solid),
                Box(x, round(100 - solid - outline, 2), width, outline),
            )
        )
    return Chart(title, columns, {0: write(top), 50: write(top / 2), 100: write(0)}, legend, note)


def round_up(value: float) -> float:
    """Rounds up to a number whose half is round too, to be the top of a scale."""
    magnitude = 10.0 ** math.floor(math.log10(value))
    return next(top * magnitude for top in ROUND_TOPS if top * magnitude >= value)


def _height(value: float, top: float) -> float:
    return round(max(THINNEST, 100 * value / top), 2) if value > 0 else 0

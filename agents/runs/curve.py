"""Lays out the chart of a run's finds against what it has read. Every length is a percentage of the plot."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from agents.runs.models import Run
from agents.web.charts import round_up


class Segment(NamedTuple):
    """One round's piece of the line, with the totals at its end."""

    turn: int
    read: int
    found: int
    x1: float
    y1: float
    x2: float
    y2: float


@dataclass(frozen=True)
class Curve:
    """The line, and the ends of its two scales. `plural` names what was read."""

    segments: list[Segment]
    most_read: int
    most_found: int
    plural: str


def curve_of(run: Run) -> Curve | None:
    """Returns None for a run that has read nothing best first."""
    if not run.curve:
        return None
    # The scale ends at what was read, since a rounder number there would be taken for it.
    most_read = max(1, run.curve[-1][1])
    most_found = int(round_up(max(2, *(found for _, _, found in run.curve))))

    def place(point: list[int]) -> tuple[float, float]:
        return round(100 * point[1] / most_read, 1), round(100 - 100 * point[2] / most_found, 1)

    segments = [
        Segment(end[0], end[1], end[2], *place(start), *place(end)) for start, end in pairwise([[0, 0, 0], *run.curve])
    ]
    return Curve(segments, most_read, most_found, run.kind.answer_type.plural)

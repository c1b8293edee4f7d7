"""Lays out an answer's probabilities as labelled bars, the same on every page."""

from collections.abc import Mapping
from dataclasses import dataclass

from agents.web import figures
from decisions.questions import Answer

SHOWN_UNFOLDED = 6


@dataclass(frozen=True)
class Bar:
    label: str
    probability: float
    winner: bool = False
    runner_up: bool = False
    threshold: float | None = None
    name: str = ""


@dataclass(frozen=True)
class Bars:
    """An answer's bars, in the order the options were sent. The least likely of a long list are `folded` away."""

    shown: list[Bar]
    folded: list[Bar]

    @property
    def longest_value(self) -> int:
        """The most characters in any bar's value. Each gets that much room, so that the tracks line up."""
        written = (figures.probability(bar.probability, bar.threshold) for bar in (*self.shown, *self.folded))
        return max(map(len, written), default=0)


def bars_of(
    probabilities: Mapping[str, float],
    choice: str | None,
    *,
    labels: Mapping[str, str] | None = None,
    thresholds: Mapping[str, float] | None = None,
    unfolded: int = SHOWN_UNFOLDED,
) -> Bars:
    """Returns a bar for each option. `labels` and `thresholds` are by option; a labelled one shows its name too."""
    labels, thresholds = labels or {}, thresholds or {}
    ranked = Answer(choice, probabilities).ranked()
    likeliest = set(ranked if len(ranked) <= unfolded + 1 else ranked[:unfolded])
    bars = Bars([], [])
    for name, probability in probabilities.items():
        bar = Bar(
            label=labels.get(name, name),
            probability=probability,
            winner=name == choice,
            runner_up=len(ranked) > 2 and name == ranked[1],
            threshold=thresholds.get(name),
            name=name if name in labels else "",
        )
        (bars.shown if name in likeliest else bars.folded).append(bar)
    return bars

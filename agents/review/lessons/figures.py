"""Turns a model's answers to examples that it was not fitted on into the figures that a lesson's page shows."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from agents import statistics
from agents.statistics import Bin, Interval, OperatingPoint, Prediction

if TYPE_CHECKING:
    from decisions.teaching import Trial

# The keys of `TaughtQuestion.trials`. The last two cover only examples that were new to the lesson then in use.
BEFORE, AFTER, IN_USE, AGAINST_IN_USE = "before", "after", "in_use", "against_in_use"
ERRORS = (1, 2, 5, 10, 20)  # In percent.
USUAL_ERROR = 10


def stored_trial(trial: "Trial", only: Collection[int] | None = None) -> dict[str, Any]:
    """Returns a trial as `Figures.read` takes it, with all its answers or `only` those to some examples."""
    answers = [[trial.answers[each].probability, trial.is_right(each)] for each in only or trial.answers]
    return {"passes": trial.passes, "seconds": trial.seconds, "answers": answers}


@dataclass(frozen=True)
class Figures:
    """How one model did. `passes` and `seconds` are its work for one decision."""

    predictions: list[Prediction]
    passes: int
    seconds: float

    @classmethod
    def read(cls, stored: dict[str, Any]) -> Self:
        return cls([Prediction(*answer) for answer in stored["answers"]], stored["passes"], stored["seconds"])

    @cached_property
    def accuracy(self) -> Interval:
        return statistics.wilson(sum(each.came_true for each in self.predictions), len(self.predictions))

    @property
    def stated(self) -> float:
        """The mean probability of the chosen option, which in a calibrated model is near its accuracy."""
        return fmean(each.probability for each in self.predictions)

    @cached_property
    def bins(self) -> list[Bin]:
        return statistics.reliability(self.predictions)

    @property
    def calibration_error(self) -> float:
        """The mean gap between probability and accuracy, over the tenths of the scale and weighed by their sizes."""
        gaps = [abs(each.said - each.came_true.value) for each in self.bins]
        return fmean(gaps, [each.came_true.count for each in self.bins])

    @property
    def milliseconds(self) -> float:
        return 1000 * self.seconds

    @cached_property
    def curve(self) -> list[OperatingPoint]:
        return statistics.precision_curve(self.predictions)

    def automated(self, error: int) -> OperatingPoint | None:
        """Returns the lowest threshold whose whole interval has at most `error` percent of mistakes, if one has."""
        return statistics.lowest_threshold(self.curve, 1 - error / 100)


class Comparison(NamedTuple):
    old: Figures
    new: Figures

    @classmethod
    def of(cls, trials: dict[str, Any], old: str, new: str) -> Self | None:
        return cls(Figures.read(trials[old]), Figures.read(trials[new])) if old in trials else None

    @property
    def gains(self) -> bool:
        return self.new.accuracy.value > self.old.accuracy.value

    @property
    def loses(self) -> bool:
        return self.new.accuracy.value < self.old.accuracy.value

    @property
    def clear(self) -> bool:
        """Whether the two intervals for accuracy lie apart."""
        return self.new.accuracy.low > self.old.accuracy.high or self.new.accuracy.high < self.old.accuracy.low

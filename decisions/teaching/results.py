"""What comes of teaching a question, and the rule that chooses among the candidates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any, Literal

from decisions.builtin.lesson import Calibration, Lesson
from decisions.questions import Answer

UNTAUGHT = "untaught"
# The candidates, simplest first.
KINDS = (UNTAUGHT, "embedding", "rescaled", "hidden")
# Brier scores are about as good if they differ by less than their standard error, kept within these bounds.
LEAST_GAIN, SURE_GAIN = 0.005, 0.03


@dataclass(frozen=True)
class Trial:
    """
    One candidate's answers to examples that it was not fitted on, by each example's position in the list given.

    `passes` and `seconds` are the model's work for one decision.
    """

    kind: str
    answers: Mapping[int, Answer]
    labels: Mapping[int, str]
    passes: int
    seconds: float
    calibration: Calibration = field(default_factory=Calibration)

    @property
    def count(self) -> int:
        return len(self.answers)

    @property
    def accuracy(self) -> float:
        return fmean(map(self.is_right, self.answers))

    @property
    def stated(self) -> float:
        """The mean probability of the chosen option. It is near the accuracy if the probabilities can be trusted."""
        return fmean(answer.probability or 0 for answer in self.answers.values())

    @property
    def brier(self) -> float:
        """The mean squared error of the probabilities, from 0 to 2. It counts both being wrong and being unsure."""
        return fmean(map(self.squared_error, self.answers))

    def figures(self) -> dict[str, Any]:
        names = ("kind", "count", "accuracy", "stated", "brier", "passes", "seconds")
        return {name: getattr(self, name) for name in names}

    def is_right(self, position: int) -> bool:
        return self.answers[position].choice == self.labels[position]

    def squared_error(self, position: int) -> float:
        label = self.labels[position]
        return sum((p - (option == label)) ** 2 for option, p in self.answers[position].probabilities.items())

    def clearly_beats(self, other: "Trial") -> bool:
        """Says whether its Brier score is better by more than chance, on the examples that both answered."""
        gain, error = self._gain_over(other)
        return gain > min(max(error, LEAST_GAIN), SURE_GAIN)

    def is_far_ahead_of(self, other: "Trial") -> bool:
        """Says whether more examples are unlikely to change which of the two is better."""
        gain, error = self._gain_over(other)
        return gain > 2 * error

    def _gain_over(self, other: "Trial") -> tuple[float, float]:
        """Returns how much lower its Brier score is, and the standard error of that."""
        gains = [other.squared_error(each) - self.squared_error(each) for each in self.answers if each in other.answers]
        return (fmean(gains), stdev(gains) / math.sqrt(len(gains))) if len(gains) > 1 else (0, 0)

    def is_right_as_often_as(self, other: "Trial") -> bool:
        return sum(self.is_right(each) - other.is_right(each) for each in self.answers if each in other.answers) >= 0


@dataclass(frozen=True)
class Taught:
    """
    What came of teaching one question. There is a `lesson` only if the outcome is "taught".

    With "no_gain", `after` is `before`. With "too_few", there is neither. `note` says which in a sentence.
    """

    outcome: Literal["taught", "too_few", "no_gain"]
    note: str
    examples: int
    passes: int = 0  # The most that teaching can have cost. Fewer were made if some were cached.
    lesson: Lesson | None = None
    before: Trial | None = None
    after: Trial | None = None
    trials: Mapping[str, Trial] = field(default_factory=dict)


def choose(trials: Mapping[str, Trial]) -> Trial:
    """Returns the cheapest candidate that no dearer one clearly beats. Being cheap is no excuse for more mistakes."""
    untaught = trials.get(UNTAUGHT)
    worthy = [
        trial
        for trial in trials.values()
        if not untaught or trial.is_right_as_often_as(untaught) or trial.clearly_beats(untaught)
    ]
    chosen, *dearer = sorted(worthy, key=lambda trial: (trial.passes, KINDS.index(trial.kind)))
    for trial in dearer:
        if trial.clearly_beats(chosen):
            chosen = trial
    return chosen

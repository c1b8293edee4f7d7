"""
Typed questions about a state, and their answers. Plain Python, so that the thinker can use them.

Any question may name a `lesson` by its digest: what the built-in model has learnt about that question from labelled
examples. No other model is sent it.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

# System One allows a string, an object or an array wherever a model reads something.
Readable = str | Mapping[str, Any] | Sequence[Any]

YES, NO = "yes", "no"
UNSURE = "unsure"

# A question names a part of the state by a path in backticks, such as `order.items[0]`.
BACKTICKED = re.compile(r"`([^`]+)`")
PATH = re.compile(r"(?:[^.\[\]]+|\[\d{1,9}\])(?:\.[^.\[\]]+|\[\d{1,9}\])*")
PATH_STEP = re.compile(r"[^.\[\]]+")

Piece = TypeVar("Piece")


@dataclass(frozen=True)
class Choice:
    """Asks for one of several named options. Their order is part of what the model reads."""

    kind: ClassVar[str] = "choice"
    instructions: Readable | None
    options: Mapping[str, Readable | None]
    lesson: str = ""

    @property
    def option_names(self) -> tuple[str, ...]:
        return tuple(self.options)


@dataclass(frozen=True)
class YesNo:
    """
    Asks yes or no. `yes` and `no` may describe the two answers.

    Given a `topic`, the built-in model answers no to a text that is far from it, without reading the text closely.
    `topic_part` is the path of that text in the state.
    """

    kind: ClassVar[str] = "noul"
    option_names: ClassVar[tuple[str, ...]] = (YES, NO)
    instructions: Readable | None
    yes: Readable | None = None
    no: Readable | None = None
    topic: str = ""
    topic_part: str = ""
    lesson: str = ""


@dataclass(frozen=True)
class Score:
    """Asks for a place on a scale, lowest level first. Its options are the levels' positions."""

    kind: ClassVar[str] = "score"
    instructions: Readable | None
    levels: Sequence[Readable]
    lesson: str = ""

    @property
    def option_names(self) -> tuple[str, ...]:
        return tuple(str(position) for position in range(len(self.levels)))


Question = Choice | YesNo | Score
Questions = Mapping[str, Question]


@dataclass(frozen=True)
class Asked:
    """What one request asks, whatever its format: a state, and questions about it by their ids."""

    state: Readable
    questions: dict[str, Question]


@dataclass(frozen=True)
class Answer:
    """
    A model's answer to one question. `choice` is None when a text classifier was unsure, or the model `refused`.

    `probabilities` is in the order the options were sent. A decision model gives one for every option, and a text
    classifier only what its provider reported, which may be nothing. The built-in model marks an answer as `screened`
    when the topic alone settled it, and as `cached` when it had given it before. `lesson` is the digest of the lesson
    that answered. It is blank if the question named none, or one that is missing or stale.
    """

    choice: str | None
    probabilities: Mapping[str, float]
    screened: bool = False
    cached: bool = False
    lesson: str = ""
    refused: bool = False

    @classmethod
    def likeliest(cls, probabilities: Mapping[str, float], **marks: Any) -> Self:
        """Returns the answer that chooses the likeliest option, and of equals the first."""
        return cls(max(probabilities, key=probabilities.__getitem__), probabilities, **marks)

    @property
    def probability(self) -> float | None:
        return None if self.choice is None else self.probabilities.get(self.choice)

    def reaches(self, threshold: float) -> bool:
        """Says whether the choice may be acted on. A choice with no probability may be; "unsure" never may."""
        return self.choice is not None and (self.probability is None or self.probability >= threshold)

    def ranked(self) -> list[str]:
        """Returns the choice, then the other options from the likeliest down, with ties in the order sent."""
        return sorted(self.probabilities, key=lambda name: (name != self.choice, -self.probabilities[name]))


Answers = Mapping[str, Answer]
REFUSED = Answer(None, {}, refused=True)


def least_probability(option_count: int | None) -> float:
    """Returns the least that the likeliest of so many options can have, rounded down to a hundredth. 0 if unknown."""
    return 100 // option_count / 100 if option_count else 0


def part_at(state: Any, path: str) -> Any:
    """Returns the part of a state at a path such as `order.items[0]`. Raises LookupError where there is none."""
    if not PATH.fullmatch(path):
        raise LookupError(path)
    try:
        for step in PATH_STEP.findall(path):
            state = state[int(step) if isinstance(state, list) else step]
    except (TypeError, ValueError):
        raise LookupError(path) from None
    return state


def split_into_calls(pieces: Iterable[Piece], fits: Callable[[list[Piece]], bool]) -> list[list[Piece]]:
    """Groups pieces of work in order, starting a new call whenever the next piece no longer `fits` with the last."""
    calls: list[list[Piece]] = []
    for piece in pieces:
        if calls and fits([*calls[-1], piece]):
            calls[-1].append(piece)
        else:
            calls.append([piece])
    return calls

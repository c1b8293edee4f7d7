"""A lesson: a small linear model for one question, and its form as bytes. It is arrays and names, and never code."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from decisions.builtin.features import Features, Vector
from decisions.builtin.store import Identity
from decisions.providers.strict_json import encode
from decisions.providers.systemone import question_document
from decisions.questions import Question

# What a lesson answers from: the screen's embedding, the untaught answer, or both of those and the hidden state.
Kind = Literal["embedding", "rescaled", "hidden"]

SHIPPED = Path(__file__).parent / "shipped"
# Raise this with any change to the prompts or features. It makes every lesson stale.
FORMAT = 1
ARRAYS = ("weights", "bias", "centres")
# A text's scores fade away as its likeness to the examples falls this far below the least that is usual.
FADING_RANGE = 0.2
# Scores never fade to nothing, so that the options keep their order.
LEAST_FAMILIARITY = 0.05


class Calibration(NamedTuple):
    usual_likeness: float = 0
    temperature: float = 1


@dataclass(frozen=True, eq=False)
class Lesson:
    """
    Scores each option as `weights` times the features plus `bias`. A rescaled lesson has one weight for all options.

    `centres` holds the mean embedding of each option's examples. A text that is less like all of them than
    `usual_likeness` is off the topic, and gets a less sure answer.
    """

    kind: Kind
    options: tuple[str, ...]
    weights: Vector
    bias: Vector
    centres: Vector = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    usual_likeness: float = 0
    temperature: float = 1
    uses_untaught: bool = False
    any_options: bool = False
    # What it was taught on. Blank means that it holds for any.
    wording: str = ""
    reader: str = ""
    screen: str = ""
    format: int = FORMAT

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()

    def to_bytes(self) -> bytes:
        """Returns a safetensors file. The same lesson always gives the same bytes."""
        about = {name: getattr(self, name) for name in self.__dataclass_fields__ if name not in ARRAYS}
        arrays = {name: np.ascontiguousarray(getattr(self, name), np.float32) for name in ARRAYS}
        return safetensors.numpy.save(arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        arrays = safetensors.numpy.load(content)
        about = json.loads(arrays.pop("about").tobytes())
        return cls(**about | arrays | {"options": tuple(about["options"])})

    def calibrated(self, calibration: Calibration) -> Self:
        return replace(self, usual_likeness=calibration.usual_likeness, temperature=calibration.temperature)

    def why_stale(self, question: Question, models: Identity | None) -> str:
        """Returns a sentence on why this lesson cannot answer a question on these models, or "" if it can."""
        if self.format != FORMAT:
            return "The lesson was taught by another version of Meshsite."
        if not self.any_options and question.option_names != self.options:
            return "The question's options have changed since the lesson was taught."
        if self.wording and self.wording != wording_of(question):
            return "The question's wording has changed since the lesson was taught."
        if models and (self.reader not in ("", models.reader) or self.screen not in ("", models.screen)):
            return "The lesson was taught on another built-in model."
        return ""

    def probabilities(self, features: Features, options: Sequence[str]) -> dict[str, float]:
        scores = self.scores(features, options) * self.familiarity(features) / self.temperature
        weights = np.exp(scores - scores.max())
        return dict(zip(options, (weights / weights.sum()).tolist(), strict=True))

    def scores(self, features: Features, options: Sequence[str]) -> NDArray[np.float64]:
        scores: NDArray[np.float64]
        if self.kind == "rescaled":
            assert features.untaught is not None
            bias = dict(zip(self.options, self.bias.tolist(), strict=True))
            scores = features.untaught * self.weights + np.array([bias.get(option, 0.0) for option in options])
        else:
            row = inputs(features, hidden=self.kind == "hidden", untaught=self.uses_untaught)
            scores = _times(self.weights, row) + self.bias
        return scores

    def likeness(self, features: Features) -> float:
        """Returns the cosine of a text with the nearest option's examples."""
        return float(_times(self.centres, features.embedding).max()) if self.centres.size else 1.0

    def familiarity(self, features: Features) -> float:
        """Returns 1 for a text that is like the examples, and less the further off their topic it is."""
        shortfall = max(0.0, self.usual_likeness - self.likeness(features))
        return max(LEAST_FAMILIARITY, 1 - shortfall / FADING_RANGE)


def inputs(features: Features, *, hidden: bool, untaught: bool) -> Vector:
    """Returns the features as the one row that a lesson's weights apply to."""
    parts = [features.embedding]
    if hidden:
        assert features.hidden is not None
        parts.append(features.hidden)
    if untaught:
        assert features.untaught is not None
        parts.append(features.untaught - features.untaught.mean())
    return np.concatenate(parts)


def wording_of(question: Question) -> str:
    """Returns a digest of all that the model reads of a question."""
    return hashlib.sha256(encode(question_document(question, with_topic=True))).hexdigest()


def shipped(digest: str) -> bytes | None:
    """Returns the bytes of a lesson that comes with Meshsite, or None."""
    return next((file.read_bytes() for file in SHIPPED.glob("*.lesson") if file.stem == digest), None)


def _times(matrix: Vector, row: Vector) -> NDArray[np.float64]:
    # Not `@`, whose library starts threads of its own, and whose last bits depend on how many.
    product: NDArray[np.float64] = np.einsum("ij,j->i", matrix, row, dtype=np.float64)
    return product

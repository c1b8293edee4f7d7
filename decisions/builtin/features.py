"""The numbers that the built-in model computes about one question on one text, from which a lesson answers."""

import base64
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
ARRAYS = ("embedding", "untaught", "hidden")


@dataclass(frozen=True, eq=False)
class Features:
    """`untaught` and `hidden` cost passes, so they are None unless they were asked for."""

    embedding: Vector  # The screen's, of the text.
    untaught: Vector | None = None  # The logarithm of each option's probability, with no lesson.
    hidden: Vector | None = None  # The reader's last hidden state.
    seconds_to_embed: float = 0
    seconds_a_pass: float = 0

    def to_json(self) -> dict[str, Any]:
        present = {name: value for name, value in vars(self).items() if value is not None}
        return {name: pack(value) if name in ARRAYS else value for name, value in present.items()}

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {name: unpack(value) if name in ARRAYS else value for name, value in document.items()}
        return cls(**fields)


def pack(vector: Vector) -> str:
    """Returns a vector as base64, which is exact, and far quicker to write and read than JSON's numbers."""
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def unpack(text: str) -> Vector:
    return np.frombuffer(base64.b64decode(text), "<f4")

"""Scores an answer against a key of `required` and `optional` statements, each a file and a phrase it contains."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel


class Expected(BaseModel):
    file: str
    contains: str

    def is_met_by(self, found: dict[str, Any]) -> bool:
        return found["file"] == self.file and _one_line(self.contains) in _one_line(found["text"])


class AnswerKey(BaseModel):
    objective: str = ""
    required: list[Expected]
    # Neither right nor wrong: a fair reader could count these either way.
    optional: list[Expected] = []

    @classmethod
    def read(cls, path: Path) -> "AnswerKey":
        return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))


@dataclass(frozen=True)
class Evaluation:
    """How an answer compares with its key: the required statements that it missed, and its wrong ones."""

    required: int
    missed: list[Expected]
    wrong: list[dict[str, Any]]

    @property
    def found(self) -> int:
        return self.required - len(self.missed)

    @property
    def precision(self) -> float:
        return self.found / (self.found + len(self.wrong)) if self.found else 0.0

    @property
    def recall(self) -> float:
        return self.found / self.required if self.required else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall) if self.found else 0.0


def score(answer: Sequence[dict[str, Any]], key: AnswerKey) -> Evaluation:
    return Evaluation(
        required=len(key.required),
        missed=[expected for expected in key.required if not any(map(expected.is_met_by, answer))],
        wrong=[found for found in answer if not any(one.is_met_by(found) for one in key.required + key.optional)],
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())

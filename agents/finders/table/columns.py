"""The columns of a finder's table, each a question about a statement and the kind of value that answers it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class ColumnKind(StrEnum):
    AMOUNT = "amount"
    DIFFERENCE = "difference"  # An amount by which something changes, as in "up by £5" or "10% off".
    DATE = "date"
    NAME = "name"
    CHOICE = "choice"


@dataclass(frozen=True)
class Column:
    """`options` are a fixed choice's. For the other kinds, code finds the candidates in the text."""

    name: str
    kind: ColumnKind
    question: str
    options: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """What the API calls it: "by_when" for "By when"."""
        return "_".join(re.findall(r"[^\s\x00-/:-@\[-`{-\x7f]+", self.name.lower()))


def columns_from(stored: Iterable[Mapping[str, Any]]) -> list[Column]:
    """Reads the `columns` of a finder or a run."""
    return [
        Column(one["name"], ColumnKind(one["kind"]), one["question"], tuple(one.get("options", ()))) for one in stored
    ]

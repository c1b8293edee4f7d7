"""Divides examples into folds for cross-validation, and orders them for sampling. Nothing here is left to chance."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from decisions.builtin.features import Vector

FOLDS = 5
# Two texts whose embeddings have this cosine differ in little more than a number, a name or their punctuation.
NEAR_COPY = 0.97
ROWS_AT_ONCE = 500


def near_copies(embeddings: Vector, groups: Sequence[str]) -> list[int]:
    """Numbers each example so that near copies, and examples that name the same group, share a number."""
    numbers = np.arange(len(embeddings))

    def join(members: Sequence[int]) -> None:
        found = np.unique(numbers[members])
        if len(found) > 1:
            numbers[np.isin(numbers, found)] = found[0]

    for start in range(0, len(embeddings), ROWS_AT_ONCE):
        for alike in embeddings[start : start + ROWS_AT_ONCE] @ embeddings.T >= NEAR_COPY:
            join(np.flatnonzero(alike).tolist())
    first: dict[str, int] = {}
    for position, group in enumerate(groups):
        if group:
            join([first.setdefault(group, position), position])
    return [int(number) for number in numbers]


def deal(copies: Sequence[int], labels: Sequence[str]) -> list[int]:
    """Returns each example's fold. Near copies go together, and each label is spread over all folds."""
    label_of = dict(zip(copies, labels, strict=True))
    in_order = sorted(label_of, key=lambda number: (label_of[number], _shuffled(number)))
    fold_of = {number: turn % FOLDS for turn, number in enumerate(in_order)}
    return [fold_of[number] for number in copies]


def sampling_order(labels: Sequence[str]) -> list[int]:
    """Returns the examples' positions in an order of which any start holds each label in its true proportion."""
    totals, seen = Counter(labels), Counter[str]()
    place = {}
    for position in sorted(range(len(labels)), key=_shuffled):
        label = labels[position]
        place[position] = (seen[label] + 0.5) / totals[label]
        seen[label] += 1
    return sorted(place, key=place.__getitem__)


def _shuffled(number: int) -> bytes:
    return hashlib.sha256(str(number).encode()).digest()

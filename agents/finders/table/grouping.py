"""Groups rows that say the same thing twice. In doubt they stay apart, since a group shows only one row's cells."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import ne

from agents.documents.english import ENGLISH_WORDS, word_set
from agents.finders.table.columns import ColumnKind
from agents.finders.table.values import comparable, day_of

# The share of the shorter statement's other words that both must have, by the number of cells that agree.
WORDS_IN_COMMON = {1: 0.75, 2: 0.5, 3: 0.25}
STEM = 5
SMALL_WORDS = ENGLISH_WORDS | word_set("a an in on for is so")
# Items of one list are worded alike, but are about different things.
SAME_LIST_WITHIN = 12
# Keeps a table with thousands of equal cells quick.
MOST_COMPARED = 50


@dataclass(frozen=True)
class Claim:
    """What a row says: its statement's words and its cells, and where the statement stands."""

    statement: int
    file: int
    heading: str
    text: str
    cells: tuple[tuple[ColumnKind, str], ...]

    @cached_property
    def values(self) -> dict[int, str]:
        return {column: comparable(kind, text) for column, (kind, text) in enumerate(self.cells) if text}

    @cached_property
    def years(self) -> set[int]:
        return {year for kind, text in self.cells if kind == ColumnKind.DATE and (year := day_of(text).year)}

    @cached_property
    def words(self) -> list[str]:
        """The stems of the words that are in none of its cells."""
        in_cells = set(_stems(" ".join(text for _, text in self.cells)))
        return [stem for stem in _stems(self.text) if stem not in in_cells]


def groups_of(claims: Sequence[Claim]) -> list[list[int]]:
    """Returns the positions of each group's claims, the fullest first. Groups keep the order of the claims."""
    groups: list[list[int]] = []
    holding: dict[tuple[int, str], list[list[int]]] = defaultdict(list)
    for position in sorted(range(len(claims)), key=lambda position: -len(claims[position].values)):
        claim = claims[position]
        keys = [*claim.values.items(), (-1, claim.text)]
        near = min((holding[key] for key in keys[:-1]), key=len, default=[])
        for group in [*holding[keys[-1]][-MOST_COMPARED:], *near[-MOST_COMPARED:]]:
            if _restates(claim, claims[group[0]]) and _agrees(claim, claims[group[-1]]):
                group.append(position)
                break
        else:
            groups.append([position])
            for key in keys:
                holding[key].append(groups[-1])
    return sorted(groups, key=min)


def _agrees(claim: Claim, other: Claim) -> bool:
    """Two rows of one statement are about different things, and so are two that name different years."""
    return claim.statement != other.statement and (claim.years == other.years or not (claim.years and other.years))


def _restates(claim: Claim, fuller: Claim) -> bool:
    if not (claim.values.items() <= fuller.values.items() and _agrees(claim, fuller)):
        return False
    if claim.text == fuller.text:
        # Under another heading, the same words can be about something else.
        return claim.heading == fuller.heading or len(claim.values) > 1
    same_file = claim.file == fuller.file
    if same_file and claim.heading == fuller.heading and abs(claim.statement - fuller.statement) <= SAME_LIST_WITHIN:
        return False
    if not claim.values or (len(claim.values) == 1 and not same_file):
        return False
    fewest, shared = min(len({*claim.words}), len({*fuller.words})), len({*claim.words} & {*fuller.words})
    # "First class goes up" and "Second class goes up" differ in the one word that matters.
    swapped = len(claim.words) == len(fuller.words) and sum(map(ne, claim.words, fuller.words)) == 1
    return shared > 0 and not swapped and shared >= fewest * WORDS_IN_COMMON[min(len(claim.values), 3)]


def _stems(text: str) -> list[str]:
    return [word[:STEM] for word in re.findall(r"\w+", text.casefold()) if word not in SMALL_WORDS]

"""Reads a cell's words as a value, to compare and to order rows by. A cell itself always shows the words."""

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from agents.finders.table.columns import ColumnKind

YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_IN_FIGURES = re.compile(r"(\d\d?)[/.-](\d\d?)(?:[/.-]\d+)?")
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b", re.IGNORECASE)
_NAMES_A_MONTH = re.compile(r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|\d[/.-]\d", re.IGNORECASE)
# A part that comes out differently from these two was not in the text. Both are leap years, in months of 31 days.
_DEFAULTS = (datetime(1904, 1, 1), datetime(1908, 3, 2))  # noqa: DTZ001


class Day(NamedTuple):
    """As much of a date as its words give. The other parts are None."""

    year: int | None = None
    month: int | None = None
    day: int | None = None


@lru_cache(4096)
def day_of(words: str) -> Day:
    """Reads a date. "3/4/2025" gives only its year, since countries differ on which figure is the month."""
    only_year = Day(int(year[0])) if (year := YEAR.search(words)) else Day()
    figures = _IN_FIGURES.fullmatch(words)
    ambiguous = figures and int(figures[1]) != int(figures[2]) and max(int(figures[1]), int(figures[2])) <= 12
    if ambiguous or not _NAMES_A_MONTH.search(words):
        return only_year
    try:
        one, other = (
            parser.parse(_WEEKDAY.sub("", words), default=day, fuzzy=True, ignoretz=True) for day in _DEFAULTS
        )
    except (ValueError, OverflowError):
        return only_year
    return Day(
        *(part if part == same else None for part, same in zip(one.timetuple()[:3], other.timetuple()[:3], strict=True))
    )


def comparable(kind: ColumnKind, words: str) -> str:
    """Returns the same text for two ways of writing a value, such as "£5.00" and "£5". A date's leaves out the year."""
    if kind == ColumnKind.DATE and (day := day_of(words)).month:
        return f"{day.month}-{day.day}"
    return re.sub(r"\s|[.,]00\b|,(?=\d{3}\b)", "", words.casefold())

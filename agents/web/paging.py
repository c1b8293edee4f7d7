"""Pages of a long list, newest first. A page is named by the row beside it, so a deep one costs no more."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple, Self, TypeVar

from django.db.models import Model, QuerySet
from ninja import Field, Schema
from ninja.errors import ValidationError

PAGE_SIZE = 50
MAX_PAGE_SIZE = 500
LARGEST_ID = 2**63 - 1
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

Row = TypeVar("Row", bound=Model)


class Position(NamedTuple):
    """Where a row stands in the order of time."""

    created_at: datetime
    id: int

    @property
    def cursor(self) -> str:
        return f"{(self.created_at - EPOCH) // MICROSECOND}-{self.id}"

    @classmethod
    def parse(cls, cursor: str) -> Self:
        if not (parts := re.fullmatch(r"([0-9]{1,17})-([0-9]{1,18})", cursor)):
            raise ValueError("This is not a cursor that the ledger gave out.")
        return cls(EPOCH + int(parts[1]) * MICROSECOND, int(parts[2]))


class Paging(Schema):
    limit: int = Field(100, ge=1, le=MAX_PAGE_SIZE)
    cursor: str = Field("", pattern="^[0-9]{0,18}$", description="The `next_cursor` of the page before.")

    def newest_of(self, rows: QuerySet[Row]) -> tuple[list[Row], str | None]:
        """Returns this page of the rows, highest id first, and the cursor of the next."""
        found = list((rows.filter(pk__lt=self.cursor) if self.cursor else rows).order_by("-pk")[: self.limit + 1])
        page = found[: self.limit]
        return page, str(page[-1].pk) if len(found) > len(page) else None


class Period:
    """The base of filters that have a first and a last day. Both count, in UTC, and None sets no limit."""

    since: date | None
    until: date | None

    @property
    def start(self) -> datetime:
        return datetime.combine(self.since or date.min, time.min, UTC)

    @property
    def end(self) -> datetime:
        return datetime.combine(self.until or date.max, time.max, UTC)

    @property
    def days_in_words(self) -> str:
        """Words such as " from 2026-03-01 to 2026-03-31", to follow what was selected."""
        return (f" from {self.since}" if self.since else "") + (f" to {self.until}" if self.until else "")


@dataclass(frozen=True)
class Page:
    """The ids of one page of rows, and the positions from which its neighbours go on, where it has any."""

    ids: list[int]
    older: Position | None
    newer: Position | None


def find_page(
    find: Callable[..., list[Position]],
    period: Period,
    older_than: Position | None,
    newer_than: Position | None,
    size: int,
) -> Page:
    """`find(low, high, count, newest_first=)` gives the first rows that stand strictly between two positions."""
    start, end = Position(period.start, 0), Position(period.end, LARGEST_ID)
    low, high = max(start, newer_than or start), min(end, older_than or end)
    found = find(low, high, size + 1, newest_first=not newer_than)
    positions, more = sorted(found[:size], reverse=True), len(found) > size
    has_older, has_newer = (True, more) if newer_than else (more, bool(older_than))
    return Page(
        ids=[position.id for position in positions],
        older=positions[-1] if positions and has_older else None,
        newer=positions[0] if positions and has_newer else None,
    )


def between(rows: QuerySet[Row], low: Position | None, high: Position | None) -> QuerySet[Row]:
    """Narrows a query to the rows that stand strictly between two positions."""
    if low:
        rows = rows.filter(created_at__gte=low.created_at).exclude(created_at=low.created_at, pk__lte=low.id)
    if high:
        rows = rows.filter(created_at__lte=high.created_at).exclude(created_at=high.created_at, pk__gte=high.id)
    return rows


def position_at(cursor: str) -> Position | None:
    """Reads the `cursor` of an API route, and answers 422 if it is none of ours."""
    try:
        return Position.parse(cursor) if cursor else None
    except ValueError as error:
        raise ValidationError([{"type": "value_error", "loc": ["query", "cursor"], "msg": str(error)}]) from None

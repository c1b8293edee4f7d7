"""What every place says of itself: which columns to search, where a match is, and how it is erased."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from django.db.models import Model, Q, QuerySet
from django.template.defaultfilters import pluralize

from agents.erasure.matching import Hit, Needle, surest
from agents.erasure.redacting import Eraser
from agents.erasure.values import find_in_value
from agents.finders.reading_process import ReadingProcess
from agents.models import Agent

Row = TypeVar("Row", bound=Model)


@dataclass(frozen=True)
class Source:
    """Columns of one table that are searched. `key` leads from a row to the thing that is erased for it."""

    model: type[Model]
    columns: tuple[str, ...]
    key: Any = "pk"
    only: Q = field(default_factory=Q)
    # How many rows are in memory together. Fewer where one can be large.
    at_once: int = 500

    def rows(self) -> QuerySet[Any]:
        return self.model._default_manager.filter(self.only).order_by("pk")

    def after(self, last: object, *columns: str, among: Q | None = None) -> list[tuple[Any, ...]]:
        """Returns the next rows, each as its primary key and then its columns, or these `columns` if any are given."""
        rows = self.rows().filter(among or Q())
        rows = rows if last is None else rows.filter(pk__gt=last)
        return list(rows.values_list("pk", *columns or self.columns)[: self.at_once])

    def find(self, needle: Needle, values: Sequence[Any], process: ReadingProcess | None = None) -> Hit | None:
        return surest(find_in_value(needle, value, process) for value in values if value)

    def keys_of(self, pks: Iterable[Any]) -> Iterable[tuple[Any, Any]]:
        """Pairs these rows' primary keys with the keys of their things."""
        return self.rows().filter(pk__in=pks).values_list("pk", self.key)


class Location(NamedTuple):
    """Where a match is. `within` names its run, conversation or decision by number, since it is stored."""

    label: str
    url: str = ""
    within: str = ""
    agent: Agent | None = None
    at: datetime | None = None
    conversation_id: int | None = None


class Exported(NamedTuple):
    """What an export holds of one row. `content` is a file's bytes."""

    key: str
    fields: dict[str, Any]
    content: bytes | None = None


class Place(ABC):
    """One kind of thing that can hold private text. Each thing has a key, which holds nobody's words."""

    name: ClassVar[str]
    title: ClassVar[str]
    # Tells the administrator what erasing one does.
    effect: ClassVar[str]
    sources: ClassVar[tuple[Source, ...]]
    # Columns that only repeat what the sources hold, and that `erase` also clears.
    copies: ClassVar[dict[type[Model], tuple[str, ...]]] = {}

    @abstractmethod
    def locate(self, keys: Sequence[str]) -> dict[str, Location]:
        """Leaves out what no longer exists."""

    @abstractmethod
    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        """Erases those that still exist and hold the text, in the caller's transaction."""

    def goes_with(self, key: str) -> list[str]:
        """Names what else is lost with this one, beyond what `effect` says of all."""
        return []

    def export(self, keys: Sequence[str], needle: Needle) -> Iterator[Exported]:
        """Yields each thing's text. Of one that has many rows, such as a run's turns, only those that match."""
        for source in (each for each in self.sources if each.key):
            last, among = None, Q(**{f"{source.key}__in": keys})
            while rows := source.after(last, *source.columns, source.key, among=among):
                last = rows[-1][0]
                for _, *values, key in rows:
                    if source.key == "pk" or source.find(needle, values):
                        yield Exported(str(key), dict(zip(source.columns, values, strict=True)))


class RowPlace(Place, Generic[Row]):
    """A place whose things are the rows of one table, under their primary keys."""

    model: type[Row]
    related: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def location(self, row: Row) -> Location: ...

    def rows(self, keys: Sequence[str]) -> QuerySet[Row]:
        rows = self.model._default_manager.filter(pk__in=keys).order_by("pk")
        return rows.select_related(*self.related) if self.related else rows

    def locked(self, keys: Sequence[str]) -> QuerySet[Row]:
        return self.rows(keys).select_for_update(of=["self"], no_key=True)

    def locate(self, keys: Sequence[str]) -> dict[str, Location]:
        return {str(row.pk): self.location(row) for row in self.rows(keys)}


class RedactedPlace(RowPlace[Row]):
    """Rows that stay, and lose only the searched text."""

    effect = "Only the searched text is replaced."

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for row in self.locked(keys):
            row.save(update_fields=eraser.redact_row(row, *self.sources[0].columns))


def counted(number: int, noun: str, endings: str = "s") -> list[str]:
    """Returns a phrase such as "2 examples" in a list, which is empty for none."""
    return [f"{number:,} {noun}{pluralize(number, endings)}"] if number else []

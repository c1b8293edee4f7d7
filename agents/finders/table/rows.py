"""A run's table as plain data: the model's rows, with people's marks and corrections applied."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import F, Q, QuerySet

from agents.finders.models import Check, Correction, Run, RunStatement
from agents.finders.table.columns import Column, ColumnKind, columns_from
from agents.finders.table.grouping import Claim, groups_of
from agents.finders.table.values import YEAR, Day, day_of

RANK, DOCUMENT, DATE = "rank", "document", "date"
_LAST = 9999


@dataclass(frozen=True)
class Cell:
    """
    `text` is without markup, and is empty in a blank cell. `start` and `end` place it in the document's text, unless
    a person typed words that are not there. `picked` is what the model had put, which a correction does not change.
    """

    column: Column
    text: str = ""
    start: int | None = None
    end: int | None = None
    picked: str = ""
    corrected_by: str = ""
    corrected_at: datetime | None = None


@dataclass(frozen=True)
class Quote:
    """The statement behind a row. `belongs` is True if it is marked Right, False if Wrong, and else None."""

    number: int
    text: str
    file: str
    file_number: int
    place: str
    heading: str
    start: int
    end: int
    probability: float | None
    # The year of its heading or file, which places a date that gives none.
    year: int | None
    # False while the model has not been asked for its cells.
    filled: bool
    belongs: bool | None = None
    marked_by: str = ""
    marked_at: datetime | None = None
    note: str = ""
    noted_by: str = ""
    noted_at: datetime | None = None


@dataclass(frozen=True)
class Row:
    """One cell for each column. `part` counts its statement's rows from 0, and `restated` say the same elsewhere."""

    quote: Quote
    part: int
    cells: tuple[Cell, ...]
    restated: tuple["Row", ...] = ()

    @property
    def quotes(self) -> list[Quote]:
        return [self.quote, *(row.quote for row in self.restated)]

    @property
    def corrected(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.corrected_by]

    @property
    def day(self) -> Day:
        """Its first column of dates, as far as that can be read, with its quote's year if it gives none."""
        day = day_of(next((cell.text for cell in self.cells if cell.column.kind == ColumnKind.DATE), ""))
        return day._replace(year=day.year or self.quote.year) if day.year or day.month else Day()


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[Row]


def table_of(run: Run, threshold: float | None = None, *, order: str = RANK) -> Table:
    """Returns the run's table at a threshold, which is its own unless given, with restatements grouped."""
    columns = columns_from(run.columns)
    rows = _grouped(rows_of(run, statements_in_table(run, threshold, by_document=order != RANK)))
    return Table(columns, sorted(rows, key=_date_order) if order == DATE else rows)


def statements_in_table(
    run: Run, threshold: float | None = None, *, by_document: bool = False
) -> QuerySet[RunStatement]:
    """Returns the statements that reach the threshold or are marked Right, less those that are marked Wrong."""
    reaches = Q(probability__gte=run.threshold if threshold is None else threshold)
    found = run.statements.filter(Q(checked__belongs=True) | (reaches & Q(checked__belongs=None)))
    order = "file__number" if by_document else F("probability").desc(nulls_last=True)
    return found.select_related("file", "checked").order_by(order, "number")


def rows_of(run: Run, statements: Iterable[RunStatement]) -> list[Row]:
    """Returns the rows of some of the run's statements, in their order and not grouped. Each has at least one."""
    columns, corrections = columns_from(run.columns), defaultdict(list)
    for correction in Correction.objects.filter(statement__run=run):
        corrections[correction.statement_id].append(correction)
    rows = []
    for statement in statements:
        quote, own = quote_of(statement), cells_of(statement, columns, corrections[statement.pk])
        # A row whose cells a person has all emptied is gone, unless it is the statement's last.
        kept = [part for part, cells in enumerate(own) if any(cell.text for cell in cells)] or [0]
        rows += [Row(quote, part, own[part]) for part in kept]
    return rows


def cells_of(
    statement: RunStatement, columns: Sequence[Column], corrections: Sequence[Correction]
) -> list[tuple[Cell, ...]]:
    """Returns the cells of each of a statement's rows, blank ones too."""
    picked = statement.cells or [{}]
    corrected = {(one.row, one.column): one for one in corrections}

    def cell(row: int, column: Column) -> Cell:
        pick = picked[row].get(column.key) if row < len(picked) else None
        own = Cell(column, pick["plain"], pick["start"], pick["end"], pick["plain"]) if pick else Cell(column)
        if (one := corrected.get((row, column.key))) is None:
            return own
        return Cell(column, one.text, one.start, one.end, own.picked, one.corrected_by, one.corrected_at)

    count = max([len(picked), *(one.row + 1 for one in corrections)])
    return [tuple(cell(row, column) for column in columns) for row in range(count)]


def quote_of(statement: RunStatement) -> Quote:
    check, file = getattr(statement, "checked", None) or Check(), statement.file
    year = YEAR.search(f"{statement.heading} {file.name} {file.first_words}")
    return Quote(
        number=statement.number,
        text=statement.plain,
        file=file.name,
        file_number=file.number,
        place=statement.place,
        heading=statement.heading,
        start=statement.start,
        end=statement.end,
        probability=statement.probability,
        year=int(year[0]) if year else None,
        filled=statement.cells is not None,
        belongs=check.belongs,
        marked_by=check.marked_by,
        marked_at=check.marked_at,
        note=check.note,
        noted_by=check.noted_by,
        noted_at=check.noted_at,
    )


def _grouped(rows: Sequence[Row]) -> list[Row]:
    claims = [
        Claim(
            row.quote.number,
            row.quote.file_number,
            row.quote.heading,
            row.quote.text,
            tuple((cell.column.kind, cell.text) for cell in row.cells),
        )
        for row in rows
    ]
    return [replace(rows[first], restated=tuple(rows[one] for one in rest)) for first, *rest in groups_of(claims)]


def _date_order(row: Row) -> tuple[bool, int, int, int]:
    """Puts dates with no year after those with one, and rows whose date cannot be placed last."""
    day = row.day
    return not any(day), day.year or _LAST, day.month or 0, day.day or 0

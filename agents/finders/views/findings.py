"""Lays out a run's table for the result page: its rows, those that people took out, and the near misses."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.http import QueryDict
from django.utils.text import Truncator

from agents.finders.forms import ResultForm
from agents.finders.models import Run, RunStatement
from agents.finders.results import answer_of
from agents.finders.saved.changes import changes_of
from agents.finders.table.columns import ColumnKind, columns_from
from agents.finders.table.exports import mark_of
from agents.finders.table.rows import Row, rows_of, table_of
from agents.runs.viewers import Viewer
from agents.web.bars import Bars, bars_of

ROWS_A_PAGE = 50
NEAR_MISSES = 8
LESSON = "The lesson from earlier marks, which counts for half"
NEIGHBOUR_CHARACTERS = 220
# The model is asked for these while the person waits.
FILLED_AT_ONCE = 10


@dataclass(frozen=True)
class Finding:
    """Why a statement was found: its neighbours, each condition's probability, and each pick with its call."""

    statement: RunStatement
    before: str
    after: str
    starts_line: bool
    ends_line: bool
    conditions: list[tuple[str, float]]
    picks: list[tuple[str, Bars, int, bool]]


@dataclass(frozen=True)
class Line:
    """A row on the page. Only the `first` of a statement's rows can be linked to."""

    row: Row
    finding: Finding
    first: bool

    @property
    def mark(self) -> str:
        return mark_of(self.row.quote) or ""


def findings_context(viewer: Viewer, query: QueryDict) -> dict[str, Any]:
    run, form = viewer.run, ResultForm(viewer.run, query)
    threshold = form.chosen_threshold
    table = table_of(run, threshold, order=form.chosen_order)
    page = Paginator(table.rows, ROWS_A_PAGE).get_page(query.get("page"))
    unmarked = answer_of(run, 0).select_related("checked").filter(checked__belongs=None)
    near_misses = unmarked.filter(probability__lt=threshold, screened=False)[:NEAR_MISSES]
    taken_out = run.statements.filter(checked__belongs=False).select_related("file", "checked")
    quotes = {quote for row in table.rows for quote in row.quotes}
    unfilled = [quote for quote in quotes if not quote.filled] if run.columns and not run.active else []
    return {
        "threshold": threshold,
        # An audience link opens one run, and this quotes another.
        "changes": None if viewer.audience else changes_of(run, None if threshold == run.threshold else threshold),
        "order": form.chosen_order,
        "threshold_refused": "threshold" in form.errors,
        "columns": table.columns,
        "has_dates": any(column.kind == ColumnKind.DATE for column in table.columns),
        "page": page,
        "lines": _lines(run, list(page)),
        "near_misses": _lines(run, rows_of(run, near_misses)),
        "taken_out": _lines(run, rows_of(run, taken_out)),
        "marked_right": sum(bool(row.quote.belongs) for row in table.rows),
        "unfilled": len(unfilled),
        "filled_at_once": min(len(unfilled), FILLED_AT_ONCE),
        "brought_in": any(quote.belongs for quote in unfilled),
    }


def findings_of(run: Run, statements: list[RunStatement]) -> dict[int, Finding]:
    """Returns each statement's finding, by its number."""
    numbers = {statement.number + step for statement in statements for step in (-1, 1)}
    neighbours = {(one.file_id, one.number): one for one in run.statements.filter(number__in=numbers)}
    conditions, findings = run.goal.conditions_in_words, {}
    names = {column.key: column.name for column in columns_from(run.columns)}
    for statement in statements:
        before, after = (neighbours.get((statement.file_id, statement.number + step)) for step in (-1, 1))
        lesson = [] if statement.taught is None else [(LESSON, statement.taught)]
        findings[statement.number] = Finding(
            statement,
            before=_end_of(before.plain) if before and before.plain != statement.heading else "",
            after=Truncator(after.plain).chars(NEIGHBOUR_CHARACTERS) if after else "",
            starts_line=not (before and _share_a_line(before, statement)),
            ends_line=not (after and _share_a_line(statement, after)),
            conditions=[*zip(conditions, statement.conditions, strict=False), *lesson],
            picks=[
                (names[pick["column"]], _bars(pick), pick["call"], pick.get("reused", False))
                for pick in statement.picks or ()
            ],
        )
    return findings


def _lines(run: Run, rows: list[Row]) -> list[Line]:
    statements = run.statements.filter(number__in=[row.quote.number for row in rows]).select_related("file")
    findings, first = findings_of(run, list(statements)), {row.quote.number: row for row in reversed(rows)}
    return [Line(row, findings[row.quote.number], first[row.quote.number] is row) for row in rows]


def _bars(pick: dict[str, Any]) -> Bars:
    probabilities = dict(zip(pick["options"], pick["probabilities"], strict=False))
    thresholds = {pick["choice"]: pick["threshold"]}
    return bars_of(probabilities, pick["choice"], thresholds=thresholds)


def _share_a_line(first: RunStatement, second: RunStatement) -> bool:
    return first.line + first.text.count("\n") == second.line


def _end_of(text: str) -> str:
    """Shortens a text from its start, since its end is what leads into the statement."""
    return text if len(text) <= NEIGHBOUR_CHARACTERS else f"…{text[-NEIGHBOUR_CHARACTERS:]}"

"""What a report says. The page, the Excel file and the API all take their words from here."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from django.template.defaultfilters import date, pluralize
from django.utils import timezone
from django.utils.text import get_text_list

from agents.finders.models import Check, Run
from agents.finders.report.gaps import Gap, counted, gaps_of
from agents.finders.table.columns import ColumnKind
from agents.finders.table.rows import DATE, Row, Table, table_of
from agents.web.figures import exact

NO_YEAR, NO_DATE = "With no year given", "With no clear date"


@dataclass(frozen=True)
class Options:
    """What a report holds. A `threshold` of None is the run's own."""

    threshold: float | None = None
    notes: bool = True


@dataclass(frozen=True)
class Report:
    """`taken_out_by` names who marked each statement Wrong. Those statements are in no report."""

    run: Run
    threshold: float
    table: Table
    gaps: list[Gap]
    file_count: int
    taken_out_by: list[str]
    made_at: datetime

    @property
    def verdict(self) -> str:
        if self.gaps:
            return "Not everything was read, so rows may be missing."
        return "The one file was read in full." if self.file_count == 1 else "Every file was read in full."

    @property
    def reading(self) -> str:
        """The verdict, and each gap in a few words."""
        return " ".join([self.verdict, *(gap.what for gap in self.gaps)])

    @property
    def checking(self) -> str:
        """Says how the rows were found, and who has checked how many of them."""
        rows, said = self.table.rows, ["A computer model searched the documents. It can miss things, and be wrong."]
        if checked := [names for names in map(_checkers, rows) if names]:
            some = f"{len(checked):,} of the {len(rows):,} rows {pluralize(len(checked), 'was,were')}"
            share = "Every row was" if len(checked) == len(rows) else some
            said.append(f"{share} checked by {_names(set().union(*checked))}.")
        elif rows:
            said.append("Nobody has checked these rows.")
        if count := len(self.taken_out_by):
            were = pluralize(count, "was,were")
            said.append(f"{counted(count, 'sentence')} {were} ruled out by {_names(set(self.taken_out_by))}.")
        if self.threshold != self.run.threshold:
            effect = (
                "leaves out rows that were less" if self.threshold > self.run.threshold else "adds rows that are less"
            )
            settings = f"threshold {exact(self.threshold)} in place of {exact(self.run.threshold)}"
            said.append(f"This report {effect} certain ({settings}).")
        return " ".join(said)

    @property
    def dated(self) -> bool:
        return any(column.kind == ColumnKind.DATE for column in self.table.columns)

    def sections(self, limit: int) -> list[tuple[str, list[Row]]]:
        """Returns the first rows, with a heading for those that could not be put in date order with the others."""

        def heading(row: Row) -> str:
            return "" if row.day.year or not self.dated else NO_YEAR if row.day.month else NO_DATE

        sections = [(words, list(rows)) for words, rows in groupby(self.table.rows[:limit], heading)]
        return [("", sections[0][1])] if len(sections) == 1 else sections


def report_of(run: Run, options: Options) -> Report:
    threshold = run.threshold if options.threshold is None else options.threshold
    table = table_of(run, threshold, order=DATE)
    return Report(
        run,
        threshold,
        table if options.notes else replace(table, rows=[_without_notes(row) for row in table.rows]),
        gaps_of(run, threshold),
        file_count=run.files.count(),
        taken_out_by=list(Check.objects.filter(statement__run=run, belongs=False).values_list("marked_by", flat=True)),
        made_at=timezone.now(),
    )


def checks_of(row: Row, run: Run) -> list[str]:
    """Returns a sentence for each thing that a person did to the row, and one if its cells were never filled in."""
    quote, said = row.quote, []
    if quote.belongs:
        found = quote.probability is not None and quote.probability >= run.threshold
        said.append(f"{'Confirmed' if found else 'Added'} by {quote.marked_by}, {day_in_words(quote.marked_at)}.")
    for cell in row.corrected:
        before = f"“{cell.picked}”" if cell.picked else "left it blank"
        who = f"{cell.corrected_by}, {day_in_words(cell.corrected_at)}"
        said.append(f"“{cell.column.name}” corrected by {who} (the model had {before}).")
    if not (quote.filled or all(cell.text for cell in row.cells)):
        said.append("Its blank cells have not been looked for.")
    return said


def day_in_words(moment: datetime | None) -> str:
    return date(moment, "j F Y")


def _checkers(row: Row) -> set[str]:
    return {quote.marked_by for quote in row.quotes if quote.belongs} | {cell.corrected_by for cell in row.corrected}


def _names(names: set[str]) -> str:
    return str(get_text_list([*sorted(names)], "and"))


def _without_notes(row: Row) -> Row:
    quote = replace(row.quote, note="", noted_by="", noted_at=None)
    return replace(row, quote=quote, restated=tuple(map(_without_notes, row.restated)))

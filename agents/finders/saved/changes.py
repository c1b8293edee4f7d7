"""Compares a run's table with the last one of its series: what is new, what has gone, and which files changed."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from agents.finders.models import Run, RunFile, RunStatement, SavedFolder
from agents.finders.saved.files import present
from agents.finders.saved.series import files_of, previous_run, same_files
from agents.finders.table.rows import statements_in_table


class Why(StrEnum):
    """Why a statement has gone from the table."""

    FILE_TAKEN_OUT = "file_taken_out"
    EDITED = "edited"
    NOT_READ = "not_read"
    NO_MATCH = "no_match"


IN_WORDS = {
    Why.FILE_TAKEN_OUT: "Its file was taken out.",
    Why.EDITED: "The file no longer says this.",
    Why.NOT_READ: "It was not read this time.",
    Why.NO_MATCH: "It is still there, but no longer matches.",
}


@dataclass(frozen=True)
class Gone:
    """A statement of the earlier run."""

    statement: RunStatement
    why: Why

    @property
    def reason(self) -> str:
        return IN_WORDS[self.why]


@dataclass(frozen=True)
class Changes:
    """What differs from the `previous` run. The files are given by name."""

    previous: Run
    new: list[RunStatement]
    gone: list[Gone]
    files_added: list[str]
    files_changed: list[str]
    files_taken_out: list[str]

    @cached_property
    def new_numbers(self) -> set[int]:
        return {statement.number for statement in self.new}


def changes_of(run: Run, threshold: float | None = None) -> Changes | None:
    """
    Compares the two tables at a threshold or, without one, each at its own. What a person has marked in or out since
    is neither new nor gone. Returns None until the run has finished, and for the first of a series.
    """
    if run.status != Run.Status.FINISHED or (previous := previous_run(run)) is None:
        return None
    before, after = files_of(previous).in_bulk(), list(files_of(run))
    became = same_files(before.values(), after)
    came_from = {file.pk: before[pk] for pk, file in became.items()}
    old, new = (list(statements_in_table(one, threshold, by_document=True)) for one in (previous, run))
    in_table = {one.pk for one in new}
    # The same words under another heading are the same find, unless that gave them other cells.
    for alike in (_heading, _cells):
        old, new = _unpaired(old, new, became, alike)

    gone = [Gone(one, why) for one in old if (why := _why_gone(one, became.get(one.file_id), in_table))]
    return Changes(
        previous,
        new=[one for one in new if not _brought_in(one, came_from.get(one.file_id))],
        gone=gone,
        files_added=[file.name for file in after if file.pk not in came_from],
        files_changed=[file.name for pk, file in became.items() if file.blob_id != before[pk].blob_id],
        files_taken_out=[file.name for pk, file in before.items() if pk not in became],
    )


def files_changed_since(run: Run, folder: SavedFolder) -> int:
    """Counts the files that have been added, replaced or taken out since the run began."""
    then, now = (set(files.values_list("name", "blob")) for files in (files_of(run), present(folder)))
    return len({name for name, _ in then ^ now})


def _heading(statement: RunStatement) -> Hashable:
    return statement.heading


def _cells(statement: RunStatement) -> Hashable:
    return frozenset((key, cell["plain"]) for row in statement.cells or () for key, cell in row.items())


def _unpaired(
    old: list[RunStatement],
    new: list[RunStatement],
    became: dict[int, RunFile],
    alike: Callable[[RunStatement], Hashable],
) -> tuple[list[RunStatement], list[RunStatement]]:
    """Pairs statements with the same words in the same file that are also `alike`, and returns the others."""
    waiting, paired = defaultdict(list), set()
    for one in reversed(old):
        if one.file_id in became:
            waiting[became[one.file_id].pk, one.plain, alike(one)].append(one)
    for one in new:
        if same := waiting[one.file_id, one.plain, alike(one)]:
            paired |= {one.pk, same.pop().pk}
    return [one for one in old if one.pk not in paired], [one for one in new if one.pk not in paired]


def _same_in(file: RunFile, statement: RunStatement) -> list[RunStatement]:
    return list(file.statements.filter(plain=statement.plain, heading=statement.heading).select_related("checked"))


def _mark_of(statement: RunStatement) -> bool | None:
    return statement.checked.belongs if hasattr(statement, "checked") else None


def _brought_in(statement: RunStatement, earlier: RunFile | None) -> bool:
    return bool(_mark_of(statement) and earlier and _same_in(earlier, statement))


def _why_gone(statement: RunStatement, later: RunFile | None, in_table: set[int]) -> Why | None:
    """Returns None for one that a person has taken out."""
    if later is None:
        return Why.FILE_TAKEN_OUT
    if later.split_turn is None:
        return Why.NOT_READ
    if not (same := [one for one in _same_in(later, statement) if one.pk not in in_table]):
        return Why.EDITED
    if any(_mark_of(one) is False for one in same):
        return None
    return Why.NOT_READ if any(one.probability is None for one in same) else Why.NO_MATCH

"""What a run found and what it did not read."""

from typing import Any

from django.db.models import Count, Q, QuerySet
from django.template.defaultfilters import pluralize

from agents.finders.artifacts import STATEMENT
from agents.finders.models import Run, RunFile, RunStatement
from agents.finders.table.columns import columns_from
from agents.runs.objects import summary_of
from agents.runs.unjudged import left_unjudged, warnings_about
from agents.thinker.history import Unjudged


def answer_of(run: Run, threshold: float | None = None, *, by_document: bool = False) -> QuerySet[RunStatement]:
    """Returns the statements that reach the threshold, which is the run's unless given, likeliest first by default."""
    found = run.statements.filter(probability__gte=run.threshold if threshold is None else threshold)
    return found.select_related("file").order_by("file__number" if by_document else "-probability", "number")


def coverage_of(run: Run) -> dict[str, int]:
    """Counts the run's files in each state. `unsplit` ones were read, but not split into statements."""
    by_state = {state: Count("pk", filter=Q(state=state)) for state in RunFile.State.values}
    unsplit = Count("pk", filter=Q(state=RunFile.State.READ, split_turn=None))
    return run.files.aggregate(files=Count("pk"), unsplit=unsplit, **by_state)


def statement_counts(run: Run) -> dict[str, int]:
    return run.statements.aggregate(
        statements=Count("pk"),
        unjudged=Count("pk", filter=Q(probability=None)),
        screened=Count("pk", filter=Q(screened=True)),
    )


def floor_of(run: Run) -> float:
    """Returns the threshold below which the answer is incomplete, or 0 if every condition was asked every time."""
    last_condition = f"conditions__{len(run.goal.asked_conditions) - 1}__isnull"
    cut_short = run.statements.filter(probability__isnull=False, screened=False, **{last_condition: True})
    return run.floor if run.floor and cut_short.exists() else 0


def unjudged_of(run: Run) -> list[tuple[RunStatement, Unjudged]]:
    """Returns the statements that the run came to and could not judge, each with the reason."""
    return left_unjudged(run, run.statements.select_related("file"))


def left_unread(run: Run) -> str:
    """Says how much a run that read best first has left, and what that may hold. It is blank if nothing is left."""
    if run.active or run.finds_left is None:
        return ""
    counts = statement_counts(run)
    if not (unread := counts["unjudged"] - len(unjudged_of(run))):
        return ""
    left = f"{unread:,} of {STATEMENT.count(counts['statements'])} went unread."
    if run.ended_by != Run.EndedBy.DRIED_UP:
        return left
    if finds := round(run.finds_left):
        return f"{left} They may hold about {finds:,} more find{pluralize(finds)}."
    return f"{left} They probably hold no more finds, but that is an estimate."


def warnings_of(run: Run) -> list[str]:
    """Returns a sentence for each thing that makes the answer less complete than the coverage suggests."""
    return [*filter(None, [left_unread(run)]), *file_warnings(run)]


def file_warnings(run: Run) -> list[str]:
    """Returns all but the warning about what was left unread, for a page that says that in a place of its own."""
    warnings = warnings_about(run, (why for _, why in unjudged_of(run)))
    if run.builtin and (foreign := list(run.files.filter(document__english=False).values_list("name", flat=True))):
        names = ", ".join(foreign[:3]) + (f" and {len(foreign) - 3:,} more" if len(foreign) > 3 else "")
        warnings.append(f"The built-in model reads English only, so it may have missed statements in {names}.")
    partly_read = run.files.filter(document__isnull=False).exclude(document__unread=[])
    for name, parts in partly_read.values_list("name", "document__unread"):
        warnings.append(f"{name}: {' '.join(parts)}")
    return warnings


def run_object(run: Run, answer: QuerySet[RunStatement] | None = None) -> dict[str, Any]:
    """Returns the run as the API and `meshsite find --json` give it, with its own answer unless given another."""
    coverage, keys = coverage_of(run), [column.key for column in columns_from(run.columns)]
    return summary_of(run) | {
        "finder": run.finder_slug or None,
        "finder_name": run.finder_name or None,
        "coverage": {name: coverage[name] for name in ("files", "read", "refused", "unopened")},
        "statements": statement_counts(run),
        "saved_folder": run.folder_id,
        "reused": run.reused,
        "floor": floor_of(run),
        "finds_left": round(run.finds_left, 1)
        if run.ended_by == Run.EndedBy.DRIED_UP and run.finds_left is not None
        else None,
        "warnings": warnings_of(run),
        "not_judged": [
            {"file": one.file.name, "line": one.line, "statement": one.number, "text": one.text, "reason": why}
            for one, why in unjudged_of(run)
        ],
        "answer": [_quoted(statement, keys) for statement in (answer_of(run) if answer is None else answer)],
    }


def _quoted(statement: RunStatement, keys: list[str]) -> dict[str, Any]:
    fields = ("text", "start", "end", "line", "page", "slide", "probability", "conditions", "reused_call")
    first, *further = ({key: _slice(row.get(key)) for key in keys} for row in statement.cells or [{}])
    table = {"statement": statement.number, "columns": first, "further_rows": further}
    return {"file": statement.file.name} | {name: getattr(statement, name) for name in fields} | table


def _slice(cell: dict[str, Any] | None) -> dict[str, Any] | None:
    return cell and {name: cell[name] for name in ("text", "start", "end")}

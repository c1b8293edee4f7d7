"""Downloads of a run: its table and its answer as CSV, and its whole record as JSON."""

from itertools import groupby

from django.db.models import F
from django.http import StreamingHttpResponse
from django.views.decorators.http import require_safe

from agents.access import SignedInRequest
from agents.finders.forms import ResultForm
from agents.finders.results import answer_of, run_object
from agents.finders.table.columns import columns_from
from agents.finders.table.exports import CHECKED, checks_in_words, row_object, spreadsheet
from agents.finders.table.rows import RANK, rows_of, table_of
from agents.runs.exports import answer_download, record_download, rows_as_json
from agents.runs.viewers import run_for
from agents.web.downloads import csv_download


@require_safe
def table_csv(request: SignedInRequest, run_id: int) -> StreamingHttpResponse:
    run = run_for(request.user, run_id)
    shown = ResultForm(run, request.GET)
    table = table_of(run, shown.chosen_threshold, order=shown.chosen_order)
    what = f"The table of run {run.pk}"
    return csv_download(request, f"run-{run.pk}-table.csv", *spreadsheet(table), what=what, agents=[run.agent])


@require_safe
def answer_csv(request: SignedInRequest, run_id: int) -> StreamingHttpResponse:
    """Gives a line for each statement in the table. Where one has several rows, a column lists their cells."""
    run = run_for(request.user, run_id)
    statements, conditions = list(ResultForm(run, request.GET).statements()), run.goal.conditions_in_words
    header = ["file", "line", "start", "end", "probability", "text", "heading", *conditions, "page", "slide", "finder"]
    header += [f"columns.{column.key}" for column in columns_from(run.columns)]
    header += [name.lower().replace(" ", "_") for name in CHECKED]
    lines = []
    for one, (quote, grouped) in zip(statements, groupby(rows_of(run, statements), lambda row: row.quote), strict=True):
        rows, unasked = list(grouped), [None] * (len(conditions) - len(one.conditions))
        by_column = zip(*([cell.text for cell in row.cells] for row in rows), strict=True)
        lines.append(
            [
                *(one.file.name, one.line, one.start, one.end, one.probability, one.text, one.heading),
                *(*one.conditions, *unasked, one.page, one.slide, run.finder_name),
                *(" | ".join(texts) if any(texts) else "" for texts in by_column),
                *checks_in_words(quote, [cell for row in rows for cell in row.corrected]),
            ]
        )
    return answer_download(request, run, header, lines)


@require_safe
def record_json(request: SignedInRequest, run_id: int) -> StreamingHttpResponse:
    run = run_for(request.user, run_id)
    shown = ResultForm(run, request.GET)
    threshold, order = shown.chosen_threshold, shown.chosen_order
    taken_out = run.statements.filter(checked__belongs=False).select_related("file", "checked")
    head = {
        "run": run_object(run, answer_of(run, threshold, by_document=order != RANK)),
        "table": [row_object(row) for row in table_of(run, threshold, order=order).rows],
        "taken_out": [row_object(row) for row in rows_of(run, taken_out)],
        "shown": {"threshold": threshold, "order": order},
        "search": run.search_fields(),
        "folder": run.folder_name,
        "at": run.created_at,
    }
    files = run.files.annotate(sha256=F("blob"), text=F("document__text"), unread=F("document__unread"))
    statements = run.statements.annotate(file_name=F("file__name"), call=F("verdict__call"))
    lists = {
        "files": rows_as_json(files, "number name byte_count sha256 kind state refusal unread text", batch=20),
        "statements": rows_as_json(
            statements,
            "number file_name text start end line page slide probability conditions taught screened call "
            "reused_call picks cells",
        ),
    }
    return record_download(request, run, head, lists)

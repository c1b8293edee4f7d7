"""Marking a result's rows Right or Wrong, correcting their cells, and filling in the cells of rows brought in."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from agents.access import Need, SignedInRequest
from agents.finders.forms import ResultForm
from agents.finders.models import Run, RunStatement
from agents.finders.table import checks, filling
from agents.finders.table.columns import ColumnKind, columns_from
from agents.finders.table.exports import mark_of
from agents.finders.table.forms import CorrectionForm
from agents.finders.table.rows import quote_of
from agents.finders.table.spans import spans_of
from agents.finders.views.findings import FILLED_AT_ONCE, findings_context, findings_of
from agents.runs.reviewing import MARKED_SINCE, MARKS
from agents.runs.viewers import Viewer, run_for
from decisions.errors import DecisionError


@require_POST
def mark(request: SignedInRequest, run_id: int) -> HttpResponse:
    """Marks the posted statements. `shown` is the mark that the page showed, so that an older page undoes nothing."""
    viewer, numbers = _operator(request, run_id), request.POST.getlist("statement")
    if request.POST.get("mark") not in MARKS or not all(n.isascii() and n.isdecimal() and len(n) < 10 for n in numbers):
        raise BadRequest("A mark is right, wrong or withdrawn, and names its statements by number.")
    if not numbers:
        return _show_table(request, viewer, "Tick a sentence first.")
    belongs, shown = MARKS[request.POST["mark"]], request.POST.get("shown")
    with transaction.atomic():
        statements = list(checks.locked(viewer.run).filter(number__in=numbers))
        first = next((quote_of(one) for one in statements if str(one.number) == numbers[0]), None)
        if first and first.belongs not in (None, belongs) and shown not in (None, mark_of(first)):
            problem = MARKED_SINCE.format(by=first.marked_by, mark=mark_of(first))
        else:
            problem = ""
            checks.mark(statements, belongs, by=request.user)
    return _show_table(request, viewer, problem, at=int(numbers[0]))


@require_POST
def fill(request: SignedInRequest, run_id: int) -> HttpResponse:
    """Asks the model for the cells of a few rows that the run itself had not accepted."""
    viewer = _operator(request, run_id)
    run = viewer.run
    if run.agent.archived:
        return _show_table(request, viewer, "The run's agent is archived, so its model cannot be asked.")
    waiting = ResultForm(run, request.GET).statements().filter(cells__isnull=True)
    waiting = waiting.filter(checked__belongs=True) if "marked" in request.POST else waiting
    try:
        filling.fill(run, list(waiting[:FILLED_AT_ONCE]) if run.columns and not run.active else [])
    except DecisionError as error:
        return _show_table(request, viewer, f"The cells could not be filled in. {error}")
    return _show_table(request, _operator(request, run_id))


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@transaction.atomic
def correct(request: SignedInRequest, run_id: int, number: int) -> HttpResponse:
    viewer, posted = _operator(request, run_id), request.method == "POST"
    run = viewer.run
    statement = get_object_or_404(checks.locked(run) if posted else run.statements, number=number)
    form = CorrectionForm(statement, request.POST if posted else None)
    if form.is_valid():
        form.save(by=request.user)
        return redirect(_result_url(request, run, at=number))
    context = {
        "form": form,
        "finding": findings_of(run, [statement])[number],
        "quote": quote_of(statement),
        "suggestions": _suggestions(statement),
        "back": _result_url(request, run, at=number),
    }
    return viewer.render(request, "finders/correct.html", context)


def _operator(request: SignedInRequest, run_id: int) -> Viewer:
    run = run_for(request.user, run_id, Need.OPERATE)
    return Viewer(run, run.get_absolute_url(), audience=False, may_operate=True)


def _show_table(request: SignedInRequest, viewer: Viewer, problem: str = "", *, at: int = 0) -> HttpResponse:
    if "HX-Request" in request.headers:
        context = findings_context(viewer, request.GET) | {"problem": problem}
        return viewer.render(request, "finders/findings.html", context)
    if problem:
        messages.error(request, problem)
    return redirect(_result_url(request, viewer.run, at=0 if problem else at))


def _result_url(request: SignedInRequest, run: Run, *, at: int) -> str:
    return reverse("run-result", args=[run.pk], query=request.GET, fragment=f"s{at}" if at else None)


def _suggestions(statement: RunStatement) -> dict[str, list[str]]:
    """Returns the amounts, dates and names in and around a statement, by kind."""
    around = statement.file.statements.filter(number__in=[statement.number - 1, statement.number + 1])
    texts = [statement.plain, statement.heading, *around.values_list("plain", flat=True)]
    kinds = {column.kind for column in columns_from(statement.run.columns)} - {ColumnKind.CHOICE}
    return {kind: list(dict.fromkeys(span.text for text in texts for span in spans_of(kind, text))) for kind in kinds}

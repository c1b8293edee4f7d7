"""The pages that show a run's result and its documents. An audience link opens them too."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.text import Truncator
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents.finders.forms import ResultForm
from agents.finders.models import Run, RunDocument, RunFile, RunStatement
from agents.finders.results import answer_of, coverage_of, file_warnings, statement_counts
from agents.runs.viewers import viewer_of

STATEMENTS_A_PAGE = 50
NEAR_MISSES = 8
NEIGHBOUR_CHARACTERS = 220
CHARACTERS_AROUND_A_QUOTE = 30_000


@dataclass(frozen=True)
class Finding:
    """A statement as the result page shows it, between its neighbours, with each condition's probability."""

    statement: RunStatement
    before: str
    after: str
    starts_line: bool
    ends_line: bool
    conditions: list[tuple[str, float]]


@require_safe
@never_cache
def result(request: HttpRequest, **which: Any) -> HttpResponse:
    viewer = viewer_of(request.user, **which)
    run, form = viewer.run, ResultForm(viewer.run, request.GET)
    threshold = form.chosen_threshold
    page = Paginator(form.statements(), STATEMENTS_A_PAGE).get_page(request.GET.get("page"))
    near_misses = answer_of(run, 0).filter(probability__lt=threshold, screened=False)[:NEAR_MISSES]
    context: dict[str, Any] = {
        "threshold": threshold,
        "order": form.chosen_order,
        "threshold_refused": "threshold" in form.errors,
        "page": page,
        "findings": _findings(run, list(page)),
        "near_misses": _findings(run, list(near_misses)),
        "verdict_ids": [statement.verdict_id for statement in (*page, *near_misses) if statement.verdict_id],
    }
    if "HX-Request" in request.headers:
        return viewer.render(request, "finders/findings.html", context)
    files = list(run.files.all())
    context |= {state: [file for file in files if file.state == state] for state in RunFile.State.values}
    context |= {"coverage": coverage_of(run), "counts": statement_counts(run), "warnings": file_warnings(run)}
    return viewer.render(request, "finders/result.html", context)


@require_safe
@never_cache
def screened(request: HttpRequest, **which: Any) -> HttpResponse:
    viewer = viewer_of(request.user, **which)
    closest_first = answer_of(viewer.run, 0).filter(screened=True)
    page = Paginator(closest_first, STATEMENTS_A_PAGE).get_page(request.GET.get("page"))
    return viewer.render(request, "finders/screened.html", {"page": page})


@require_safe
@never_cache
def document(request: HttpRequest, number: int, **which: Any) -> HttpResponse:
    viewer = viewer_of(request.user, **which)
    file = get_object_or_404(viewer.run.files, number=number)
    context: dict[str, Any] = {"file": file}
    if read := RunDocument.objects.filter(file=file).first():
        wanted = request.GET.get("statement", "")
        quote = file.statements.filter(number=int(wanted[:9])).first() if wanted.isdecimal() else None
        context |= {"document": read, "quote": quote, **_around(read.text, quote, whole="whole" in request.GET)}
    template = "finders/document_text.html" if "HX-Request" in request.headers else "finders/document.html"
    return viewer.render(request, template, context)


def _findings(run: Run, statements: list[RunStatement]) -> list[Finding]:
    numbers = {statement.number + step for statement in statements for step in (-1, 1)}
    neighbours = {(one.file_id, one.number): one for one in run.statements.filter(number__in=numbers)}
    conditions, findings = run.goal.conditions_in_words, []
    for statement in statements:
        before, after = (neighbours.get((statement.file_id, statement.number + step)) for step in (-1, 1))
        findings.append(
            Finding(
                statement,
                before=_end_of(before.plain) if before and before.plain != statement.heading else "",
                after=Truncator(after.plain).chars(NEIGHBOUR_CHARACTERS) if after else "",
                starts_line=not (before and _share_a_line(before, statement)),
                ends_line=not (after and _share_a_line(statement, after)),
                conditions=list(zip(conditions, statement.conditions, strict=False)),
            )
        )
    return findings


def _share_a_line(first: RunStatement, second: RunStatement) -> bool:
    return first.line + first.text.count("\n") == second.line


def _end_of(text: str) -> str:
    """Shortens a text from its start, since its end is what leads into the statement."""
    return text if len(text) <= NEIGHBOUR_CHARACTERS else f"…{text[-NEIGHBOUR_CHARACTERS:]}"


def _around(text: str, quote: RunStatement | None, *, whole: bool) -> dict[str, Any]:
    """Returns the text before and after a quote, cut short so that the page of a long document stays light."""
    start, end = (quote.start, quote.end) if quote else (0, 0)
    reach = len(text) if whole else CHARACTERS_AROUND_A_QUOTE
    first, last = max(0, start - reach), end + reach
    return {"before": text[first:start], "after": text[end:last], "cut": first > 0 or last < len(text)}

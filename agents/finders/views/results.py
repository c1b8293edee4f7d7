"""The pages that show a run's result. An audience link opens them too."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents.finders.models import RunFile
from agents.finders.results import answer_of, coverage_of, file_warnings, statement_counts, unjudged_of
from agents.finders.views.findings import findings_context
from agents.runs.unjudged import WORDS
from agents.runs.viewers import viewer_of

STATEMENTS_A_PAGE = 50


@require_safe
@never_cache
def result(request: HttpRequest, **which: Any) -> HttpResponse:
    viewer = viewer_of(request.user, **which)
    run, context = viewer.run, findings_context(viewer, request.GET)
    if "HX-Request" in request.headers:
        return viewer.render(request, "finders/findings.html", context)
    files = list(run.files.all())
    context |= {state: [file for file in files if file.state == state] for state in RunFile.State.values}
    context |= {"coverage": coverage_of(run), "counts": statement_counts(run), "warnings": file_warnings(run)}
    context["unjudged"] = [
        {
            "text": one.plain,
            "why": WORDS[why],
            "place": one.file.name,
            "url": f"{viewer.base_url}documents/{one.file.number}/",
        }
        for one, why in unjudged_of(run)
    ]
    return viewer.render(request, "finders/result.html", context)


@require_safe
@never_cache
def screened(request: HttpRequest, **which: Any) -> HttpResponse:
    viewer = viewer_of(request.user, **which)
    closest_first = answer_of(viewer.run, 0).filter(screened=True)
    page = Paginator(closest_first, STATEMENTS_A_PAGE).get_page(request.GET.get("page"))
    return viewer.render(request, "finders/screened.html", {"page": page})

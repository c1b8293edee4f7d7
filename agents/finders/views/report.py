"""A run's report as a page and an Excel file, and the page on which its links are made and revoked."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from agents.access import Need, SignedInRequest
from agents.finders.forms import ResultForm
from agents.finders.models import Check
from agents.finders.report.contents import Options, report_of
from agents.finders.report.forms import ReportLinkForm
from agents.finders.report.links import REPORT, make_report_link, report_links
from agents.finders.report.workbook import excel_download
from agents.runs.viewers import Viewer, link_for, revoke_link, run_for, viewer_of

# Past these, the page says how many more the Excel file has.
ROWS_ON_THE_PAGE = 1000
FILES_ON_THE_PAGE = 60


@require_safe
def page(request: HttpRequest, **which: Any) -> HttpResponse:
    viewer, options = _opened(request, **which)
    # An open page keeps asking, so that it empties when its link is revoked or expires. It has no socket.
    if "HX-Request" in request.headers:
        return HttpResponse(status=204)
    report = report_of(viewer.run, options)
    context = {
        "report": report,
        "options": options,
        "sections": report.sections(ROWS_ON_THE_PAGE),
        "more_rows": max(0, len(report.table.rows) - ROWS_ON_THE_PAGE),
        "gaps": [(gap, gap.files[:FILES_ON_THE_PAGE], len(gap.files[FILES_ON_THE_PAGE:])) for gap in report.gaps],
        "has_notes": Check.objects.filter(statement__run=viewer.run).exclude(note="").exists(),
    }
    return viewer.render(request, "finders/report.html", context)


@require_safe
def excel(request: HttpRequest, **which: Any) -> HttpResponse:
    viewer, options = _opened(request, **which)
    link_id = link_for(which["secret"], REPORT).pk if viewer.audience else None
    return excel_download(request, report_of(viewer.run, options), link_id=link_id)


def linked(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Opens a view to the holders of report links, who have no account, and tells them when theirs has ended."""

    @login_not_required
    def for_a_link(request: HttpRequest, secret: str) -> HttpResponse:
        try:
            return view(request, secret=secret)
        except Http404:
            return render(request, "finders/report_gone.html", status=404)

    return for_a_link


def share(request: SignedInRequest, run_id: int) -> HttpResponse:
    run_for(request.user, run_id, Need.OPERATE)
    viewer, shown = _opened(request, run_id=run_id)
    form = ReportLinkForm(request.POST if request.method == "POST" else None)
    context: dict[str, Any] = {"form": form, "links": report_links(viewer.run), "options": shown}
    if form.is_valid():
        name, days, notes = (form.cleaned_data[field] for field in ("name", "days", "notes"))
        made, path = make_report_link(
            viewer.run, Options(shown.threshold, notes), by=request.user, name=name, days=days
        )
        context |= {"address": request.build_absolute_uri(path), "made": made}
    return viewer.render(request, "finders/report_share.html", context)


@require_POST
def revoke(request: SignedInRequest, run_id: int, link_id: int) -> HttpResponse:
    revoke_link(run_for(request.user, run_id, Need.OPERATE), link_id, by=request.user, opens=REPORT)
    messages.success(request, "The link no longer works. Copies that were printed or downloaded stay where they are.")
    return redirect(reverse("run-report-share", args=[run_id], query=request.GET))


def _opened(request: HttpRequest, *, run_id: int = 0, secret: str = "") -> tuple[Viewer, Options]:
    """Returns who is looking, and at what. A link fixes that, since a lower threshold would show the near misses."""
    if secret:
        link = link_for(secret, REPORT)
        return Viewer(link.run, reverse("report", args=[secret]), audience=True), Options(**link.options)
    viewer = viewer_of(request.user, run_id=run_id)
    threshold = ResultForm(viewer.run, request.GET).chosen_threshold
    notes = request.GET.get("notes") != "false"
    return viewer, Options(None if threshold == viewer.run.threshold else threshold, notes)

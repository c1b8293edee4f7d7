"""Listing, starting and acting on runs."""

import json
from collections.abc import Callable

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, F, OuterRef, QuerySet, Subquery
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from agents.access import Need, Person, SignedInRequest, active_agent_for, agents_for, has_role, require_role
from agents.background.models import WrongStatus
from agents.documents import MAX_FILE_BYTES
from agents.finders import estimates, exports, folders, limits, starting, viewers
from agents.finders.forms import EstimateForm, ResultForm, StartForm
from agents.finders.models import Finder, Run, RunStatement
from agents.finders.models.finder import DEFAULT_FINDER
from agents.finders.viewers import run_for
from decisions.routing import builtin_status

RUNS_A_PAGE = 30


def listed_runs(person: Person) -> QuerySet[Run]:
    answer = RunStatement.objects.filter(run=OuterRef("pk"), probability__gte=OuterRef("threshold"))
    found = answer.order_by().values("run").annotate(count=Count("pk")).values(count_of=F("count"))
    runs = Run.objects.filter(agent__in=agents_for(person)).select_related("agent", "finder", "started_by")
    return runs.annotate(found=Subquery(found))


@require_safe
def run_list(request: SignedInRequest) -> HttpResponse:
    page = Paginator(listed_runs(request.user), RUNS_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "runs/list.html", {"page": page, "may_start": has_role(request.user, Need.OPERATE)})


@require_POST
def run_demo(request: SignedInRequest) -> HttpResponse:
    agent = agents_for(request.user, Need.OPERATE).filter(archived=False).first()
    if agent is None:
        raise PermissionDenied("Only an operator can start a run.")
    finder = get_object_or_404(Finder, slug=DEFAULT_FINDER)
    run = starting.start_run(agent=agent, finder=finder, folder=folders.demo_folder(), started_by=request.user)
    return redirect(_from_the_first_turn(run))


def new_run(request: SignedInRequest) -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    if request.method != "POST":
        return _start_page(
            request, StartForm(request.user, initial={"finder": request.GET.get("finder", DEFAULT_FINDER)})
        )
    form = StartForm(request.user, request.POST, request.FILES)
    if not form.is_valid():
        # The page keeps the chosen files, which a whole new page would lose.
        with_htmx = "HX-Request" in request.headers
        return render(request, "runs/estimate.html", {"form": form}) if with_htmx else _start_page(request, form)
    chosen = {
        name: form.cleaned_data[name] for name in ("agent", "finder", "folder", "pdf", "screen", "finish_threshold")
    }
    url = _from_the_first_turn(starting.start_run(started_by=request.user, **chosen))
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)


@require_POST
def estimate(request: SignedInRequest) -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    form, guess = EstimateForm(request.user, request.POST), None
    if form.is_valid() and form.cleaned_data["folder"].entries:
        finder = form.cleaned_data["finder"]
        finder.topic = finder.topic if form.cleaned_data["screen"] else ""
        guess = estimates.estimate(form.cleaned_data["folder"], finder.goal)
    return render(request, "runs/estimate.html", {"form": form, "estimate": guess})


@require_POST
def cancel(request: SignedInRequest, run_id: int) -> HttpResponse:
    return _act(request, run_for(request.user, run_id, Need.OPERATE), Run.cancel)


@require_POST
def resume(request: SignedInRequest, run_id: int) -> HttpResponse:
    run = run_for(request.user, run_id)
    active_agent_for(request.user, run.agent.slug)
    return _act(request, run, Run.resume)


@require_POST
def delete(request: SignedInRequest, run_id: int) -> HttpResponse:
    run = run_for(request.user, run_id, Need.OPERATE)
    return _act(request, run, lambda run: starting.delete_run(run, by=request.user), then="runs")


@never_cache
def share(request: SignedInRequest, run_id: int) -> HttpResponse:
    run, link = run_for(request.user, run_id, Need.OPERATE), None
    if request.method == "POST":
        link = request.build_absolute_uri(viewers.make_link(run, by=request.user))
    return render(request, "runs/share.html", {"run": run, "link": link, "links": run.links.order_by("pk")})


@require_POST
def revoke(request: SignedInRequest, run_id: int, link_id: int) -> HttpResponse:
    viewers.revoke_link(run_for(request.user, run_id, Need.OPERATE), link_id, by=request.user)
    messages.success(request, "The link is revoked, and everyone watching through it has been disconnected.")
    return redirect("run-share", run_id)


@require_safe
def answer_csv(request: SignedInRequest, run_id: int) -> HttpResponseBase:
    form = ResultForm(request.GET)
    form.is_valid()
    return exports.answer_csv(run_for(request.user, run_id), form.cleaned_data.get("threshold"))


@require_safe
def record_json(request: SignedInRequest, run_id: int) -> HttpResponseBase:
    return exports.record_json(run_for(request.user, run_id))


def _start_page(request: SignedInRequest, form: StartForm) -> HttpResponse:
    rules = {"litter": folders.LITTER, "maxFiles": limits.MAX_FILES, "maxFileBytes": MAX_FILE_BYTES}
    context = {
        "form": form,
        "server_folders": folders.server_folder_choices(),
        "rules": json.dumps(rules | {"maxFolderBytes": limits.MAX_FOLDER_BYTES}),
        "finish_thresholds": json.dumps(dict(Finder.objects.values_list("slug", "finish_threshold"))),
        "model": builtin_status(),
    }
    return render(request, "runs/new.html", context)


def _act(request: SignedInRequest, run: Run, action: Callable[[Run], None], *, then: str = "") -> HttpResponse:
    try:
        action(run)
    except WrongStatus as error:
        messages.error(request, str(error))
        return redirect(run)
    return redirect(then or run)


def _from_the_first_turn(run: Run) -> str:
    """A rehearsed run can be over before its page has loaded."""
    return f"{run.get_absolute_url()}#play"

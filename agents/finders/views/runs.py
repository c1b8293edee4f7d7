"""Listing, starting and deleting finders' runs."""

import json
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from agents.access import Need, Person, SignedInRequest, agents_for, has_role, require_role
from agents.documents import MAX_FILE_BYTES
from agents.finders import estimates, folders, starting
from agents.finders.forms import EstimateForm, StartForm
from agents.finders.models import Finder, Run, RunStatement
from agents.finders.models.finder import DEFAULT_FINDER
from agents.finders.saved.files import NameTaken, save_folder_of
from agents.finders.templatetags.run_table import fingerprint
from agents.runs.models import reads_best_first
from agents.runs.viewers import run_for
from agents.runs.views import act_and_redirect
from agents.thinkers.models import RunArtifact
from agents.thinkers.registry import all_installed
from decisions.routing import builtin_status

RUNS_A_PAGE = 30
RECENT_RUNS = 5


def listed_runs(person: Person) -> QuerySet[Run]:
    """Returns the runs that a person may see, each with the size of its answer as `found`, and `may_operate`."""
    found = Coalesce(_size_of_answer(RunStatement.objects.all()), _size_of_answer(RunArtifact.objects.all()))
    runs = Run.objects.filter(agent__in=agents_for(person)).select_related("agent", "started_by")
    return runs.annotate(found=found, may_operate=Q(agent__in=agents_for(person, Need.OPERATE)))


def _size_of_answer(judged: QuerySet[Any]) -> Subquery:
    answer = judged.filter(run=OuterRef("pk"), probability__gte=OuterRef("threshold"))
    return Subquery(answer.order_by().values("run").annotate(count=Count("pk")).values(count_of=F("count")))


@require_safe
def run_list(request: SignedInRequest) -> HttpResponse:
    """Shows a page of runs. An open table, here or on the home page, polls this address to follow its runs."""
    runs = listed_runs(request.user)
    page = Paginator(runs, RUNS_A_PAGE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {"runs": runs[:RECENT_RUNS]} if "recent" in request.GET else {"runs": page, "page": page}
    if "HX-Request" not in request.headers:
        return render(request, "finders/run_list.html", context | {"may_start": has_role(request.user, Need.OPERATE)})
    # An unchanged table is left alone, and with it whatever the person has selected in it.
    if request.headers.get("X-Runs-Shown") == fingerprint(context["runs"]):
        return HttpResponse(status=204)
    return render(request, "finders/run_table.html", context)


@require_POST
def run_demo(request: SignedInRequest) -> HttpResponse:
    agent = agents_for(request.user, Need.OPERATE).filter(archived=False).first()
    if agent is None:
        raise PermissionDenied("Only an operator can start a run.")
    finder = get_object_or_404(Finder, slug=DEFAULT_FINDER)
    run = starting.start_run(agent=agent, finder=finder, folder=folders.demo_folder(), started_by=request.user)
    return redirect(run.playing_url)


def new_run(request: SignedInRequest) -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    if request.method != "POST":
        form = StartForm(request.user, initial={"finder": request.GET.get("finder", DEFAULT_FINDER)})
        return _start_page(request, form)
    form, with_htmx = StartForm(request.user, request.POST, request.FILES), "HX-Request" in request.headers

    def refused() -> HttpResponse:
        # The page keeps the chosen files, which a whole new page would lose.
        return render(request, "finders/estimate.html", {"form": form}) if with_htmx else _start_page(request, form)

    if not form.is_valid():
        return refused()
    options = ("agent", "finder", "folder", "pdf", "screen", "finish_threshold", "wait_for_rate_limit")
    chosen = {name: form.cleaned_data[name] for name in options}
    try:
        with transaction.atomic():
            run = starting.start_run(started_by=request.user, **chosen)
            if name := form.cleaned_data["save_as"]:
                save_folder_of(run, name=name, by=request.user, screen=chosen["screen"])
    except NameTaken as error:
        form.add_error(None, str(error))
        return refused()
    url = run.playing_url
    return HttpResponseClientRedirect(url) if with_htmx else redirect(url)


@require_POST
def estimate(request: SignedInRequest) -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    form, guess = EstimateForm(request.user, request.POST), None
    if form.is_valid() and form.cleaned_data["folder"].entries:
        finder = form.cleaned_data["finder"]
        finder.topic = finder.topic if form.cleaned_data["screen"] else ""
        stop_at = form.cleaned_data["finish_threshold"]
        best_first = reads_best_first(
            screen=form.cleaned_data["screen"], finish_threshold=finder.finish_threshold if stop_at is None else stop_at
        )
        guess = estimates.estimate(form.cleaned_data["folder"], finder.goal, best_first=best_first)
    return render(request, "finders/estimate.html", {"form": form, "estimate": guess})


@require_POST
def delete(request: SignedInRequest, run_id: int) -> HttpResponse:
    run = run_for(request.user, run_id, Need.OPERATE)

    def delete_and_say_so(run: Run) -> None:
        starting.delete_run(run, by=request.user)
        messages.success(request, f"Run {run_id} is deleted. Its calls stay on the ledger, without their bodies.")

    return act_and_redirect(request, run, delete_and_say_so, to="runs")


def choosing_files() -> dict[str, Any]:
    """Returns what finders/choose_files.html needs."""
    rules = {"litter": folders.IGNORED, "maxFiles": folders.MAX_FILES, "maxFileBytes": MAX_FILE_BYTES}
    return {
        "server_folders": folders.server_folder_choices(),
        "rules": json.dumps(rules | {"maxFolderBytes": folders.MAX_FOLDER_BYTES}),
    }


def _start_page(request: SignedInRequest, form: StartForm) -> HttpResponse:
    thinkers, broken = all_installed()
    context = {
        "form": form,
        "thinkers": thinkers,
        "broken_thinkers": broken,
        **choosing_files(),
        "finish_thresholds": json.dumps(dict(Finder.objects.values_list("slug", "finish_threshold"))),
        "model": builtin_status(),
    }
    return render(request, "finders/new_run.html", context)

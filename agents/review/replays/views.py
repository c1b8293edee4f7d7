"""The pages that estimate, start, show, cancel and resume a replay."""

from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.db.models import Count, Q, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from agents.access import Need, SignedInRequest, active_agent_for, agent_for, agents_for, is_administrator, may
from agents.ledger.names import Names, is_by_position, read_names
from agents.review.calibration import ENOUGH_LABELS
from agents.review.lessons.models import Teaching
from agents.review.models import Replay, ReplayItem
from agents.review.replays.comparison import Pair, compare
from agents.review.replays.lessons import Lessons
from agents.review.replays.planning import Chosen, ReplayForm, forecast_for
from agents.review.replays.runner import cancel_replay, resume_replay, start_replay
from agents.review.replays.sources import is_open_to_operators, lesson_id, route_to
from agents.review.subjects import labelling_url
from decisions import spending
from decisions.database import wait_for
from decisions.errors import DecisionError
from decisions.models import Call
from decisions.routing import Route, destination_of

ROWS_A_PAGE = 25
ONLY_ADMINISTRATORS = "Only an administrator can send bodies to a source that is not the agent's current route."


def replays(request: SignedInRequest) -> HttpResponse:
    """Lists replays. A GET with a source also shows an estimate, and a POST of that estimate starts the replay."""
    data = request.POST if request.method == "POST" else request.GET if "source" in request.GET else None
    if data and not is_open_to_operators(data.get("source", "")) and not is_administrator(request.user):
        raise PermissionDenied(ONLY_ADMINISTRATORS)
    form = ReplayForm(request.user, data, initial=request.GET.dict())
    if request.method == "POST":
        active_agent_for(request.user, request.POST.get("agent", ""))
    context: dict[str, Any] = {"form": form, "tab": "replays"}
    if form.is_valid() and (plan := _plan(form)):
        route, lessons, chosen = plan
        if request.POST.get("destination") == destination_of(route):
            given = {name: form.cleaned_data[name] for name in ("agent", "source", "purpose")}
            return redirect(start_replay(**given, calls=chosen.calls, route=route, by=request.user))
        context |= _estimate(form, route, lessons, chosen) | {"settings_changed": request.method == "POST"}
    visible = Replay.objects.filter(agent__in=agents_for(request.user)).select_related("agent").order_by("-id")
    counted = visible.annotate(
        size=Count("items"), failed=Count("items", filter=Q(items__state=ReplayItem.State.FAILED))
    )
    page = Paginator(counted, ROWS_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "review/replays.html", context | {"page": page})


def replay_page(request: SignedInRequest, id: int) -> HttpResponse:
    replay = _visible(request, id)
    counts = {state: Count("id", filter=Q(state=state)) for state in ReplayItem.State.values}
    tally = replay.items.aggregate(all=Count("id"), **counts)
    context = {
        "replay": replay,
        "tab": "replays",
        "tally": tally | {"done": tally["all"] - tally["waiting"]},
        "on_trial": Teaching.objects.filter(pk=lesson_id(replay.source) or 0).first(),
        "may_cancel": may(request.user, replay.agent, Need.OPERATE),
        "may_resume": _may_resume(request, replay),
    }
    return render(request, "review/replay.html", context | ({} if replay.active else _results(request, replay)))


@require_POST
def cancel(request: SignedInRequest, id: int) -> HttpResponse:
    replay = _visible(request, id)
    agent_for(request.user, replay.agent.slug, Need.OPERATE)
    cancel_replay(replay, by=request.user)
    return redirect(replay)


@require_POST
def resume(request: SignedInRequest, id: int) -> HttpResponse:
    replay = _visible(request, id)
    active_agent_for(request.user, replay.agent.slug)
    if not _may_resume(request, replay):
        raise PermissionDenied(ONLY_ADMINISTRATORS)
    resume_replay(replay, by=request.user)
    return redirect(replay)


def _visible(request: SignedInRequest, id: int) -> Replay:
    return get_object_or_404(Replay.objects.select_related("agent"), pk=id, agent__in=agents_for(request.user))


def _may_resume(request: SignedInRequest, replay: Replay) -> bool:
    return may(request.user, replay.agent, Need.OPERATE if is_open_to_operators(replay.source) else Need.ADMINISTER)


def _plan(form: ReplayForm) -> tuple[Route, Lessons | None, Chosen] | None:
    """Returns where the replay goes, with which lessons and calls, or adds to the form's errors."""
    source, agent = form.cleaned_data["source"], form.cleaned_data["agent"]
    try:
        route = wait_for(lambda: route_to(source, agent))
        lessons = Lessons.for_source(source) if route.builtin else None
        return route, lessons, form.calls_for(lessons)
    except DecisionError as error:
        form.add_error("source", str(error))
    except ValidationError as error:
        form.add_error(None, error)
    return None


def _estimate(form: ReplayForm, route: Route, lessons: Lessons | None, chosen: Chosen) -> dict[str, Any]:
    agent = form.cleaned_data["agent"]
    return {
        "forecast": forecast_for(route, chosen.calls, lessons),
        "fitted_on": chosen.fitted_on,
        "on_trial": lessons.on_trial if lessons else None,
        "route": {"provider": route.provider, "model": route.model, "payer": route.payer, "builtin": route.builtin},
        "destination": destination_of(route),
        "call_ids": " ".join(str(call.pk) for call in chosen.calls),
        "left_today": spending.left_today(agent.asker, route),
    }


def _results(request: SignedInRequest, replay: Replay) -> dict[str, Any]:
    comparison = compare(replay)
    unanswered = replay.items.exclude(reason="").values("state", "reason").annotate(count=Count("id"))
    on_the_ledger = Call.objects.filter(cause_kind=replay.cause.kind, cause_id=replay.pk)
    page = Paginator(comparison.disagreements, ROWS_A_PAGE).get_page(request.GET.get("page"))
    unnamed = [pair.item.original_id for pair, _ in page if is_by_position(pair.item.original.answers)]
    names = read_names(unnamed, by=request.user, through="a replay's page")
    return {
        "comparison": comparison,
        "page": page,
        "rows": [_row(pair, label, names.get(pair.item.original_id, Names())) for pair, label in page],
        "unanswered": unanswered.order_by("-count"),
        "spent": on_the_ledger.aggregate(calls=Count("id"), cost=Sum("cost")),
        "enough_labels": ENOUGH_LABELS,
    }


def _row(pair: Pair, label: str, names: Names) -> dict[str, Any]:
    unlabelled = not (label or pair.item.original.pruned_at)
    return {
        "pair": pair,
        "named": pair.named(names),
        "label": names.option(pair.question, label),
        "labelling_url": labelling_url(pair.verdict) if pair.verdict and unlabelled else "",
    }

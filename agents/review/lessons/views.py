"""A decision's Teach page, a lesson's page, and the buttons on both."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Prefetch
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from agents import statistics
from agents.access import SignedInRequest, agents_for, require_role
from agents.background.models import WrongStatus
from agents.named.pages import decision_or_404, render_tab
from agents.named.teaching import teachable_of
from agents.review.lessons import applying, deleting, starting
from agents.review.lessons.figures import ERRORS, USUAL_ERROR, Comparison
from agents.review.lessons.models import TaughtQuestion, Teaching
from agents.review.lessons.results import Result, results_of
from agents.review.lessons.state import Changes, applied_to, lessons_in_use
from agents.review.lessons.teachables import (
    examples_of,
    may_teach,
    require_teacher,
    teachable_for,
    teaching_for,
)
from agents.review.plots import reliability_plot
from agents.review.subjects import find_teachable
from agents.review.views.scope import Scope, checked
from agents.subjects import Teachable
from agents.teaching import Applied, lock_settings, use_shipped
from decisions.models import Call

ROWS_A_PAGE = 20
CHANGED_MEANWHILE = (
    "Someone changed which lesson is in use after you opened the page, so nothing was done. "
    "Press the button again to replace their choice."
)


def teach(request: SignedInRequest, key: str) -> HttpResponse:
    """Shows what a decision has learnt and could learn from. A POST starts teaching it."""
    teachable = teachable_for(request.user, key)
    if request.method == "POST":
        require_teacher(request.user, teachable, new_work=True)
        active = Teaching.objects.filter(Teaching.UNFINISHED, key=key).first()
        return redirect(active or starting.start(teachable, by=request.user))
    if teachable.teach_url:
        return redirect(teachable.teach_url)
    context = Scope.of(request, key).context("teach") | _overview(request, teachable)
    return render(request, "review/lessons/subject_tab.html", context)


def decision_tab(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    decision = decision_or_404(request, slug, name)
    return render_tab(request, decision, "review/lessons/decision_tab.html", _overview(request, teachable_of(decision)))


def lesson_page(request: SignedInRequest, id: int) -> HttpResponse:
    teaching, teachable = teaching_for(request.user, id)
    asked = checked(request.GET, error=forms.IntegerField(required=False, min_value=1, max_value=50))
    error, applied = asked["error"] or USUAL_ERROR, applied_to(teaching.key)
    results = results_of(teaching, teachable)
    context = {
        "teaching": teaching,
        "rows": [_row(result, teachable, error) for result in results],
        "has_lesson": any(result.taught.digest for result in results),
        "teach_again": any(result.teach_again for result in results),
        "applied": applied.teaching == teaching.pk,
        "refusal": applying.why_not_applicable(teaching),
        "may_delete": not teaching.active and not deleting.is_needed(teaching, applied),
        "error": error,
        "errors": sorted({*ERRORS, error}),
        "fewest": statistics.fewest_labels_for(1 - error / 100),
    }
    return render(request, "review/lessons/lesson.html", _shared(request, teachable) | context)


def lesson_of_call(request: SignedInRequest, id: int, digest: str) -> HttpResponse:
    """Leads from a call on the ledger to the lesson that answered it."""
    require_role(request.user)
    call = get_object_or_404(Call, pk=id, agent__in=agents_for(request.user))
    if digest not in call.lessons:
        raise Http404("No such lesson answered this call.")
    holders = Teaching.objects.filter(questions__digest=digest, finished_at__lte=call.created_at)
    # The same examples give the same lesson, also on another agent or in a second teaching.
    visible = [teaching for teaching in holders if teaching.agent_id in (None, call.agent_id)]
    if visible:
        return redirect(max(visible, key=lambda teaching: applied_to(teaching.key).teaching == teaching.pk))
    teachable = find_teachable(call.purpose)
    if teachable and digest in teachable.shipped.values():
        messages.info(request, f"{call} was answered by the lesson that comes with Meshsite.")
        return redirect(_teach_url(teachable))
    messages.info(request, f"Lesson {digest[:8]} has been deleted, or came with an earlier version of Meshsite.")
    return redirect("admin:decisions_call_change", call.pk)


@require_POST
def cancel(request: SignedInRequest, id: int) -> HttpResponse:
    teaching, teachable = _for_a_change(request, id)
    _attempt(request, lambda: starting.cancel(teaching, teachable, by=request.user))
    return redirect(teaching)


@require_POST
def apply(request: SignedInRequest, id: int) -> HttpResponse:
    teaching, teachable = _for_a_change(request, id)

    def step() -> None:
        if Applied.under(teaching.key, lock_settings().lessons).teaching != teaching.pk:
            _require_unchanged(request, teachable)
        applying.apply(teaching, teachable, by=request.user)

    _attempt(request, step, f"{teaching} is applied{'' if teachable.agent else ', for every agent'}.")
    return redirect(teaching)


@require_POST
def undo(request: SignedInRequest, id: int) -> HttpResponse:
    teaching, teachable = _for_a_change(request, id)
    _attempt(request, lambda: applying.undo(teaching, teachable, by=request.user), f"{teaching} is no longer applied.")
    return redirect(_teach_url(teachable))


@require_POST
def delete(request: SignedInRequest, id: int) -> HttpResponse:
    teaching, teachable = _for_a_change(request, id)
    _attempt(request, lambda: deleting.delete(teaching, teachable, by=request.user), f"{teaching} was deleted.")
    return redirect(_teach_url(teachable))


@require_POST
def use(request: SignedInRequest, key: str) -> HttpResponse:
    """Puts a decision back on the lesson that comes with Meshsite, or on none."""
    teachable = teachable_for(request.user, key)
    require_teacher(request.user, teachable)
    shipped = checked(request.POST, shipped=forms.BooleanField(required=False))["shipped"]

    def step() -> None:
        _require_unchanged(request, teachable)
        if shipped:
            use_shipped(key, by=request.user)
        else:
            applying.use_no_lesson(teachable, by=request.user)

    now = "the lesson that comes with Meshsite" if shipped else "no lesson"
    _attempt(request, step, f"{teachable.title} now uses {now}. Check that its threshold still suits it.")
    return redirect(_teach_url(teachable))


def _for_a_change(request: SignedInRequest, id: int) -> tuple[Teaching, Teachable]:
    teaching, teachable = teaching_for(request.user, id)
    require_teacher(request.user, teachable)
    return teaching, teachable


def _attempt(request: SignedInRequest, step: Callable[[], None], success: str = "") -> None:
    try:
        with transaction.atomic():
            step()
    except WrongStatus as reason:
        messages.error(request, str(reason))
    else:
        messages.success(request, success)


def _require_unchanged(request: SignedInRequest, teachable: Teachable) -> None:
    if request.POST.get("seen") != _digest_of(Applied.under(teachable.key, lock_settings().lessons)):
        raise WrongStatus(CHANGED_MEANWHILE)


def _digest_of(applied: Applied) -> str:
    return hashlib.sha256(json.dumps(asdict(applied), sort_keys=True).encode()).hexdigest()


def _teach_url(teachable: Teachable) -> str:
    return teachable.teach_url or reverse("teach", args=[teachable.key])


def _shared(request: SignedInRequest, teachable: Teachable) -> dict[str, Any]:
    may_change = may_teach(request.user, teachable)
    return {
        "teachable": teachable,
        "teach_url": _teach_url(teachable),
        "may_change": may_change,
        "may_start": may_change and not (teachable.agent and teachable.agent.archived),
        "elsewhere": applying.why_no_lesson_answers(),
        "seen": _digest_of(applied_to(teachable.key)),
    }


def _overview(request: SignedInRequest, teachable: Teachable) -> dict[str, Any]:
    examples, in_use, applied = examples_of(teachable), lessons_in_use(teachable), applied_to(teachable.key)
    counts = Counter((example.name, example.shipped) for example in examples)
    changes = {name: Changes.since(each.taught, examples) for name, each in in_use.items() if each.taught}
    teachings = Teaching.objects.filter(key=teachable.key)
    listed = teachings.prefetch_related(Prefetch("questions", TaughtQuestion.objects.defer(*TaughtQuestion.BULKY)))
    questions = [
        {
            "name": name,
            "own": counts[name, False],
            "shipped": counts[name, True],
            "in_use": in_use.get(name),
            "changes": changes.get(name),
        }
        for name in teachable.questions
    ]
    return _shared(request, teachable) | {
        "questions": questions,
        "has_examples": any(not example.shipped for example in examples),
        "uses_a_lesson": bool(in_use or applied.lessons),
        "offers_shipped": bool(teachable.shipped) and applied != Applied(),
        "applied": applied.teaching,
        "active": teachings.filter(Teaching.UNFINISHED).first(),
        "page": Paginator(listed, ROWS_A_PAGE).get_page(request.GET.get("page")),
    }


def _row(result: Result, teachable: Teachable, error: int) -> dict[str, Any]:
    """Returns a question's result, with the columns of its table: the untaught model, and the lesson if any."""
    threshold = teachable.thresholds.get(result.taught.name)
    both: Comparison | tuple[()] = result.against_untaught or ()
    titles = ["Untaught", "This lesson"] if result.taught.digest else ["Untaught"]
    sides = [
        {
            "title": title,
            "figures": figures,
            "automated": figures.automated(error),
            "today": statistics.point_at(figures.predictions, threshold or 0),
            "plot": reliability_plot(figures.bins, title=title),
        }
        for title, figures in zip(titles, both, strict=False)
    ]
    return {"result": result, "taught": result.taught, "threshold": threshold, "sides": sides}

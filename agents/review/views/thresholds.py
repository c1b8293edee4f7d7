"""Calibration, and trying, choosing and applying a threshold."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from agents.access import SignedInRequest, require_administrator
from agents.conversations.purposes import model_routing, task_capture
from agents.models import Mode
from agents.review import statistics
from agents.review.calibration import ENOUGH_LABELS, Evidence, calibrate
from agents.review.plots import band_columns, precision_plot, reliability_plot
from agents.review.views.scope import Scope, checked, id_field
from agents.review.whatif import what_if

TARGETS = (70, 80, 90, 95, 99)
USUAL_TARGET = 90
PERIODS = {1: "Last 24 hours", 7: "Last 7 days", 30: "Last 30 days", 365: "Last year"}
USUAL_DAYS = 30
# The purposes that have a shadow mode, with the agent's switch for each.
SWITCHES = {task_capture.PURPOSE.name: "capture", model_routing.PURPOSE.name: "model_selection"}


class Trying(forms.Form):
    threshold = forms.FloatField(required=False, min_value=0, max_value=1)
    target = forms.IntegerField(required=False, min_value=1, max_value=99)
    days = forms.IntegerField(required=False, min_value=1, max_value=3650)
    before = id_field()


class Applying(forms.Form):
    threshold = forms.FloatField(min_value=0, max_value=1)


def calibration(request: SignedInRequest, key: str) -> HttpResponse:
    scope = Scope.of(request, key)
    found = calibrate(scope.subject, scope.agents, scope.model)
    context = {
        "sample": _drawn(found.sample),
        "chosen": _drawn(found.chosen),
        "left_out": found.left_out,
        "enough_labels": ENOUGH_LABELS,
    }
    return render(request, "review/calibration.html", scope.context("calibration") | context)


def trying(request: SignedInRequest, key: str) -> HttpResponse:
    scope, asked = Scope.of(request, key), checked(Trying, request.GET)
    subject, days, target = scope.subject, asked["days"] or USUAL_DAYS, asked["target"] or USUAL_TARGET
    threshold = subject.threshold if asked["threshold"] is None else asked["threshold"]
    recent = subject.verdicts(scope.agents).filter(
        call__served_model=scope.model, call__created_at__gte=timezone.now() - timedelta(days=days)
    )
    outcome = what_if(subject, recent, threshold, before=asked["before"])
    sample = calibrate(subject, scope.agents, scope.model).sample
    context = {
        "threshold": threshold,
        "days": days,
        "periods": PERIODS,
        "outcome": outcome,
        "columns": band_columns(outcome.bands),
        "point": statistics.point_at(sample.trials, threshold),
        "shadowing": scope.agents.filter(archived=False, **{SWITCHES[key]: Mode.SHADOW}) if key in SWITCHES else [],
    }
    return render(request, "review/what_if.html", scope.context("what-if") | context | _suggestion(sample, target))


@require_POST
def apply(request: SignedInRequest, key: str) -> HttpResponse:
    require_administrator(request.user)
    subject, threshold = Scope.of(request, key).subject, checked(Applying, request.POST)["threshold"]
    subject.apply(request.user, threshold)
    messages.success(request, f"The threshold of {subject.title} is now {threshold:.2f}, for every agent.")
    return redirect(reverse("review-what-if", args=[key], query=request.GET))


def _drawn(evidence: Evidence) -> dict[str, Any]:
    plots = [reliability_plot(evidence.bins), precision_plot(evidence.curve, evidence.today)]
    return {"evidence": evidence, "plots": plots}


def _suggestion(sample: Evidence, target: int) -> dict[str, Any]:
    highest = max((point.precision.value for point in sample.curve), default=0)
    return {
        "sample": sample,
        "target": target,
        "targets": sorted({*TARGETS, target}),
        "suggested": statistics.lowest_threshold(sample.curve, target / 100) if sample.enough else None,
        "best": max(sample.curve, key=lambda point: point.precision.low, default=None),
        "out_of_reach": sample.enough and 0 < highest < target / 100,
        "fewest": statistics.fewest_labels_for(target / 100),
        "enough_labels": ENOUGH_LABELS,
    }

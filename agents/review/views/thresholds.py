"""The pages that show a subject's calibration, and that try and apply a threshold."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from agents import statistics
from agents.access import Need, SignedInRequest, agent_for, require_administrator
from agents.models import Mode
from agents.review.calibration import ENOUGH_LABELS, Evidence, calibrate, reported
from agents.review.plots import band_columns, precision_plot, reliability_plot
from agents.review.served import answered_by
from agents.review.views.scope import Scope, checked, id_field
from agents.review.whatif import what_if
from agents.web.figures import exact
from agents.web.forms import EditForm
from decisions.models import DecisionSettings

TARGETS = (70, 80, 90, 95, 99)
USUAL_TARGET = 90
PERIODS = {1: "Last 24 hours", 7: "Last 7 days", 30: "Last 30 days", 365: "Last year"}
USUAL_DAYS = 30
WHAT_IF_FIELDS = {
    "threshold": forms.FloatField(required=False, min_value=0, max_value=1),
    "target": forms.IntegerField(required=False, min_value=1, max_value=99),
    "days": forms.IntegerField(required=False, min_value=1, max_value=3650),
    "before": id_field(),
}


class ThresholdForm(EditForm, forms.Form):
    threshold = forms.FloatField(min_value=0, max_value=1)


def calibration(request: SignedInRequest, key: str) -> HttpResponse:
    scope = Scope.of(request, key)
    found = calibrate(scope.subject, scope.agents, scope.model)
    context = {
        "sample": _with_plots(found.sample),
        "chosen": _with_plots(found.chosen),
        "reported": _with_plots(reported(scope.subject, scope.agents, scope.model)),
        "left_out": found.left_out,
        "enough_labels": ENOUGH_LABELS,
    }
    return render(request, "review/calibration.html", scope.context("calibration") | context)


def try_threshold(request: SignedInRequest, key: str) -> HttpResponse:
    """Shows what a threshold would have done, and suggests the lowest that meets a target precision."""
    scope, asked = Scope.of(request, key), checked(request.GET, **WHAT_IF_FIELDS)
    subject, days, target = scope.subject, asked["days"] or USUAL_DAYS, asked["target"] or USUAL_TARGET
    threshold = subject.threshold if asked["threshold"] is None else asked["threshold"]
    recent = subject.verdicts(scope.agents).filter(
        answered_by(scope.model, "call__"), call__created_at__gte=timezone.now() - timedelta(days=days)
    )
    outcome = what_if(subject, recent, threshold, before=asked["before"])
    sample = calibrate(subject, scope.agents, scope.model).sample
    highest = max((point.precision.value for point in sample.curve), default=0)
    switch = subject.shadow_switch
    context = {
        "threshold": threshold,
        "trying": asked["threshold"] is not None,
        "form": ThresholdForm(initial={"threshold": subject.threshold}),
        "days": days,
        "periods": dict(sorted(({days: f"Last {days} days"} | PERIODS).items())),
        "outcome": outcome,
        "examples": [(example, subject.option_name(example.choice)) for example in outcome.examples],
        "columns": band_columns(outcome.bands),
        "point": statistics.point_at(sample.predictions, threshold),
        "shadowing": scope.agents.filter(archived=False, **{switch: Mode.SHADOW}) if switch else [],
        "sample": sample,
        "target": target,
        "targets": sorted({*TARGETS, target}),
        "suggested": sample.suggestion(target / 100),
        "best": max(sample.curve, key=lambda point: point.precision.low, default=None),
        "out_of_reach": sample.enough and 0 < highest < target / 100,
        "fewest": statistics.fewest_labels_for(target / 100),
        "enough_labels": ENOUGH_LABELS,
    }
    return render(request, "review/what_if.html", scope.context("what-if") | context)


@require_POST
@transaction.atomic
def apply_threshold(request: SignedInRequest, key: str) -> HttpResponse:
    if agent := Scope.of(request, key).subject.agent:
        agent_for(request.user, agent.slug, Need.OPERATE)
    else:
        require_administrator(request.user)
    # Locked before the threshold is read, so that two people who apply one take turns.
    DecisionSettings.objects.select_for_update().get(pk=DecisionSettings.load().pk)
    subject, onward = Scope.of(request, key).subject, request.GET.copy()
    form = ThresholdForm(request.POST, initial={"threshold": subject.threshold})
    if subject.retired:
        messages.error(request, "This question is no longer asked, so it has no threshold to change.")
    elif form.is_valid() and (threshold := form.cleaned_data["threshold"]) >= subject.lowest_threshold:
        subject.set_threshold(request.user, threshold)
        messages.success(
            request, f"The threshold of {subject.title} is now {exact(threshold)}, for {subject.applies_to}."
        )
    elif form.has_error("threshold", "clash"):
        onward["threshold"] = request.POST["threshold"]
        changed = f"Someone changed the threshold to {exact(subject.threshold)} after you opened the page"
        messages.error(request, f"{changed}, so yours was not applied. Apply it again to replace theirs.")
    else:
        raise BadRequest(f"This threshold is between {subject.lowest_threshold:g} and 1.")
    return redirect(reverse("review-what-if", args=[key], query=onward))


def _with_plots(evidence: Evidence) -> dict[str, Any]:
    bins = statistics.reliability(evidence.predictions)
    return {"evidence": evidence, "plots": [reliability_plot(bins), precision_plot(evidence.curve, evidence.today)]}

"""The pages that estimate, start, show, cancel and resume a measurement, and apply the threshold that it suggests."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Sum
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import urlencode
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agents.access import Need, SignedInRequest, may
from agents.named import definitions
from agents.named.examples import store
from agents.named.measuring import runner
from agents.named.measuring.planning import MAX_EXAMPLES, CannotMeasure, applied_lessons, current_route, plan_for
from agents.named.measuring.report import Report, accuracies_of, reports_of
from agents.named.models import Measurement, NamedDecision
from agents.named.pages import active_decision, decision_or_404, render_tab
from agents.web.downloads import csv_download
from agents.web.figures import exact
from decisions import spending
from decisions.errors import DecisionError
from decisions.routing import destination_of

ROWS_A_PAGE = 25
# A first estimate is for no more, which pins accuracy to within three points.
USUAL_EXAMPLES = 1000


class SizeForm(forms.Form):
    count = forms.IntegerField(label="How many examples", min_value=1, max_value=MAX_EXAMPLES)


@require_http_methods(["GET", "HEAD", "POST"])
def measure_page(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    """Lists measurements under an estimate for a new one. A POST of that estimate starts it."""
    posted = request.method == "POST"
    decision = active_decision(request, slug, name) if posted else decision_or_404(request, slug, name)
    version, agent = decision.current, decision.agent
    context: dict[str, Any] = {"running": runner.under_way(version), "changed": posted}
    if not context["running"] and may(request.user, agent, Need.OPERATE) and not agent.archived:
        size = SizeForm(request.POST if posted else request.GET)
        try:
            count = size.cleaned_data["count"] if size.is_valid() else USUAL_EXAMPLES
            plan = plan_for(version, current_route(decision), count)
        except (CannotMeasure, DecisionError) as error:
            context["problem"] = str(error)
        else:
            if request.POST.get("plan") == plan.digest:
                return redirect(runner.start(plan, by=request.user))
            if size.is_valid() or "count" not in size.data:
                size = SizeForm(initial={"count": len(plan.chosen)})
            context |= {"plan": plan, "size": size, "left_today": spending.left_today(agent.asker, plan.route)}
    measurements = Measurement.objects.filter(version__decision=decision).select_related("version")
    page = Paginator(measurements, ROWS_A_PAGE).get_page(request.GET.get("page"))
    rows = [(each, list(accuracies_of(each).items())) for each in page]
    return render_tab(request, decision, "named/measure.html", context | {"page": page, "rows": rows})


@require_safe
def measurement_page(request: SignedInRequest, slug: str, name: str, id: int) -> HttpResponse:
    decision = decision_or_404(request, slug, name)
    measurement = measurement_or_404(decision, id)
    context: dict[str, Any] = {"measurement": measurement, "tally": measurement.tally()}
    if not measurement.active:
        context["unanswered"] = measurement.unanswered()
        context["spent"] = measurement.calls().aggregate(calls=Count("id"), cost=Sum("cost"))
        if reports := reports_of(measurement):
            chosen = next((each for each in reports if each.question == request.GET.get("question")), reports[0])
            context |= {"reports": reports} | _shown(request, decision, measurement, chosen)
    return render_tab(request, decision, "named/measurement.html", context)


@require_safe
def matrix(request: SignedInRequest, slug: str, name: str, id: int) -> HttpResponseBase:
    decision = decision_or_404(request, slug, name)
    for report in reports_of(measurement_or_404(decision, id)):
        if request.GET.get("question", report.question) == report.question:
            header, *rows = report.whole_matrix()
            what = f"A confusion matrix of measurement {id}"
            return csv_download(request, f"{name}-confusion-{id}.csv", header, rows, what=what, agents=[decision.agent])
    raise Http404("No example was answered for that question.")


@require_POST
def cancel(request: SignedInRequest, slug: str, name: str, id: int) -> HttpResponse:
    measurement = measurement_or_404(decision_or_404(request, slug, name, Need.OPERATE), id)
    runner.cancel(measurement, by=request.user)
    return redirect(measurement)


@require_POST
def resume(request: SignedInRequest, slug: str, name: str, id: int) -> HttpResponse:
    measurement = measurement_or_404(active_decision(request, slug, name), id)
    runner.resume(measurement, by=request.user)
    return redirect(measurement)


class ThresholdForm(forms.Form):
    question = forms.CharField()
    threshold = forms.FloatField(min_value=0, max_value=1)
    was = forms.FloatField()


@require_POST
def apply_threshold(request: SignedInRequest, slug: str, name: str, id: int) -> HttpResponse:
    decision = active_decision(request, slug, name)
    measurement, form = measurement_or_404(decision, id), ThresholdForm(request.POST)
    if not form.is_valid():
        return redirect(measurement)
    question, threshold = form.cleaned_data["question"], form.cleaned_data["threshold"]
    outdated = _why_outdated(decision, measurement, question)
    with transaction.atomic():
        store.lock(decision)
        current = decision.current
        if outdated or question not in current.questions:
            messages.error(request, f"The threshold was not applied. {outdated}")
        elif (now := current.threshold(question)) not in (form.cleaned_data["was"], threshold):
            messages.error(request, f"Someone changed the threshold to {exact(now)} after you opened the page.")
        else:
            version = definitions.set_threshold(decision, question, threshold, by=request.user)
            messages.success(request, f"The threshold is now {exact(threshold)}, as version {version.number}.")
    return redirect(f"{measurement.get_absolute_url()}?{urlencode({'question': question})}")


def measurement_or_404(decision: NamedDecision, id: int) -> Measurement:
    measurements = Measurement.objects.select_related("version__decision__agent")
    return get_object_or_404(measurements, version__decision=decision, pk=id)


def _shown(
    request: SignedInRequest, decision: NamedDecision, measurement: Measurement, report: Report
) -> dict[str, Any]:
    label, answer = request.GET.get("label"), request.GET.get("answer")
    mistakes = [each for each in report.mistakes if label in (None, each.label) and answer in (None, each.answer)]
    page = Paginator(mistakes, ROWS_A_PAGE).get_page(request.GET.get("page"))
    examples = decision.examples.in_bulk([each.example_id for each in page if each.example_id])
    store.log_reading(decision, examples.values(), by=request.user, through=f"measurement {measurement.pk}")
    found = [(each, examples.get(each.example_id or 0)) for each in page]
    threshold = decision.current.threshold(report.question)
    return {
        "report": report,
        "matrix": report.matrix,
        "threshold": threshold,
        "today": report.at(threshold),
        "fitted": measurement.fitted.get(report.question),
        "outdated": _why_outdated(decision, measurement, report.question),
        "page": page,
        "mistakes": [(each, example, example and example.labels.get(report.question)) for each, example in found],
    }


def _why_outdated(decision: NamedDecision, measurement: Measurement, question: str) -> str:
    """Says what has changed that bears on this question's figures, if anything has."""
    current = decision.current
    if current.questions.get(question) != measurement.version.questions.get(question):
        return "The question has been changed since."
    with suppress(DecisionError):  # A route that is down at this moment has not changed.
        route = current_route(decision)
        if destination_of(route) != measurement.destination:
            return "The agent's route has changed since."
        if applied_lessons(current, route).get(question) != measurement.lessons.get(question):
            return "A lesson has been applied or undone since."
    return ""

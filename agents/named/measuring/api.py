"""The API routes that estimate, start, read, cancel and resume a measurement."""

from datetime import datetime
from typing import Any

from django.db.models import Sum
from ninja import Field, Query, Router, Schema, Status
from ninja.errors import HttpError

from agents.access import Need
from agents.named.api import D, decision_for
from agents.named.measuring import runner
from agents.named.measuring.planning import MAX_EXAMPLES, CannotMeasure, Plan, current_route, plan_for
from agents.named.measuring.report import as_json, reports_of
from agents.named.measuring.views import measurement_or_404
from agents.named.models import Measurement, NamedDecision
from agents.named.pages import active_decision
from agents.web.api import TokenRequest
from decisions.errors import DecisionError

MOST_MISTAKES = 100
MOST_LISTED = 100

router = Router(tags=["Measure"])


class Size(Schema):
    count: int = Field(MAX_EXAMPLES, ge=1, le=MAX_EXAMPLES, description="Fewer than all are a fair sample.")


class EstimateOut(Schema):
    examples: int
    fitted: dict[str, int] = Field(
        description="By question, the examples left out because its lesson was fitted on them."
    )
    provider: str
    model: str
    likely_cost: float | None = Field(description="Dollars. Null when the price is not known.")
    highest_cost: float | None
    passes: int = Field(description="The most that the built-in model can need.")


class MeasurementSummary(Schema):
    id: int
    status: Measurement.Status
    error: str
    version: int
    provider: str
    model: str
    lessons: dict[str, str]
    created_at: datetime


class MeasurementOut(MeasurementSummary):
    examples: dict[str, int] = Field(description="How many there are in `all`, and in each state.")
    fitted: dict[str, int]
    cost: float | None
    questions: dict[str, dict[str, Any]] = Field(description="The figures for each question, once it has stopped.")


@router.get(f"{D}/measurements/estimate", response=EstimateOut, summary="Estimate a measurement")
def estimate_measurement(request: TokenRequest, slug: str, name: str, size: Query[Size]) -> dict[str, Any]:
    plan = _plan(decision_for(request, slug, name, Need.OPERATE), size)
    return {
        "examples": len(plan.chosen),
        "fitted": plan.fitted,
        "provider": plan.route.provider,
        "model": plan.route.model,
        "likely_cost": plan.costs[0],
        "highest_cost": plan.costs[1],
        "passes": plan.passes,
    }


@router.post(f"{D}/measurements", response={202: MeasurementOut}, summary="Measure a decision on its examples")
def start_measurement(request: TokenRequest, slug: str, name: str, size: Query[Size]) -> Status[dict[str, Any]]:
    """If the decision has a measurement under way, that one is given."""
    return Status(202, _shown(runner.start(_plan(active_decision(request, slug, name), size), by=request.user)))


@router.get(f"{D}/measurements", response=list[MeasurementSummary], summary="List the latest measurements")
def list_measurements(request: TokenRequest, slug: str, name: str) -> list[dict[str, Any]]:
    measurements = Measurement.objects.filter(version__decision=decision_for(request, slug, name))
    return [_summary(each) for each in measurements.select_related("version")[:MOST_LISTED]]


@router.get(f"{D}/measurements/{{id}}", response=MeasurementOut, summary="Read a measurement")
def read_measurement(request: TokenRequest, slug: str, name: str, id: int) -> dict[str, Any]:
    return _shown(measurement_or_404(decision_for(request, slug, name), id))


@router.post(f"{D}/measurements/{{id}}/cancel", response=MeasurementOut, summary="Cancel a measurement")
def cancel_measurement(request: TokenRequest, slug: str, name: str, id: int) -> dict[str, Any]:
    measurement = measurement_or_404(decision_for(request, slug, name, Need.OPERATE), id)
    if not runner.cancel(measurement, by=request.user):
        raise HttpError(409, f"A {measurement.status} measurement cannot be cancelled.")
    return _shown(measurement)


@router.post(f"{D}/measurements/{{id}}/resume", response=MeasurementOut, summary="Resume a measurement")
def resume_measurement(request: TokenRequest, slug: str, name: str, id: int) -> dict[str, Any]:
    measurement = measurement_or_404(active_decision(request, slug, name), id)
    if not runner.resume(measurement, by=request.user):
        raise HttpError(409, f"A {measurement.status} measurement cannot be resumed.")
    return _shown(measurement)


def _plan(decision: NamedDecision, size: Size) -> Plan:
    try:
        return plan_for(decision.current, current_route(decision), size.count)
    except (CannotMeasure, DecisionError) as error:
        raise HttpError(409, str(error)) from None


def _summary(measurement: Measurement) -> dict[str, Any]:
    return vars(measurement) | {"version": measurement.version.number}


def _shown(measurement: Measurement) -> dict[str, Any]:
    version, reports = measurement.version, [] if measurement.active else reports_of(measurement)
    return _summary(measurement) | {
        "examples": measurement.tally(),
        "questions": {
            each.question: as_json(each, version.threshold(each.question), MOST_MISTAKES) for each in reports
        },
        **measurement.calls().aggregate(cost=Sum("cost")),
    }

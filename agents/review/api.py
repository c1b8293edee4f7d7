"""The API routes by which a program follows what people make of a named decision's answers."""

from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet
from django.http import Http404
from ninja import Field, Query, Router, Schema
from ninja.errors import ValidationError

from agents.models import Agent
from agents.named.api import D, decision_for
from agents.named.reviewing import subjects_by_question
from agents.review.calibration import Evidence, calibrate, reported
from agents.review.cases import CaseStatus, cases_for, waiting_by_question
from agents.review.labels import current_labels
from agents.review.served import latest_model
from agents.web.api import AskingTokenAuth, TokenRequest
from agents.web.paging import LARGEST_ID, Paging
from decisions.models import Outcome, Verdict

router = Router(tags=["Review"])


class WhichCall(Schema):
    call_id: int | None = Field(None, ge=1, le=LARGEST_ID)
    reference: str = Field("", description="Stands for its latest answered call.")


class Target(Schema):
    precision: float = Field(0.9, gt=0, lt=1, description="What the suggested threshold must be shown to reach.")


class Standing(Schema):
    choice: str | None = Field(description="The model's.")
    probability: float | None
    threshold: float
    status: CaseStatus
    answer: str | None = Field(description="The option to go by: a person's, else the reported, else the accepted one.")
    answered_at: datetime | None = Field(description="When a person answered.")


class CaseOut(Standing):
    call_id: int
    reference: str | None
    version: int
    created_at: datetime
    question: str
    answered_by: str | None


class WaitingPage(Schema):
    count: int = Field(description="Of all that wait.")
    items: list[CaseOut]
    next_cursor: str | None


class LabelledPage(Schema):
    items: list[CaseOut]
    next_cursor: str = Field(description="Keep it even after an empty page, to be given what is labelled next.")


class CallStanding(Schema):
    call_id: int
    answers: dict[str, Standing]


class Estimate(Schema):
    value: float
    low: float
    high: float
    count: int


class Figures(Schema):
    accuracy: Estimate | None
    brier: Estimate | None
    precision: Estimate | None = Field(description="At the threshold in force.")
    coverage: Estimate | None


class CalibrationOut(Schema):
    model: str = Field(description="The one that answered last, with its lessons. The figures are of its answers.")
    threshold: float
    suggested_threshold: float | None = Field(description="From the random sample alone.")
    sample: Figures
    other_labels: Figures
    outcomes: Figures


@router.get(f"{D}/waiting", response=WaitingPage, summary="List the answers that wait for a person, oldest first")
def list_waiting(request: TokenRequest, slug: str, name: str, paging: Query[Paging]) -> dict[str, Any]:
    lanes = waiting_by_question(decision_for(request, slug, name)).values()
    verdicts = Verdict.objects.filter(reduce(or_, (Q(pk__in=lane.order_by().values("pk")) for lane in lanes)))
    found = list(_with_calls(verdicts).filter(pk__gt=paging.cursor or 0)[: paging.limit + 1])
    page = found[: paging.limit]
    next_cursor = str(page[-1].pk) if len(found) > len(page) else None
    return {"count": verdicts.count(), "items": cases_for(page), "next_cursor": next_cursor}


@router.get(f"{D}/labels", response=LabelledPage, summary="List people's answers, in the order given")
def list_labelled(request: TokenRequest, slug: str, name: str, paging: Query[Paging]) -> dict[str, Any]:
    """A case that is labelled again comes again."""
    keys = [subject.key for subject in subjects_by_question(decision_for(request, slug, name)).values()]
    labels = current_labels(subject__in=keys, pk__gt=paging.cursor or 0).select_related("verdict__call")
    page = list(labels.defer("verdict__call__answers")[: paging.limit])
    next_cursor = str(page[-1].pk) if page else paging.cursor or "0"
    return {"items": cases_for([label.verdict for label in page]), "next_cursor": next_cursor}


@router.get(f"{D}/answers", response=CallStanding, auth=AskingTokenAuth(), summary="Read what became of one call")
def read_answers(request: TokenRequest, slug: str, name: str, which: Query[WhichCall]) -> dict[str, Any]:
    """A token that is limited to asking may read this too. It holds no text, reference or person's name."""
    calls = decision_for(request, slug, name).calls().filter(outcome=Outcome.ANSWERED)
    reference = which.reference.strip()
    if bool(reference) == bool(which.call_id):
        raise ValidationError([{"type": "value_error", "loc": ["query", "call_id"], "msg": "Give it or a reference."}])
    call = (calls.filter(body__reference=reference) if reference else calls.filter(pk=which.call_id or 0)).last()
    if call is None:
        raise Http404
    cases = cases_for(list(_with_calls(call.verdicts.all())))
    return {"call_id": call.pk, "answers": {case.question: case for case in cases}}


@router.get(f"{D}/calibration", response=dict[str, CalibrationOut], summary="Read each question's figures")
def read_calibration(request: TokenRequest, slug: str, name: str, target: Query[Target]) -> dict[str, Any]:
    """Intervals are at 95%."""
    decision = decision_for(request, slug, name)
    agents, figures = Agent.objects.filter(pk=decision.agent_id), {}
    for question, subject in subjects_by_question(decision).items():
        if not subject.retired:
            model = latest_model(subject.calls(agents))
            found = calibrate(subject, agents, model)
            suggested = found.sample.suggestion(target.precision)
            figures[question] = {
                "model": model,
                "threshold": subject.threshold,
                "suggested_threshold": suggested and suggested.threshold,
                "sample": _figures(found.sample),
                "other_labels": _figures(found.chosen),
                "outcomes": _figures(reported(subject, agents, model)),
            }
    return figures


def _with_calls(verdicts: QuerySet[Verdict]) -> QuerySet[Verdict]:
    return verdicts.select_related("call").defer("call__answers")


def _figures(evidence: Evidence) -> dict[str, Any]:
    today = evidence.today
    at_threshold = {"precision": today and today.precision, "coverage": today and today.coverage}
    return {"accuracy": evidence.accuracy, "brier": evidence.brier, **at_threshold}

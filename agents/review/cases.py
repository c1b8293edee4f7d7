"""Says what has become of each answer of a named decision: accepted, waiting for a person, or answered by one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.db.models import QuerySet

from agents.models import Agent
from agents.named.models import NamedDecision, Version
from agents.named.outcomes import current_outcomes
from agents.named.reviewing import subjects_by_question
from agents.review.labels import current_labels, waiting
from agents.review.models import Label, Via
from decisions.models import CallBody, Verdict


class CaseStatus(StrEnum):
    ACCEPTED = "accepted"  # The model's choice reached the threshold.
    WAITING = "waiting"
    ANSWERED = "answered"  # By a person.
    CANNOT_TELL = "cannot_tell"
    REPORTED = "reported"  # The caller reported the outcome itself.
    EXPIRED = "expired"  # Its text went before anybody answered.


@dataclass(frozen=True)
class Case:
    """One question of one call, with every option by name. `answer` is the option to go by, if there is one yet."""

    call_id: int
    reference: str | None
    version: int
    created_at: datetime
    question: str
    choice: str | None
    probability: float | None
    threshold: float
    status: CaseStatus
    answer: str | None
    answered_by: str | None
    answered_at: datetime | None


def waiting_by_question(decision: NamedDecision) -> dict[str, QuerySet[Verdict]]:
    agents = Agent.objects.filter(pk=decision.agent_id)
    return {name: waiting(subject, agents, Via.WAITING) for name, subject in subjects_by_question(decision).items()}


def cases_for(verdicts: Sequence[Verdict]) -> list[Case]:
    """Returns a case for each verdict of a named decision. A person's label goes before a reported outcome."""
    calls = {verdict.call_id: verdict.call for verdict in verdicts}
    versions = Version.objects.in_bulk({call.version_id for call in calls.values()})
    references = dict(CallBody.objects.filter(call__in=calls).values_list("call", "reference"))
    labels = {label.verdict_id: label for label in current_labels(verdict__in=verdicts)}
    outcomes = {(each.call_id, each.question): each.option for each in current_outcomes(call__in=calls)}
    cases = []
    for verdict in verdicts:
        version, label = versions[verdict.call.version_id], labels.get(verdict.pk)
        status, answer = _standing(verdict, label, outcomes.get((verdict.call_id, verdict.question)))
        by_a_person = label if status in (CaseStatus.ANSWERED, CaseStatus.CANNOT_TELL) else None
        cases.append(
            Case(
                call_id=verdict.call_id,
                reference=references.get(verdict.call_id) or None,
                version=version.number,
                created_at=verdict.call.created_at,
                question=version.names.question(verdict.question),
                choice=version.names.option(verdict.question, verdict.choice) or None,
                probability=verdict.probability,
                threshold=verdict.threshold,
                status=status,
                answer=version.names.option(verdict.question, answer) or None,
                answered_by=by_a_person.author if by_a_person else None,
                answered_at=by_a_person.created_at if by_a_person else None,
            )
        )
    return cases


def _standing(verdict: Verdict, label: Label | None, outcome: str | None) -> tuple[CaseStatus, str]:
    if label and label.option:
        return CaseStatus.ANSWERED, label.option
    if outcome is not None:
        return CaseStatus.REPORTED, outcome
    if verdict.accepted:
        return CaseStatus.ACCEPTED, verdict.choice
    if label:
        return CaseStatus.CANNOT_TELL, ""
    return CaseStatus.EXPIRED if verdict.call.pruned_at else CaseStatus.WAITING, ""

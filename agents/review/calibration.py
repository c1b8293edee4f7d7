"""The labels on one purpose or finder, as one served model's record."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from django.db.models import Count, Max, Min, QuerySet

from agents.models import Agent
from agents.review import statistics
from agents.review.labels import CANNOT_TELL, current_labels
from agents.review.models import Label
from agents.review.statistics import Bin, Estimate, OperatingPoint, Trial
from agents.review.subjects import Subject

if TYPE_CHECKING:
    from agents.review.labels import CurrentLabels

ENOUGH_LABELS = 30


@dataclass(frozen=True)
class Served:
    """A model that has answered under a requested name."""

    requested: str
    served: str
    calls: int
    first: datetime
    last: datetime


@dataclass
class Evidence:
    subject: Subject
    trials: list[Trial] = field(default_factory=list)

    @property
    def enough(self) -> bool:
        return len(self.trials) >= ENOUGH_LABELS

    @property
    def accuracy(self) -> Estimate | None:
        """A finder chooses no option: it is right when it puts a statement in or leaves it out as the label does."""
        bar = self.subject.threshold if self.subject.is_finder else 0
        return statistics.proportion([(trial.probability >= bar) == trial.came_true for trial in self.trials])

    @property
    def brier(self) -> Estimate | None:
        return statistics.brier(self.trials)

    @property
    def bins(self) -> list[Bin]:
        return statistics.reliability(self.trials)

    @cached_property
    def curve(self) -> list[OperatingPoint]:
        return statistics.precision_curve(self.trials)

    @property
    def today(self) -> OperatingPoint | None:
        return statistics.point_at(self.trials, self.subject.threshold)


@dataclass(frozen=True)
class Calibration:
    """Only `sample` estimates how the model does. `left_out` counts the other labels by the reason."""

    sample: Evidence
    chosen: Evidence
    left_out: dict[str, int]


def calibrate(subject: Subject, agents: QuerySet[Agent], served_model: str) -> Calibration:
    sample, chosen, left_out = Evidence(subject), Evidence(subject), Counter[str]()
    requests_seen = set()
    labels = labels_on(subject, agents).filter(verdict__call__served_model=served_model)
    for label in labels.select_related("verdict__call").defer("verdict__call__answers").order_by("-sampled", "-id"):
        verdict = label.verdict
        request = (verdict.call.request_sha256 or label.case, verdict.question)
        if reason := _why_left_out(label, subject, repeated=request in requests_seen):
            left_out[reason] += 1
        elif verdict.probability is not None:
            requests_seen.add(request)
            trial = Trial(verdict.probability, label.option == verdict.choice, subject.acts_on(verdict.choice))
            (sample if label.sampled else chosen).trials.append(trial)
    return Calibration(sample, chosen, dict(left_out))


def labels_on(subject: Subject, agents: QuerySet[Agent]) -> "CurrentLabels":
    return current_labels().filter(subject=subject.key, verdict__call__agent__in=agents)


def models_served(subject: Subject, agents: QuerySet[Agent]) -> list[Served]:
    """The one that answered last comes first."""
    pairs = subject.calls(agents).values_list("requested_model", "served_model")
    spans = pairs.annotate(calls=Count("*"), first=Min("created_at"), last=Max("created_at"))
    return [Served(*row) for row in spans.order_by("-last")]


def alias_changes(models: list[Served]) -> list[tuple[Served, Served]]:
    """For each requested name that more than one model has answered to: the one before, and the one now."""
    changes = []
    for requested in dict.fromkeys(model.requested for model in models):
        now, *before = (model for model in models if model.requested == requested)
        if before:
            changes.append((before[0], now))
    return changes


def _why_left_out(label: Label, subject: Subject, *, repeated: bool) -> str:
    reasons = {
        "marked “cannot tell” or withdrawn": label.option == CANNOT_TELL,
        "screened": label.verdict.screened,
        "without a probability": label.verdict.probability is None,
        "from before the finder's conditions changed": label.wording != subject.wording,
        "repeating a request that is already counted": repeated,
    }
    return next((reason for reason, applies in reasons.items() if applies), "")

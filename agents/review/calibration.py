"""Turns the labels on a subject into evidence of how one served model does on it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Exists, OuterRef, QuerySet

from agents import statistics
from agents.models import Agent
from agents.review.labels import CANNOT_TELL, current_labels
from agents.review.models import Label
from agents.statistics import Interval, OperatingPoint, Prediction
from agents.subjects import Subject
from decisions.models import Verdict

ENOUGH_LABELS = 30


@dataclass
class Evidence:
    """Some labelled decisions of a subject, and the figures that follow from them."""

    subject: Subject
    predictions: list[Prediction] = field(default_factory=list)

    @property
    def enough(self) -> bool:
        return len(self.predictions) >= ENOUGH_LABELS

    @property
    def accuracy(self) -> Interval | None:
        cut_off = self.subject.cut_off or 0
        return statistics.proportion([(each.probability >= cut_off) == each.came_true for each in self.predictions])

    @property
    def brier(self) -> Interval | None:
        return statistics.brier(self.predictions)

    @cached_property
    def curve(self) -> list[OperatingPoint]:
        return statistics.precision_curve(self.predictions)

    @property
    def today(self) -> OperatingPoint | None:
        """The precision and coverage at the threshold that is in force."""
        return statistics.point_at(self.predictions, self.subject.threshold)


@dataclass(frozen=True)
class Calibration:
    """The labels from the random sample, those that were chosen, and those left out, counted by the reason."""

    sample: Evidence
    chosen: Evidence
    left_out: dict[str, int]


def calibrate(subject: Subject, agents: QuerySet[Agent], served_model: str) -> Calibration:
    sample, chosen, left_out = Evidence(subject), Evidence(subject), Counter[str]()
    requests_seen = set()
    labels = current_labels(
        subject=subject.key, verdict__call__agent__in=agents, verdict__call__served_model=served_model
    ).annotate(acts=Exists(Verdict.objects.filter(subject.acting, pk=OuterRef("verdict"))))
    for label in labels.select_related("verdict__call").defer("verdict__call__answers").order_by("-sampled", "-id"):
        verdict = label.verdict
        request = (verdict.call.request_sha256 or label.case, verdict.question)
        if reason := _why_left_out(label, subject, repeated=request in requests_seen):
            left_out[reason] += 1
        elif verdict.probability is not None:
            requests_seen.add(request)
            prediction = Prediction(verdict.probability, label.option == verdict.choice, label.acts)
            (sample if label.sampled else chosen).predictions.append(prediction)
    return Calibration(sample, chosen, dict(left_out))


def _why_left_out(label: Label, subject: Subject, *, repeated: bool) -> str:
    reasons = {
        "marked “cannot tell” or withdrawn": label.option == CANNOT_TELL,
        "screened": label.verdict.screened,
        "without a probability": label.verdict.probability is None,
        "from before the finder's conditions changed": label.wording != subject.wording,
        "repeating a request that is already counted": repeated,
    }
    return next((reason for reason, applies in reasons.items() if applies), "")

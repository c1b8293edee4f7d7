"""Turns the labels on a subject into evidence of how one served model does on it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Exists, OuterRef, QuerySet

from agents import statistics
from agents.models import Agent
from agents.review.labels import CANNOT_TELL, current_labels
from agents.review.models import Label
from agents.review.served import answered_by
from agents.statistics import Interval, OperatingPoint, Prediction
from agents.subjects import Subject
from decisions.models import Verdict

ENOUGH_LABELS = 30
# A reported outcome may name an option that the call was not asked with, and is then blank.
LATER_OPTION = "(an option added since)"


@dataclass(frozen=True)
class OptionRecord:
    """How often an option was the right one (`due`), was chosen, and was both; and what was chosen in its place."""

    name: str
    due: int
    chosen: int
    hits: int
    taken_for: list[tuple[str, int]]


@dataclass
class Evidence:
    """Some labelled decisions of a subject, and the figures that follow from them."""

    subject: Subject
    predictions: list[Prediction] = field(default_factory=list)
    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)  # By the model's choice and the right option.

    def add(self, choice: str, probability: float, right: str, *, acts: bool) -> None:
        self.predictions.append(Prediction(probability, choice == right, acts))
        self.pairs[choice, right] += 1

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

    def suggestion(self, target: float) -> OperatingPoint | None:
        """Returns the lowest threshold that can be applied and is shown to reach a precision, if there is one."""
        # A text classifier's choice can have less than a decision model's ever does.
        allowed = [point for point in self.curve if point.threshold >= self.subject.lowest_threshold]
        return statistics.lowest_threshold(allowed, target) if self.enough else None

    @cached_property
    def by_option(self) -> list[OptionRecord]:
        """How each option that was right or was chosen fared, those missed most often first."""
        name, chosen = self.subject.option_name, Counter[str]()
        taken_for = defaultdict[str, Counter[str]](Counter)
        for (choice, right), count in self.pairs.items():
            chosen[name(choice)] += count
            taken_for[name(right) or LATER_OPTION][name(choice)] += count
        records = []
        for option in chosen.keys() | taken_for.keys():
            due, hits = taken_for[option].total(), taken_for[option].pop(option, 0)
            records.append(OptionRecord(option, due, chosen[option], hits, taken_for[option].most_common(3)))
        return sorted(records, key=lambda each: (each.hits - each.due, -each.due, each.name))


@dataclass(frozen=True)
class Calibration:
    """The labels from the random sample, those that were chosen, and those left out, counted by the reason."""

    sample: Evidence
    chosen: Evidence
    left_out: dict[str, int]


def calibrate(subject: Subject, agents: QuerySet[Agent], model: str) -> Calibration:
    sample, chosen, left_out = Evidence(subject), Evidence(subject), Counter[str]()
    requests_seen = set()
    labels = current_labels(
        answered_by(model, "verdict__call__"), subject=subject.key, verdict__call__agent__in=agents
    ).annotate(acts=Exists(Verdict.objects.filter(subject.acting, pk=OuterRef("verdict"))))
    for label in labels.select_related("verdict__call").defer("verdict__call__answers").order_by("-sampled", "-id"):
        verdict = label.verdict
        request = (verdict.call.request_sha256 or label.case, verdict.question)
        if reason := _why_left_out(label, subject, repeated=request in requests_seen):
            left_out[reason] += 1
        elif verdict.probability is not None:
            requests_seen.add(request)
            evidence = sample if label.sampled else chosen
            evidence.add(verdict.choice, verdict.probability, label.option, acts=label.acts)
    return Calibration(sample, chosen, dict(left_out))


def reported(subject: Subject, agents: QuerySet[Agent], model: str) -> Evidence:
    """Returns the evidence of the outcomes that callers reported. They choose which to report, so it is no sample."""
    evidence = Evidence(subject)
    if subject.outcomes:
        verdicts = subject.verdicts(agents).filter(subject.has_outcome, answered_by(model, "call__"), screened=False)
        outcomes = subject.outcomes(verdicts)
        for pk, choice, probability in verdicts.values_list("pk", "choice", "probability"):
            if probability is not None and pk in outcomes:
                evidence.add(choice, probability, outcomes[pk], acts=True)
    return evidence


def _why_left_out(label: Label, subject: Subject, *, repeated: bool) -> str:
    reworded = "on another wording" if subject.wordings else f"from before the {subject.badge}'s conditions changed"
    reasons = {
        "marked “cannot tell” or withdrawn": label.option == CANNOT_TELL,
        "screened": label.verdict.screened,
        "without a probability": label.verdict.probability is None,
        reworded: label.wording != subject.wording,
        "repeating a request that is already counted": repeated,
    }
    return next((reason for reason, applies in reasons.items() if applies), "")

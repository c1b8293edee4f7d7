"""Sets a replay's answers beside the recorded ones. It reads no body."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import median

from agents.ledger.names import Names
from agents.named.outcomes import current_outcomes
from agents.review.labels import CANNOT_TELL, current_labels
from agents.review.models import Replay, ReplayItem
from agents.review.subjects import kind_of
from agents.statistics import Interval, proportion
from agents.subjects import Conclusion
from decisions.ledger import recorded_answers
from decisions.models import Call, Verdict
from decisions.questions import Answer


@dataclass(frozen=True)
class Pair:
    """One decision as it was recorded and as it was replayed."""

    item: ReplayItem
    question: str
    recorded: Conclusion
    replayed: Conclusion
    verdict: Verdict | None = None

    @property
    def verdict_id(self) -> int | None:
        return self.verdict.pk if self.verdict else None

    @property
    def threshold(self) -> float | None:
        return self.verdict.threshold if self.verdict else None

    @property
    def differs(self) -> bool:
        return (self.recorded.choice, self.recorded.acts) != (self.replayed.choice, self.replayed.acts)

    def named(self, names: Names) -> "Pair":
        """Returns the pair with an outside client's names in place of positions."""
        recorded, replayed = (
            replace(said, choice=said.choice and names.option(self.question, said.choice))
            for said in (self.recorded, self.replayed)
        )
        return replace(self, question=names.question(self.question), recorded=recorded, replayed=replayed)


@dataclass(frozen=True)
class Side:
    """How one source did. `slow_ms` is the 95th percentile of its latency."""

    models: list[str]
    sample_accuracy: Interval | None
    chosen_accuracy: Interval | None
    outcome_accuracy: Interval | None
    acted: Interval | None  # The share of decisions that led to an action, at the recorded threshold.
    median_ms: float | None
    slow_ms: int | None
    cost: Decimal | None


@dataclass(frozen=True)
class Comparison:
    """The recorded and the replayed side, over the calls that the replay answered. A disagreement has its label."""

    agreement: Interval | None
    same_action: Interval | None
    sides: tuple[Side, Side]
    questions_left_out: int
    cached: int
    disagreements: list[tuple[Pair, str]]
    calls: int

    @property
    def saved(self) -> Decimal | None:
        """How much less the replayed side cost, or None if it did not or a cost is unknown."""
        recorded, replayed = (side.cost for side in self.sides)
        return recorded - replayed if recorded is not None and replayed is not None and recorded > replayed else None

    @property
    def saved_a_thousand(self) -> Decimal | None:
        return self.saved and self.saved * 1000 / self.calls


def compare(replay: Replay) -> Comparison:
    answered = replay.items.filter(state=ReplayItem.State.ANSWERED)
    items = list(answered.select_related("original").prefetch_related("original__verdicts"))
    pairs = [pair for item in items for pair in _pairs(item)]
    originals = answered.values("original")
    labels = current_labels(verdict__call__in=originals, verdict__screened=False)
    by_verdict = {pair.verdict_id: pair for pair in pairs}
    usable = [label for label in labels.exclude(option=CANNOT_TELL) if label.verdict_id in by_verdict]
    reported = {(each.call_id, each.question): each.option for each in current_outcomes(call__in=originals)}
    outcomes = [(pair, reported[key]) for pair in pairs if (key := (pair.item.original_id, pair.question)) in reported]
    options = {pair.verdict_id: option for pair, option in outcomes} | {
        label.verdict_id: label.option for label in usable
    }
    judged = [pair for pair in pairs if pair.recorded.acts is not None]

    def side(which: str, calls: Sequence[Call | ReplayItem]) -> Side:
        was_right: dict[bool, list[bool]] = {True: [], False: []}
        for label in usable:
            was_right[label.sampled].append(getattr(by_verdict[label.verdict_id], which).choice == label.option)
        latencies = sorted(call.latency_ms for call in calls if call.latency_ms is not None)
        return Side(
            models=sorted({call.served_model or "unnamed" for call in calls}),
            sample_accuracy=proportion(was_right[True]),
            chosen_accuracy=proportion(was_right[False]),
            outcome_accuracy=proportion([getattr(pair, which).choice == option for pair, option in outcomes]),
            acted=proportion([getattr(pair, which).acts for pair in judged]),
            median_ms=median(latencies) if latencies else None,
            slow_ms=latencies[math.ceil(0.95 * len(latencies)) - 1] if latencies else None,
            cost=total_cost(calls),
        )

    return Comparison(
        agreement=proportion([pair.recorded.choice == pair.replayed.choice for pair in pairs]),
        same_action=proportion([_action(pair.recorded) == _action(pair.replayed) for pair in judged]),
        sides=(side("recorded", [item.original for item in items]), side("replayed", items)),
        questions_left_out=sum(item.answers.count(None) for item in items),
        cached=sum("cached" in answer for item in items for answer in item.answers if answer),
        disagreements=[(pair, options.get(pair.verdict_id, "")) for pair in pairs if pair.differs],
        calls=len(items),
    )


def total_cost(calls: Sequence[Call | ReplayItem]) -> Decimal | None:
    """Returns None if any of the costs is unknown."""
    costs = [call.cost for call in calls if call.cost is not None]
    return sum(costs, Decimal(0)) if len(costs) == len(calls) else None


def _pairs(item: ReplayItem) -> list[Pair]:
    """Returns a pair for each question that led to no reviewable verdict, then one for each such verdict."""
    call, recorded, judged = item.original, recorded_answers(item.original), []
    both = zip(recorded, item.answers, strict=True)
    # A question that was refused has no answer to compare with.
    compared = ((name, new) for name, new in both if new and not recorded[name].refused)
    replayed = {name: Answer(new["choice"], dict(new["probabilities"])) for name, new in compared}
    for verdict in call.verdicts.all():
        if kind := kind_of(call, verdict.question):
            behind = kind.questions_behind(verdict)
            answers = [replayed.pop(name) for name in behind if name in replayed]
            if answers and len(answers) == len(behind):
                judged.append(Pair(item, verdict.question, *kind.compare(verdict, answers), verdict))
    return [Pair(item, name, _unjudged(recorded[name]), _unjudged(new)) for name, new in replayed.items()] + judged


def _unjudged(answer: Answer) -> Conclusion:
    return Conclusion(answer.choice, answer.probability)


def _action(conclusion: Conclusion) -> str | None:
    return conclusion.choice if conclusion.acts else None

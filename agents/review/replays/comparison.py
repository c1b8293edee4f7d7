"""A replay's answers beside the recorded ones. It reads no body."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median
from typing import Any

from agents.conversations.purposes import PURPOSES
from agents.review.labels import CANNOT_TELL, current_labels, is_statement
from agents.review.models import Replay, ReplayItem
from agents.review.statistics import Estimate, proportion
from decisions.models import Call, Verdict
from decisions.questions import NO, YES, Answer


@dataclass(frozen=True)
class Said:
    """`acts` is None where no threshold was applied. A statement's `probability` is that it belongs."""

    choice: str | None
    probability: float | None
    acts: bool | None = None


@dataclass(frozen=True)
class Pair:
    item: ReplayItem
    question: str
    recorded: Said
    replayed: Said
    verdict_id: int | None = None

    @property
    def differs(self) -> bool:
        return (self.recorded.choice, self.recorded.acts) != (self.replayed.choice, self.replayed.acts)


@dataclass(frozen=True)
class Side:
    models: list[str]
    sample_accuracy: Estimate | None
    chosen_accuracy: Estimate | None
    median_ms: float | None
    slow_ms: int | None
    cost: Decimal | None


@dataclass(frozen=True)
class Comparison:
    """Both sides cover the same calls: those that the replay answered. A disagreement comes with its label."""

    agreement: Estimate | None
    same_action: Estimate | None
    sides: tuple[Side, Side]
    questions_left_out: int
    cached: int
    disagreements: list[tuple[Pair, str]]


def compare(replay: Replay) -> Comparison:
    answered = replay.items.filter(state=ReplayItem.State.ANSWERED)
    items = list(answered.select_related("original").prefetch_related("original__verdicts"))
    pairs = [pair for item in items for pair in _pairs(item)]
    labels = current_labels().filter(verdict__call__in=answered.values("original")).exclude(option=CANNOT_TELL)
    options, sampled = {}, defaultdict(list)
    by_verdict = {pair.verdict_id: pair for pair in pairs}
    for label in labels.filter(verdict__screened=False):
        if pair := by_verdict.get(label.verdict_id):
            options[pair.verdict_id] = label.option
            sampled[label.sampled].append(pair)

    def side(which: str, calls: Sequence[Call | ReplayItem]) -> Side:
        sample, chosen = (
            proportion([getattr(pair, which).choice == options[pair.verdict_id] for pair in sampled[drawn]])
            for drawn in (True, False)
        )
        return _side(calls, sample, chosen)

    judged = [pair for pair in pairs if pair.recorded.acts is not None]
    return Comparison(
        agreement=proportion([pair.recorded.choice == pair.replayed.choice for pair in pairs]),
        same_action=proportion([_action(pair.recorded) == _action(pair.replayed) for pair in judged]),
        sides=(side("recorded", [item.original for item in items]), side("replayed", items)),
        questions_left_out=sum(item.answers.count(None) for item in items),
        cached=sum("cached" in answer for item in items for answer in item.answers if answer),
        disagreements=[(pair, options.get(pair.verdict_id, "")) for pair in pairs if pair.differs],
    )


def _side(calls: Sequence[Call | ReplayItem], sample: Estimate | None, chosen: Estimate | None) -> Side:
    latencies = sorted(call.latency_ms for call in calls if call.latency_ms is not None)
    costs = [call.cost for call in calls if call.cost is not None]
    return Side(
        models=sorted({call.served_model or "unnamed" for call in calls}),
        sample_accuracy=sample,
        chosen_accuracy=chosen,
        median_ms=median(latencies) if latencies else None,
        slow_ms=latencies[math.ceil(0.95 * len(latencies)) - 1] if latencies else None,
        cost=sum(costs, Decimal(0)) if len(costs) == len(calls) else None,
    )


def _pairs(item: ReplayItem) -> Iterator[Pair]:
    """A statement is one decision, however many conditions it has. Any other question is its own."""
    call = item.original
    both = {
        old["id"]: (_answer(old), _answer(new) if new else None)
        for old, new in zip(call.answers, item.answers, strict=True)
    }
    verdicts = {verdict.question: verdict for verdict in call.verdicts.all()}
    conditions = defaultdict(list)
    for name, (old, new) in both.items():
        statement = verdicts.get(name.rpartition("_")[0])
        if statement and is_statement(statement):
            conditions[statement].append(new)
        elif new:
            verdict = verdicts.get(name) if call.purpose in PURPOSES else None
            yield Pair(item, name, _said(old, verdict), _said(new, verdict), verdict.pk if verdict else None)
    for statement, answers in conditions.items():
        if all(answers):
            product = math.prod(_chance_of_yes(answer) for answer in answers if answer)
            recorded, replayed = _belongs(statement.probability or 0, statement), _belongs(product, statement)
            yield Pair(item, statement.question, recorded, replayed, statement.pk)


def _answer(stored: dict[str, Any]) -> Answer:
    return Answer(stored["choice"], dict(stored["probabilities"]))


def _said(answer: Answer, verdict: Verdict | None) -> Said:
    acts = PURPOSES[verdict.call.purpose].acts_on(answer, verdict.threshold) if verdict else None
    return Said(answer.choice, answer.probability, acts)


def _belongs(probability: float, statement: Verdict) -> Said:
    accepted = probability >= statement.threshold
    return Said(YES if accepted else NO, probability, accepted)


def _chance_of_yes(answer: Answer) -> float:
    return answer.probabilities.get(YES, float(answer.choice == YES))


def _action(said: Said) -> str | None:
    return said.choice if said.acts else None

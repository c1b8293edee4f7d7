"""Turns a measurement's answers into figures: accuracy, thresholds, a confusion matrix and the worst mistakes."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from django.db.models import Count, F, Func, JSONField, Value
from django.db.models.lookups import Exact

from agents import statistics
from agents.named.models import MeasuredExample, Measurement
from agents.statistics import Interval, OperatingPoint, Prediction
from decisions.questions import Questions

TARGETS = (0.8, 0.9, 0.95, 0.99)
MOST_OPTIONS_IN_A_MATRIX = 14
SHADES = 4
# Stands for a text classifier's refusal to choose. An option's name cannot end with a space, so none is taken for it.
NO_ANSWER = "no answer "


class Result(NamedTuple):
    """One example's label for a question, and what the model answered."""

    label: str
    answer: str
    probability: float | None
    example_id: int | None
    call_id: int | None

    @property
    def right(self) -> bool:
        return self.answer == self.label


class Suggestion(NamedTuple):
    """The lowest threshold above which answers are right `target` of the time, or why there is none."""

    target: float
    point: OperatingPoint | None
    why_not: str


class OptionRow(NamedTuple):
    """How often an option was the label, was the answer, and was both; and the commonest wrong answer, with a count."""

    option: str
    labelled: int
    answered: int
    right: int
    taken_for: tuple[str, int] | None


class Cell(NamedTuple):
    """A count in the matrix. `answer` is None in the column for all other answers. `shade` grows with its row share."""

    answer: str | None
    count: int  # type: ignore[assignment]
    right: bool
    shade: int


@dataclass(frozen=True)
class Matrix:
    """A confusion matrix of a size that can be read. It is `partial` if it leaves out options that were in play."""

    columns: list[str]
    rows: list[tuple[str, list[Cell]]]
    partial: bool


@dataclass(frozen=True)
class Report:
    """The figures for one question, from at least one result."""

    question: str
    options: tuple[str, ...]
    results: list[Result]

    @cached_property
    def accuracy(self) -> Interval:
        return statistics.wilson(sum(each.right for each in self.results), len(self.results))

    @cached_property
    def predictions(self) -> list[Prediction]:
        """None from a route that gives no probabilities. A refusal to choose is never accepted."""
        if all(each.probability is None for each in self.results):
            return []
        return [
            Prediction(1 if each.probability is None else each.probability, each.right, acts=each.answer != NO_ANSWER)
            for each in self.results
        ]

    @property
    def stated(self) -> float | None:
        """The mean probability that the model gave its answers. If it is well calibrated, this is its accuracy."""
        stated = [each.probability for each in self.results if each.probability is not None]
        return fmean(stated) if stated else None

    def at(self, threshold: float) -> OperatingPoint | None:
        return statistics.point_at(self.predictions, threshold)

    @cached_property
    def suggestions(self) -> list[Suggestion]:
        curve = statistics.precision_curve(self.predictions)
        points = {target: statistics.lowest_threshold(curve, target) for target in TARGETS}
        return [Suggestion(target, point, "" if point else self._why_none(target)) for target, point in points.items()]

    @cached_property
    def pairs(self) -> Counter[tuple[str, str]]:
        """How often each label got each answer."""
        return Counter((each.label, each.answer) for each in self.results)

    @cached_property
    def confusions(self) -> list[tuple[tuple[str, str], int]]:
        """The pairs that are mistakes, from the commonest down."""
        return [(pair, count) for pair, count in self.pairs.most_common() if pair[0] != pair[1]]

    @cached_property
    def mistakes(self) -> list[Result]:
        """The wrong answers, from the most confident down."""
        return sorted((each for each in self.results if not each.right), key=lambda each: -(each.probability or 0))

    @cached_property
    def by_option(self) -> list[OptionRow]:
        """A row for each option, from the one that is found least often. Those without examples come last."""
        labelled, answered = (Counter(getattr(each, side) for each in self.results) for side in ("label", "answer"))
        commonest = {label: (answer, count) for (label, answer), count in reversed(self.confusions)}
        rows = [
            OptionRow(option, labelled[option], answered[option], self.pairs[option, option], commonest.get(option))
            for option in self.options
        ]
        return sorted(rows, key=lambda row: row.right / row.labelled if row.labelled else 2)

    @cached_property
    def matrix(self) -> Matrix:
        """Every option if there are few. Of many, those in the commonest confusions, with each pair side by side."""
        shown = list(self.options)
        if len(shown) > MOST_OPTIONS_IN_A_MATRIX:
            confused = [option for pair, _ in self.confusions for option in pair if option != NO_ANSWER]
            in_play = dict.fromkeys([*confused, *(row.option for row in self.by_option if row.labelled)])
            shown = list(in_play)[:MOST_OPTIONS_IN_A_MATRIX]
        answers: list[str | None] = list(shown)
        if any(label in shown and answer not in shown for label, answer in self.pairs):
            answers.append(None)
        return Matrix(
            columns=["any other" if answer is None else answer for answer in answers],
            rows=[(label, self._cells(label, answers)) for label in shown],
            partial=any(label not in shown for label, _ in self.pairs),
        )

    def whole_matrix(self) -> Iterator[list[Any]]:
        """Yields a header, and then a row for each label."""
        answers = [*self.options, *{answer for _, answer in self.pairs} - set(self.options)]
        yield ["label \\ answer", *answers]
        yield from ([label, *(self.pairs[label, answer] for answer in answers)] for label in self.options)

    def _cells(self, label: str, answers: list[str | None]) -> list[Cell]:
        counts = Counter[str | None]()
        for (its_label, answer), count in self.pairs.items():
            counts[answer if answer in answers else None] += count * (its_label == label)
        whole = counts.total() or 1
        return [Cell(each, counts[each], each == label, math.ceil(SHADES * counts[each] / whole)) for each in answers]

    def _why_none(self, target: float) -> str:
        if len(self.results) < (fewest := statistics.fewest_labels_for(target)):
            return f"It takes at least {fewest:,} examples to show that."
        return "No threshold can be shown to meet that."


def reports_on(items: Iterable[MeasuredExample], questions: Questions) -> list[Report]:
    """Returns a report on each question for which one of these answered examples has a label."""
    results: dict[str, list[Result]] = {name: [] for name in questions}
    for item in items:
        for name, label in item.labels.items():
            choice, probability = item.answers[name]
            results[name].append(Result(label, choice or NO_ANSWER, probability, item.example_id, item.call_id))
    return [Report(name, questions[name].option_names, found) for name, found in results.items() if found]


def reports_of(measurement: Measurement) -> list[Report]:
    answered = measurement.items.filter(state=MeasuredExample.State.ANSWERED).order_by("pk")
    return reports_on(answered, measurement.version.questions)


def accuracies_of(measurement: Measurement) -> dict[str, Interval]:
    """Returns each question's accuracy so far. The database counts, so that a list of measurements stays quick."""
    answered, accuracies = measurement.items.filter(state=MeasuredExample.State.ANSWERED), {}
    for name in measurement.version.questions:
        right = Exact(_member(_member(F("answers"), name), 0), _member(F("labels"), name))
        counts = answered.filter(labels__has_key=name).aggregate(all=Count("id"), right=Count("id", filter=right))
        if counts["all"]:
            accuracies[name] = statistics.wilson(counts["right"], counts["all"])
    return accuracies


def _member(value: F | Func, key: str | int) -> Func:
    """Django's own lookup would take a question called "1" for a place in an array."""
    return Func(value, Value(str(key)), function="jsonb_extract_path", output_field=JSONField())


def as_json(report: Report, threshold: float, mistakes: int | None = None) -> dict[str, Any]:
    """Returns a report as the API and the command give it, with so many of its mistakes."""
    return {
        "accuracy": report.accuracy.value,
        "interval": [report.accuracy.low, report.accuracy.high],
        "count": report.accuracy.count,
        "stated": report.stated,
        "at_threshold": _point(report.at(threshold)),
        "suggested": {f"{each.target:g}": _point(each.point) for each in report.suggestions},
        "confusion": [
            {"label": label, "answer": _choice(answer), "count": count}
            for (label, answer), count in report.pairs.most_common()
        ],
        "mistakes": [each._asdict() | {"answer": _choice(each.answer)} for each in report.mistakes[:mistakes]],
    }


def _choice(answer: str) -> str | None:
    return None if answer == NO_ANSWER else answer


def _point(point: OperatingPoint | None) -> dict[str, float] | None:
    if point is None:
        return None
    return {"threshold": point.threshold, "accepted": point.coverage.value, "right": point.precision.value}

"""
Measures how well an agent's route decides labelled cases.

A file of cases has one JSON object a line. The model-labelled sets that ship with Meshsite are in `cases/`.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError, validate_call

from agents.conversations.purposes import PURPOSES, Purpose
from agents.conversations.purposes.lessons import with_purpose_lessons
from agents.conversations.purposes.thresholds import Thresholds
from agents.documents.kinds import text_of
from decisions.askers import Asker
from decisions.door import decide
from decisions.errors import CallFailed
from decisions.questions import Answers, Questions
from decisions.routing import route_for

SHIPPED = Path(__file__).parent / "cases"
HELD_OUT, TUNING = "held-out", "tuning"
# These calls have a purpose of their own and no verdicts, so they never enter a real purpose's calibration.
LEDGER_PURPOSE = "accuracy"


class BadCases(Exception):
    """A file of cases cannot be used. The message names the line and the cause."""


class _Line(BaseModel):
    purpose: str
    inputs: dict[str, Any]
    expected: Any
    option: str | None = None


@dataclass(frozen=True)
class Expectation:
    """The questions that settle one action, and the option that should cause it. None is the cautious path."""

    questions: list[str]
    expected: str | None


@dataclass(frozen=True)
class Case:
    """One line of a file: what to ask, and what should come of it. `option` is a negative's right option, if given."""

    purpose: Purpose
    line: int
    inputs: dict[str, Any]
    state: dict[str, Any]
    questions: Questions
    expectations: list[Expectation]
    option: str | None = None


def shipped_cases(set_name: str) -> list[Case]:
    return [case for name in PURPOSES for case in read_cases(SHIPPED / set_name / f"{name}.jsonl")]


def read_cases(path: Path) -> list[Case]:
    if (text := text_of(path.read_bytes())) is None:
        raise BadCases(f"{path.name} is not a text file.")
    cases = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            cases += [_case(number, _Line.model_validate_json(line))] if line.strip() else []
        except ValueError as error:
            raise BadCases(f"{path.name}, line {number}: {_cause(error)}") from None
    return cases


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return ": ".join([*map(str, first["loc"]), first["msg"]])


def _case(number: int, line: _Line) -> Case:
    if not (purpose := PURPOSES.get(line.purpose)):
        raise ValueError(f"There is no purpose {line.purpose!r}.")
    try:
        state, questions = validate_call(purpose.prompt)(**line.inputs)
    except KeyError as error:
        raise ValueError(f"{purpose.name} does not know {error}.") from None
    if not questions:
        raise ValueError("The inputs leave nothing to ask.")
    expect = _each_item if purpose.itemised else _as_a_whole
    return Case(purpose, number, line.inputs, state, questions, expect(purpose, questions, line.expected), line.option)


def _each_item(purpose: Purpose, questions: Questions, expected: object) -> list[Expectation]:
    items = list(questions)
    if not isinstance(expected, list) or any(item not in items for item in expected):
        raise ValueError(f"`expected` must list the items to act on, out of {json.dumps(items)}.")
    (action,) = purpose.actions
    return [Expectation([item], action if item in expected else None) for item in items]


def _as_a_whole(purpose: Purpose, questions: Questions, expected: Any) -> list[Expectation]:
    actions = [option for option in next(iter(questions.values())).option_names if purpose.words_for(option)]
    if expected not in [*actions, None]:
        raise ValueError(f"`expected` must be one of {json.dumps(actions)}, or null for no action.")
    return [Expectation(list(questions), expected)]


@dataclass(frozen=True)
class CaseResult:
    """How one expectation fared. `right` ignores the threshold, and `action` is what the threshold let through."""

    case: Case
    expectation: Expectation
    call_id: int | None
    model: str = ""
    error: str = ""
    choice: str | None = None
    probability: float | None = None
    right: bool = False
    reached: bool = False
    action: str | None = None
    threshold: float | None = None


class Proportion(NamedTuple):
    part: int
    whole: int

    @classmethod
    def of(cls, flags: Sequence[bool]) -> "Proportion":
        return cls(sum(flags), len(flags))

    @property
    def ratio(self) -> float | None:
        return self.part / self.whole if self.whole else None


def figures(results: Sequence[CaseResult]) -> dict[str, Proportion]:
    """Sums up the results. A failed call is never right, and is no negative, where it would pass for a correct "no"."""
    positives = [result for result in results if result.expectation.expected]
    negatives = [result for result in results if not result.expectation.expected and not result.error]
    return {
        "accuracy": Proportion.of([result.right for result in results]),
        "reached": Proportion.of([result.reached for result in results]),
        "precision": Proportion.of([result.right for result in results if result.reached]),
        "wrong_actions": Proportion.of([result.action is not None for result in negatives]),
        "fired": Proportion.of([result.action == result.expectation.expected for result in positives]),
        "misfired": Proportion.of([result.action not in (None, result.expectation.expected) for result in positives]),
        "failed": Proportion.of([bool(result.error) for result in results]),
    }


async def try_case(case: Case, asker: Asker, thresholds: Thresholds, *, foreign_names: bool) -> list[CaseResult]:
    """Makes one call, and returns a result for each of the case's expectations. Raises NoRoute and AuditError."""
    try:
        route = await route_for(asker, native_for=case.purpose.native_for, wait=True)
        decision = await decide(
            asker,
            purpose=LEDGER_PURPOSE,
            state=case.state,
            questions=with_purpose_lessons(case.purpose, case.questions, route),
            route=route,
            patient=True,
            foreign_names=foreign_names,
        )
    except CallFailed as error:
        return [CaseResult(case, expectation, error.call_id, error=str(error)) for expectation in case.expectations]
    call, threshold = decision.call, thresholds.for_answers(decision.answers)
    model = call.served_model or call.requested_model
    return [
        _compare(case, expectation, decision.answers, threshold, call.pk, model) for expectation in case.expectations
    ]


def _compare(
    case: Case, expectation: Expectation, answers: Answers, threshold: float, call_id: int, model: str
) -> CaseResult:
    deciding = {name: answers[name] for name in expectation.questions}
    first = deciding[expectation.questions[0]]
    abstained = any(answer.choice is None for answer in deciding.values())
    return CaseResult(
        case,
        expectation,
        call_id,
        model,
        choice=first.choice,
        probability=first.probability,
        right=not abstained and case.purpose.action(deciding, threshold=0) == expectation.expected,
        reached=all(answer.reaches(threshold) for answer in deciding.values()),
        action=case.purpose.action(deciding, threshold),
        threshold=threshold,
    )

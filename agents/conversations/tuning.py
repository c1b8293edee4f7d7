"""Turns a purpose's tuning cases into examples that the built-in model can be taught from."""

from typing import Any, NamedTuple

from agents.conversations.accuracy import SHIPPED, TUNING, BadCases, Case, read_cases
from agents.conversations.purposes import Purpose
from decisions.questions import Question


class TuningExample(NamedTuple):
    """One question of one case, with the option that is right. `name` is the standard question that it teaches."""

    line: int
    state: dict[str, Any]
    name: str
    question: Question
    option: str


def tuning_examples(purpose: Purpose) -> list[TuningExample]:
    """Raises BadCases for a negative that leaves its right option open."""
    return [
        TuningExample(
            case.line,
            case.state,
            purpose.taught_as(name),
            case.questions[name],
            expectation.expected or _cautious_option(case, case.questions[name]),
        )
        for case in read_cases(SHIPPED / TUNING / f"{purpose.name}.jsonl")
        for expectation in case.expectations
        for name in expectation.questions
    ]


def _cautious_option(case: Case, question: Question) -> str:
    cautious = [option for option in question.option_names if not case.purpose.words_for(option)]
    if len(cautious) == 1:
        return cautious[0]
    if case.option not in cautious:
        raise BadCases(f"{case.purpose.name}.jsonl, line {case.line}: `option` must be one of {', '.join(cautious)}.")
    return case.option

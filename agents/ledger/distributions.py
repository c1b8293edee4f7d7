"""Pairs each question of a call with its answer, in the form that pages draw."""

from contextlib import suppress
from dataclasses import dataclass

from agents.ledger.names import named_answers, named_verdict, names_of, version_of
from agents.named.rows import plain
from agents.web.bars import Bars, bars_of
from decisions.models import Call, Verdict
from decisions.questions import BACKTICKED, Answer, Asked, Choice, Question, Readable, Score, part_at

LONGEST_QUOTE = 400
MOST_QUOTES = 3


@dataclass(frozen=True)
class Distribution:
    """
    One question and how its probability fell among the options.

    `words` is its text, `quotes` the parts of the state that it names, and `labels` its options' descriptions. `answer`
    is None if the call was not answered.
    """

    name: str
    words: str
    quotes: dict[str, str]
    labels: dict[str, str]
    answer: Answer | None
    bars: Bars | None
    uncalibrated: bool


def distributions_of(call: Call, asked: Asked | None, verdicts: list[Verdict]) -> list[Distribution]:
    """Returns each question of a call, under its name. `verdicts` are as they are stored."""
    version, names = version_of(call), names_of(call, asked)
    answers = named_answers(call, names)
    questions, state = (asked.questions, asked.state) if asked else ({}, "")
    questions = version.questions if version else questions
    named = (named_verdict(verdict, names) for verdict in verdicts)
    thresholds = {verdict.question: {verdict.choice: verdict.threshold} for verdict in named if verdict.threshold}
    return [
        _distribution(name, questions.get(name), state, answers.get(name), thresholds.get(name))
        for name in answers or questions
    ]


def _distribution(
    name: str, question: Question | None, state: Readable, answer: Answer | None, thresholds: dict[str, float] | None
) -> Distribution:
    words, labels = plain(question and question.instructions), _labels(question)
    bars = None
    if answer and answer.probabilities:
        bars = bars_of(answer.probabilities, answer.choice, labels=labels, thresholds=thresholds)
    uncalibrated = answer is not None and answer.choice is not None and answer.probability is None
    return Distribution(name, words, _quotes(words, state), labels, answer, bars, uncalibrated)


def _labels(question: Question | None) -> dict[str, str]:
    if isinstance(question, Score):
        return {name: plain(level) for name, level in zip(question.option_names, question.levels, strict=True)}
    if isinstance(question, Choice):
        return {name: plain(meaning) for name, meaning in question.options.items() if meaning}
    return {}


def _quotes(words: str, state: Readable) -> dict[str, str]:
    """Returns the parts of the state that a question names in backticks, by their paths."""
    parts = {}
    for path in BACKTICKED.findall(words)[:MOST_QUOTES]:
        with suppress(LookupError):
            parts[path] = plain(part_at(state, path))
    return {path: text[:LONGEST_QUOTE] + "…" * (len(text) > LONGEST_QUOTE) for path, text in parts.items() if text}

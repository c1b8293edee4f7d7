"""What a call asked, recovered from its request for as long as that is kept."""

import json
from dataclasses import dataclass
from typing import Any

from decisions.ledger import recorded_answers
from decisions.models import Call
from decisions.questions import NO, YES, Answer, Choice, Question, Readable, Score, YesNo


@dataclass(frozen=True)
class Asked:
    """Ready for `decide(state=..., questions=...)`."""

    state: Readable
    questions: dict[str, Question]


def recover(call: Call, request: bytes) -> Asked | None:
    """None for bytes that are not a request of ours. To show the result to someone, get them by `bodies.read_body`."""
    try:
        document = json.loads(request)
        return _native(document) if call.native else _classified(document, call.answers)
    except (ValueError, LookupError, TypeError):
        return None


def named_answers(call: Call, asked: Asked | None) -> dict[str, Answer]:
    """The call's answers. Where the ledger holds only positions, the request gives the names back."""
    answers = recorded_answers(call)
    if asked is None or len(asked.questions) != len(answers):
        return answers
    named = {}
    for (name, question), answer in zip(asked.questions.items(), answers.values(), strict=True):
        positions = {f"#{n}": option for n, option in enumerate(question.option_names, 1)}
        options = positions if list(answer.probabilities) == list(positions) else {}
        choice = answer.choice and options.get(answer.choice, answer.choice)
        probabilities = {options.get(option, option): p for option, p in answer.probabilities.items()}
        named[name] = Answer(choice, probabilities, answer.screened, answer.cached)
    return named


def question_from(document: dict[str, Any]) -> Question:
    """The reverse of `systemone.question_document`."""
    instructions, criteria = document.get("instructions"), document.get("criteria")
    if document["type"] == Choice.kind:
        return Choice(instructions, document["criteria"])
    if document["type"] == Score.kind:
        return Score(instructions, document["criteria"])
    sides = criteria or {}
    topic, topic_part = document.get("topic") or "", document.get("topic_part") or ""
    return YesNo(instructions, sides.get("true"), sides.get("false"), topic, topic_part)


def _native(document: dict[str, Any]) -> Asked:
    return Asked(document["state"], {name: question_from(asked) for name, asked in document["questions"].items()})


def _classified(document: dict[str, Any], answers: list[dict[str, Any]]) -> Asked:
    """A classifier is sent neither ids nor types. They come from the answers, which a failed call lacks."""
    message = json.loads(document["messages"][-1]["content"])
    questions = {}
    for position, (field, asked) in enumerate(message["questions"].items()):
        answer = answers[position] if answers else {"id": field, "type": ""}
        questions[answer["id"]] = _unlettered(asked["question"], list(asked["options"].values()), answer["type"])
    return Asked(message["state"], questions)


def _unlettered(instructions: Readable | None, meanings: list[Any], kind: str) -> Question:
    options: dict[str, Any] = {}
    for meaning in meanings:
        if isinstance(meaning, str | dict):
            options |= {meaning: None} if isinstance(meaning, str) else meaning
    if kind == Score.kind or len(options) != len(meanings):
        return Score(instructions, meanings)
    if kind != Choice.kind and list(options) == [YES, NO]:
        return YesNo(instructions, options[YES], options[NO])
    return Choice(instructions, options)

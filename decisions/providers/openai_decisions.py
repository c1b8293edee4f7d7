"""
OpenAI's Decisions format, which Meshsite speaks as a client of OpenAI and as a server in the gateway.

Replies are translated to and from System One's, so that one set of checks and formulas serves both formats.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from decisions.errors import CallFailed, ErrorKind
from decisions.providers.openai_request import (
    ANY_QUESTION,
    NO_MEANS,
    YES_MEANS,
    AnyAsking,
    Choosing,
    DecisionsRequest,
    Scoring,
)
from decisions.providers.strict_json import encode
from decisions.questions import Asked, Choice, Question, Questions, Readable, Score

# OpenAI's limits on one JSON part. What is past them is sent as text.
JSON_BYTES, JSON_VALUES, JSON_LEVELS = 256 * 1024, 10_000, 32


class DecisionsReply(BaseModel):
    model: str
    answers: list[dict[str, Any]]
    usage: dict[str, Any]


def encode_request(model: str, state: Readable, questions: Questions) -> bytes:
    content = _content(state)
    given = content if isinstance(content, str) else [{"role": "user", "content": content}]
    asked = [{"name": name, **_question_document(question)} for name, question in questions.items()]
    return encode({"model": model, "input": given, "questions": asked})


def decode_request(document: dict[str, Any]) -> Asked:
    """Reads back what `encode_request` wrote. Whatever had to be sent as text comes back as text."""
    return DecisionsRequest.model_validate(document).asked()


def as_system_one(document: dict[str, Any], questions: Questions) -> dict[str, Any]:
    """Returns OpenAI's reply in System One's shape, for its checks. Raises CallFailed if the answers are misplaced."""
    answers = document.get("answers")
    if not isinstance(answers, list) or len(answers) != len(questions):
        raise CallFailed(ErrorKind.MALFORMED, "The reply does not have one answer for each question.")
    paired = dict(zip(questions, answers, strict=True))
    if any(isinstance(answer, dict) and answer.get("name") not in (None, name) for name, answer in paired.items()):
        raise CallFailed(ErrorKind.MALFORMED, "The reply's answers are not in the order of the questions.")
    return document | {"answers": {name: _system_one_answer(answer) for name, answer in paired.items()}}


def reply_to(request: DecisionsRequest, reply: dict[str, Any]) -> dict[str, Any]:
    """Returns the gateway's System One `reply` in OpenAI's shape. It requires every count, so unknown ones are 0."""
    usage = {"input_tokens": 0, "output_tokens": 0} | reply["usage"]
    usage |= {
        "total_tokens": usage["input_tokens"] + usage["output_tokens"],
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    pairs = zip(request.questions, reply["answers"].values(), strict=True)
    return reply | {"answers": [_openai_answer(asking, answer) for asking, answer in pairs], "usage": usage}


def _question_document(question: Question) -> dict[str, Any]:
    instructions = question.instructions or ANY_QUESTION
    if isinstance(question, Choice):
        choices = [{"value": name} | _described(meaning) for name, meaning in question.options.items()]
        return {"type": "choice", "instructions": _content(instructions), "choices": choices}
    if isinstance(question, Score):
        levels = [{"label": str(position)} | _described(level) for position, level in enumerate(question.levels)]
        return {"type": "score", "instructions": _content(instructions), "levels": levels}
    sides = {YES_MEANS: question.yes, NO_MEANS: question.no}
    meanings = "".join(lead + _text(meaning) for lead, meaning in sides.items() if meaning)
    return {"type": "predicate", "instructions": _text(instructions) + meanings if meanings else _content(instructions)}


def _described(meaning: Readable | None) -> dict[str, str]:
    return {} if meaning is None else {"description": _text(meaning)}


def _text(value: Readable) -> str:
    return value if isinstance(value, str) else encode(value).decode()


def _content(value: Readable) -> str | list[dict[str, Any]]:
    """Returns a JSON part for an object or a list of objects, if it is within the limits, and otherwise text."""
    objects = [value] if isinstance(value, Mapping | str) else value
    if all(isinstance(one, Mapping) for one in objects) and _fits_a_json_part(value):
        return [{"type": "input_json", "data": value}]
    return _text(value)


def _fits_a_json_part(value: Readable) -> bool:
    level: list[Any] = [value]
    values = 1
    for _ in range(JSON_LEVELS):
        containers = [one for one in level if isinstance(one, Mapping | list | tuple)]
        level = [member for one in containers for member in (one.values() if isinstance(one, Mapping) else one)]
        values += len(level)
    too_deep = any(isinstance(one, Mapping | list | tuple) for one in level)
    return not too_deep and values <= JSON_VALUES and len(encode(value)) <= JSON_BYTES


def _system_one_answer(answer: Any) -> Any:
    match answer:
        case {"type": "predicate"}:
            return {"type": "noul", "noul": answer.get("probability")}
        case {"probabilities": list(entries)} if all(isinstance(entry, dict) for entry in entries):
            by_option = {str(entry.get("value")): entry.get("probability") for entry in entries}
            return answer | {"probabilities": by_option if len(by_option) == len(entries) else None}
    return answer


def _openai_answer(asking: AnyAsking, answer: dict[str, Any]) -> dict[str, Any]:
    own = {field: value for field, value in answer.items() if field not in ("noul", "legend")}
    own |= {"type": asking.type, "name": asking.name}
    if isinstance(asking, Choosing):
        values = dict(zip(answer["probabilities"], (option.value for option in asking.choices), strict=True))
        listed = [{"value": values[name], "probability": p} for name, p in answer["probabilities"].items()]
        return own | {"choice": values[answer["choice"]], "probabilities": listed}
    if isinstance(asking, Scoring):
        weights = enumerate(answer["probabilities"].values())
        listed = [{"value": n, "label": asking.levels[n].label, "probability": p} for n, p in weights]
        return own | {"probabilities": listed}
    return own | {"probability": answer["noul"]}

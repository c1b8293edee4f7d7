"""
A System One reply with every field that the official client requires. Sources leave some out, and those are worked
out from the probabilities by the protocol's own formulas. Probabilities and usage are only ever passed on.
"""

import json
from typing import Any

from decisions.door import Decision
from decisions.providers.usage import is_number_within, read_usage
from decisions.questions import YES, Answer, Choice, Question, Questions, Score

# Rounded probabilities can put a score a little past the top level.
SCORE_SLACK = 1.1


def reply_for(decision: Decision, questions: Questions) -> dict[str, Any]:
    upstream = json.loads(decision.response)
    usage = read_usage(upstream)
    cost = None if usage.cost is None else float(usage.cost)
    reported = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "cost": cost}
    return {
        "model": decision.call.served_model or decision.call.requested_model,
        "answers": {
            name: _answer(question, decision.answers[name], upstream["answers"][name])
            for name, question in questions.items()
        },
        "usage": {name: value for name, value in reported.items() if value is not None},
    }


def _answer(question: Question, answer: Answer, upstream: dict[str, Any]) -> dict[str, Any]:
    marks = {mark: True for mark, present in (("screened", answer.screened), ("cached", answer.cached)) if present}
    weights = list(answer.probabilities.values())
    fields: dict[str, Any]
    if isinstance(question, Choice):
        fields = {
            "choice": answer.choice,
            "confidence": _given(upstream.get("confidence"), 1, otherwise=_choice_confidence(weights)),
            "probabilities": answer.probabilities,
        }
    elif isinstance(question, Score):
        expected = sum(level * weight for level, weight in enumerate(weights))
        fields = {
            "score": _given(upstream.get("score"), (len(weights) - 1) * SCORE_SLACK, otherwise=expected),
            "confidence": _given(upstream.get("confidence"), 1, otherwise=_score_confidence(weights)),
            "legend": dict(zip(question.option_names, question.levels, strict=True)),
            "probabilities": answer.probabilities,
        }
    else:
        fields = {"noul": answer.probabilities[YES]}
    return {"type": question.kind, **fields, **marks}


def _given(value: object, most: float, *, otherwise: float) -> float:
    return float(value) if is_number_within(value, 0, most) else round(otherwise, 12)


def _choice_confidence(weights: list[float]) -> float:
    even = 1 / len(weights)
    return max(0.0, (max(weights) - even) / (1 - even)) if len(weights) > 1 else 1.0


def _score_confidence(weights: list[float]) -> float:
    if (levels := len(weights)) == 1:
        return 1.0
    likeliest = weights.index(max(weights))
    distance = sum(weight * abs(level - likeliest) for level, weight in enumerate(weights))
    even_distance = sum(abs(level - (levels - 1) / 2) for level in range(levels)) / levels
    return max(0.0, 1 - distance / even_distance)

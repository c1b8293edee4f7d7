"""Writes replies in System One's format, for the gateway and the built-in model."""

from typing import Any

from pydantic import BaseModel, Field

from decisions.providers.usage import is_number_within, read_usage
from decisions.questions import YES, Answer, Answers, Choice, Question, Questions, Score

# Rounded probabilities can put a score a little past the top level.
SCORE_SLACK = 1.1


class SystemOneReply(BaseModel):
    model: str
    answers: dict[str, dict[str, Any]]
    usage: dict[str, float]


class ServedModel(BaseModel):
    name: str
    description: str
    release_date: str


class ServedModels(BaseModel):
    models: list[ServedModel]
    data: list[dict[str, Any]] = Field(description="The same, as OpenAI's clients read it.")


def reply_document(model: str, questions: Questions, answers: Answers, upstream: dict[str, Any]) -> dict[str, Any]:
    """Returns the `upstream` provider's reply as the gateway passes it on, with every field that clients require."""
    usage = read_usage(upstream)
    cost = None if usage.cost is None else float(usage.cost)
    reported = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "cost": cost}
    documents = {name: answer_document(question, answers[name]) for name, question in questions.items()}
    for name, document in documents.items():
        # The provider's own figures stand, where it gave any that are possible.
        for field, most in (("confidence", 1), ("score", (len(answers[name].probabilities) - 1) * SCORE_SLACK)):
            if field in document:
                given = upstream["answers"][name].get(field)
                document[field] = float(given) if is_number_within(given, 0, most) else round(document[field], 12)
    return {"model": model, "answers": documents, "usage": {name: n for name, n in reported.items() if n is not None}}


def answer_document(question: Question, answer: Answer) -> dict[str, Any]:
    """Returns an answer as it stands in a reply. `confidence` and `score` come from the format's own formulas."""
    weights = list(answer.probabilities.values())
    fields: dict[str, Any]
    if isinstance(question, Choice):
        fields = {
            "choice": answer.choice,
            "confidence": _choice_confidence(weights),
            "probabilities": answer.probabilities,
        }
    elif isinstance(question, Score):
        fields = {
            "score": sum(level * weight for level, weight in enumerate(weights)),
            "confidence": _score_confidence(weights),
            "legend": dict(zip(question.option_names, question.levels, strict=True)),
            "probabilities": answer.probabilities,
        }
    else:
        fields = {"noul": answer.probabilities[YES]}
    marks = {"screened": answer.screened, "cached": answer.cached, "lesson": answer.lesson}
    return {"type": question.kind, **fields, **{mark: value for mark, value in marks.items() if value}}


def _choice_confidence(weights: list[float]) -> float:
    """How far the likeliest option stands above an even share, from 0 to 1."""
    even = 1 / len(weights)
    return max(0.0, (max(weights) - even) / (1 - even)) if len(weights) > 1 else 1.0


def _score_confidence(weights: list[float]) -> float:
    """How closely the probability gathers round the likeliest level, from 0 (an even spread) to 1."""
    likeliest, levels = weights.index(max(weights)), len(weights)
    spread = sum(weight * abs(level - likeliest) for level, weight in enumerate(weights))
    even_spread = sum(abs(level - (levels - 1) / 2) for level in range(levels)) / levels
    return max(0.0, 1 - spread / even_spread) if levels > 1 else 1.0

"""Replies to the model server's requests: for answers, with or without lessons, for features, and for embeddings."""

import asyncio
import hashlib
from typing import Any

import numpy as np
from pydantic import BaseModel

from decisions.builtin.features import Features, pack
from decisions.builtin.model import Model, ModelUse
from decisions.builtin.parts import State, flatten
from decisions.builtin.schema import EmbeddingsRequest, FeaturesRequest
from decisions.builtin.untaught import answer_untaught, single_prompt
from decisions.providers.systemone import SystemOneRequest
from decisions.providers.systemone_replies import answer_document
from decisions.questions import Answer, Question

LEAST_PROBABILITY = 1e-9


async def reply_to(model: Model, request: BaseModel) -> dict[str, Any]:
    match request:
        case FeaturesRequest():
            return await features(model, request)
        case EmbeddingsRequest():
            return await embeddings(model, request)
    assert isinstance(request, SystemOneRequest)
    return await answer(model, request)


async def answer(model: Model, request: SystemOneRequest) -> dict[str, Any]:
    state = State(request.state)
    async with asyncio.TaskGroup() as tasks:
        use = ModelUse(model, tasks)
        pending = {}
        for name, question in request.asked().questions.items():
            pending[name] = tasks.create_task(_answer(model, use, state, question))
            await asyncio.sleep(0)  # Other callers get in between the questions of a large request.
    answers = {name: task.result() for name, task in pending.items()}
    lessons = {document["lesson"] for document in answers.values() if "lesson" in document}
    return {"model": _served_name(model.name, lessons), "answers": answers, "usage": use.usage()}


async def features(model: Model, request: FeaturesRequest) -> dict[str, Any]:
    async with asyncio.TaskGroup() as tasks:
        pending = []
        for asked in (each.asked() for each in request.requests):
            for question in asked.questions.values():
                use = ModelUse(model, tasks, background=True)
                work = _features(use, State(asked.state), question, untaught=request.untaught, hidden=request.hidden)
                pending.append(tasks.create_task(work))
                await asyncio.sleep(0)
    return {"features": [task.result()[0].to_json() for task in pending]}


async def embeddings(model: Model, request: EmbeddingsRequest) -> dict[str, Any]:
    async with asyncio.TaskGroup() as tasks:
        embedded = await ModelUse(model, tasks, background=True).embed(*map(flatten, request.texts))
    return {"embeddings": [pack(embedding.vector) for embedding in embedded]}


async def _answer(model: Model, use: ModelUse, state: State, question: Question) -> dict[str, Any]:
    """Answers by the question's lesson. Without one that holds, the model answers as it is, and names no lesson."""
    lesson = await model.lessons.get(question.lesson) if question.lesson else None
    if lesson is None or lesson.why_stale(question, model.identity):
        found, left_out = await answer_untaught(use, state, question)
        return answer_document(question, found) | ({"screened_options": left_out} if left_out else {})
    computed, cached = await _features(
        use, state, question, untaught=lesson.uses_untaught, hidden=lesson.kind == "hidden"
    )
    probabilities = lesson.probabilities(computed, question.option_names)
    return answer_document(question, Answer.likeliest(probabilities, cached=cached, lesson=question.lesson))


async def _features(
    use: ModelUse, state: State, question: Question, *, untaught: bool, hidden: bool
) -> tuple[Features, bool]:
    """Returns the features, and whether they took passes and the cache gave them all."""
    excerpt = state.excerpt_for(question.instructions)
    (embedding,) = await use.embed(flatten(" ".join(excerpt.texts)))
    use.truncated |= embedding.truncated
    logarithms = hidden_state = None
    cached = untaught or hidden
    if untaught:
        found, _ = await answer_untaught(use, state, question)
        logarithms = np.log(np.maximum(list(found.probabilities.values()), LEAST_PROBABILITY)).astype(np.float32)
        cached = found.cached
    if hidden:
        (reading,), was_cached = await use.read(single_prompt(excerpt, question))
        hidden_state, cached = reading.hidden, cached and was_cached
    return Features(embedding.vector, logarithms, hidden_state, embedding.seconds, use.seconds_a_pass()), cached


def _served_name(name: str, lessons: set[str]) -> str:
    """Adds the lessons to the model's name, so that figures kept by model never mix taught and untaught answers."""
    if not lessons:
        return name
    digest = min(lessons) if len(lessons) == 1 else hashlib.sha256("".join(sorted(lessons)).encode()).hexdigest()
    return f"{name}+lesson-{digest[:8]}"

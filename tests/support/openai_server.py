"""OpenAI's Decisions API, as its SDK describes it: requests are checked, and replies built, by the SDK's own types."""

import json

from openai.types import Decision, DecisionCreateParams
from pydantic import ConfigDict, TypeAdapter, ValidationError

REQUEST = TypeAdapter(list[DecisionCreateParams], config=ConfigDict(extra="forbid"))


def respond(request, answer_one):
    """Returns a body and its status. `answer_one` answers a question of System One's."""
    if fault := fault_in(request):
        return {"error": {"message": fault, "type": "invalid_request_error", "param": None, "code": None}}, 400
    state = request["input"] if isinstance(request["input"], str) else request["input"][0]["content"][0]["data"]
    answers = [{"name": one.get("name")} | answer_to(one, state, answer_one) for one in request["questions"]]
    tokens = len(json.dumps(request)) // 4
    usage = {"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens}
    usage |= {"input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}
    usage |= {"output_tokens_details": {"reasoning_tokens": 0}}
    return Decision.model_validate({"model": "gpt-6-luna", "answers": answers, "usage": usage}).model_dump(), 200


def fault_in(request):
    try:
        # The SDK's lists are typed as iterables, which are checked only as they are read.
        list(everything_in(REQUEST.validate_python([json.loads(json.dumps(request), object_hook=data_as_a_list)])))
    except ValidationError as error:
        return str(error)
    if not 1 <= len(request["questions"]) <= 400:
        return "Ask 1 to 400 questions."
    if any(not 2 <= len(one.get("choices", "ab")) <= 255 for one in request["questions"]):
        return "Give 2 to 255 choices."
    for data in (part["data"] for part in everything_in(request) if isinstance(part, dict) and "data" in part):
        size = len(json.dumps(data, separators=(",", ":"), ensure_ascii=False).encode())
        if size > 256 * 1024 or len(list(everything_in(data))) > 10_000 or depth_of(data) > 32:
            return "A JSON part is too large."
    return None


def data_as_a_list(part):
    """Pydantic would take an object for an iterable of its keys."""
    return part | {"data": [part["data"]]} if isinstance(part.get("data"), dict) else part


def everything_in(value):
    yield value
    if not isinstance(value, str | int | float | None):
        for member in value.values() if isinstance(value, dict) else value:
            yield from everything_in(member)


def depth_of(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


def answer_to(question, state, answer_one):
    kind = {"predicate": "noul"}.get(question["type"], question["type"])
    criteria = question.get("levels") or {one["value"]: one.get("description") for one in question.get("choices", [])}
    given = answer_one(question.get("name"), question | {"type": kind, "criteria": criteria}, state)
    if given["type"] == "noul":
        return {"type": "predicate", "probability": given["noul"]}
    if given["type"] == "refusal":
        return given
    listed = [{"value": value, "probability": p} for value, p in given["probabilities"].items()]
    if kind == "score":
        listed = [one | {"value": n, "label": criteria[n]["label"]} for n, one in enumerate(listed)]
    return given | {"confidence": 0.5, "probabilities": listed}

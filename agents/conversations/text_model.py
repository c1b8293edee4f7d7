"""Calls an agent's text model, on the agent's own account."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from agents.conversations.models import TextUsage
from agents.models import Agent
from decisions.database import in_db_thread
from decisions.errors import CallFailed, ErrorKind
from decisions.providers.chat import Completion, encode_chat, read_completion
from decisions.providers.dialects import Dialect, dialect_for
from decisions.providers.transport import encode, exchange
from decisions.providers.usage import Usage, read_usage
from decisions.secrets import unseal

DEADLINE_SECONDS = 120

ChatLine = dict[str, Any]


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str


class ModelOutput(TypedDict):
    text: str
    calls: list[ToolCall]
    # With calls: the line as its writer needs it back, and a digest of who that is. It is JSON in a string, because
    # `jsonb` would reorder its keys and refuse a NUL.
    line: NotRequired[str]
    writer: NotRequired[str]


def primary_model(agent: Agent) -> str:
    """Returns the name of the model that writes replies, or a blank if the agent has none."""
    return (agent.primary_model or agent.fast_model) if agent.provider_url else ""


def fast_model(agent: Agent) -> str:
    return (agent.fast_model or agent.primary_model) if agent.provider_url else ""


def heartbeat_model(agent: Agent) -> str:
    return (agent.heartbeat_model or fast_model(agent)) if agent.provider_url else ""


def dialect_of(agent: Agent, model: str) -> Dialect:
    return dialect_for(agent.provider_url, model, provider_type=agent.provider_type, effort=agent.reasoning_effort)


async def write(
    agent: Agent,
    model: str,
    lines: Sequence[ChatLine],
    tools: Sequence[ChatLine] = (),
    *,
    words_only: bool = False,
    deadline: float = DEADLINE_SECONDS,
) -> ModelOutput:
    """Makes one call and records its usage. A failure raises a DecisionError, and is never tried again."""
    request: dict[str, Any] = {"model": model, "messages": lines}
    if tools:
        request |= {"tools": tools} | ({"tool_choice": "none"} if words_only else {})
    key, usage, dialect = unseal(agent.sealed_provider_key), Usage(), dialect_of(agent, model)
    try:
        url, body = agent.provider_url + dialect.path, encode_chat(request, dialect)
        document = (await exchange(url, key=key, deadline=deadline, body=body)).json_object()
        usage = read_usage(document)
    except CallFailed:
        await in_db_thread(_record)(agent, model, usage)
        raise
    await in_db_thread(_record)(agent, model, usage)
    completion = read_completion(document)
    output = ModelOutput(text=_storable(completion.text).strip(), calls=list(map(_tool_call, completion.tool_calls)))
    if output["calls"]:
        output["line"], output["writer"] = _line_to_send_back(completion, output["calls"]), _writer(agent, model)
    return output


def tool_round(agent: Agent, model: str, output: ModelOutput, results: Sequence[dict[str, Any]]) -> list[ChatLine]:
    """
    Returns the lines that tell `model` of a round of tool calls and their results.

    A round that another model or account wrote is told as an event, in words. Its reasoning is not for this provider
    to see, and many providers refuse a tool call that lacks their own signature or their own form of id.
    """
    pairs = zip(output["calls"], (json.dumps(result, ensure_ascii=False) for result in results), strict=True)
    if output.get("writer") == _writer(agent, model):
        answers = [{"role": "tool", "tool_call_id": call["id"], "content": result} for call, result in pairs]
        return [json.loads(output["line"]), *answers]
    events = [
        f"[You used the tool {call['name']} with {call['arguments']}. It gave: {result}]" for call, result in pairs
    ]
    return [{"role": "user", "content": "\n".join(events)}]


def _writer(agent: Agent, model: str) -> str:
    """Returns a digest of everything that decides whether a provider will know a line as its own."""
    parts = [agent.provider_url, agent.sealed_provider_key, model, agent.provider_type, agent.reasoning_effort]
    return hashlib.sha256(
        json.dumps([*parts, agent.provider_tools, dialect_of(agent, model).path]).encode()
    ).hexdigest()


def _line_to_send_back(completion: Completion, calls: list[ToolCall]) -> str:
    made = [
        {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
        # Gemini's signature of its thinking.
        | ({"extra_content": sent["extra_content"]} if sent.get("extra_content") else {})
        for call, sent in zip(calls, completion.tool_calls, strict=True)
    ]
    try:
        return encode({"role": "assistant", "content": None, "tool_calls": made} | completion.send_back).decode()
    except (ValueError, RecursionError):
        raise CallFailed(ErrorKind.MALFORMED, "The reply holds a value that JSON does not allow.") from None


def _record(agent: Agent, model: str, usage: Usage) -> None:
    TextUsage.objects.create(
        agent=agent, model=model, input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, cost=usage.cost
    )


def _tool_call(call: object) -> ToolCall:
    match call:
        case {"function": {"name": str(name)} as function}:
            # Some servers send the arguments as an object, or leave out the id.
            arguments = function.get("arguments") or "{}"
            arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call_id = call.get("id") if isinstance(call, dict) else None
            return ToolCall(id=_storable(str(call_id or name)), name=_storable(name), arguments=_storable(arguments))
    raise CallFailed(ErrorKind.MALFORMED, "The reply has a tool call without a name.")


def _storable(text: str) -> str:
    """Returns the text without what PostgreSQL cannot store: a NUL is dropped, and half a surrogate pair is "?"."""
    return text.replace("\0", "").encode(errors="replace").decode()

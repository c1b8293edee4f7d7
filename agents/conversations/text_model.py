"""Calls an agent's text model, on the agent's own account."""

import json
from collections.abc import Sequence
from typing import Any, TypedDict

from agents.conversations.models import TextUsage
from agents.models import Agent
from decisions.database import in_db_thread
from decisions.errors import CallFailed, ErrorKind
from decisions.providers.chat import read_completion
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


def primary_model(agent: Agent) -> str:
    """Returns the name of the model that writes replies, or a blank if the agent has none."""
    return (agent.primary_model or agent.fast_model) if agent.provider_url else ""


def fast_model(agent: Agent) -> str:
    return (agent.fast_model or agent.primary_model) if agent.provider_url else ""


def heartbeat_model(agent: Agent) -> str:
    return (agent.heartbeat_model or fast_model(agent)) if agent.provider_url else ""


async def write(
    agent: Agent, model: str, lines: Sequence[ChatLine], tools: Sequence[ChatLine] = (), *, words_only: bool = False
) -> ModelOutput:
    """Makes one call and records its usage. A failure raises a DecisionError, and is never tried again."""
    request: dict[str, Any] = {"model": model, "messages": lines}
    if tools:
        request |= {"tools": tools} | ({"tool_choice": "none"} if words_only else {})
    key, usage = unseal(agent.sealed_provider_key), Usage()
    try:
        url = f"{agent.provider_url}/chat/completions"
        document = (await exchange(url, key=key, deadline=DEADLINE_SECONDS, body=encode(request))).json_object()
        usage = read_usage(document)
    except CallFailed:
        await in_db_thread(_record)(agent, model, usage)
        raise
    await in_db_thread(_record)(agent, model, usage)
    completion = read_completion(document)
    return ModelOutput(
        text=_storable(completion.text).strip(), calls=[_tool_call(call) for call in completion.tool_calls]
    )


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

"""Writes requests and reads replies in OpenAI's chat format, for the text classifier and for agents that write."""

import re
from dataclasses import dataclass, field
from typing import Any

from decisions.errors import CallFailed, ErrorKind, Reason
from decisions.providers import responses
from decisions.providers.dialects import NO_EFFORT, Dialect
from decisions.providers.failures import bounded_line
from decisions.providers.strict_json import encode

CUT_SHORT = "The text model's answer was cut short."
# The fields of a message in which providers put reasoning that they need again: DeepSeek, OpenRouter and Gemini.
REASONING_FIELDS = ("reasoning_content", "reasoning_details", "extra_content")
OPENING_TAG = re.compile(r"\s*<(think|thinking|thought)>")


@dataclass(frozen=True)
class Completion:
    text: str
    tool_calls: list[Any]
    # One entry a token, as the provider sent it. Empty when it gave no log-probabilities.
    tokens: list[Any]
    # What this message must carry when it is shown to the same model again. No other may be sent it.
    send_back: dict[str, Any] = field(default_factory=dict)


def encode_chat(request: dict[str, Any], dialect: Dialect) -> bytes:
    """Returns a chat request as the dialect needs it, to be sent to the dialect's `path`."""
    if dialect.responses:
        return encode(responses.from_chat(request, dialect.effort))
    request = request | _effort(dialect)
    if dialect.require_parameters:
        request["provider"] = {"require_parameters": True}
    if dialect.reasoning_in_history:
        # Reasoning is not kept once a reply is written, and a blank will do for it.
        blank = {"reasoning_content": ""}
        request["messages"] = [blank | line if line["role"] == "assistant" else line for line in request["messages"]]
    return encode(request)


def read_completion(document: dict[str, Any]) -> Completion:
    """Returns a reply's first message, less its thinking. Raises CallFailed if it is missing, refused or cut short."""
    match document:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            send_back = {name: message[name] for name in ("content", *REASONING_FIELDS) if message.get(name)}
        case {"output": list(items)}:
            choice = responses.as_chat_choice(document)
            message, send_back = choice["message"], {responses.ITEMS: items}
        case _:
            raise CallFailed(ErrorKind.MALFORMED, "The reply has no message.")
    _require_whole(choice.get("finish_reason"), message.get("refusal"))
    logprobs = choice.get("logprobs")
    return Completion(
        text=_without_thinking(_text_of(message.get("content"))),
        tool_calls=_list(message.get("tool_calls")),
        tokens=_list(logprobs.get("content") if isinstance(logprobs, dict) else None),
        send_back=send_back,
    )


def _effort(dialect: Dialect) -> dict[str, Any]:
    if not dialect.effort:
        return {}
    if dialect.effort_field == "reasoning":
        return {"reasoning": {"effort": dialect.effort}}
    if dialect.effort_field == "thinking" and dialect.effort == NO_EFFORT:
        return {"thinking": {"type": "disabled"}}
    return {"reasoning_effort": dialect.effort}


def _require_whole(finish_reason: object, refusal: object) -> None:
    if refusal or finish_reason == "content_filter":
        said = bounded_line(refusal) if isinstance(refusal, str) else ""
        raise CallFailed(
            ErrorKind.PROVIDER, "The text model refused to answer.", reason=Reason.REFUSAL, explanation=said
        )
    if finish_reason in ("length", "model_length"):
        raise CallFailed(ErrorKind.MALFORMED, CUT_SHORT)
    if finish_reason in ("error", "insufficient_system_resource"):
        raise CallFailed(ErrorKind.PROVIDER, "The provider failed in the middle of the answer.")


def _text_of(content: object) -> str:
    """Mistral's content can be a list of parts, of which some are thinking."""
    if isinstance(content, str):
        return content
    parts = [part.get("text") for part in _list(content) if isinstance(part, dict) and part.get("type") == "text"]
    return "".join(part for part in parts if isinstance(part, str))


def _without_thinking(text: str) -> str:
    """Removes the thinking with which some models begin. A tag that is only mentioned in a sentence stays."""
    if opening := OPENING_TAG.match(text):
        return text.partition(f"</{opening[1]}>")[2]
    # Some chat templates put the opening tag in the prompt, so the reply has only the closing one.
    thinking, closing, answer = text.partition("</think>\n")
    return answer if closing and "<think>" not in thinking else text


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []

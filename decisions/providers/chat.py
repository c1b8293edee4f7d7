"""Reads replies in OpenAI's chat format, for the text classifier and for agents that write."""

from dataclasses import dataclass
from typing import Any

from decisions.errors import CallFailed, ErrorKind


@dataclass(frozen=True)
class Completion:
    text: str
    tool_calls: list[Any]
    # One entry a token, as the provider sent it. Empty when it gave no log-probabilities.
    tokens: list[Any]


def read_completion(document: dict[str, Any]) -> Completion:
    """Returns a reply's first message. Raises CallFailed if it is missing, refused or cut short."""
    match document:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            pass
        case _:
            raise CallFailed(ErrorKind.MALFORMED, "The reply has no message.")
    if message.get("refusal") or choice.get("finish_reason") == "content_filter":
        raise CallFailed(ErrorKind.PROVIDER, "The text model refused to answer.")
    if choice.get("finish_reason") == "length":
        raise CallFailed(ErrorKind.MALFORMED, "The text model's answer was cut short.")
    text, logprobs = message.get("content"), choice.get("logprobs")
    return Completion(
        text=text if isinstance(text, str) else "",
        tool_calls=_list(message.get("tool_calls")),
        tokens=_list(logprobs.get("content") if isinstance(logprobs, dict) else None),
    )


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []

"""Translates between the chat format and OpenAI's Responses API, which some of its models need."""

from typing import Any

# The key under which an assistant's line holds the items that the Responses API gave for it.
ITEMS = "output"


def from_chat(request: dict[str, Any], effort: str) -> dict[str, Any]:
    """Returns the same request for the Responses API."""
    # By default OpenAI would keep the conversation. Its reasoning then travels with us, encrypted.
    translated = {
        "model": request["model"],
        "input": [item for line in request["messages"] for item in _items(line)],
        "store": False,
    }
    if "tools" in request:
        # Strict tools, which are the default here, can have no optional parameters.
        translated["tools"] = [{"type": "function", **tool["function"], "strict": False} for tool in request["tools"]]
        translated["include"] = ["reasoning.encrypted_content"]
    if "tool_choice" in request:
        translated["tool_choice"] = request["tool_choice"]
    if "response_format" in request:
        translated["text"] = {"format": {"type": "json_schema", **request["response_format"]["json_schema"]}}
    if "max_completion_tokens" in request:
        translated["max_output_tokens"] = request["max_completion_tokens"]
    if effort:
        translated["reasoning"] = {"effort": effort}
    return translated


def as_chat_choice(document: dict[str, Any]) -> dict[str, Any]:
    """Returns a reply of the Responses API as one of a chat reply's `choices`."""
    texts, calls, refusal = [], [], ""
    for item in document["output"]:
        match item:
            case {"type": "function_call"}:
                calls.append({"id": item.get("call_id"), "function": item})
            case {"type": "message", "content": list(parts)} if item.get("phase") != "commentary":
                texts.append("".join(_strings(parts, "text")))
                refusal += "".join(_strings(parts, "refusal"))
    match document:
        case {"incomplete_details": {"reason": "content_filter"}}:
            finish_reason = "content_filter"
        case {"status": "incomplete"}:
            finish_reason = "length"
        case {"status": str(status)} if status != "completed":
            finish_reason = "error"
        case _:
            finish_reason = "stop"
    message = {"content": "\n\n".join(texts), "tool_calls": calls, "refusal": refusal}
    return {"message": message, "finish_reason": finish_reason}


def _items(line: dict[str, Any]) -> list[Any]:
    if line["role"] == "tool":
        return [{"type": "function_call_output", "call_id": line["tool_call_id"], "output": line["content"]}]
    return line.get(ITEMS) or [line]


def _strings(parts: list[Any], name: str) -> list[str]:
    return [part[name] for part in parts if isinstance(part, dict) and isinstance(part.get(name), str)]

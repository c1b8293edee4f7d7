"""Reads a provider's error reply: what went wrong, in our words and in its own."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from decisions.errors import CallFailed, ErrorKind, Reason

MAX_EXPLANATION_CHARS = 500
KEY_REMOVED = "[key removed]"
# Providers quote a wrong key with its middle starred out.
STARRED_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*")

# What each reason looks like in an error's code or message. Statuses differ too much: a spent quota is OpenAI's 429
# and Anthropic's 400, a wrong key is Gemini's 400, and too long a prompt is llama.cpp's 500. The first match counts.
SIGNS = {
    Reason.QUOTA: re.compile(
        r"insufficient[_ ](?:quota|credits|balance)|credit.balance|(?:billing_hard|spend|usage)_limit"
    ),
    Reason.KEY: re.compile(r"invalid_api_key|api key not valid|valid api key|authentication_error"),
    Reason.CONTEXT: re.compile(
        r"max_tokens_exceeded|context[_ ](?:length|size|window|limit)|exceeds? the (?:\w+ ){0,2}context"
        r"|physical batch size|(?:prompt|input|state) is too (?:long|large)|maximum number of tokens"
        r"|(?:prompt|state)(?: \d+)? has \d+ tokens|maximum model length"
    ),
    Reason.MODEL: re.compile(
        r"model_not_found|deploymentnotfound|(?:unknown|invalid|no such) model|not a (?:valid|decision) model"
        r"|\bmodels?\b.{0,200}(?:not found|not exist|is not supported)|no endpoints found for|not_found_error"
    ),
}
REASON_BY_STATUS = {
    401: Reason.KEY,
    402: Reason.QUOTA,
    403: Reason.KEY,
    413: Reason.CONTEXT,
    429: Reason.RATE,
    501: Reason.MODEL,
}
CAUSES = {
    Reason.KEY: "The provider rejected the key",
    Reason.QUOTA: "The account has no credit or quota left",
    Reason.RATE: "The provider is limiting the rate of calls",
    Reason.CONTEXT: "The provider refused the request as too large for the model's context",
    Reason.MODEL: "The provider objected to the request; check that it serves this model",
}


def failure_for(status: int, body: bytes, retry_after: float | None = None) -> CallFailed:
    """Returns the failure that an error reply stands for. Its message is in our own words, and is safe to keep."""
    error = _error_in(body)
    where = f"HTTP {status}"
    if status == 200:
        # OpenRouter reports a failure after the model has started in this way, with the status as the error's code.
        where, status = "an error inside a 200 reply", code if isinstance(code := error.get("code"), int) else 200
    explanation = _message_of(error)
    firewall = status == 403 and body.lstrip().startswith(b"<")
    codes = " ".join(str(error.get(field, "")) for field in ("code", "type", "error_type"))
    reason = None if firewall else _reason(status, f"{codes} {explanation}".lower())
    cause = CAUSES[reason] if reason else _other_cause(status)
    kind = ErrorKind.TOO_LARGE if reason is Reason.CONTEXT else ErrorKind.PROVIDER
    return CallFailed(kind, f"{cause} ({where}).", reason=reason, explanation=explanation, retry_after=retry_after)


def explanation_in(body: bytes) -> str:
    """Returns the provider's own words from an error reply, as one bounded line. It is blank if there are none."""
    return _message_of(_error_in(body))


def seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    """Returns how long a reply asks its caller to wait, if it says."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    if date := headers.get("retry-after"):
        with suppress(ValueError):
            return max(0, parsedate_to_datetime(date).timestamp() - time.time())
    return None


def _reason(status: int, said: str) -> Reason | None:
    by_status = REASON_BY_STATUS.get(status)
    by_words = next((reason for reason, sign in SIGNS.items() if sign.search(said)), None)
    # A rate limit's message speaks of tokens and models, and only a spent quota changes what it means.
    if by_status in (Reason.RATE, Reason.QUOTA):
        return Reason.QUOTA if by_words is Reason.QUOTA else by_status
    return by_words or by_status


def _other_cause(status: int) -> str:
    if status == 403:
        return "A firewall in front of the provider objected to the text"
    if status == 407:
        return "The proxy wants a user name and password in its URL"
    if status in (404, 405):
        return "Nothing answers at this URL"
    if 300 <= status < 400:
        return "The URL redirects, and redirects are not followed"
    return "The provider rejected the request" if 400 <= status < 500 else "The provider failed or is overloaded"


def _error_in(body: bytes) -> dict[str, Any]:
    """Returns the object that describes the error, from any of the shapes that providers wrap it in."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        text = body[: 4 * MAX_EXPLANATION_CHARS].decode(errors="replace")
        return {} if text.lstrip().startswith("<") else {"message": text}
    match document:
        case {"error": dict(error)} | [{"error": dict(error)}, *_] | {"detail": dict(error)}:
            return error
        case {"error": str(message)} | {"detail": str(message)} | {"message": str(message)}:
            return {"message": message, "code": document.get("code"), "type": document.get("type")}
        case {"detail": list(faults)} | {"message": {"detail": list(faults)}}:
            return {"message": "; ".join(map(_schema_fault, faults[:5]))}
    return {}


def _schema_fault(fault: object) -> str:
    """Words one of pydantic's errors. Its `input` repeats the request, and is left out."""
    match fault:
        case {"loc": list(path), "msg": str(problem)}:
            return f"{'.'.join(map(str, path))}: {problem}"
    return ""


def _message_of(error: dict[str, Any]) -> str:
    match error:
        # OpenRouter's own message only says that its provider failed.
        case {"message": str(message), "metadata": {"raw": str(raw)}}:
            message = f"{message}: {raw}"
        case {"message": str(message)} | {"error_type": str(message)}:
            pass
        case _:
            return ""
    return bounded_line(message)


def bounded_line(message: str) -> str:
    """Returns a provider's words as one short line of printable text, without a starred-out key."""
    line = "".join(filter(str.isprintable, " ".join(message[: 4 * MAX_EXPLANATION_CHARS].split())))
    line = STARRED_KEY.sub(KEY_REMOVED, line)
    return line if len(line) <= MAX_EXPLANATION_CHARS else f"{line[: MAX_EXPLANATION_CHARS - 1]}…"

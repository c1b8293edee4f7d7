"""The connection test: asks made-up questions the way real calls would, but leaves no row on the ledger."""

from dataclasses import dataclass, replace
from itertools import count

from decisions.attempt import Attempt, encode_for, send
from decisions.errors import CallFailed, DecisionError, ErrorKind, Reason
from decisions.limits import SMALLEST_CONTEXT_TOKENS, Limits
from decisions.models import DecisionSettings
from decisions.providers.listing import forget_listings
from decisions.providers.strict_json import encode
from decisions.providers.systemone import encode_request
from decisions.questions import Choice, Questions, Readable, YesNo
from decisions.routing import Route, explicit_route
from decisions.servers import server_of
from decisions.sources import Source
from decisions.tokens import tokens_in

STATE = {"message": "This is a connection test. The sky is blue."}
QUESTIONS = {"colour": Choice("Which colour does `message` name?", {"blue": "Blue", "red": "Red"})}
# The large request is this, with as many made-up notes as a run's largest call has room for.
LARGE_QUESTIONS: Questions = {**QUESTIONS, "rise": YesNo("Does `notes.n1` say that a price rises?")}
NOTE = "From {day} March the price of crate {number} rises from ${number}.50 to ${higher}.25, as the board agreed."
# Contexts to try, for finding about how much a server takes.
USUAL_CONTEXTS = (8192, 4096, 2048, 1024, SMALLEST_CONTEXT_TOKENS)
PROVED = "The model answered. This proves connectivity and protocol, not accuracy."
PROVED_AT_SIZE = (
    "The model answered, also at about {tokens:,} tokens, the size of a run's largest call. "
    "This proves connectivity and protocol, not accuracy."
)


@dataclass(frozen=True)
class ProbeResult:
    ok: bool
    detail: str
    model: str | None = None
    latency_ms: int | None = None
    reason: Reason | None = None
    explanation: str = ""  # The provider's own words about a failure.


def why_untestable(settings: DecisionSettings) -> str | None:
    """Returns why these settings cannot be tested, or None if they can."""
    if not settings.enabled:
        return "The Decision role is off, so there is no single account to test."
    if settings.source == Source.AUTOMATIC:
        return "Automatic uses each agent's own account, so there is no single account to test."
    return None


async def probe(settings: DecisionSettings) -> ProbeResult:
    """Asks one short question within the usual deadline, and then as much as a run would, within a run's."""
    forget_listings()
    try:
        route = await explicit_route(settings)
    except CallFailed as failure:
        return _failed(ProbeResult(ok=False, detail=""), failure)
    except DecisionError as error:
        return ProbeResult(ok=False, detail=str(error))
    short = await _ask(route, STATE, QUESTIONS)
    result = ProbeResult(True, PROVED, short.usage.served_model or route.model, short.latency_ms)
    if short.failure:
        return _failed(result, short.failure)
    # The built-in model's limits are our own.
    return result if route.builtin else await _at_full_size(route.patient(), result, settings)


async def _at_full_size(route: Route, result: ProbeResult, settings: DecisionSettings) -> ProbeResult:
    state = _largest_state(route.limits)
    tokens = int(round(tokens_in(encode_request("", state, LARGE_QUESTIONS).decode()), -2))
    if not (failure := (await _ask(route, state, LARGE_QUESTIONS)).failure):
        return replace(result, detail=PROVED_AT_SIZE.format(tokens=tokens))
    detail = f"The model answered a short question, but not one of about {tokens:,} tokens, as a run asks. {failure}"
    if route.source is not Source.SELF_HOSTED or failure.reason not in (None, Reason.CONTEXT):
        return _failed(result, failure, detail)
    if failure.kind is ErrorKind.TIMEOUT:
        return _failed(result, failure, f"{detail} Raise the deadline, or lower the context size.")
    if context := await _context_that_works(route, under=tokens):
        advice = f"It does take a context of about {context:,} tokens. Set the context size to that, or to its limit."
    else:
        advice = f"Its limit is under {SMALLEST_CONTEXT_TOKENS} tokens, which is too little for a run."
    more = server_of(settings.self_hosted_server, route.model).more_context
    return _failed(result, failure, f"{detail} {advice} {more and f'To have more: {more}'}".strip())


async def _context_that_works(route: Route, *, under: int) -> int | None:
    for context in (size for size in USUAL_CONTEXTS if size < under):
        state = _largest_state(replace(route.limits, context_tokens=context))
        if not (await _ask(route, state, LARGE_QUESTIONS)).failure:
            return context
    return None


def _largest_state(limits: Limits) -> Readable:
    notes: dict[str, str] = {}
    empty = encode_request("", STATE, LARGE_QUESTIONS).decode()
    size, tokens = len(empty), tokens_in(empty)
    for number in count(1):
        note = {f"n{number}": NOTE.format(day=number % 28 + 1, number=number, higher=number + 2)}
        size, tokens = size + len(encode(note)), tokens + tokens_in(encode(note).decode())
        if size > limits.split_bytes or tokens > limits.room_tokens:
            break
        notes |= note
    return {**STATE, "notes": notes}


async def _ask(route: Route, state: Readable, questions: Questions) -> Attempt:
    return await send(route, encode_for(route, state, questions), questions)


def _failed(result: ProbeResult, failure: CallFailed, detail: str = "") -> ProbeResult:
    words = detail or str(failure)
    return replace(result, ok=False, detail=words, reason=failure.reason, explanation=failure.explanation)

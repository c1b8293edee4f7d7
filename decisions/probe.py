"""The connection test: asks a made-up question the way a real call would, but leaves no row on the ledger."""

from dataclasses import dataclass

from decisions.attempt import encode_for, send
from decisions.errors import DecisionError
from decisions.models import DecisionSettings
from decisions.providers.listing import forget_listings
from decisions.questions import Choice
from decisions.routing import explicit_route
from decisions.sources import Source

STATE = {"message": "This is a connection test. The sky is blue."}
QUESTIONS = {"colour": Choice("Which colour does `message` name?", {"blue": "Blue", "red": "Red"})}
PROVED = "The model answered. This proves connectivity and protocol, not accuracy."


@dataclass(frozen=True)
class ProbeResult:
    ok: bool
    detail: str
    model: str | None = None
    latency_ms: int | None = None


def why_untestable(settings: DecisionSettings) -> str | None:
    """Returns why these settings cannot be tested, or None if they can."""
    if not settings.enabled:
        return "The Decision role is off, so there is no single account to test."
    if settings.source == Source.AUTOMATIC:
        return "Automatic uses each agent's own account, so there is no single account to test."
    return None


async def probe(settings: DecisionSettings) -> ProbeResult:
    forget_listings()
    try:
        route = await explicit_route(settings)
    except DecisionError as error:
        return ProbeResult(ok=False, detail=str(error))
    attempt = await send(route, encode_for(route, STATE, QUESTIONS), QUESTIONS)
    return ProbeResult(
        ok=not attempt.failure,
        detail=str(attempt.failure or PROVED),
        model=attempt.usage.served_model or route.model,
        latency_ms=attempt.latency_ms,
    )

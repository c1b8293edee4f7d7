"""Finds out who is calling the gateway, and whether they may."""

from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db import Error
from django.http import HttpRequest
from ninja.errors import AuthenticationError, HttpError

from agents.access import active_agent_for, bearer_secret
from agents.models import Token
from decisions.askers import Asker, Cause
from decisions.database import in_db_thread
from decisions.models import DecisionSettings


@dataclass(frozen=True)
class Caller:
    """A client that may ask: the agent that it asks through, its token, and the settings that give the route."""

    asker: Asker
    cause: Cause
    role: DecisionSettings


async def caller_of(request: HttpRequest, slug: str) -> Caller:
    """Checks the request's token against the agent. Raises what the API turns into 401, 403, 404 or 503."""
    if not (secret := bearer_secret(request)):
        raise AuthenticationError
    try:
        return await _check(secret, slug)
    except Error:
        raise HttpError(503, "The database could not be read, so nothing was sent.") from None


@in_db_thread
def _check(secret: str, slug: str) -> Caller:
    """Takes an operator's token, also one that is limited to asking on this agent."""
    if not (token := Token.find(secret)):
        raise AuthenticationError
    agent = active_agent_for(token.user, slug)
    if token.ask_only_id not in (None, agent.pk):
        raise PermissionDenied("This token is limited to asking on another agent.")
    return Caller(agent.asker, Cause("token", token.pk), DecisionSettings.load())

"""
Finds out who is calling the gateway, and whether they may.

The token and access rules are the ones that the whole site uses. Their three ORM queries cost more than half as much
as all the rest of a call, so their result is reused for a short while, but only as long as PostgreSQL says
that no row behind it has changed. A revoked token, a removed role or a new setting thus applies to the very next call.
Nor is it reused past the time at which the token expires or lapses.
"""

import asyncio
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

from django.core.exceptions import PermissionDenied
from django.db import Error
from django.http import HttpRequest
from django.utils import timezone
from ninja.errors import AuthenticationError, HttpError

from agents.access import active_agent_for, bearer_secret
from agents.models import Token
from agents.models.credentials import digest_of
from decisions.askers import Asker, Cause
from decisions.database import fetch_row, in_db_thread
from decisions.models import DecisionSettings
from decisions.providers.strict_json import UNSTORABLE

# Names the rows that `_check` reads, and decides nothing. A row's `xmin` changes with every write to it. Whatever else
# a rule may come to depend on takes effect within RECHECK_SECONDS.
ROW_VERSIONS = """
    SELECT token.id, agent.id, token.xmin, agent.xmin, person.xmin, membership.xmin,
        (SELECT xmin FROM decisions_decisionsettings)
    FROM agents_token token
    JOIN auth_user person ON person.id = token.user_id
    JOIN agents_agent agent ON agent.slug = %s
    LEFT JOIN agents_membership membership ON membership.user_id = person.id AND membership.agent_id = agent.id
    WHERE token.digest = %s
"""
RECHECK_SECONDS = 30
RowVersions = tuple[object, ...]


@dataclass(frozen=True)
class Caller:
    """A client that may ask: the agent that it asks through, its token, and the settings that give the route."""

    asker: Asker
    token_id: int
    role: DecisionSettings
    token_works_until: datetime

    @property
    def cause(self) -> Cause:
        return Cause("token", self.token_id)

    @property
    def patient(self) -> bool:
        """Whether its calls get the long deadline. The built-in model has none that an operator could raise."""
        return self.role.uses_builtin


@dataclass
class _RecentCheck:
    """A check that may be reused once it has passed. Calls that arrive while it runs wait for it."""

    caller: Caller | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


async def caller_of(request: HttpRequest, slug: str) -> Caller:
    """Checks the request's token against the agent. Raises what the API turns into 401, 403, 404 or 503."""
    if not (secret := bearer_secret(request)):
        raise AuthenticationError
    try:
        if not (versions := await _row_versions(secret, slug)):
            return await _check(secret, slug)
        recent = _checks_during(int(time.monotonic() / RECHECK_SECONDS)).setdefault(versions, _RecentCheck())
        async with recent.lock:
            if recent.caller and timezone.now() < recent.caller.token_works_until:
                return recent.caller
            caller = await _check(secret, slug)
            if versions == await _row_versions(secret, slug):
                recent.caller = caller
            return caller
    except Error:
        raise HttpError(503, "The database could not be read, so nothing was sent.") from None


@in_db_thread
def _check(secret: str, slug: str) -> Caller:
    """Takes an operator's token, also one that is limited to asking on this agent."""
    if not (token := Token.find(secret)):
        raise AuthenticationError(message=Token.why_refused(secret))
    agent = active_agent_for(token.user, slug)
    if token.ask_only_id not in (None, agent.pk):
        raise PermissionDenied("This token is limited to asking on another agent.")
    return Caller(agent.asker, token.pk, DecisionSettings.load(), token.works_until)


async def _row_versions(secret: str, slug: str) -> RowVersions | None:
    return None if UNSTORABLE.search(slug) else await fetch_row(ROW_VERSIONS, [slug, digest_of(secret)])


@lru_cache(maxsize=1)
def _checks_during(period: int) -> dict[RowVersions, _RecentCheck]:
    """Returns the checks made during this period. The next period starts with none."""
    return {}

"""What a call costs, and whether an agent may still afford it."""

from decimal import Decimal

from django.db import connection
from django.db.models import Sum
from django.utils import timezone

from decisions.askers import Asker
from decisions.errors import CallFailed, ErrorKind
from decisions.models import CallTotal
from decisions.providers.usage import Usage
from decisions.routing import Route
from decisions.sources import MILLION

FIXED_TOKENS = 300  # Allows for what a provider adds to every request.
USUAL_BYTES_A_TOKEN = 4
ADMISSION_LOCKS = 0x4D53  # With an agent's id, names that agent's advisory lock in PostgreSQL.
# A capped agent may always have this many calls under way. It may have more once the model has answered today, while
# the cap would hold if they cost MARGIN times what is expected. So only these few can ever take it past the cap.
CALLS_ON_TRUST, MARGIN = 4, 100

# The last column is what a call to this model has cost today beyond its reservation, on average.
TODAY = """
    SELECT
        coalesce(sum(coalesce(cost, 0) + held) FILTER (WHERE outcome <> 'pending'), 0),
        coalesce(sum(calls) FILTER (WHERE outcome = 'pending'), 0),
        coalesce(sum(held) FILTER (WHERE outcome = 'pending'), 0),
        coalesce(sum(calls) FILTER (WHERE outcome = 'answered' AND same_model), 0),
        coalesce(
            sum(excess) FILTER (WHERE same_model)
                / nullif(sum(calls - unpriced) FILTER (WHERE outcome <> 'refused' AND same_model), 0),
            0
        )
    FROM decisions_calltotal, LATERAL (SELECT requested_model = %(model)s AS same_model) AS its
    WHERE agent_id = %(agent)s AND day = %(day)s
"""


class MustWait(Exception):
    """The call fits under the cap, but may not be sent until one of those under way has said what it cost."""


def cost_of(route: Route, usage: Usage) -> Decimal | None:
    if usage.cost is not None:
        return usage.cost
    if route.price is None or usage.input_tokens is None:
        return None
    return route.price * usage.input_tokens / MILLION


def most_it_can_cost(route: Route, request: bytes) -> Decimal:
    """Returns an upper bound on a request's cost. It holds because a token is at least one byte."""
    return (route.price or Decimal(0)) * (FIXED_TOKENS + len(request)) / MILLION


def likely_and_highest_cost(route: Route, requests: int, size: int) -> tuple[Decimal, Decimal] | tuple[None, None]:
    """Forecasts the cost of so many requests, of `size` bytes in all. Both are None if the price is not known."""
    if route.price is None:
        return None, None
    fixed = requests * FIXED_TOKENS
    return route.price * (fixed + size // USUAL_BYTES_A_TOKEN) / MILLION, route.price * (fixed + size) / MILLION


def left_today(asker: Asker, route: Route) -> Decimal | None:
    """Returns what remains of the agent's daily cap, or None if no cap limits its calls on this route."""
    if asker.daily_spend_cap is None or not cap_applies_to(route):
        return None
    return max(Decimal(0), asker.daily_spend_cap - spent_today(asker.agent_id))


def spent_today(agent_id: int) -> Decimal:
    """Returns the dollars spent since midnight UTC. A call whose cost is not known counts with its reservation."""
    today = CallTotal.objects.filter(agent_id=agent_id, day=timezone.now().date())
    total: Decimal = today.aggregate(total=Sum("cost", default=0) + Sum("held", default=0))["total"]
    return total


def cap_applies_to(route: Route) -> bool:
    """Whether a spend cap limits calls on this route. A model on the operator's own hardware costs nothing."""
    return bool(route.price) or not route.local


def cap_objection(asker: Asker, route: Route, estimate: Decimal, *, may_wait: bool = False) -> CallFailed | None:
    """
    Returns the error to refuse a call with, if it could pass the agent's daily cap. Call this in the transaction
    that writes the call's reservation: it takes a lock, so that calls made at the same time are counted in turn.

    With `may_wait`, raises MustWait while too much would be at stake if the provider charged more than it declares.
    """
    cap = asker.daily_spend_cap
    if cap is None or not cap_applies_to(route):
        return None
    if route.price is None:
        return CallFailed(ErrorKind.SPEND_CAP, "The agent has a spend cap, and this hosted model has no known price.")
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [ADMISSION_LOCKS, asker.agent_id])
        cursor.execute(TODAY, {"agent": asker.agent_id, "day": timezone.now().date(), "model": route.model})
        settled, under_way, reserved, answered, surcharge = cursor.fetchone()
    at_stake = reserved + estimate + surcharge * (under_way + 1)
    if settled + at_stake > cap:
        return CallFailed(ErrorKind.SPEND_CAP, f"The call could pass the agent's daily cap of ${cap.normalize():f}.")
    if may_wait and under_way >= CALLS_ON_TRUST and (not answered or settled + MARGIN * at_stake > cap):
        raise MustWait
    return None

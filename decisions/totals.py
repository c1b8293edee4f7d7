"""
Reads the ledger's running totals, at a cost that does not grow with the number of calls.

    add_up(CallTotal.objects.exclude(outcome="pending"), "agent__slug", "outcome", "error_kind")

The totals of closed calls only ever grow, so they can serve as counters.
"""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, fields
from decimal import Decimal
from itertools import accumulate
from math import ceil
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import connection
from django.db.models import Aggregate, BigIntegerField, Count, F, Func, IntegerField, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from decisions.models import Call, CallTotal, Outcome
from decisions.models.totals import LATENCY_BOUNDS_MS

BUCKETS = len(LATENCY_BOUNDS_MS) + 1
FAILED, REFUSED = Q(outcome=Outcome.FAILED), Q(outcome=Outcome.REFUSED)

KIND = "agent_id, day, purpose, requested_model, served_model, outcome, error_kind"
SUMS = ("calls", "unpriced", "input_tokens", "output_tokens", "cost", "held", "excess", "latency_ms")
ADD_BUCKETS = f"ARRAY[{', '.join(f'sum(%(expressions)s[{n + 1}])' for n in range(BUCKETS))}]"
MERGE = f"""
    WITH parts AS (
        DELETE FROM decisions_calltotal WHERE id IN (
            SELECT id FROM decisions_calltotal WHERE ({KIND}) IN (
                SELECT {KIND} FROM decisions_calltotal WHERE day < %s GROUP BY {KIND} HAVING count(*) > 1
            ) FOR UPDATE SKIP LOCKED
        ) RETURNING *
    )
    INSERT INTO decisions_calltotal ({KIND}, {", ".join(SUMS)}, latencies)
    SELECT {KIND}, {", ".join(f"sum({name})" for name in SUMS)}, {ADD_BUCKETS % {"expressions": "latencies"}}
    FROM parts GROUP BY {KIND}
"""


@dataclass(frozen=True)
class Totals:
    """
    Sums over some calls. `dollars` adds up the known costs, and `unpriced` counts the others. A sum is None if no call
    gave a figure. `latencies` counts the calls up to each of LATENCY_BOUNDS_MS and above the one before, then the rest.
    """

    calls: int = 0
    failed: int = 0
    refused: int = 0
    tokens_in: int | None = None
    tokens_out: int | None = None
    dollars: Decimal | None = None
    unpriced: int = 0
    total_ms: int = 0
    latencies: tuple[int, ...] = (0,) * BUCKETS

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(_plus(getattr(self, field.name), getattr(other, field.name)) for field in fields(self)))

    @property
    def cost(self) -> Decimal | None:
        """The known cost in dollars, or None when nothing is known of what was spent."""
        return Decimal(0) if self.dollars is None and not self.unpriced else self.dollars

    @property
    def median_ms(self) -> int | None:
        return self._percentile(50)

    @property
    def slow_ms(self) -> int | None:
        return self._percentile(95)

    def timed_within(self, bound_ms: int) -> int:
        """Counts the calls that took at most this long, which must be one of LATENCY_BOUNDS_MS."""
        return sum(self.latencies[: LATENCY_BOUNDS_MS.index(bound_ms) + 1])

    def _percentile(self, percent: int) -> int | None:
        """Returns a percentile of the latency, rounded up to the next bound, or down to the last."""
        so_far = list(accumulate(self.latencies))
        if not so_far[-1]:
            return None
        return LATENCY_BOUNDS_MS[bisect_left(so_far, ceil(so_far[-1] * percent / 100), hi=BUCKETS - 2)]


class _SumOfBuckets(Aggregate):
    template = ADD_BUCKETS
    output_field = ArrayField(BigIntegerField())


def add_up(rows: QuerySet[CallTotal], *by: str) -> dict[Any, Totals]:
    """Returns the totals for each tuple of values of the columns `by`, of which there must be one at least."""
    groups = rows.values(*by).annotate(
        number=Sum("calls"),
        failed=Sum("calls", filter=FAILED, default=0),
        refused=Sum("calls", filter=REFUSED, default=0),
        unknown=Sum("unpriced"),
        buckets=_SumOfBuckets("latencies"),
        **_sums(),
    )
    return {tuple(map(group.get, by)): _totals(group, group["buckets"]) for group in groups if group["number"]}


def count(calls: QuerySet[Call], *by: str) -> dict[Any, Totals]:
    """Gives what `add_up` gives by reading every call, for filters that the running totals do not know."""
    bucket = Func(F("latency_ms"), function="totals_bucket", output_field=IntegerField())
    groups = calls.values(*(set(by) - {"day"}), day=TruncDate("created_at"), bucket=bucket).annotate(
        number=Count("*"),
        failed=Count("pk", filter=FAILED),
        refused=Count("pk", filter=REFUSED),
        unknown=Count("pk", filter=Q(cost=None) & ~REFUSED),
        **_sums(),
    )
    found: dict[Any, Totals] = defaultdict(Totals)
    for group in groups:
        buckets = [group["number"] if n + 1 == group["bucket"] else 0 for n in range(BUCKETS)]
        found[tuple(map(group.get, by))] += _totals(group, buckets)
    return dict(found)


def merge_past_days() -> None:
    """Makes one row of the several that calls made at the same time have left for a kind. No sum changes."""
    with connection.cursor() as cursor:
        cursor.execute(MERGE, [timezone.now().date()])


def recount() -> None:
    """Makes the totals again from the calls, after those were changed with triggers off. New calls wait meanwhile."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT totals_recount()")


def _sums() -> dict[str, Sum]:
    return {
        "tokens_in": Sum("input_tokens"),
        "tokens_out": Sum("output_tokens"),
        "dollars": Sum("cost"),
        "total_ms": Sum("latency_ms", default=0),
    }


def _totals(group: dict[str, Any], buckets: list[int]) -> Totals:
    sums = {name: group[name] for name in ("failed", "refused", "dollars", "total_ms")}
    sums |= {name: int(group[name]) for name in ("tokens_in", "tokens_out") if group[name] is not None}
    return Totals(calls=group["number"], unpriced=group["unknown"], latencies=tuple(buckets), **sums)


def _plus(one: Any, other: Any) -> Any:
    if one is None or other is None:
        return other if one is None else one
    return tuple(map(int.__add__, one, other)) if isinstance(one, tuple) else one + other

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

from django.db import connection, transaction
from django.db.models import Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from decisions.maintenance import fail_abandoned_calls, remove_bodies
from decisions.models import Call, CallTotal
from decisions.models.totals import LATENCY_BOUNDS_MS
from decisions.spending import spent_today
from decisions.totals import Totals, add_up, count, merge_past_days, recount
from tests.agents.ledger.calls import row

KIND = ("agent", "day", "purpose", "requested_model", "served_model", "outcome", "error_kind")


def kept():
    return add_up(CallTotal.objects.all(), *KIND)


def test_totals_equal_the_calls_whatever_is_written_at_once_or_rolled_back(agent):
    def write(seed):
        dice = random.Random(seed)
        for _ in range(15):
            opened = timezone.now() - timedelta(days=dice.randrange(2))
            call = row(agent, outcome=dice.choice(["pending"] * 4 + ["refused"]), reserved=2, created_at=opened)
            with transaction.atomic():
                Call.objects.filter(pk=call.pk, outcome="pending").update(
                    outcome=dice.choice(["answered", "failed"]),
                    cost=dice.choice([None, Decimal("0.5"), 3]),
                    input_tokens=dice.choice([None, 2**63 - 1]),
                    latency_ms=dice.choice([None, 0, 10, 11, 10**9]),
                )
                transaction.set_rollback(dice.random() < 0.3)
        connection.close()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(4)))
    assert Call.objects.filter(outcome="pending").exists()
    for change in (lambda: remove_bodies(Call.objects.all()), merge_past_days, recount, fail_abandoned_calls):
        change()
        today = Call.objects.filter(created_at__date=timezone.now().date())
        assert kept() == count(Call.objects.all(), *KIND)
        assert spent_today(agent.pk) == today.aggregate(spent=Sum(Coalesce("cost", "reserved")))["spent"]
        assert CallTotal.objects.aggregate(Sum("excess"))["excess__sum"] == Call.objects.filter(cost=3).count()


def test_a_call_does_not_wait_for_another_that_is_being_counted_and_their_rows_are_merged_later(agent):
    def impatient_call():
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = 1")
            row(agent)
        connection.close()

    row(agent)
    with ThreadPoolExecutor(1) as thread, transaction.atomic():
        row(agent)
        thread.submit(impatient_call).result()
    row(agent)
    assert ([total.calls for total in kept().values()], CallTotal.objects.count()) == ([4], 2)
    CallTotal.objects.update(day=timezone.now().date() - timedelta(days=1))
    before = kept()
    merge_past_days()
    assert (kept(), CallTotal.objects.count()) == (before, 1)


def test_a_latency_is_counted_under_the_first_bound_that_it_does_not_pass(agent):
    for bound in LATENCY_BOUNDS_MS:
        row(agent, latency_ms=bound + 1)
    (total,) = kept().values()
    assert total.latencies == (0, *[1] * len(LATENCY_BOUNDS_MS))
    assert (total.timed_within(10), total.total_ms) == (9, sum(LATENCY_BOUNDS_MS) + len(LATENCY_BOUNDS_MS))
    assert Totals(latencies=total.latencies[::-1]).median_ms == LATENCY_BOUNDS_MS[36]
    assert Totals(latencies=(*[0] * len(LATENCY_BOUNDS_MS), 1)).slow_ms == LATENCY_BOUNDS_MS[-1]

import asyncio
import threading
import time
from datetime import timedelta
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from decisions import door
from decisions.door import decide
from decisions.errors import CallFailed
from decisions.models import Call, DecisionSettings
from decisions.secrets import seal
from decisions.spending import CALLS_ON_TRUST, spent_today
from decisions.totals import recount
from tests.agents.ledger.calls import row
from tests.decisions.asking import IS_TASK, STATE, ask
from tests.support.database import as_owner
from tests.support.provider import Response


@pytest.fixture
def typesafe(db, provider, settings):
    settings.TYPESAFE_URL = provider.url
    DecisionSettings(source="typesafe", sealed_typesafe_key=seal("installation-key")).save()
    return provider


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        ("", {"input_tokens": 412, "cost": 0.5}, Decimal("0.5")),
        ("", {"input_tokens": 412}, Decimal("0.000017304")),
        ("", {}, None),
        ("unpriced", {"input_tokens": 412}, None),
    ],
)
def test_cost_is_reported_else_priced_else_unknown(agent, typesafe, model, usage, cost):
    DecisionSettings.objects.update(typesafe_model=model)
    typesafe.will_send({"answers": {"is_task": {"type": "noul", "noul": 1}}, "usage": usage})
    ask(agent, IS_TASK)
    assert Call.objects.get().cost == cost


def test_concurrent_calls_cannot_overrun_the_cap(agent, typesafe):
    reservation = ask(agent, IS_TASK).call.reserved
    agent.daily_spend_cap = spent_today(agent.pk) + 3 * reservation
    all_admitted = threading.Event()
    typesafe.on_request = lambda request: all_admitted.wait(30) and None

    async def rush():
        calls = [decide(agent.asker, purpose="test", state=STATE, questions=IS_TASK) for _ in range(10)]
        for finished, call in enumerate(asyncio.as_completed(calls), 1):
            await asyncio.gather(call, return_exceptions=True)
            if finished == 7:
                all_admitted.set()

    async_to_sync(rush)()
    assert Call.objects.filter(outcome="refused", error_kind="spend_cap").count() == 7
    assert len(typesafe.posts) == 1 + 3


def test_yesterdays_spending_does_not_count(agent, typesafe):
    ask(agent)
    agent.daily_spend_cap = Decimal(1)
    with as_owner():
        Call.objects.update(cost=1)
        recount()
    with pytest.raises(CallFailed, match=r"daily cap of \$1"):
        ask(agent)
    with as_owner():
        Call.objects.update(created_at=timezone.now() - timedelta(days=1))
        recount()
    assert ask(agent).answers


def test_under_a_cap_a_hosted_model_with_no_price_is_refused(agent, typesafe):
    DecisionSettings.objects.update(typesafe_model="unpriced")
    agent.daily_spend_cap = Decimal(100)
    with pytest.raises(CallFailed, match="no known price"):
        ask(agent)
    assert not typesafe.requests


def test_a_cap_does_not_stop_ones_own_server(agent, decision_model):
    agent.daily_spend_cap = Decimal(0)
    assert ask(agent).call.cost == 0


@pytest.mark.parametrize(("status", "counted"), [(429, False), (500, True)])
def test_a_failure_that_may_have_been_billed_keeps_its_reservation(agent, typesafe, status, counted):
    typesafe.will_send({}, status)
    with pytest.raises(CallFailed):
        ask(agent)
    assert (spent_today(agent.pk) > 0) is counted
    assert Call.objects.get().cost is None


def answered_of(agent, calls):
    async def rush():
        asked = [decide(agent.asker, purpose="test", state=STATE, questions=IS_TASK) for _ in range(calls)]
        return await asyncio.gather(*asked, return_exceptions=True)

    outcomes = async_to_sync(rush)()
    assert all(isinstance(outcome, door.Decision | CallFailed) for outcome in outcomes)
    return sum(isinstance(outcome, door.Decision) for outcome in outcomes)


def charge(provider, dollars, before=lambda: None):
    reply = {"answers": {"is_task": {"type": "noul", "noul": 1}}, "usage": {"input_tokens": 9, "cost": float(dollars)}}
    provider.on_request = lambda request: (before(), Response(reply))[1]


def test_a_provider_that_overcharges_cannot_take_200_calls_at_once_past_the_cap(agent, typesafe):
    agent.daily_spend_cap = Decimal("0.05")
    charge(typesafe, "0.00575", before=lambda: time.sleep(0.2))
    assert answered_of(agent, 200) == 8
    assert spent_today(agent.pk) == Decimal("0.046")


def test_a_price_that_rises_in_the_day_passes_the_cap_by_a_few_calls_at_most(agent, typesafe):
    dearer = 90 * ask(agent, IS_TASK).call.reserved
    agent.daily_spend_cap = 6 * dearer
    charge(typesafe, dearer, before=lambda: time.sleep(0.5))
    assert answered_of(agent, 30) >= 5
    assert spent_today(agent.pk) <= agent.daily_spend_cap + CALLS_ON_TRUST * dearer


def test_far_from_the_cap_calls_go_at_once_when_the_price_has_been_seen(agent, typesafe):
    agent.daily_spend_cap = Decimal(1)
    ask(agent, IS_TASK)
    charge(typesafe, 0, before=threading.Barrier(3 * CALLS_ON_TRUST, timeout=30).wait)
    assert answered_of(agent, 3 * CALLS_ON_TRUST) == 3 * CALLS_ON_TRUST


def test_a_call_that_waits_at_the_cap_can_leave_and_does_not_wait_for_ever(agent, typesafe, monkeypatch):
    agent.daily_spend_cap = Decimal(1)
    for _ in range(CALLS_ON_TRUST):
        row(agent, outcome="pending")
    with pytest.raises(TimeoutError):
        async_to_sync(asyncio.wait_for)(decide(agent.asker, purpose="test", state=STATE, questions=IS_TASK), 0.5)
    assert Call.objects.count() == CALLS_ON_TRUST
    monkeypatch.setattr(door, "CAP_PATIENCE_SECONDS", -1000)
    with pytest.raises(CallFailed, match="waited too long"):
        ask(agent, IS_TASK)
    assert (Call.objects.filter(outcome="refused").count(), typesafe.posts) == (1, [])

import asyncio
import hashlib
import threading
from datetime import timedelta

import psycopg
import pytest
from asgiref.sync import async_to_sync
from django.db import transaction
from django.utils import timezone

from decisions import ledger, maintenance
from decisions.askers import Cause
from decisions.door import decide
from decisions.errors import AuditError, CallFailed
from decisions.models import Call, CallBody, DecisionSettings
from decisions.questions import Choice
from decisions.secrets import seal
from meshsite.postgres.database import connection_parameters
from tests.decisions.asking import NEXT, STATE, ask
from tests.support.database import as_owner


def elsewhere():
    return psycopg.connect(**connection_parameters())


def test_a_call_records_its_exact_bodies_and_everything_reported(agent, decision_model):
    response = (
        b'{"model": "jev-1.14.0", "usage": {"input_tokens": 412, "output_tokens": 61}, "answers": {"next": '
        b'{"type": "choice", "choice": "reply", "probabilities": {"ignore": 0.07, "reply": 0.82, "react": 0.11}}}}'
    )
    decision_model.will_send(response, headers={"x-typesafe-request-id": "req_7"})
    ask(agent, state="a NUL \0 stays", cause=Cause("run", 3))

    call = Call.objects.get()
    assert (bytes(call.body.request), bytes(call.body.response)) == (decision_model.posts[0].body, response)
    assert (call.requested_model, call.served_model, call.provider) == ("scripted-1", "jev-1.14.0", "Self-hosted")
    assert (call.input_tokens, call.output_tokens, call.request_id) == (412, 61, "req_7")
    assert (call.agent, call.purpose, call.cause_kind, call.cause_id) == (agent, "test", "run", 3)
    assert call.answers[0]["probabilities"] == [["reply", 0.82], ["react", 0.11], ["ignore", 0.07]]
    assert call.latency_ms is not None


def test_the_call_outlives_its_callers_rolled_back_transaction(agent, decision_model):
    with transaction.atomic():
        ask(agent)
        transaction.set_rollback(True)
    assert Call.objects.get().outcome == "answered"


def test_nothing_is_sent_while_the_ledger_is_locked(agent, decision_model):
    with elsewhere() as other:
        other.execute("LOCK TABLE decisions_call")
        with pytest.raises(AuditError, match="not sent"):
            ask(agent)
    assert not decision_model.requests


def test_an_answer_is_not_used_when_the_closing_write_fails(agent, decision_model):
    def lock_the_ledger(request):
        other.execute("LOCK TABLE decisions_call")

    decision_model.on_request = lock_the_ledger
    with elsewhere() as other, pytest.raises(AuditError, match="not used"):
        ask(agent)
    assert Call.objects.get().outcome == "pending"


def test_a_late_answer_loses_to_maintenance(agent, decision_model):
    def give_up(request):
        with elsewhere() as other:
            other.execute("UPDATE decisions_call SET outcome = 'failed', error_kind = 'interrupted'")

    decision_model.on_request = give_up
    with pytest.raises(AuditError, match="late answer"):
        ask(agent)
    assert Call.objects.get().error_kind == "interrupted"


@pytest.mark.parametrize("step", ["decisions.attempt.read_usage", "decisions.ledger.stored_answers"])
def test_a_fault_of_our_own_closes_the_call(agent, decision_model, monkeypatch, step):
    monkeypatch.setattr(step, lambda *arguments, **options: {}["The user's words"])
    with pytest.raises(KeyError):
        ask(agent)
    assert Call.objects.values_list("outcome", "error").get() == (
        "failed",
        "A fault in Meshsite stopped the call (KeyError).",
    )


def test_a_caller_that_is_cancelled_as_its_row_is_written_closes_it_and_sends_nothing(
    agent, decision_model, monkeypatch
):
    open_call, asker = ledger.open_call, agent.asker

    async def leave_as_it_commits():
        async def commit_and_cancel(*arguments, **options):
            call = await open_call(*arguments, **options)
            asking.cancel()
            await asyncio.sleep(0)
            return call

        monkeypatch.setattr(ledger, "open_call", commit_and_cancel)
        asking = asyncio.create_task(decide(asker, purpose="test", state=STATE, questions=NEXT))
        await asyncio.wait([asking])
        return asking.cancelled()

    assert async_to_sync(leave_as_it_commits)()
    assert Call.objects.values_list("outcome", "error_kind").get() == ("failed", "interrupted")
    assert not decision_model.requests


def test_a_cancelled_caller_closes_its_call(agent, decision_model):
    arrived, done = threading.Event(), threading.Event()
    decision_model.on_request = lambda request: arrived.set() or (done.wait() and None)

    async def ask_then_leave():
        asking = asyncio.create_task(decide(agent.asker, purpose="test", state=STATE, questions=NEXT))
        await asyncio.to_thread(arrived.wait)
        asking.cancel()
        await asyncio.wait([asking])

    async_to_sync(ask_then_leave)()
    done.set()
    assert Call.objects.get().error_kind == "interrupted"


def test_a_call_past_the_routes_limits_is_refused_on_the_ledger_and_never_sent(agent, decision_model):
    with pytest.raises(CallFailed, match="25 options; this route allows 24"):
        ask(agent, {"pick": Choice("Which?", {f"o{n}": "An option" for n in range(25)})})
    assert Call.objects.values_list("outcome", "error_kind").get() == ("refused", "too_large")
    assert not decision_model.requests


def test_a_key_that_the_provider_echoes_stays_out_of_the_ledger(agent, provider):
    provider.become_the_source(sealed_self_hosted_key=seal("sk-very-secret"))
    provider.will_send({"detail": "Bad key sk-very-secret"}, 401)
    with pytest.raises(CallFailed, match="rejected the key"):
        ask(agent)
    assert provider.posts[0].headers["Authorization"] == "Bearer sk-very-secret"
    assert "sk-very-secret" not in repr([*Call.objects.values(), bytes(CallBody.objects.get().response)])


def test_no_outside_text_is_left_in_the_columns_that_survive_pruning(agent, decision_model):
    questions = {"is_bob_ill": Choice("Bob has gout", {"gout": None, "flu": None})}
    ask(agent, questions, foreign_names=True)
    decision_model.will_send({"detail": "Bob has gout"}, 400)
    decision_model.will_send({"answers": {}})
    for _ in range(2):
        with pytest.raises(CallFailed):
            ask(agent, questions, foreign_names=True)
    kept = repr(list(Call.objects.values())).lower()
    assert "gout" not in kept
    assert "bob" not in kept


def test_maintenance_fails_only_the_calls_that_are_past_saving(agent):
    now = timezone.now()
    for minutes in (-1, 1):
        Call.objects.create(agent=agent, purpose="test", abandoned_after=now + timedelta(minutes=minutes))
    assert maintenance.fail_abandoned_calls() == 1
    outcomes = Call.objects.order_by("pk").values_list("outcome", "error_kind")
    assert list(outcomes) == [("failed", "interrupted"), ("pending", "")]


def test_pruning_removes_expired_bodies_and_nothing_else(agent, decision_model, monkeypatch):
    monkeypatch.setattr(maintenance, "PRUNE_BATCH", 2)
    *old, recent = [ask(agent).call for _ in range(4)]
    with as_owner():
        Call.objects.exclude(pk=recent.pk).update(created_at=timezone.now() - timedelta(days=31))
    assert maintenance.prune_expired_bodies() == 0

    DecisionSettings.objects.update(body_retention_days=30)
    before = Call.objects.values().get(pk=old[0].pk)
    assert maintenance.prune_expired_bodies() == 3
    after = Call.objects.values().get(pk=old[0].pk)
    assert [name for name in before if before[name] != after[name]] == ["pruned_at"]
    assert after["request_sha256"] == hashlib.sha256(decision_model.posts[0].body).hexdigest()
    assert CallBody.objects.get().call == recent


def test_erasing_removes_bodies_and_tells_erased_calls_from_pruned_ones(agent, decision_model):
    whole, pruned, erased = [ask(agent).call.pk for _ in range(3)]
    maintenance.remove_bodies(Call.objects.filter(pk=pruned))
    went_at = Call.objects.get(pk=pruned).pruned_at
    assert not Call.objects.exclude(erased_at=None).exists()

    assert maintenance.erase_bodies(Call.objects.exclude(pk=whole)) == 2
    assert maintenance.erase_bodies(Call.objects.exclude(pk=whole)) == 0
    assert {call.pk for call in Call.objects.all() if call.erased_at and call.pruned_at} == {pruned, erased}
    assert Call.objects.get(pk=pruned).pruned_at == went_at
    assert CallBody.objects.get().call_id == whole

"""The ledger itself is in the way. An outside client shows what a caller gets, and a run shows the recovery."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.background.jobs import Job
from agents.finders.models import Run
from decisions.models import Call
from decisions.tasks import fail_abandoned_calls
from tests.faults.audit import at_rest, audit, lost_calls
from tests.faults.scene import begin_run, skip_the_silence
from tests.faults.traps import Gate, connect, someone_is_behind, sql, write_held, writes_refused
from tests.support.installation import eventually

QUESTION = {
    "state": {"statements": {"s1": "It is late."}},
    "questions": {"s1": {"type": "noul", "instructions": "Late?"}},
}


@pytest.fixture
def ask(api):
    """Starts a call through the web process, and gives the future of its response."""
    with ThreadPoolExecutor() as pool:
        yield lambda: pool.submit(api.post, "/agents/assistant/v1/systemone", json={"model": "any", **QUESTION})


def refusal(future):
    response = future.result()
    assert (response.status_code, "answers" in response.json()) == (503, False)
    return response.json()["detail"]


def make_overdue():
    sql("UPDATE decisions_call SET abandoned_after = now() - interval '1 second' WHERE outcome = 'pending'")
    Job(fail_abandoned_calls.name, {"timestamp": 0}).enqueue()


def test_nothing_is_sent_while_the_ledger_is_locked(model, folder, undisturbed, workers, ask):
    sent = len(model.posts)
    with connect() as locker, locker.transaction():
        with write_held("INSERT", "finders_turn", "NEW.number = 1") as held:
            begin_run(folder)
            workers.start()
            held()
            locker.execute("LOCK TABLE decisions_call")
        # The lock outlasts the call, so only the call's own bound can have ended it.
        assert "so it was not sent" in refusal(ask())
        gave_up = (
            "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'relation' AND query LIKE 'UPDATE %decisions_call%'"
        )
        eventually(lambda: sql(gave_up + " AND query LIKE '%cause_id%'"))
        assert len(model.posts) == sent
    eventually(at_rest)

    assert ask().result().status_code == 200
    audit(model, undisturbed=undisturbed)
    assert not lost_calls()


def test_an_answer_that_cannot_be_written_is_not_used(model, folder, undisturbed, workers, ask):
    # The second try waits at the gate until the ledger has been mended.
    retry = Gate(model, lambda request: b"objective" in request.body, nth=2)
    with writes_refused("UPDATE", "decisions_call", "NEW.outcome = 'answered'"):
        run = begin_run(folder)
        workers.start()
        assert "so the answer was not used" in refusal(ask())
        retry.wait()
        assert (Run.objects.get(pk=run.pk).interruptions, run.turns.last().record["calls"]) == (0, [])
    retry.open()
    eventually(lambda: not Run.objects.get(pk=run.pk).active)
    make_overdue()
    eventually(at_rest)

    audit(model, undisturbed=undisturbed)
    assert sorted(call.purpose for call in lost_calls()) == ["api", "finder"]


def test_a_late_answer_and_maintenance_never_both_close_a_call(model, workers, ask):
    """Each in turn has the row locked when the other comes for it."""
    gate, answered_first = Gate(model), ask()
    gate.wait()
    make_overdue()
    with write_held("UPDATE", "decisions_call", "NEW.outcome = 'answered'", at_commit=True) as held:
        gate.open()
        closing = held()
        workers.start()
        eventually(lambda: someone_is_behind(closing))
    assert answered_first.result().status_code == 200

    gate, given_up_first = Gate(model), ask()
    gate.wait()
    with write_held("UPDATE", "decisions_call", "NEW.outcome = 'failed'") as held:
        make_overdue()
        sweeping = held()
        gate.open()
        eventually(lambda: given_up_first.done() or someone_is_behind(sweeping))
    assert "answer was not used" in refusal(given_up_first)
    eventually(at_rest)

    audit(model)
    assert list(Call.objects.order_by("pk").values_list("outcome", flat=True)) == ["answered", "failed"]
    assert lost_calls()[0].body.response is None


def test_a_run_whose_job_failed_before_it_began_is_not_forgotten(model, folder, undisturbed, workers):
    with writes_refused("UPDATE", "finders_run", "OLD.held_at IS NULL"):
        begin_run(folder)
        workers.start().wait_until(lambda: sql("SELECT 1 FROM procrastinate_jobs WHERE status = 'failed'"))
    skip_the_silence()
    eventually(at_rest)
    audit(model, undisturbed=undisturbed)

import pytest
from asgiref.sync import async_to_sync

from agents.background.lease import MAX_INTERRUPTIONS
from agents.review.replays.comparison import compare
from agents.review.replays.runner import resume_replay, start_replay
from agents.review.replays.sources import CURRENT, route_to
from decisions.models import Call, Verdict
from tests.agents.review.records import captured
from tests.faults.audit import at_rest, audit, lost_calls
from tests.faults.scene import kill
from tests.faults.traps import Gate, write_held
from tests.support.installation import eventually

MESSAGES = ["One", "Two", "Three"]


@pytest.fixture
def replay(decision_model, assistant, operator):
    calls = [captured(assistant, message).call for message in MESSAGES]
    route = async_to_sync(route_to)(CURRENT, assistant)
    return start_replay(agent=assistant, calls=calls, source=CURRENT, route=route, by=operator)


def is_the_second(request):
    return b'"Two"' in request.body


def outcomes():
    return list(Call.objects.filter(purpose="replay").order_by("pk").values_list("outcome", flat=True))


def times_replayed(decision_model):
    return [
        sum(request.json["state"]["message"] == message for request in decision_model.posts) - 1 for message in MESSAGES
    ]


def check_finished(decision_model, replay):
    """Each recorded call has one new answer, from a call on the ledger, and nothing has acted on it."""
    audit(decision_model)
    replay.refresh_from_db()
    assert (replay.status, [item.state for item in replay.items.all()]) == ("finished", ["answered"] * 3)
    kept = [call for item in replay.items.all() for call in item.calls]
    assert Call.objects.filter(pk__in=kept, purpose="replay", outcome="answered").count() == len(kept) == 3
    assert (compare(replay).agreement.value, Verdict.objects.count()) == (1, 3)


def test_killed_during_a_call(decision_model, replay, workers):
    gate, worker = Gate(decision_model, is_the_second), workers.start()
    gate.wait()
    kill(worker)
    workers.replace_the_dead().wait_until(at_rest)

    check_finished(decision_model, replay)
    assert outcomes() == ["answered", "failed", "answered", "answered"]
    assert (times_replayed(decision_model), len(lost_calls())) == ([1, 2, 1], 1)


def test_killed_before_an_answer_is_kept(decision_model, replay, workers):
    with write_held("UPDATE", "audit_replayitem", f"NEW.id = {replay.items.all()[1].pk}") as held:
        worker = workers.start()
        held()
        kill(worker)
    assert [item.state for item in replay.items.all()] == ["answered", "waiting", "waiting"]
    workers.replace_the_dead().wait_until(at_rest)

    check_finished(decision_model, replay)
    assert (outcomes(), times_replayed(decision_model)) == (["answered"] * 4, [1, 2, 1])


def test_a_replay_that_keeps_killing_its_worker_fails_and_can_be_resumed(decision_model, replay, workers, operator):
    gates = [Gate(decision_model, is_the_second)]
    worker = workers.start()
    for _ in range(MAX_INTERRUPTIONS + 1):
        gates[-1].wait()
        kill(worker)
        gates[-1].open()
        gates.append(Gate(decision_model, is_the_second))
        worker = workers.replace_the_dead()
    worker.wait_until(at_rest)

    replay.refresh_from_db()
    assert (replay.status, times_replayed(decision_model), len(lost_calls())) == ("failed", [1, 4, 0], 4)
    assert "interrupted 4 times" in replay.error
    gates[-1].open()
    resume_replay(replay, by=operator)
    eventually(at_rest)
    check_finished(decision_model, replay)

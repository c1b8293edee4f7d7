import pytest

from agents.background.lease import MAX_INTERRUPTIONS
from agents.finders.models import Run
from decisions.models import Call
from tests.faults.audit import at_rest, audit, lost_calls
from tests.faults.scene import begin_run, hold_a_run_and_messages, judges_the_fee, kill
from tests.faults.traps import Gate, write_held
from tests.support.installation import eventually


@pytest.fixture
def finding(undisturbed):
    """The call that finds the answer, which each run asks with the same bytes."""
    statement = undisturbed.statements.get(probability__gt=0.5)
    return Call.objects.get(pk=undisturbed.turns.get(number=statement.judged_turn).record["calls"][0])


def outcomes_of(finding, run):
    twins = Call.objects.filter(cause_id=run.pk, request_sha256=finding.request_sha256)
    return list(twins.order_by("pk").values_list("outcome", flat=True))


def times_sent(model, finding):
    return sum(request.body == bytes(finding.body.request) for request in model.posts) - 1


def test_killed_before_the_send(model, folder, undisturbed, finding, workers):
    run = begin_run(folder)
    with write_held(
        "INSERT", "decisions_call", f"NEW.request_sha256 = '{finding.request_sha256}'", at_commit=True
    ) as held:
        worker = workers.start()
        held()
        kill(worker)
    workers.replace_the_dead().wait_until(at_rest)

    audit(model, undisturbed=undisturbed)
    assert (outcomes_of(finding, run), times_sent(model, finding), len(lost_calls())) == (["failed", "answered"], 1, 1)


def test_killed_during_calls(model, folder, undisturbed, finding, workers, operator):
    gates = hold_a_run_and_messages(model, folder, operator)
    worker = workers.start()
    for gate in gates:
        gate.wait()
    kill(worker)
    workers.replace_the_dead().wait_until(at_rest)

    audit(model, undisturbed=undisturbed)
    assert (outcomes_of(finding, Run.objects.first()), times_sent(model, finding)) == (["failed", "answered"], 2)
    assert sorted(call.cause_kind for call in lost_calls()) == ["message", "run"]


@pytest.mark.parametrize(
    ("moment", "asked"),
    [("NEW.record -> 'calls' <> '[]'", 2), ("NEW.done", 1)],
    ids=["an answer that the turn has not kept is asked for again", "an answer that it has kept is not"],
)
def test_killed_before_the_turn_commits(model, folder, undisturbed, finding, workers, moment, asked):
    run, turn = begin_run(folder), undisturbed.statements.get(probability__gt=0.5).judged_turn
    with write_held("UPDATE", "finders_turn", f"NEW.number = {turn} AND {moment}") as held:
        worker = workers.start()
        held()
        kill(worker)
    assert not run.turns.get(number=turn).done
    workers.replace_the_dead().wait_until(at_rest)

    audit(model, undisturbed=undisturbed)
    assert (outcomes_of(finding, run), lost_calls()) == (["answered"] * asked, [])


def test_a_run_that_keeps_killing_its_worker_ends_as_failed(model, folder, undisturbed, workers):
    """The first worker dies during a call, and the others before they can so much as mark the run as running."""
    gate, run = Gate(model, judges_the_fee), begin_run(folder)
    worker = workers.start()
    gate.wait()
    kill(worker)
    for _ in range(MAX_INTERRUPTIONS):
        with write_held("UPDATE", "finders_run", "OLD.status = 'queued' AND NEW.status = 'running'") as held:
            worker = workers.replace_the_dead()
            held()
            kill(worker)
    workers.replace_the_dead().wait_until(at_rest)

    run.refresh_from_db()
    assert (run.status, run.ended_by, len(lost_calls())) == ("failed", "error", 1)
    assert "interrupted 4 times" in run.error
    audit(model, undisturbed=undisturbed, stopped=[run])
    run.resume()
    eventually(at_rest)
    audit(model, undisturbed=undisturbed)

"""The parts of recovery that need no process to die."""

from procrastinate.contrib.django.models import ProcrastinateJob

from agents.finders.models import Run
from agents.tasks import requeue_abandoned_work
from decisions.models import Call
from tests.agents.finders.running import carried_out, new_run, write
from tests.faults.audit import course_of
from tests.support.provider import Response


def test_a_turn_of_many_calls_goes_on_where_it_stopped(agent, model, tmp_path):
    text = " ".join(f"In shop {number} the fee rises." for number in range(400))
    folder = write(tmp_path, {"a.txt": text.encode(), "b.txt": b"Lunch was good.", "c.txt": b"So was tea."})
    undisturbed = carried_out(new_run(agent, folder))
    longest = max((turn.record["calls"] for turn in undisturbed.turns.all()), key=len)
    assert len(longest) >= 3
    sent, fatal = len(model.posts), Call.objects.filter(pk__lte=longest[2]).count()
    model.requests.clear()
    model.on_request = lambda request: Response({}, 429) if len(model.posts) in (fatal, fatal + 1) else None

    run = new_run(agent, folder)
    for _ in range(2):
        assert carried_out(run).status == "failed"
        run.resume()
    assert course_of(carried_out(run)) == course_of(undisturbed)
    assert (len(model.posts), run.input_tokens) == (sent + 2, undisturbed.input_tokens)


def test_a_run_that_waits_for_a_free_worker_is_queued_only_once(agent, folder):
    run = new_run(agent, folder)
    Run.objects.update(epoch=1)
    for _ in range(2):
        requeue_abandoned_work()
    assert ProcrastinateJob.objects.get().args == {"run_id": run.pk}

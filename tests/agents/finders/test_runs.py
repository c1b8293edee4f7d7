import asyncio
import shutil
import threading
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.utils import timezone

from agents import documents
from agents.background.lease import Lease, Superseded, carry_out
from agents.finders import starting, tools
from agents.finders.models import Blob, Run, RunDocument
from agents.finders.results import run_object
from agents.runs.turns import carry_out_run
from decisions.database import in_db_thread
from decisions.models import BuiltinServer, Call, CallBody, DecisionSettings, Verdict
from tests.agents.finders.running import carried_out, new_run, write
from tests.support.provider import Response


def bodies(provider):
    return [request.body for request in provider.posts]


def on_call(provider, number, action):
    def on_request(request):
        try:
            return action() if len(provider.posts) == number else None
        finally:
            connection.close()

    provider.on_request = on_request


def test_the_answer_is_a_slice_of_its_document(run):
    result = run_object(run)
    (found,) = result["answer"]
    assert (found["file"], found["line"], found["probability"]) == ("minutes/june.md", 3, 0.99)
    assert found["text"] == "The **fee** rises to £5\nfrom 1 July."
    assert RunDocument.objects.get(file__name=found["file"]).text[found["start"] : found["end"]] == found["text"]
    assert (result["status"], result["ended_by"]) == ("finished", "exhausted")
    assert result["coverage"] == {"files": 4, "read": 2, "refused": 2, "unopened": 0}


def test_every_call_is_on_the_ledger_with_its_cause_and_verdicts(run, decision_model):
    calls = Call.objects.filter(purpose="finder", cause_kind="run", cause_id=run.pk, outcome="answered").order_by("pk")
    assert [bytes(call.body.request) for call in calls] == bodies(decision_model)
    assert [call for turn in run.turns.all() for call in turn.record["calls"]] == [call.pk for call in calls]
    assert run.input_tokens == sum(call.input_tokens for call in calls)
    assert run.statements.get(probability=0.99).verdict.followed == "put in the answer"
    assert Verdict.objects.filter(question="next", followed="ran split_statements").count() == 2


def test_a_moved_folder_gives_the_same_bytes(run, agent, folder, decision_model):
    first = bodies(decision_model)
    carried_out(new_run(agent, shutil.move(folder, folder.with_name("elsewhere"))))
    assert bodies(decision_model) == first + first


def test_the_run_reads_the_bytes_stored_at_its_start(agent, folder, decision_model):
    run = new_run(agent, folder)
    shutil.rmtree(folder)
    assert len(run_object(carried_out(run))["answer"]) == 1


def test_a_providers_failure_stops_the_run_and_resuming_asks_just_what_was_left(run, agent, folder, decision_model):
    undisturbed = bodies(decision_model)
    decision_model.requests.clear()
    on_call(decision_model, 5, lambda: Response({}, 500))

    stopped = carried_out(new_run(agent, folder))
    assert (stopped.status, stopped.ended_by, len(decision_model.posts)) == ("failed", "error", 5)
    assert "HTTP 500" in stopped.error
    assert len(run_object(stopped)["answer"]) == 1

    stopped.resume()
    assert run_object(carried_out(stopped))["answer"] == run_object(run)["answer"]
    assert bodies(decision_model) == undisturbed[:5] + undisturbed[4:]
    assert list(stopped.turns.values_list("number", "done")) == list(run.turns.values_list("number", "done"))


def test_a_cancelled_run_uses_no_answer_that_comes_after(agent, folder, decision_model):
    run = new_run(agent, folder)
    on_call(decision_model, 3, lambda: Run.objects.get().cancel())
    carried_out(run)
    assert (run.status, run.ended_by, len(decision_model.posts)) == ("cancelled", "cancelled", 3)
    assert not run.statements.exclude(probability=None).exists()


def test_a_replaced_holder_can_commit_nothing(agent, folder):
    run = new_run(agent, folder)
    frozen = Lease.take(Run, run.pk)
    assert Lease.take(Run, run.pk) is None
    Run.objects.update(held_at=timezone.now() - timedelta(minutes=1))
    assert Run.abandoned().get() == run
    assert Lease.take(Run, run.pk).epoch == frozen.epoch + 1
    assert not frozen.renew()
    with pytest.raises(Superseded):
        frozen.fail("Too late")


def test_a_run_waits_as_queued_until_the_built_in_model_is_ready(agent, folder, decision_model):
    DecisionSettings.objects.update(source="builtin")
    run = new_run(agent, folder)

    async def load_the_model_meanwhile():
        work = asyncio.create_task(carry_out_run(run.pk))
        while not await in_db_thread(Run.objects.filter(revision__gt=0).exists)():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        waiting = await in_db_thread(Run.objects.get)()
        seen_at = timezone.now() + timedelta(hours=1)
        await in_db_thread(BuiltinServer.objects.create)(url=decision_model.url, state="ready", seen_at=seen_at)
        await work
        return waiting

    waiting = async_to_sync(load_the_model_meanwhile)()
    assert (waiting.status, waiting.turn_count) == ("queued", 0)
    assert Run.objects.get().status == "finished"


def test_a_run_that_waits_for_the_model_uses_an_account_given_to_its_agent_meanwhile(agent, folder, decision_model):
    DecisionSettings.objects.update(source="builtin")
    listing = {"data": [{"id": "kev", "architecture": {"output_modalities": ["decisions"]}}]}
    decision_model.routes["/v1/models"] = lambda request: Response(listing)
    run = new_run(agent, folder)

    async def give_an_account_meanwhile():
        work = asyncio.create_task(carry_out_run(run.pk))
        while not await in_db_thread(Run.objects.filter(revision__gt=0).exists)():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        agent.provider_url = f"{decision_model.url}/v1"
        await in_db_thread(agent.save)()
        await in_db_thread(DecisionSettings.objects.update)(source="automatic")
        await work

    async_to_sync(give_an_account_meanwhile)()
    assert Run.objects.values_list("status", "error").get() == ("finished", "")


def test_a_worker_that_shuts_down_leaves_the_run_for_the_next(agent, folder, decision_model):
    run, arrived, done = new_run(agent, folder), threading.Event(), threading.Event()
    on_call(decision_model, 2, lambda: arrived.set() or (done.wait() and None))

    async def shut_down():
        work = asyncio.create_task(carry_out_run(run.pk))
        await asyncio.to_thread(arrived.wait)
        work.cancel()
        await asyncio.wait([work])

    async_to_sync(shut_down)()
    done.set()
    assert Run.abandoned().get().interruptions == 0
    assert carried_out(run).status == "finished"


def test_a_finder_needs_a_native_route_and_says_so(agent, folder, provider):
    DecisionSettings(enabled=False).save()
    agent.provider_url, agent.fast_model = f"{provider.url}/v1", "small"
    agent.save()
    assert "A finder needs a decision model" in carried_out(new_run(agent, folder)).error
    assert not provider.requests


def test_deleting_a_run_removes_its_text_and_keeps_its_calls(run, agent, operator, tmp_path):
    other = carried_out(new_run(agent, write(tmp_path / "other", {"same.txt": b"Lunch was good. The fee may rise."})))
    calls = Call.objects.count()
    starting.delete_run(run, by=operator)
    assert Blob.objects.get().files.get().run == other
    assert RunDocument.objects.get().file.run == other
    assert set(CallBody.objects.values_list("call__cause_id", flat=True)) == {other.pk}
    assert Call.objects.count() == calls
    assert "fee rises" not in repr([*Call.objects.values(), *Verdict.objects.values()])


def test_the_built_in_model_warns_of_text_that_it_cannot_read_well(agent, tmp_path, decision_model):
    german = "Der Vorstand hat beschlossen, dass die Beiträge für alle Mitglieder ab Juli steigen und nicht sinken."
    run = carried_out(new_run(agent, write(tmp_path, {"protokoll.txt": german.encode()})))
    assert run_object(run)["warnings"] == []
    run.builtin = True
    assert "protokoll.txt" in run_object(run)["warnings"][0]


@pytest.mark.parametrize("record_names_its_tools", [True, False])
def test_a_resumed_run_keeps_its_text_and_its_readers(
    run, agent, folder, decision_model, monkeypatch, record_names_its_tools
):
    class ReadAnything(tools.ReadPdfTool):
        name = "read_anything"

        def can_read(self, file):
            return True

        read = staticmethod(documents.read_document)

    undisturbed = bodies(decision_model)
    decision_model.requests.clear()
    on_call(decision_model, 3, lambda: Response({}, 500))
    stopped = carried_out(new_run(agent, folder))
    assert (stopped.status, stopped.files.filter(state="read").count()) == ("failed", 1)
    if not record_names_its_tools:
        first = stopped.turns.first()
        del first.record["tools"]
        first.save()

    monkeypatch.setattr(tools, "_special_readers", [*tools._special_readers, ReadAnything])
    Blob.objects.filter(files__run=stopped, files__state="read").update(data=b"A newer reader gives other text.")
    stopped.resume()
    assert run_object(carried_out(stopped))["answer"] == run_object(run)["answer"]
    assert bodies(decision_model) == undisturbed[:3] + undisturbed[2:]
    assert carried_out(new_run(agent, folder)).turns.filter(record__move="read_anything").exists()


def test_a_bug_fails_the_work_and_is_logged_without_its_message(agent, folder, caplog):
    run, quote = new_run(agent, folder), "words from a document"

    async def work(lease):
        raise KeyError(quote)

    assert async_to_sync(carry_out)(Run, run.pk, work)
    run.refresh_from_db()
    assert (run.status, run.error) == ("failed", "Meshsite itself failed (KeyError). The server's log says where.")
    assert f"Run {run.pk} failed with KeyError" in caplog.text
    assert quote not in caplog.text

"""The same faults, thrown at a thinker that is not the finder. One run takes them in turn, to spare process starts."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest

from agents.runs.models import Run
from agents.tasks import requeue_abandoned_work
from decisions.models import Call
from tests.agents.finders.running import carried_out
from tests.agents.thinkers.running import begin, install, opens_everything
from tests.faults.audit import at_rest, audit, course_of, lost_calls
from tests.faults.scene import freeze, kill, skip_the_silence, thaw
from tests.faults.traps import Gate, sql, write_held, writes_refused
from tests.support import inbox
from tests.support.browser import installation_on_test_database
from tests.support.cast import signed_in
from tests.support.installation import eventually

EACH_ONCE = dict.fromkeys(["Late parcel", "Archived", "Billed twice", "New address"], 1)


@pytest.fixture
def undisturbed(agent, model):
    model.judge = opens_everything
    return carried_out(begin(agent))


@pytest.fixture
def openings(undisturbed, tmp_path, monkeypatch):
    """Gives processes the thinker as a plug-in, and counts how often its tool opens each ticket from now on."""
    packages = install(tmp_path / "packages", inbox="tests.support.inbox:thinker")
    monkeypatch.setenv("PYTHONPATH", f"{packages}{os.pathsep}{Path(__file__).parents[2]}")
    monkeypatch.chdir(tmp_path)
    inbox.OPENINGS.touch()
    return lambda: Counter(inbox.OPENINGS.read_text().splitlines())


def during_turn(number, model, undisturbed, *, nth=1):
    request = bytes(Call.objects.get(pk=undisturbed.turns.get(number=number).record["calls"][0]).body.request)
    return Gate(model, lambda sent: sent.body == request, nth=nth)


def test_workers_that_die_or_freeze_and_a_ledger_that_refuses(model, undisturbed, openings, workers):
    in_turn_3, in_turn_5 = (during_turn(number, model, undisturbed) for number in (3, 5))
    retry = during_turn(6, model, undisturbed, nth=2)
    run = begin(undisturbed.agent)
    worker = workers.start()
    in_turn_3.wait()
    kill(worker)

    # Turn 4's tool has run, and its result is not committed.
    with write_held("UPDATE", "finders_turn", "NEW.number = 4 AND NEW.done") as held:
        worker = workers.replace_the_dead()
        held()
        kill(worker)

    frozen = workers.replace_the_dead()
    in_turn_5.wait()
    freeze(frozen)
    in_turn_5.open()

    last_call = Call.objects.filter(cause_id=undisturbed.pk).latest("pk").request_sha256
    with writes_refused("UPDATE", "decisions_call", f"NEW.outcome = 'answered' AND NEW.request_sha256 = '{last_call}'"):
        skip_the_silence()
        successor = workers.start()
        retry.wait()
    retry.open()
    successor.wait_until(at_rest)
    revision = Run.objects.get(pk=run.pk).revision
    thaw(frozen)
    frozen.stop()

    audit(model, undisturbed=undisturbed)
    assert (Run.objects.get(pk=run.pk).revision, len(lost_calls())) == (revision, 3)
    assert openings() == EACH_ONCE | {"Billed twice": 2}


def test_a_killed_terminals_run_is_left_alone_until_it_is_resumed(model, undisturbed, openings, operator):
    gate = during_turn(4, model, undisturbed)
    with installation_on_test_database() as installation:
        terminal = installation.start("run", inbox.__file__, "--input", "support")
        gate.wait()
        kill(terminal)
        run = Run.objects.first()
        sql("DELETE FROM procrastinate_jobs")
        eventually(lambda: skip_the_silence() or Run.available().exists())
        requeue_abandoned_work()
        assert not sql("SELECT 1 FROM procrastinate_jobs WHERE queue_name = 'runs'")
        assert "has gone silent" in signed_in(operator).get(run.get_absolute_url()).text

        printed = json.loads(installation.command("run", inbox.__file__, "--resume", run.pk, "--json").stdout)

    assert printed["status"] == "finished"
    assert course_of(run) | {"thinker": "inbox"} == course_of(undisturbed)
    audit(model, undisturbed=undisturbed, stopped=[run])
    assert (openings(), len(lost_calls())) == (EACH_ONCE, 1)

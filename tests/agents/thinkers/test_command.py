"""`meshsite run`. tests/faults/ has a terminal that is killed, and tests/release/ one beside `serve`."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.runs.models import Run
from tests.agents.thinkers.running import THREAT
from tests.support import inbox
from tests.support.cast import ApiClient, signed_in
from tests.support.installation import Installation


@pytest.fixture
def file(tmp_path, monkeypatch):
    # The tests' database is ready already.
    monkeypatch.setattr("meshsite.management.commands.run.database_ready", nullcontext)
    (tmp_path / "my agent.py").write_text(f"print('Loading')\n{Path(inbox.__file__).read_text()}")
    return tmp_path / "my agent.py"


def test_it_prints_the_address_and_then_the_answer(file, decision_model, capsys):
    call_command("run", file, "--input", "sales")
    printed, run = capsys.readouterr(), Run.objects.get()
    assert printed.out.splitlines() == [f"http://127.0.0.1:8000/runs/{run.pk}/", f"0.99  {THREAT}"]
    for line in ("meshsite serve", "2. Open Late parcel", "Refused: open_ticket on Archived", "Found 1 of 5 messages"):
        assert line in printed.err
    assert not ProcrastinateJob.objects.exists()


@pytest.mark.parametrize("installed", [False, True])
def test_json_is_the_run_object_whatever_the_code_prints(file, decision_model, capsys, operator, installed):
    call_command("run", "inbox" if installed else file, "--json", "--agent", "assistant")
    run = json.loads(capsys.readouterr().out)
    assert run == ApiClient(operator).get(f"/api/agents/assistant/runs/{run['id']}").json()
    assert (run["thinker"], run["answer"][0]["text"]) == ("inbox" if installed else "my agent.py", THREAT)


def test_a_failed_run_goes_on_only_from_a_terminal_with_its_code(file, decision_model, capsys, operator, tmp_path):
    decision_model.will_send({}, 402)
    with pytest.raises(CommandError, match="no credit"):
        call_command("run", file)
    run = Run.objects.get()
    command = f"meshsite run '{file}' --resume {run.pk}"
    assert command in capsys.readouterr().err

    refused = ApiClient(operator).post(f"/api/agents/{run.agent.slug}/runs/{run.pk}/resume")
    assert (refused.status_code, command in refused.json()["detail"]) == (409, True)
    for tail in ("", "result/"):
        page = signed_in(operator).get(f"/runs/{run.pk}/{tail}").text
        assert (f"--resume {run.pk}" in page, ">Resume<" in page) == (True, False)

    source = file.read_text()
    file.write_text(source.replace("list_tickets", "list_all"))
    with pytest.raises(CommandError, match="changed its tools"):
        call_command("run", file, "--resume", run.pk)
    file.write_text(source)
    for arguments, why in [(["--resume", 10**30], "no run"), (["--resume", run.pk, "--input", "x"], "keeps its input")]:
        with pytest.raises(CommandError, match=why):
            call_command("run", file, *arguments)

    (tmp_path / "moved").mkdir()
    moved = shutil.move(file, tmp_path / "moved")
    for _ in range(2):
        call_command("run", moved, "--resume", run.pk)
        assert THREAT in capsys.readouterr().out
    assert (Run.objects.get().status, len(decision_model.posts)) == ("finished", 6)
    assert not ProcrastinateJob.objects.exists()


def test_a_refused_input_or_an_unknown_agent_stores_nothing(file, db):
    for arguments, why in [(["--input", "nobody"], "Nobody has no inbox"), (["--agent", "none"], "no agent 'none'")]:
        with pytest.raises(CommandError, match=why):
            call_command("run", file, *arguments)
    assert not Run.objects.exists()


def test_a_mistake_is_one_line_before_any_database_starts(file):
    file.write_text(Path(inbox.__file__).read_text().replace("(ticket: Ticket)", "(ticket)"))
    with Installation() as installation:
        done = installation.command("run", file, check=False)
        assert not installation.cluster.layout.data.exists()
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert "my agent.py: open_ticket has no annotation on `ticket`" in done.stderr

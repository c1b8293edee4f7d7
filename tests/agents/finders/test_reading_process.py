import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import connection

from agents.documents import UnreadableFile
from agents.finders import reading_process, tools
from agents.finders.reading_process import ReadingProcess, Stopped
from agents.finders.results import run_object
from tests.agents.documents import samples
from tests.agents.documents.test_as_programs_write import WITH_PDF
from tests.agents.finders.parsers import by_content
from tests.agents.finders.running import carried_out, new_run, reads_on, write
from tests.support.cast import signed_in
from tests.support.installation import eventually, is_running

GOOD = b"The fee rises on 1 July."


@pytest.fixture
def misbehaving(decision_model, monkeypatch):
    decision_model.judge = reads_on
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    monkeypatch.setattr(tools.ReadDocumentTool, "read", staticmethod(by_content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"spin", "longer than the limit of 2 seconds"),
        (b"crash", "damaged"),
        pytest.param(
            b"grow",
            "more than the limit of 1536 MB",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="Only Linux keeps a limit on memory."),
        ),
    ],
)
def test_a_file_past_a_limit_is_refused_with_its_cause_and_the_run_goes_on(
    agent, misbehaving, monkeypatch, tmp_path, content, cause
):
    monkeypatch.setattr(reading_process, "MAX_SECONDS", 2)
    run = carried_out(new_run(agent, write(tmp_path, {"a.txt": content, "b.txt": GOOD})))
    assert cause in run.files.get(name="a.txt").refusal
    assert (run.status, [found["file"] for found in run_object(run)["answer"]]) == ("finished", ["b.txt"])


def test_a_parser_that_only_waits_is_ended_too(misbehaving, monkeypatch):
    monkeypatch.setattr(reading_process, "MAX_WAITING_SECONDS", 0.5)
    with pytest.raises(UnreadableFile, match=r"longer than the limit of 0\.5 seconds"):
        ReadingProcess().call(by_content, b"wait", "")


def test_a_stuck_file_holds_up_no_other_run_and_cancel_ends_its_process(agent, misbehaving, monkeypatch, tmp_path):
    def carry_out(run):
        try:
            return carried_out(run)
        finally:
            connection.close()

    monkeypatch.setattr(reading_process, "MAX_SECONDS", 600)
    note = tmp_path / "pid"
    stuck = new_run(agent, write(tmp_path / "stuck", {"a.txt": f"spin {note}".encode()}))
    with ThreadPoolExecutor() as pool:
        carrying = pool.submit(carry_out, stuck)
        pid = int(eventually(lambda: note.exists() and note.read_text()))
        try:
            assert carried_out(new_run(agent, write(tmp_path / "small", {"b.txt": GOOD}))).status == "finished"
            assert is_running(pid)
        finally:
            type(stuck).objects.get(pk=stuck.pk).cancel()
        assert carrying.result().status == "cancelled"
    assert not is_running(pid)


def test_a_quote_from_a_pdf_gives_its_page(agent, operator, decision_model, tmp_path):
    decision_model.judge = reads_on
    pdf = samples.pdf(samples.typeset("Lunch was good."), samples.typeset(GOOD.decode()))
    run = carried_out(new_run(agent, write(tmp_path, {"a.pdf": pdf, "b.txt": GOOD})))
    assert {found["file"]: found["page"] for found in run_object(run)["answer"]} == {"a.pdf": 2, "b.txt": None}
    result = signed_in(operator).get(f"/runs/{run.pk}/result/").text
    assert "a.pdf, page 2" in result
    assert "b.txt, line 1" in result


@pytest.fixture
def process():
    process = ReadingProcess()
    yield process
    process.stop()


def test_an_error_in_a_reader_is_damage_and_costs_no_new_process(process):
    pid = process.call(os.getpid)
    with pytest.raises(UnreadableFile, match="damaged"):
        process.call(int, "no number")
    assert process.call(os.getpid) == pid


def test_only_much_work_costs_a_new_process_and_waiting_on_a_busy_machine_does_not(process, monkeypatch):
    pid = process.call(os.getpid)
    monkeypatch.setattr(reading_process, "NEW_PROCESS_AFTER_SECONDS", 0.2)
    process.call(time.sleep, 0.3)
    assert process.call(os.getpid) == pid
    monkeypatch.setattr(reading_process, "NEW_PROCESS_AFTER_SECONDS", 0.001)
    process.call(sum, range(2_000_000))
    assert process.call(os.getpid) != pid


def test_a_child_that_dies_between_two_files_costs_neither(process):
    pid = process.call(os.getpid)
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: process._child.poll())
    assert process.call(len, b"next") == 4


def test_a_stopped_run_does_not_wait_for_its_turn_at_a_large_file(process, monkeypatch):
    monkeypatch.setattr(reading_process, "_large_inputs", threading.Semaphore(0))
    process.stop()
    with pytest.raises(Stopped):
        process.call(len, bytes(reading_process.LARGE_BYTES + 1))


@pytest.mark.parametrize("pdf", [True, False])
def test_a_runs_choice_about_pdfs_holds_for_attached_ones(process, pdf):
    reader = next(tool for tool in tools.finder_tools(bytes, pdf=pdf) if tool.name == "read_document")
    assert ("Up." in process.call(reader.read, WITH_PDF, "a.eml").text) is pdf

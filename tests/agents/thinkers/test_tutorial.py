"""Follows docs/write-an-agent.md, with the files and the command that stand in it."""

import re
import runpy
import shlex
import sys
import tomllib
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

import pytest
from django.core.management import call_command

from agents.runs.models import Run
from tests.agents.finders.running import carried_out
from tests.agents.thinkers.running import install
from tests.support.cast import signed_in

TUTORIAL = (Path(__file__).parents[3] / "docs/write-an-agent.md").read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The reader's folder. Each block of code names the file that it is added to."""
    files = defaultdict(str)
    for name, code in re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL):
        files[name] += code
    for name, code in files.items():
        (tmp_path / name).write_text(code, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("pydocs", None)


@pytest.fixture
def knows_python(decision_model):
    def judge(name, question, state):
        if question["type"] == "choice":
            return next((option for option, line in question["criteria"].items() if "shutil" in line), None)
        return 0.99 if "disk_usage" in state["functions"][name.partition("_")[0]] else 0.01

    decision_model.judge = judge


def test_the_agent_is_about_thirty_lines_and_passes_its_own_test(folder):
    assert sum(map(bool, (folder / "pydocs.py").read_text().splitlines())) < 40
    (test,) = [one for name, one in runpy.run_path("test_pydocs.py").items() if name.startswith("test_")]
    test()


def test_its_command_prints_the_address_and_the_answer_that_it_shows(folder, knows_python, capsys, monkeypatch):
    monkeypatch.setattr("meshsite.management.commands.run.database_ready", nullcontext)
    call_command(*shlex.split(re.search(r"^meshsite (run .*)", TUTORIAL, re.MULTILINE)[1]))
    address, answer = capsys.readouterr().out.splitlines()
    assert address.endswith(Run.objects.get().get_absolute_url())
    assert f"{answer.removeprefix('0.99')}\n```" in TUTORIAL


def test_its_package_is_offered_under_new_run_and_runs_there(folder, knows_python, operator):
    install(
        folder, **tomllib.loads((folder / "pyproject.toml").read_text())["project"]["entry-points"]["meshsite.thinkers"]
    )
    client = signed_in(operator)
    assert "/runs/new/pydocs/" in client.get("/runs/new/").text
    client.post("/runs/new/pydocs/", {"input": "How full is my disk?"})
    run = carried_out(Run.objects.get())
    assert (run.ended_by, "shutil.disk_usage" in client.get(run.get_absolute_url()).text) == ("found", True)

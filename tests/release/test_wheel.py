"""The wheel is whole: it works with nothing of the checkout within reach."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.agents.thinkers.running import THREAT, opens_everything
from tests.faults.scene import api_of
from tests.release.outside import Visitor
from tests.release.python_names import OUR_PACKAGES
from tests.support import inbox
from tests.support.browser import installation_on_test_database
from tests.support.installation import Installation, Process, free_port

CHECKOUT = Path(__file__).parents[2]


def uv(*arguments, cwd):
    program = os.environ.get("UV") or shutil.which("uv")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No uv on PATH.")
    done = subprocess.run([program, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, CHECKOUT, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


def files_in(*folders):
    found = (file for folder in folders for file in (CHECKOUT / folder).rglob("[!.]*") if file.is_file())
    return {file.relative_to(CHECKOUT).as_posix() for file in found if "__pycache__" not in file.parts}


def test_the_wheel_holds_every_module_data_file_template_and_static_file(wheel):
    expected = files_in(*OUR_PACKAGES) | {f"meshsite/{name}" for name in files_in("templates", "static")}
    with zipfile.ZipFile(wheel) as archive:
        assert expected - set(archive.namelist()) == set()


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    """The programs of an environment that has the wheel, and beside it the plug-in package that the docs describe."""
    folder = tmp_path_factory.mktemp("installed")
    (plug_in := folder / "plug-in").mkdir()
    docs = (CHECKOUT / "docs" / "thinkers.md").read_text()
    (plug_in / "pyproject.toml").write_text(re.search(r"```toml\n(.*?)```", docs, re.DOTALL)[1])
    shutil.copy(inbox.__file__, plug_in / "support_inbox.py")
    uv("venv", "--python", sys.executable, "venv", cwd=folder)
    uv("pip", "install", "--python", folder / "venv" / "bin" / "python", wheel, plug_in, cwd=folder)
    return folder / "venv" / "bin"


@pytest.fixture(autouse=True)
def out_of_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_the_installed_wheel_serves_a_page_with_its_static_files(programs, tmp_path):
    with Installation() as installation:
        port = free_port()
        site = Process([programs / "meshsite", "web", "--port", str(port)], installation.env, tmp_path / "log", port)
        try:
            site.wait_until(site.health)
            with Visitor(site) as visitor:
                page = visitor.get("/sign-in/").raise_for_status().text
                assert 'name="password"' in page
                ours = files_in("static")
                linked = re.findall(r'(?:href|src)="/(static/[^"]+)"', page)
                assert any(name.endswith(".css") for name in ours.intersection(linked))
                for name in linked:
                    served = visitor.get(f"/{name}").raise_for_status().content
                    assert name not in ours or served == (CHECKOUT / name).read_bytes()
        finally:
            site.stop()


def test_the_installed_wheel_runs_a_plug_ins_thinker_and_a_files(programs, tmp_path, decision_model, operator):
    decision_model.judge, meshsite, port = opens_everything, programs / "meshsite", free_port()
    shutil.copy(inbox.__file__, "mine.py")
    with installation_on_test_database() as installation:
        site = Process([meshsite, "serve", "--port", str(port)], installation.env, tmp_path / "log", port)
        try:
            site.wait_for_output("Meshsite is running at")
            with api_of(site, operator) as api:
                assert "Angry customers" in [one["name"] for one in api.get("/thinkers").json()]
                started = api.post("/agents/assistant/runs", json={"thinker": "angry-customers", "input": "sales"})
                address = f"/agents/assistant/runs/{started.raise_for_status().json()['id']}"
                site.wait_until(lambda: api.get(address).json()["ended_by"])
                assert [found["text"] for found in api.get(address).json()["answer"]] == [THREAT]

            done = subprocess.run([meshsite, "run", "mine.py", "--json"], env=installation.env, capture_output=True)
            run = json.loads(done.stdout)
            assert [found["text"] for found in run["answer"]] == [THREAT]
            assert done.stderr.decode().splitlines()[0] == f"{site.url}/runs/{run['id']}/"
        finally:
            site.stop()

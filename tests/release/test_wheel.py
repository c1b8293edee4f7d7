"""The wheel is whole: it works with nothing of the checkout within reach."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.release.outside import Visitor
from tests.release.python_names import OUR_PACKAGES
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


def test_the_installed_wheel_serves_a_page_with_its_static_files(wheel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs = tmp_path / "venv" / "bin"
    uv("venv", "--python", sys.executable, programs.parent, cwd=tmp_path)
    uv("pip", "install", "--python", programs / "python", wheel, cwd=tmp_path)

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

import signal
import socket
import subprocess
import sys

import httpx
import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from decisions import modelserver
from decisions.builtin.progress import ProgressDisplay
from decisions.builtin.server import url_of
from decisions.models import BuiltinServer, DecisionSettings
from decisions.modelserver import AnnouncedModel
from meshsite.processes.model import builtin_model_running
from tests.support.builtin import SMALL_MODEL
from tests.support.hub import TINY_MODEL, running_hub
from tests.support.installation import Installation, eventually

URL = "http://127.0.0.1:8008"
REQUEST = {"state": "Hello.", "questions": {"q": {"type": "noul", "instructions": "Is it a greeting?"}}}
IN_THE_BLOCK = """
import sys
from decisions.models import BuiltinServer
from meshsite.processes.model import builtin_model_running
with builtin_model_running():
    print(BuiltinServer.objects.current().url, flush=True)
    sys.stdin.read()
"""


def announced(state):
    return eventually(lambda: BuiltinServer.objects.filter(state=state).first())


def use_source(source):
    DecisionSettings.objects.filter(pk=DecisionSettings.load().pk).update(source=source)


@pytest.fixture
def quick(monkeypatch):
    for name in ("SECONDS_BETWEEN_BEATS", "SECONDS_BETWEEN_BEATS_WHILE_LOADING", "FIRST_PAUSE_SECONDS"):
        monkeypatch.setattr(modelserver, name, 0.1)


@pytest.fixture(scope="module")
def installation(small_model):
    with Installation(env={"MESHSITE_MODEL": SMALL_MODEL}) as installation:
        yield installation


def test_it_fetches_only_for_its_source_and_tries_again_after_a_failure(db, quick, small_model, monkeypatch, tmp_path):
    monkeypatch.setattr("decisions.builtin.store.default_cache", lambda: tmp_path)
    use_source("typesafe")
    with running_hub(small_model) as hub, AnnouncedModel(TINY_MODEL, URL, ProgressDisplay()):
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        assert "once Built-in is the source" in announced("off").detail
        assert hub.requests == []

        hub.status = 403
        use_source("builtin")
        assert "refused" in announced("failed").detail

        hub.status = None
        assert announced("ready").model == TINY_MODEL
    assert not BuiltinServer.objects.exists()


def test_it_announces_itself_again_after_losing_the_database(db, quick, caplog):
    with AnnouncedModel("off", URL, ProgressDisplay()), connection.cursor() as cursor:
        assert "MESHSITE_MODEL=off" in announced("off").detail
        cursor.execute("ALTER TABLE decisions_builtinserver RENAME TO away")
        eventually(lambda: "cannot reach the database" in caplog.text)
        cursor.execute("DELETE FROM away; ALTER TABLE away RENAME TO decisions_builtinserver")
        assert announced("off").url == URL


def test_a_command_starts_no_model_that_is_running_or_not_wanted(db, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    with AnnouncedModel("off", URL, ProgressDisplay()):
        announced("off")
        with builtin_model_running():
            assert BuiltinServer.objects.count() == 1
    use_source("typesafe")
    with builtin_model_running():
        assert not BuiltinServer.objects.exists()


def test_a_busy_port_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CommandError, match=r"^Port \d+ .* in use"):
        call_command("modelserver", port=taken.getsockname()[1])


def test_preparing_needs_no_database(small_model, settings, capsys):
    settings.BUILTIN_MODEL = SMALL_MODEL
    call_command("modelserver", prepare=True)
    assert str(small_model.reader) in capsys.readouterr().out


def test_a_server_on_every_address_goes_by_the_machines_name():
    assert url_of("0.0.0.0", 1) == url_of("::", 1) == f"http://{socket.gethostname()}:1"
    assert url_of("::1", 1) == "http://[::1]:1"


def test_a_server_for_other_machines_asks_for_the_key_and_leaves_no_row(installation):
    script = "from decisions.secrets import builtin_key; print(builtin_key())"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = installation.start("modelserver", "--advertise", f"http://localhost:{port}/", port=port)
    server.wait_for_output("is ready")
    key = installation.command("shell", "-v", "0", "-c", script).stdout.strip()
    with installation.connect() as database, httpx.Client(timeout=120, trust_env=False) as client:
        (url,) = eventually(lambda: database.execute("SELECT url FROM decisions_builtinserver").fetchone())
        assert url == f"http://localhost:{port}"
        assert client.post(f"{url}/v1/systemone", json=REQUEST).status_code == 401
        assert client.post(f"{url}/v1/systemone", json=REQUEST, headers={"Authorization": f"Bearer {key}"}).is_success
    assert server.stop(signal.SIGINT) == 0
    script = "from decisions.models import BuiltinServer; print(BuiltinServer.objects.count())"
    assert installation.command("shell", "-v", "0", "-c", script).stdout.strip() == "0"


def test_a_commands_own_model_ends_when_the_command_is_killed(installation):
    def status():
        try:
            return httpx.post(f"{url}/v1/systemone", json=REQUEST, timeout=120, trust_env=False).status_code
        except httpx.TransportError:
            return None

    command = [sys.executable, "-m", "meshsite", "shell", "-v", "0", "-c", IN_THE_BLOCK]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=installation.env, text=True, **pipes) as parent:
        url = parent.stdout.readline().strip()
        eventually(lambda: status() == 200)
        parent.kill()
    eventually(lambda: status() is None)

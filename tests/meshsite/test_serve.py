import os
import signal

import httpx
import psycopg
import pytest

from meshsite.processes import supervisor
from meshsite.processes.heartbeat import PIPE, Monitor, beat
from meshsite.processes.supervisor import Backoff, supervising
from tests.support.installation import Installation, eventually, free_port, is_running

CHILDREN = ("web", "worker", "modelserver")


@pytest.fixture(scope="module")
def shared_installation():
    with Installation() as installation:
        yield installation


@pytest.fixture
def installation(shared_installation):
    yield shared_installation
    shared_installation.stop()


def is_well(site):
    health = site.health()
    return health.get("database") and health.get("worker")


def test_serve_invites_an_administrator_and_mends_what_dies(installation):
    site = installation.serve()
    link = site.wait_for_output(r"works once:\s+(\S+)")[1]
    assert httpx.get(link, trust_env=False).status_code == 200
    second = installation.command("serve", "--port", free_port(), check=False)
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert "already serving" in second.stderr

    web, worker, postgres = installation.child("web"), installation.child("worker"), installation.postgres_pid()
    os.kill(web, signal.SIGTERM)
    os.kill(postgres, signal.SIGKILL)
    site.wait_until(lambda: installation.child("web") != web and installation.child("worker") != worker)
    site.wait_until(lambda: is_well(site))
    assert installation.postgres_pid() != postgres

    children = [installation.child(name) for name in CHILDREN]
    assert site.stop(signal.SIGINT) == 0
    assert not any(map(is_running, children))
    assert not installation.cluster.answers()
    assert "procrastinate" not in site.output
    token = link.rstrip("/").rpartition("/")[2]
    assert not any(token in log.read_text() for log in (installation.home / "logs").iterdir())


def test_nothing_outlives_a_killed_serve_and_the_next_start_recovers(installation):
    site = installation.serve()
    children = [installation.child(name) for name in CHILDREN]
    site.stop(signal.SIGKILL)
    site = installation.serve(port=site.port)
    eventually(lambda: not any(map(is_running, children)))
    site.wait_until(lambda: is_well(site))

    with installation.cluster.lease(), installation.connect() as connection:
        assert site.stop(signal.SIGTERM) == 0
        assert connection.execute("SELECT 1").fetchone() == (1,)
    with pytest.raises(psycopg.OperationalError):
        installation.connect()


@pytest.mark.parametrize("command", [["web", "--port", "0"], ["worker"], ["modelserver", "--port", "0"]], ids=CHILDREN)
def test_a_process_that_hangs_is_replaced(installation, monkeypatch, capfd, command):
    installation.command("migrate")
    environment = installation.env | {"DJANGO_SETTINGS_MODULE": "meshsite.settings"}
    with installation.cluster.lease(), supervising([command], environment=environment, cluster=None) as running:
        (child,) = running.children
        child.keep_running()
        first = child.process
        for _ in range(3):
            eventually(lambda: child.heartbeat.seconds_silent() == 0)
        first.send_signal(signal.SIGSTOP)
        monkeypatch.setattr(supervisor, "HUNG_AFTER_SECONDS", 1)
        eventually(lambda: child.keep_running() or child.process not in (None, first))
        assert first.returncode == -signal.SIGKILL
    assert f"The {command[0]} process gave no sign of life" in capfd.readouterr().err


def test_a_pause_of_the_whole_machine_is_not_a_hang(monkeypatch):
    monkeypatch.setattr("meshsite.processes.heartbeat.time", clock := Clock())
    monitor = Monitor()
    clock.now += 3600
    assert monitor.seconds_silent() == 1
    monkeypatch.setenv(PIPE, monitor.environment[PIPE])
    beat()
    assert monitor.seconds_silent() == 0


def test_pauses_double_to_a_limit_and_start_over_after_a_steady_spell(monkeypatch):
    monkeypatch.setattr("meshsite.processes.supervisor.time", clock := Clock())
    backoff = Backoff()
    assert [backoff.fail() for _ in range(8)] == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert not backoff.is_over()
    clock.now += 60
    assert backoff.is_over()
    assert backoff.fail() == 0.5


class Clock:
    now = 0

    def monotonic(self):
        return self.now

"""A real installation in a temporary home, driven through its command line.

with Installation(env={"MESHSITE_MODEL": "off"}) as installation:
    installation.command("createsuperuser", "--noinput", "--username", "ada", "--email", "")
    site = installation.serve()
    httpx.get(f"{site.url}/healthz")
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import httpx
import psycopg

from meshsite.postgres.cluster import Cluster
from meshsite.postgres.database import connection_parameters

PATIENCE_SECONDS = 180


def eventually(condition, explain=lambda: ""):
    """The first true value of `condition()`. The deadline only ends a test that has already failed."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting. {explain()}"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_running(pid):
    """False also for a zombie, which an orphan stays in a container whose first process reaps nothing."""
    if sys.platform == "linux":
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        return False
    return subprocess.run(["ps", "-p", str(pid)], capture_output=True).returncode == 0


class Process:
    """A command running in the background, with stdout and stderr gathered in `output`."""

    def __init__(self, command, env, log, port=None):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self._log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        self.pid = self.popen.pid

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait_until(self, condition):
        def met():
            exited = self.popen.poll() is not None
            value = condition()
            assert value or not exited, f"It exited with {self.popen.returncode}:\n{self.output}"
            return value

        return eventually(met, lambda: self.output)

    def wait_for_output(self, pattern):
        return self.wait_until(lambda: re.search(pattern, self.output))

    def health(self):
        """What /healthz says, or nothing while the site is down."""
        try:
            # There is no TLS here, and loading the certificates for it would cost more than the request.
            return httpx.get(f"{self.url}/healthz", timeout=30, trust_env=False, verify=False).json()
        except (httpx.TransportError, ValueError):
            return {}

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        return self.popen.wait(PATIENCE_SECONDS)


class Installation:
    """Uses a private cluster, or `database_url`. The built-in model is off unless `env` names one."""

    def __init__(self, *, database_url=None, env=None, home_name="home"):
        self.folder = Path(tempfile.mkdtemp(prefix="meshsite-test-")).resolve()
        self.home = self.folder / home_name
        # Without cached bytecode, every process would spend seconds compiling Django.
        dropped = ("MESHSITE_", "DATABASE_URL", "DJANGO_SETTINGS_MODULE", "PYTHONDONTWRITEBYTECODE")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        self.env |= {"MESHSITE_HOME": str(self.home), "MESHSITE_MODEL": "off"}
        self.env |= {"DATABASE_URL": database_url} if database_url else {}
        self.env |= env or {}
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    @property
    def cluster(self):
        return Cluster(self.home)

    def command(self, *arguments, env=None, check=True, input=""):
        """Run a command to its end. Gives `returncode`, `stdout` and `stderr`."""
        done = subprocess.run(
            _command_line(arguments), env=self.env | (env or {}), input=input, capture_output=True, text=True
        )
        assert not (check and done.returncode), f"It exited with {done.returncode}:\n{done.stderr}"
        return done

    def start(self, *arguments, env=None, port=None):
        """Start a command such as `worker` without waiting for it."""
        log = self.folder / f"process-{time.monotonic_ns()}.log"
        arguments += ("--port", port) if port else ()
        self._processes.append(Process(_command_line(arguments), self.env | (env or {}), log, port))
        return self._processes[-1]

    def serve(self, *, env=None, port=None):
        """Start `serve`, and wait until the site answers."""
        site = self.start("serve", env=env, port=port or free_port())
        site.wait_for_output("Meshsite is running at")
        site.wait_until(site.health)
        return site

    def web(self, *, env=None, port=None):
        site = self.start("web", env=env, port=port or free_port())
        site.wait_until(site.health)
        return site

    def child(self, name):
        """The pid of the newest `web`, `worker` or `modelserver` that `serve` started."""
        log = (self.home / "logs" / "meshsite.log").read_text()
        return int(re.findall(rf"Started {name} as process (\d+)", log)[-1])

    def postgres_pid(self):
        return int((self.cluster.layout.data / "postmaster.pid").read_text().split()[0])

    def connect(self):
        """A connection to the database, which something must be keeping up."""
        with mock.patch.dict(os.environ, self.env, clear=True):
            parameters = connection_parameters()
        return psycopg.connect(**parameters, autocommit=True)

    def stop(self):
        """Stop every process started here, and keep the home."""
        for process in self._processes:
            process.popen.send_signal(signal.SIGCONT)
        while self._processes:
            self._processes.pop().stop()

    def close(self):
        self.stop()
        self.cluster.destroy()
        shutil.rmtree(self.folder)


def _command_line(arguments):
    return [sys.executable, "-m", "meshsite", *map(str, arguments)]

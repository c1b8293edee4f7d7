"""Keep a set of Meshsite processes running, and let none of them outlive their supervisor."""

import fcntl
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from meshsite.home import InstallationError, create_home, is_locked, locked
from meshsite.postgres.cluster import Cluster

LIFELINE = "MESHSITE_LIFELINE"
GRACE_SECONDS = 10

logger = logging.getLogger(__name__)


class Backoff:
    """Pauses that double while something keeps failing, and start over once it has stayed up for a while."""

    FIRST_SECONDS = 0.5
    LONGEST_SECONDS = 30.0
    STEADY_SECONDS = 20.0

    def __init__(self) -> None:
        self._pause = 0.0
        self._next_attempt = time.monotonic()

    def is_over(self) -> bool:
        return time.monotonic() >= self._next_attempt

    def fail(self) -> float:
        now = time.monotonic()
        steady = now - self._next_attempt > self.STEADY_SECONDS
        self._pause = min(self._pause * 2, self.LONGEST_SECONDS) if self._pause and not steady else self.FIRST_SECONDS
        self._next_attempt = now + self._pause
        return self._pause


class Child:
    def __init__(self, arguments: Sequence[str], environment: Mapping[str, str], inherit: Sequence[int]) -> None:
        self.arguments = arguments
        self.environment = environment
        self.inherit = inherit
        self.backoff = Backoff()
        self.process: subprocess.Popen[bytes] | None = None

    def tend(self) -> None:
        # Whatever its status: the worker exits with 0 when it loses the database.
        if self.process and (status := self.process.poll()) is not None:
            self._restart_later(f"was ended by signal {-status}" if status < 0 else f"exited with status {status}")
        if self.process is None and self.backoff.is_over():
            try:
                self._start()
            except OSError as error:
                self._restart_later(f"could not start ({error.strerror})")

    def _start(self) -> None:
        # -P: a folder named "agents" in the working directory must not shadow ours.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "meshsite", *self.arguments],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            pass_fds=self.inherit,
            start_new_session=True,  # Ctrl-C reaches the supervisor alone, which then stops each child once.
        )
        logger.info("Started %s as process %d.", self.arguments[0], self.process.pid)

    def _restart_later(self, what_happened: str) -> None:
        self.process = None
        _report(f"The {self.arguments[0]} process {what_happened}; starting it again in {self.backoff.fail():g} s.")


class DatabaseWatch:
    INTERVAL_SECONDS = 1

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.backoff = Backoff()
        self._next_look = 0.0

    def tend(self) -> None:
        if time.monotonic() < self._next_look or not self.backoff.is_over():
            return
        self._next_look = time.monotonic() + self.INTERVAL_SECONDS
        if self.cluster.answers():
            return
        _report("PostgreSQL does not answer; starting it again.")
        try:
            self.cluster.revive()
        except (InstallationError, OSError) as error:
            _report(f"{error} Trying again in {self.backoff.fail():g} s.")


class Supervisor:
    def __init__(self, children: Sequence[Child], cluster: Cluster | None) -> None:
        self.children = children
        self.database = DatabaseWatch(cluster) if cluster else None

    def tend(self) -> None:
        """Start whatever is not running and is due another try, then rest a moment."""
        if self.database:
            self.database.tend()
        for child in self.children:
            child.tend()
        time.sleep(0.1)

    def stop(self) -> None:
        """Ask, then insist: after the grace period, or at once on a second Ctrl-C."""
        processes = [child.process for child in self.children if child.process]
        deadline = time.monotonic() + GRACE_SECONDS
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            for process in processes:
                process.terminate()
            for process in processes:
                process.wait(max(deadline - time.monotonic(), 0))
        for process in processes:
            process.kill()
            process.wait()


@contextmanager
def supervising(
    commands: Sequence[Sequence[str]], *, environment: Mapping[str, str], cluster: Cluster | None
) -> Iterator[Supervisor]:
    with ExitStack() as stack:
        presence = stack.enter_context(locked(create_home() / "children.lock", fcntl.LOCK_SH))
        lifeline, our_end = os.pipe()
        stack.callback(os.close, lifeline)
        stack.callback(os.close, our_end)
        environment = {**os.environ, **environment, LIFELINE: str(lifeline)}
        supervisor = Supervisor([Child(command, environment, [lifeline, presence]) for command in commands], cluster)
        stack.callback(supervisor.stop)
        yield supervisor


def wait_for_orphans() -> None:
    """The children of a supervisor that was killed a moment ago still hold their ports while they stop."""
    deadline = time.monotonic() + GRACE_SECONDS + 2
    while is_locked(create_home() / "children.lock") and time.monotonic() < deadline:
        time.sleep(0.1)


def follow_supervisor() -> bool:
    """Say whether this process is supervised, and if so stop it when the supervisor is gone, even by `kill -9`."""
    descriptor = os.environ.pop(LIFELINE, None)
    if descriptor:
        threading.Thread(target=_stop_at_end_of, args=[int(descriptor)], name="lifeline", daemon=True).start()
    return bool(descriptor)


def say(text: str, *, error: bool = False) -> None:
    """Write whole lines to a terminal that may be showing the model's progress bar."""
    stream = sys.stderr if error else sys.stdout
    with suppress(OSError):  # A closed terminal or a full disk is no reason to stop serving.
        print(f"\r\x1b[K{text}" if stream.isatty() else text, file=stream, flush=True)


def _report(message: str) -> None:
    logger.warning(message)
    say(message, error=True)


def _stop_at_end_of(descriptor: int) -> None:
    os.read(descriptor, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)

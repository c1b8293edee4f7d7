"""Keeps the processes of `serve` running, and starts each again when it stops or hangs."""

import fcntl
import logging
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from meshsite.home import InstallationError, create_home, is_locked, locked
from meshsite.postgres.cluster import Cluster
from meshsite.processes.heartbeat import Monitor
from meshsite.processes.lifeline import GRACE_SECONDS, Process, start_child, stop_children

# Long enough for a start on a slow machine, since the first heartbeat comes after it.
HUNG_AFTER_SECONDS = 60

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
    """One supervised command."""

    def __init__(self, arguments: Sequence[str], environment: Mapping[str, str], inherit: Sequence[int]) -> None:
        self.arguments = arguments
        self.heartbeat = Monitor()
        self.environment = {**environment, **self.heartbeat.environment}
        self.inherit = [*inherit, self.heartbeat.child_end]
        self.backoff = Backoff()
        self.process: Process | None = None

    def keep_running(self) -> None:
        # Whatever its status: the worker exits with 0 when it loses the database.
        if self.process and (status := self.process.poll()) is not None:
            self.process.communicate()
            self._restart_later(f"was ended by signal {-status}" if status < 0 else f"exited with status {status}")
        if self.process and self.heartbeat.seconds_silent() > HUNG_AFTER_SECONDS:
            self.process.kill()
            self.process.communicate()
            self._restart_later(f"gave no sign of life for {HUNG_AFTER_SECONDS} s and was ended")
        if self.process is None and self.backoff.is_over():
            try:
                self._start()
            except OSError as error:
                self._restart_later(f"could not start ({error.strerror})")

    def _start(self) -> None:
        self.process = start_child(self.arguments, self.environment, pass_fds=self.inherit)
        self.heartbeat.reset()
        logger.info("Started %s as process %d.", self.arguments[0], self.process.pid)

    def _restart_later(self, what_happened: str) -> None:
        self.process = None
        _report(f"The {self.arguments[0]} process {what_happened}; starting it again in {self.backoff.fail():g} s.")


class DatabaseWatch:
    """Starts the private PostgreSQL again when it stops answering."""

    INTERVAL_SECONDS = 1

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.backoff = Backoff()
        self._next_look = 0.0

    def keep_running(self) -> None:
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

    def keep_running(self) -> None:
        """Starts whatever is not running and is due another try, then sleeps for a moment. Call it in a loop."""
        if self.database:
            self.database.keep_running()
        for child in self.children:
            child.keep_running()
        time.sleep(0.1)


@contextmanager
def supervising(
    commands: Sequence[Sequence[str]], *, environment: Mapping[str, str], cluster: Cluster | None
) -> Iterator[Supervisor]:
    """Yields a supervisor for the commands, and stops them when the block ends."""
    # The children inherit this lock, so that the next `serve` can wait for the last of them to go.
    with locked(create_home() / "children.lock", fcntl.LOCK_SH) as presence:
        children = [Child(command, environment, [presence]) for command in commands]
        try:
            yield Supervisor(children, cluster)
        finally:
            stop_children([child.process for child in children if child.process])


def wait_for_orphans() -> None:
    """Waits for the children of a supervisor that was just killed, since they hold their ports while they stop."""
    deadline = time.monotonic() + GRACE_SECONDS + 2
    while is_locked(create_home() / "children.lock") and time.monotonic() < deadline:
        time.sleep(0.1)


def say(text: str, *, error: bool = False) -> None:
    """Prints whole lines to a terminal that may be showing the model's progress bar."""
    stream = sys.stderr if error else sys.stdout
    with suppress(OSError):  # A closed terminal or a full disk is no reason to stop serving.
        print(f"\r\x1b[K{text}" if stream.isatty() else text, file=stream, flush=True)


def _report(message: str) -> None:
    logger.warning(message)
    say(message, error=True)

"""
Reads and splits a run's files in a child process, with limits on time and memory.

A parser can hold Python's lock for minutes, or take gigabytes that a process never gives back. In the worker itself,
that would stall every other run and could not be cancelled. Run as a script, this module is the child.
"""

import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NamedTuple, TypeVar

from agents.documents import UnreadableFile
from agents.documents.limits import MEGABYTE
from agents.documents.reading import DAMAGED, as_unreadable

T = TypeVar("T")

# Processor time, so that a busy machine refuses the same files as an idle one.
MAX_SECONDS = 60
# A parser that waits for ever uses none, so the clock is a limit too.
MAX_WAITING_SECONDS = 600
MAX_MEMORY_BYTES = 1536 * MEGABYTE
# A call that takes more processor time may have used much memory, which only the end of its process gives back.
NEW_PROCESS_AFTER_SECONDS = 2
# Larger inputs share half of the processors, at a low priority. Smaller ones never wait for them.
LARGE_BYTES = MEGABYTE // 2
_large_inputs = threading.Semaphore(max(1, (os.cpu_count() or 1) // 2))


class Stopped(Exception):
    """The run no longer wants the result."""


class _Task(NamedTuple):
    call: bytes  # A pickled function and its arguments.
    seconds: float
    waiting_seconds: float
    memory_bytes: int

    @property
    def large(self) -> bool:
        return len(self.call) > LARGE_BYTES


class ReadingProcess:
    """One run's child process. It starts at the first call, and again after a file has ended it."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._lock = threading.Lock()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Returns what the function gives in the child. Raises UnreadableFile, also when it passes a limit."""
        task = _Task(pickle.dumps((function, arguments)), MAX_SECONDS, MAX_WAITING_SECONDS, MAX_MEMORY_BYTES)
        with self._turn_for_large_input() if task.large else nullcontext():
            result = self._exchange(task)
        if isinstance(result, MemoryError):
            raise UnreadableFile(
                f"Reading the file takes more than the limit of {MAX_MEMORY_BYTES // MEGABYTE} MB of memory."
            )
        if isinstance(result, UnreadableFile):
            raise result
        return result  # type: ignore[no-any-return]

    def stop(self) -> None:
        """Ends the child at once, from any thread. A call under way, and any later one, raises Stopped."""
        self._stopped = True
        self._end_child()

    @contextmanager
    def _turn_for_large_input(self) -> Iterator[None]:
        """Waits for other runs' large inputs, but not once this run is stopped."""
        while not _large_inputs.acquire(timeout=0.1):
            if self._stopped:
                raise Stopped
        try:
            yield
        finally:
            _large_inputs.release()

    def _exchange(self, task: _Task) -> Any:
        if (idle := self._child) and idle.poll() is not None:  # It died between two files, and neither is to blame.
            self._end_child()
        with self._lock:
            if self._stopped:
                raise Stopped
            child = self._child = self._child or _start_child()
        assert child.stdin
        assert child.stdout
        # ValueError is what a pipe raises once `stop` has closed it.
        with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
            pickle.dump(tuple(task), child.stdin)
            child.stdin.flush()
            result, used = pickle.load(child.stdout), pickle.load(child.stdout)
            if used > NEW_PROCESS_AFTER_SECONDS or isinstance(result, MemoryError):
                self._end_child()
            return result
        self._end_child()
        if self._stopped:
            raise Stopped
        limits: dict[int, float] = {signal.SIGPROF: task.seconds, signal.SIGALRM: task.waiting_seconds}
        if seconds := limits.get(-child.wait()):
            return UnreadableFile(f"Reading the file takes longer than the limit of {seconds:g} seconds.")
        # Native code aborts where Python would raise MemoryError, and the kernel kills when the machine runs out.
        if -child.returncode in (signal.SIGABRT, signal.SIGKILL):
            return MemoryError()
        return UnreadableFile(DAMAGED)

    def _end_child(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child:
            with suppress(BrokenPipeError), child:
                child.kill()


def _start_child() -> subprocess.Popen[bytes]:
    # A parser's complaints can quote the file, so they are dropped. Ctrl-C is for the parent to handle.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )


def _serve_parent() -> None:
    """Carries out tasks until the parent goes. Each result is followed by the processor time that it took."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not get between the results.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(EOFError):
        while True:
            started = time.process_time()
            results.write(_carry_out(_Task(*pickle.load(sys.stdin.buffer))))
            pickle.dump(time.process_time() - started, results)
            results.flush()


def _carry_out(task: _Task) -> bytes:
    with suppress(ValueError):  # The process has a lower limit already, or the system is macOS, which keeps none.
        resource.setrlimit(resource.RLIMIT_DATA, (task.memory_bytes, task.memory_bytes))
    if task.large:
        os.nice(19)
    # The kernel ends the process when either timer runs out, whatever code is running.
    signal.setitimer(signal.ITIMER_PROF, task.seconds)
    signal.setitimer(signal.ITIMER_REAL, task.waiting_seconds)
    try:
        # Left to exit on an error, the child could be killed first, which would read as a lack of memory.
        with as_unreadable():
            function, arguments = pickle.loads(task.call)
            return pickle.dumps(function(*arguments))
    except (UnreadableFile, MemoryError) as error:
        return pickle.dumps(error)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    _serve_parent()

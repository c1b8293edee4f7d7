"""Starts a Meshsite command as a child process that stops when its parent is gone, even after `kill -9`."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from decisions.builtin.lifeline import when_stdin_closes

HAS_PARENT = "MESHSITE_LIFELINE"
GRACE_SECONDS = 10

Process = subprocess.Popen[bytes]


def start_child(arguments: Sequence[str], environment: Mapping[str, str] = {}, **options: Any) -> Process:
    """The child's stdin is a pipe that nothing is written to. It closes when this process ends."""
    # -P: a folder named "agents" in the working directory must not shadow ours.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "meshsite", *arguments],
        env={**os.environ, **environment, HAS_PARENT: "1"},
        stdin=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C reaches the parent alone, which then stops each child once.
        **options,
    )


def stop_children(children: Sequence[Process]) -> None:
    """Asks them to stop, and kills them after the grace period, or at once on a second Ctrl-C."""
    deadline = time.monotonic() + GRACE_SECONDS
    with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
        for child in children:
            child.terminate()
        for child in children:
            child.wait(max(deadline - time.monotonic(), 0))
    for child in children:
        child.kill()
        child.communicate()


def follow_parent() -> bool:
    """Returns whether `start_child` started this process, and if so arranges for it to stop with its parent."""
    if has_parent := bool(os.environ.pop(HAS_PARENT, None)):
        when_stdin_closes(_stop)
    return has_parent


def _stop() -> None:
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)

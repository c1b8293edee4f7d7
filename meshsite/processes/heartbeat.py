"""Lets the supervisor tell a hung process from an idle one: a healthy process writes to a pipe every second."""

import os
import time
from contextlib import suppress

PIPE = "MESHSITE_HEARTBEAT"
SECONDS_BETWEEN_BEATS = 1


def is_supervised() -> bool:
    return PIPE in os.environ


def beat() -> None:
    """Tells the supervisor, if there is one, that this process is well. Call it from the event loop."""
    if descriptor := os.environ.get(PIPE):
        with suppress(OSError):  # The pipe is full while the supervisor is suspended.
            os.write(int(descriptor), b".")


class Monitor:
    """The supervisor's side of the pipe. A child inherits `child_end` and is given `environment`."""

    def __init__(self) -> None:
        self._our_end, self.child_end = os.pipe()
        os.set_blocking(self._our_end, False)
        os.set_blocking(self.child_end, False)
        self.environment = {PIPE: str(self.child_end)}
        self.reset()

    def reset(self) -> None:
        self._silence, self._checked_at = 0.0, time.monotonic()

    def seconds_silent(self) -> float:
        """Returns the time since the last beat. Call it often: a long gap between calls counts as one second."""
        # Such a gap means that the whole machine was paused, and the child with it.
        now = time.monotonic()
        self._silence, self._checked_at = self._silence + min(now - self._checked_at, SECONDS_BETWEEN_BEATS), now
        with suppress(BlockingIOError):
            os.read(self._our_end, 65536)
            self._silence = 0.0
        return self._silence

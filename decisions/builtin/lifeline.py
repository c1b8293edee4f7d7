import os
import threading
from collections.abc import Callable


def when_stdin_closes(end: Callable[[], object]) -> None:
    """Calls `end` when the parent process is gone. The parent holds stdin's pipe, so even `kill -9` closes it."""

    def wait() -> None:
        while os.read(0, 1024):
            pass
        end()

    threading.Thread(target=wait, name="lifeline", daemon=True).start()

"""Prepares and loads the model, and reports its status meanwhile."""

import logging
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from decisions.builtin.errors import ModelUnavailable
from decisions.builtin.prepare import prepare
from decisions.builtin.progress import Progress
from decisions.builtin.store import public_name

if TYPE_CHECKING:
    from decisions.builtin.model import Model

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    state: Literal["ready", "loading", "failed", "off"]
    detail: str = ""
    done: int = 0
    total: int = 0


class Service:
    """Holds the model once it is loaded. Until then `model` is None, and `status` says why."""

    def __init__(
        self,
        source: str,
        on_change: Callable[[Status], None] = lambda status: None,
        cache: Path | None = None,
        load_lesson: Callable[[str], Awaitable[bytes | None]] | None = None,
    ) -> None:
        self.name = public_name(source)
        self.model: Model | None = None
        self.status = Status("loading", f"Loading {self.name}")
        self._source, self._on_change, self._cache = source, on_change, cache
        self._load_lesson = load_lesson
        self._native_code = threading.Lock()

    def load(self) -> None:
        """Blocks until the status is `ready` or `failed`."""
        try:
            store = prepare(self._source, self._report, self._cache)
            self._report(Progress(f"Loading {self.name}"))
            with self._native_code:
                # A server that is off never pays for the model's libraries.
                from decisions.builtin.model import Model

                self.model = Model(store, self._load_lesson)
        except ModelUnavailable as error:
            self.set(Status("failed", str(error)))
        except Exception as error:  # Anything else would leave the status at `loading` for good.
            logger.warning("The built-in model could not be loaded.", exc_info=True)
            self.set(Status("failed", " ".join(f"Cannot load {self.name}: {error!r}".split())))
        else:
            self.set(Status("ready"))

    def close(self) -> None:
        """Waits for a load under way, and blocks new ones. Exiting in the middle of one would abort the process."""
        self._native_code.acquire()

    def set(self, status: Status) -> None:
        self.status = status
        self._on_change(status)

    def _report(self, progress: Progress) -> None:
        self.set(Status("loading", *progress))

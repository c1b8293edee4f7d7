"""
Calls an author's function, plain or async, within a time limit.

Python cannot end a thread, so a plain function that overruns is left to finish by itself, and its result is dropped.
An async one is cancelled. All async ones share one event loop, so that they can share a client between calls.
"""

import asyncio
import inspect
import logging
import threading
import traceback
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, InvalidStateError, wait
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

from agents.authoring.errors import in_words, shortened
from agents.authoring.values import MAX_VALUES
from agents.thinker.tools import Refused

logger = logging.getLogger(__name__)
# Without Django's logging, as in an author's own test, the refusal says enough.
logger.addHandler(logging.NullHandler())

_one_loop = threading.Lock()


class Caller:
    """Makes one run's calls."""

    def __init__(self) -> None:
        self._stopped: Future[None] = Future()

    def call(self, function: Callable[..., Any], *arguments: object, timeout: float) -> list[Any]:
        """Returns what the function gave, as a list. Raises Refused if it refuses, raises or overruns."""
        if self._stopped.done():
            raise CancelledError
        call = _Call(function, arguments)
        outcomes: list[Future[Any]] = [call.outcome, self._stopped]
        wait(outcomes, timeout, FIRST_COMPLETED)
        if not call.outcome.done():
            call.abandon()
            raise CancelledError if self._stopped.done() else Refused(f"It took more than {timeout:g} s.")
        if (error := call.outcome.exception()) is None:
            return call.outcome.result()
        if isinstance(error, Refused):
            raise Refused(shortened(error) or "It gave no reason.")
        # The error's own message is left out of the log, because it could quote someone.
        where = "".join(traceback.format_tb(error.__traceback__))
        logger.warning("%s raised %s:\n%s", getattr(function, "__name__", "A tool"), type(error).__name__, where)
        raise Refused(f"It raised {in_words(error)}")

    def stop(self) -> None:
        """Stops waiting for the call that is under way, from another thread. That call raises CancelledError."""
        with suppress(InvalidStateError):
            self._stopped.set_result(None)


class _Call:
    """A call in a thread of its own, which does not keep the process from ending."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> None:
        self.outcome: Future[list[Any]] = Future()
        self._task: Future[Any] | None = None
        threading.Thread(target=self._run, args=[function, arguments], name="tool", daemon=True).start()

    def abandon(self) -> None:
        if self._task:
            self._task.cancel()

    def _run(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> None:
        try:
            given = function(*arguments)
            if inspect.isawaitable(given) or inspect.isasyncgen(given):
                given = self._on_the_loop(_awaited(given))
            several = isinstance(given, Iterable) and not (isinstance(given, str) or _is_value(given))
            self.outcome.set_result(list(islice(given, MAX_VALUES + 1)) if several else [given] * (given is not None))
        except BaseException as error:
            self.outcome.set_exception(error)

    def _on_the_loop(self, work: Coroutine[Any, Any, Any]) -> Any:
        with _one_loop:
            loop = _shared_loop()
        self._task = asyncio.run_coroutine_threadsafe(work, loop)
        return self._task.result()


def _is_value(given: object) -> bool:
    return hasattr(given, "__dataclass_fields__")


async def _awaited(given: Any) -> Any:
    if inspect.isawaitable(given):
        return await given
    values = []
    async for value in given:
        values.append(value)
        if len(values) > MAX_VALUES:
            break
    return values


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            # A task that raises one of these stops the loop, and its caller hears of it once the loop goes on.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=run, name="async tools", daemon=True).start()
    return loop

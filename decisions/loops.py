"""Keeps connections open between calls. They belong to an event loop, so each loop needs its own."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")


def one_per_loop(make: Callable[[], T], close: Callable[[T], Awaitable[object]] | None = None) -> Callable[[], T]:
    """Returns a function that gives the running loop's own object: made at first use, closed when the loop ends."""
    made: dict[asyncio.AbstractEventLoop, tuple[T, asyncio.Task[None]]] = {}

    async def close_when_cancelled(loop: asyncio.AbstractEventLoop) -> None:
        try:
            await loop.create_future()
        except asyncio.CancelledError:  # As every task is, when its loop ends.
            ended = made.pop(loop)[0]
            if close:
                await close(ended)

    def get() -> T:
        loop = asyncio.get_running_loop()
        if loop not in made:
            made[loop] = make(), loop.create_task(close_when_cancelled(loop))
        return made[loop][0]

    return get

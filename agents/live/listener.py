"""Carries word of a change to the sockets of every web process, through PostgreSQL's LISTEN and NOTIFY."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import psycopg
from django.db import connection

logger = logging.getLogger(__name__)

CHANNEL = "meshsite_live"
# The topic that wakes every socket. Announce it when someone loses access, so that their sockets close at once.
EVERYONE = "everyone"
RECONNECT_SECONDS = 1


def announce(topic: str) -> None:
    """Wakes the topic's sockets on every machine, when and if the current transaction commits."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_notify(%s, %s)", [CHANNEL, topic])


class Listener:
    """Keeps one database connection listening for as long as this process has a subscriber."""

    def __init__(self) -> None:
        self.subscribers: dict[asyncio.Event, str] = {}
        self._task: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def subscribe(self, topic: str) -> AsyncIterator[asyncio.Event]:
        """Gives an event that is set whenever the topic may have been announced."""
        announced = asyncio.Event()
        self.subscribers[announced] = topic
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._listen())
        try:
            yield announced
        finally:
            del self.subscribers[announced]
            if not self.subscribers and (task := self._task):
                self._task = None
                task.cancel()
                await asyncio.wait([task])

    async def _listen(self) -> None:
        parameters = connection.get_connection_params()
        del parameters["cursor_factory"]
        while True:
            with suppress(psycopg.Error):
                async with await psycopg.AsyncConnection.connect(**parameters, autocommit=True) as listening:
                    await listening.execute(f"LISTEN {CHANNEL}")
                    # Anything may have been announced while nobody listened.
                    self._wake(EVERYONE)
                    async for notification in listening.notifies():
                        self._wake(notification.payload)
            logger.warning("Live pages lost the database; reconnecting.")
            await asyncio.sleep(RECONNECT_SECONDS)

    def _wake(self, topic: str) -> None:
        for announced, wanted in self.subscribers.items():
            if topic in (wanted, EVERYONE):
                announced.set()


listener = Listener()

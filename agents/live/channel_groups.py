"""The consumer that the run page uses until it has a `Feed`."""

import asyncio
import logging
from contextlib import suppress
from typing import Any, ClassVar

import psycopg
from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.layers import get_channel_layer
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.core.exceptions import PermissionDenied
from django.db import Error, connection
from django.http import Http404, HttpRequest

from agents.access import Person
from agents.live.consumer import NOT_ALLOWED, TRY_AGAIN
from agents.live.listener import CHANNEL, EVERYONE, RECONNECT_SECONDS
from decisions.database import in_db_thread

logger = logging.getLogger(__name__)


class LiveConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    """A socket that only sends. Access is checked again before every message."""

    _sockets: ClassVar[set["LiveConsumer"]] = set()
    _listener: ClassVar[asyncio.Task[None] | None] = None

    def admit(self) -> str:
        """Checks access, raising Http404 or PermissionDenied, and returns the topic. May use the database."""
        raise PermissionDenied

    async def news(self) -> str:
        """The htmx fragments that this socket has not been sent yet."""
        return ""

    async def catch_up(self) -> str:
        """Checks access and returns the news. A socket may override this to share the work with others."""
        await in_db_thread(self.admit)()
        return await self.news()

    def person(self) -> Person:
        """Read afresh, so that signing out, a new password or a closed account ends the stream."""
        request = HttpRequest()
        request.session = SessionStore(self.scope["session"].session_key)
        return get_user(request)

    async def connect(self) -> None:
        try:
            topic = await in_db_thread(self.admit)()
        except (Http404, PermissionDenied, Error):
            await self.close()
            return
        # Channels takes the socket out of `groups` when it goes.
        self.groups = [topic, EVERYONE]
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        self._sockets.add(self)
        if LiveConsumer._listener is None or LiveConsumer._listener.done():
            LiveConsumer._listener = asyncio.create_task(_listen())
        await self.accept()
        await self.wake({})

    async def disconnect(self, code: int) -> None:
        self._sockets.discard(self)
        if not self._sockets and (listener := LiveConsumer._listener):
            LiveConsumer._listener = None
            listener.cancel()
            await asyncio.wait([listener])

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Skips Channels' trip to a thread to tidy connections, since `in_db_thread` tidies its own."""
        await getattr(self, get_handler_name(message))(message)

    async def wake(self, event: dict[str, Any]) -> None:
        try:
            if fragments := await self.catch_up():
                await self.send(text_data=fragments)
        except (Http404, PermissionDenied):
            await self.close(NOT_ALLOWED)
        except Error:
            await self.close(TRY_AGAIN)


async def _listen() -> None:
    layer = get_channel_layer()
    parameters = connection.get_connection_params()
    del parameters["cursor_factory"]
    while True:
        with suppress(psycopg.Error):
            async with await psycopg.AsyncConnection.connect(**parameters, autocommit=True) as listening:
                await listening.execute(f"LISTEN {CHANNEL}")
                # Whatever was announced while nobody listened is in the database.
                await layer.group_send(EVERYONE, {"type": "wake"})
                async for notification in listening.notifies():
                    await layer.group_send(notification.payload, {"type": "wake"})
        logger.warning("Live pages lost the database; reconnecting.")
        await asyncio.sleep(RECONNECT_SECONDS)

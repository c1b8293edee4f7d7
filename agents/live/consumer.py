"""The socket behind every live page."""

import asyncio
import logging
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.core.exceptions import PermissionDenied
from django.db import Error
from django.http import Http404, QueryDict

from agents.live.feeds import Feed, Visitor, update_for
from agents.live.listener import listener
from decisions.database import in_db_thread

logger = logging.getLogger(__name__)

# Close codes. htmx's extension reconnects after the first and stays away after the second.
TRY_AGAIN, NOT_ALLOWED = 1013, 4403


class RevisionConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    """
    Sends a page whatever changes in its feed, for as long as the visitor may see it.

    Its address gives `since`, the revision at which the page was loaded, in the path or the query. If the path has a
    `secret`, the visitor is the holder of that link, and their session plays no part.
    """

    def __init__(self, feed: Feed[Any, Any]) -> None:
        super().__init__()
        self.feed = feed
        self._sending: asyncio.Task[None] | None = None

    async def __call__(self, *asgi: Any) -> None:
        try:
            await super().__call__(*asgi)
        finally:
            # Not in `disconnect`, which is skipped when the server cancels the consumer.
            if self._sending:
                self._sending.cancel()
                await asyncio.wait([self._sending])

    async def connect(self) -> None:
        arguments = self.scope["url_route"]["kwargs"]
        secret = arguments.get("secret")
        visitor = Visitor(secret=secret) if secret else Visitor(session_key=self.scope["session"].session_key)
        try:
            since = int(arguments.get("since") or QueryDict(self.scope.get("query_string")).get("since", 0))
            row_id, topic = await in_db_thread(self._admit)(arguments, visitor)
        except (ValueError, Http404, PermissionDenied, Error):
            await self.close()
            return
        await self.accept()
        self._sending = asyncio.create_task(self._send_updates(row_id, topic, visitor, since))

    def _admit(self, arguments: dict[str, Any], visitor: Visitor) -> tuple[int, str]:
        row_id = self.feed.row_id(arguments)
        row = self.feed.read(row_id)
        self.feed.admit(row, visitor)
        return row_id, row.live_topic

    async def _send_updates(self, row_id: int, topic: str, visitor: Visitor, since: int) -> None:
        try:
            async with listener.subscribe(topic) as announced:
                while True:
                    update = await update_for(self.feed, row_id, visitor, since)
                    since = update.revision
                    if update.html:
                        await self.send(text_data=update.html)
                    await announced.wait()
                    announced.clear()
        except (Http404, PermissionDenied):
            await self.close(NOT_ALLOWED)
        except Error:
            await self.close(TRY_AGAIN)
        except Exception:
            logger.exception("A live page could not be updated.")
            await self.close(TRY_AGAIN)

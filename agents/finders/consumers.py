from collections.abc import Hashable
from typing import Any

from agents.finders import rooms
from agents.finders.viewers import audience_of, run_for
from agents.live import LiveConsumer
from agents.models.credentials import digest_of
from decisions.database import in_db_thread


class RunConsumer(LiveConsumer):
    """Sends what has changed since the revision in its URL, which is the one that the page was drawn at."""

    run_id: int
    ticket: rooms.Ticket | None = None
    room: rooms.Room | None = None
    grounds: Hashable = None
    sent = 0

    @property
    def arguments(self) -> dict[str, int | str]:
        return dict(self.scope["url_route"]["kwargs"])

    def admit(self) -> str:
        if secret := str(self.arguments.get("secret", "")):
            run, ticket = audience_of(secret).run, rooms.Ticket(link_digest=digest_of(secret))
        else:
            person = self.person()
            run = run_for(person, int(self.arguments["run_id"]))
            ticket = rooms.Ticket(session_key=self.scope["session"].session_key, user_id=person.pk or 0)
        self.run_id, self.ticket = run.pk, self.ticket or ticket
        return run.live_topic

    async def catch_up(self) -> str:
        assert self.ticket
        self.room = self.room or rooms.enter(self.run_id, self.ticket)
        glance = await self.room.glance()
        grounds = glance.grounds.get(self.ticket)
        if grounds is None or grounds != self.grounds:
            await in_db_thread(self.admit)()
            self.grounds = grounds
        since = max(self.sent, int(self.arguments["since"]))
        if glance.run.revision <= since:
            return ""
        self.sent = glance.run.revision
        return await self.room.changes(glance, since=since, audience="secret" in self.arguments)

    async def __call__(self, *asgi: Any) -> None:
        try:
            await super().__call__(*asgi)
        finally:
            if self.room and self.ticket:
                rooms.leave(self.run_id, self.ticket)

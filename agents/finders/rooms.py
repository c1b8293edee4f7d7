"""The sockets that watch one run in this process. They share their reads, so a full room costs little more than one."""

import asyncio
import time
from collections.abc import Hashable
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.shortcuts import get_object_or_404
from django.utils import timezone

from agents.finders import fragments
from agents.finders.models import Run
from agents.models import Membership
from decisions.database import in_db_thread


@dataclass(frozen=True, eq=False)
class Ticket:
    """What a socket was admitted on: an audience link, or a person's session."""

    link_digest: str = ""
    session_key: str = ""
    user_id: int = 0


@dataclass(frozen=True)
class Glance:
    """
    The run at one moment and, read after it, every row that each ticket's access rests on. This decides nothing:
    a socket whose grounds are missing or have changed goes through the access rule again.
    """

    began: float
    run: Run
    grounds: dict[Ticket, Hashable]
    changes: dict[tuple[int, bool], str] = field(default_factory=dict)


class Room:
    def __init__(self, run_id: int) -> None:
        self.tickets: set[Ticket] = set()
        self._run_id = run_id
        self._glance: Glance | None = None
        self._reading, self._drawing = asyncio.Lock(), asyncio.Lock()

    async def glance(self) -> Glance:
        """One that began after it was asked for, and so may serve all who waited. Http404 once the run is deleted."""
        asked = time.perf_counter()
        async with self._reading:
            if self._glance is None or self._glance.began <= asked:
                self._glance = await in_db_thread(_glance)(self._run_id, list(self.tickets))
            return self._glance

    async def changes(self, glance: Glance, *, since: int, audience: bool) -> str:
        async with self._drawing:
            if (since, audience) not in glance.changes:
                drawn = await in_db_thread(fragments.changes)(glance.run, since=since, audience=audience)
                glance.changes[since, audience] = drawn
            return glance.changes[since, audience]


_rooms: dict[int, Room] = {}


def enter(run_id: int, ticket: Ticket) -> Room:
    room = _rooms.setdefault(run_id, Room(run_id))
    room.tickets.add(ticket)
    return room


def leave(run_id: int, ticket: Ticket) -> None:
    _rooms[run_id].tickets.remove(ticket)
    if not _rooms[run_id].tickets:
        del _rooms[run_id]


def _glance(run_id: int, tickets: list[Ticket]) -> Glance:
    began = time.perf_counter()
    run = get_object_or_404(Run.objects.select_related("agent", "finder"), pk=run_id)
    links = set(run.links.values_list("digest", flat=True))
    grounds: dict[Ticket, Hashable] = {ticket: "link" for ticket in tickets if ticket.link_digest in links}
    if people := [ticket for ticket in tickets if ticket.user_id]:
        grounds |= _grounds_of_people(run, people)
    return Glance(began, run, grounds)


def _grounds_of_people(run: Run, tickets: list[Ticket]) -> dict[Ticket, Hashable]:
    unexpired = Session.objects.filter(expire_date__gt=timezone.now())
    sessions = dict(unexpired.filter(pk__in={t.session_key for t in tickets}).values_list("pk", "session_data"))
    users = User.objects.filter(pk__in={t.user_id for t in tickets})
    accounts = {row[0]: row for row in users.values_list("pk", "password", "is_active", "is_superuser")}
    roles = dict(Membership.objects.filter(agent=run.agent_id).values_list("user", "role"))
    return {t: (sessions.get(t.session_key), accounts.get(t.user_id), roles.get(t.user_id)) for t in tickets}

"""
Filters the event log and pages through it, newest first, at a cost that does not grow with its size.

It works as `agents.ledger.listing` does. An event's *kind* is its agent and action. There are few kinds, and two
indexes keep each in order of time: one for everybody's events, and one for each person's. A page merges the first rows
of each kind that matches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, reduce
from operator import or_
from typing import Any

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Q, QuerySet

from agents.access import agents_for, is_administrator
from agents.models import Agent, Event
from agents.models.events import FAILED_TO_SIGN_IN, NO_AGENT, SIGNED_IN, SIGNED_OUT
from agents.web.paging import PAGE_SIZE, Page, Period, Position, find_page

OWN_ACCOUNT = [
    *("set a password", "changed their password", "created a token", "revoked a token"),
    *(SIGNED_IN, SIGNED_OUT, FAILED_TO_SIGN_IN),
]
COLUMNS = ("id", "created_at", "username", "agent", "action", "detail")

KINDS = """
    WITH RECURSIVE kind AS (
        SELECT agent.id AS agent_id, (
            SELECT action FROM agents_event
            WHERE {person} AND coalesce(agent_id, 0) = agent.id ORDER BY action LIMIT 1
        ) FROM unnest(%(agents)s::bigint[]) AS agent(id)
        UNION ALL
        SELECT kind.agent_id, (
            SELECT action FROM agents_event
            WHERE {person} AND coalesce(agent_id, 0) = kind.agent_id AND action > kind.action ORDER BY action LIMIT 1
        ) FROM kind WHERE action IS NOT NULL
    )
    SELECT * FROM kind WHERE action IS NOT NULL
"""
# The inner limit is a subquery to hide it from the planner, which would else read and sort a kind that it thinks small.
FIRST_OF_KINDS = """
    SELECT head.* FROM unnest(%(agents)s::bigint[], %(actions)s::text[]) AS kind(agent_id, action), LATERAL (
        SELECT created_at, id FROM agents_event
        WHERE {person} AND coalesce(agent_id, 0) = kind.agent_id AND action = kind.action
            AND (created_at, id) > (%(low_time)s, %(low_id)s) AND (created_at, id) < (%(high_time)s, %(high_id)s)
        ORDER BY created_at {direction}, id {direction} LIMIT (SELECT %(count)s)
    ) AS head
    ORDER BY created_at {direction}, id {direction} LIMIT %(count)s
"""


@dataclass(frozen=True)
class Share:
    """Some of the log: these agents' events, narrowed to one person's or to some actions if those are given."""

    agent_ids: Sequence[int]
    username: str = ""
    actions: Sequence[str] = ()

    @cached_property
    def kinds(self) -> list[tuple[int, str]]:
        found = self._fetch(KINDS, agents=list(self.agent_ids))
        return [(agent, action) for agent, action in found if not self.actions or action in self.actions]

    @property
    def condition(self) -> Q:
        condition = Q(agent__in=self.agent_ids) | (Q(agent=None) if NO_AGENT in self.agent_ids else Q())
        condition &= Q(username=self.username) if self.username else Q()
        return condition & (Q(action__in=self.actions) if self.actions else Q())

    def narrowed(self, agent: Agent | None, username: str, action: str) -> "Share | None":
        """Returns the part of this share that the filters select, or None if they rule all of it out."""
        if (
            (agent and agent.pk not in self.agent_ids)
            or (username and self.username not in ("", username))
            or (action and self.actions and action not in self.actions)
        ):
            return None
        agent_ids = [agent.pk] if agent else self.agent_ids
        return Share(agent_ids, username or self.username, [action] if action else self.actions)

    def first(self, low: Position, high: Position, count: int, *, newest_first: bool) -> list[Position]:
        found = self._fetch(
            FIRST_OF_KINDS.replace("{direction}", "DESC" if newest_first else "ASC"),
            agents=[agent for agent, _ in self.kinds],
            actions=[action for _, action in self.kinds],
            low_time=low.created_at,
            low_id=low.id,
            high_time=high.created_at,
            high_id=high.id,
            count=count,
        )
        return [Position(*row) for row in found]

    def _fetch(self, query: str, **values: Any) -> list[tuple[Any, ...]]:
        person = "username = %(username)s" if self.username else "id > 0"  # Each fits only one of the indexes.
        with connection.cursor() as cursor:
            cursor.execute(query.format(person=person), values | {"username": self.username})
            return list(cursor.fetchall())


def shares_of(user: User) -> list[Share]:
    """Says what a person may see: an administrator everything, anyone else their agents' events and their own."""
    agent_ids = list(agents_for(user).values_list("pk", flat=True))
    if is_administrator(user):
        return [Share([NO_AGENT, *agent_ids])]
    if agent_ids:
        return [Share(agent_ids), Share([NO_AGENT], user.username)]
    # What they did in an earlier role can name settings and other people.
    return [Share([NO_AGENT], user.username, OWN_ACCOUNT)]


def actions_for(user: User) -> set[str]:
    """Returns the actions of the events that a person may see."""
    return {action for share in shares_of(user) for _, action in share.kinds}


@dataclass(frozen=True)
class EventSelection(Period):
    """Filters on the events that `user` may see. A blank one selects all."""

    user: User
    agent: Agent | None = None
    action: str = ""
    username: str = ""
    since: date | None = None
    until: date | None = None

    @cached_property
    def shares(self) -> list[Share]:
        narrowed = (share.narrowed(self.agent, self.username, self.action) for share in shares_of(self.user))
        return [share for share in narrowed if share]

    def events(self) -> QuerySet[Event]:
        """Returns the selected events as a query, the last written first, for work that reads them all."""
        condition = reduce(or_, (share.condition for share in self.shares), Q(pk__in=[]))
        return Event.objects.filter(condition, created_at__range=(self.start, self.end)).order_by("-pk")

    def page(
        self, *, older_than: Position | None = None, newer_than: Position | None = None, size: int = PAGE_SIZE
    ) -> Page:
        return find_page(self._first, self, older_than, newer_than, size)

    def _first(self, low: Position, high: Position, count: int, *, newest_first: bool) -> list[Position]:
        found = (one for share in self.shares for one in share.first(low, high, count, newest_first=newest_first))
        return sorted(found, reverse=newest_first)[:count]


def events_on(page: Page) -> QuerySet[Event]:
    return Event.objects.filter(pk__in=page.ids).order_by("-created_at", "-pk")


def records_of(events: QuerySet[Event]) -> list[dict[str, Any]]:
    """Returns events as the API and the exports give them."""
    rows = events.values_list("id", "created_at", "username", "agent__slug", "action", "detail")
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]

"""What a live page tells its sockets, and how the sockets on one page share the work of reading and rendering it."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Generic, Protocol, TypeVar

from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from agents.access import Person
from agents.live.admission import admit_all
from decisions.database import in_db_thread


class LiveRow(Protocol):
    """A row that a live page shows. Each change to it raises `revision` and announces `live_topic`."""

    @property
    def revision(self) -> Any: ...  # An int, but mypy matches a model's field against its descriptor.

    @property
    def live_topic(self) -> str: ...


Row = TypeVar("Row", bound=LiveRow)
Variant = TypeVar("Variant", bound=Hashable)


@dataclass(frozen=True)
class Visitor:
    """Who opened a socket: the holder of a link's secret, or else whoever is signed in to a session."""

    secret: str = field(default="", repr=False)
    session_key: str | None = field(default=None, repr=False)

    def person(self) -> Person:
        """Reads the session's user afresh, so that signing out, a new password or a closed account takes effect."""
        request = HttpRequest()
        request.session = SessionStore(self.session_key)
        return get_user(request)


class Feed(ABC, Generic[Row, Variant]):
    """One kind of live page: its row, who may see it, and its HTML. Every method may use the database."""

    def row_id(self, url_arguments: Mapping[str, Any]) -> int:
        """Returns the id of the row that a socket's address names."""
        return int(url_arguments["id"])

    @abstractmethod
    def read(self, row_id: int) -> Row:
        """Returns the row as it is now, or raises Http404."""

    @abstractmethod
    def admit(self, row: Row, visitor: Visitor) -> Variant:
        """
        Applies the page's access rule, raising Http404 or PermissionDenied. Returns whatever about the visitor affects
        the HTML; visitors with equal variants share one rendering. It must itself query anything that can change
        its answer, and not take that from `row`; see `admission`.
        """

    @abstractmethod
    def render(self, row: Row, since: int, variant: Variant) -> str:
        """
        Returns htmx out-of-band swaps for what changed after revision `since`. They must be harmless to apply twice,
        because a page that reconnects asks again from the revision at which it was loaded.
        """


@dataclass(frozen=True)
class Update:
    """The HTML that brings a page up to `revision`. It is empty if the page is there already."""

    revision: int
    html: str


async def update_for(feed: Feed[Any, Any], row_id: int, visitor: Visitor, since: int) -> Update:
    """
    Returns what changed after revision `since`, read after this call began. Raises Http404 or PermissionDenied if the
    visitor may no longer see the row. Sockets that ask at the same time share one read and one rendering.
    """
    batch = _batches.get((feed, row_id))
    if batch is None or batch.started:
        batch = _batches[feed, row_id] = _Batch(feed, row_id, after=batch)
    batch.requests.add((visitor, since))
    # Shielded, so that a socket which closes meanwhile does not cancel the others' update.
    if update := (await asyncio.shield(batch.task)).get((visitor, since)):
        return update
    raise PermissionDenied


class _Batch:
    """The requests about one row that are answered together. It gathers them until the batch before it has ended."""

    def __init__(self, feed: Feed[Any, Any], row_id: int, *, after: "_Batch | None") -> None:
        self.feed, self.row_id = feed, row_id
        self.requests: set[tuple[Visitor, int]] = set()
        self.started = False
        self.task = asyncio.create_task(self._run(after))

    async def _run(self, after: "_Batch | None") -> dict[tuple[Visitor, int], Update]:
        try:
            if after:
                await asyncio.wait([after.task])
            self.started = True
            return await in_db_thread(self._answer)()
        finally:
            if _batches.get((self.feed, self.row_id)) is self:
                del _batches[self.feed, self.row_id]

    def _answer(self) -> dict[tuple[Visitor, int], Update]:
        """Leaves out the requests of visitors who are refused."""
        row = self.feed.read(self.row_id)
        visitors = {visitor for visitor, _ in self.requests}
        variants = admit_all((self.feed, self.row_id), visitors, partial(self.feed.admit, row))

        @cache
        def update(since: int, variant: Hashable) -> Update:
            if row.revision <= since:
                return Update(since, "")
            return Update(row.revision, self.feed.render(row, since, variant))

        admitted = [(visitor, since) for visitor, since in self.requests if visitor in variants]
        return {(visitor, since): update(since, variants[visitor]) for visitor, since in admitted}


# The newest batch for each row that is being read in this process.
_batches: dict[tuple[Feed[Any, Any], int], _Batch] = {}

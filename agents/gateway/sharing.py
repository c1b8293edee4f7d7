"""
Shares one web process among the agents that call its gateway.

An event loop gives each call an equal share, so an agent with 200 calls would have 200 shares. Instead a call needs
one of its agent's few places to be checked and written to the ledger, and gives it up once it waits for the provider.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from decisions.door import on_waiting

MOST_CALLS = 256
RETRY_AFTER_SECONDS = 1
PLACES_ALONE, PLACES_IN_COMPANY = 16, 1
# An agent has company for this long after another's call arrives.
COMPANY_SECONDS = 10
# A call that is held up by something else, such as an earlier one with its Idempotency-Key, makes way after this.
LONGEST_TURN_SECONDS = 0.25
# Clients that come straight back after a refusal could otherwise fill the process with refusals.
SECONDS_BETWEEN_REFUSALS = 0.005


class TooManyCalls(Exception):
    """The agent has MOST_CALLS under way in this process."""


class _Line:
    """One agent's calls that are under way. Each waits for a place, has one, or has had one."""

    def __init__(self) -> None:
        self.calls = 0
        self.waiting: deque[asyncio.Event] = deque()
        self.placed: set[asyncio.Event] = set()
        self.refusing = asyncio.Lock()


class Shares:
    """The lines of all agents. They live in one process, so each web process has a limit of its own."""

    def __init__(self) -> None:
        self._lines: dict[int, _Line] = {}
        self._latest_agent: int | None = None
        self._latest_at = self._company_until = float("-inf")

    @asynccontextmanager
    async def turn(self, agent_id: int) -> AsyncIterator[None]:
        """Waits until one more of the agent's calls may begin. Raises TooManyCalls past the limit."""
        self._note_arrival(agent_id)
        line = self._lines.setdefault(agent_id, _Line())
        if line.calls >= MOST_CALLS:
            async with line.refusing:
                await asyncio.sleep(SECONDS_BETWEEN_REFUSALS)
            raise TooManyCalls
        ticket = asyncio.Event()

        def make_way() -> None:
            line.placed.discard(ticket)
            self._fill_places(line)

        line.calls += 1
        line.waiting.append(ticket)
        listening, overdue = on_waiting.set(make_way), None
        try:
            self._fill_places(line)
            await ticket.wait()
            overdue = asyncio.get_running_loop().call_later(LONGEST_TURN_SECONDS, make_way)
            yield
        finally:
            if overdue:
                overdue.cancel()
            if not ticket.is_set():
                line.waiting.remove(ticket)
            on_waiting.reset(listening)
            make_way()
            line.calls -= 1
            if not line.calls:
                del self._lines[agent_id]

    def _note_arrival(self, agent_id: int) -> None:
        now = time.monotonic()
        if agent_id != self._latest_agent and now < self._latest_at + COMPANY_SECONDS:
            self._company_until = now + COMPANY_SECONDS
        self._latest_agent, self._latest_at = agent_id, now

    def _fill_places(self, line: _Line) -> None:
        places = PLACES_IN_COMPANY if time.monotonic() < self._company_until else PLACES_ALONE
        while line.waiting and len(line.placed) < places:
            line.placed.add(ticket := line.waiting.popleft())
            ticket.set()

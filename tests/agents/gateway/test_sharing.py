import asyncio
import threading

import pytest
from asgiref.sync import async_to_sync

from agents.gateway import sharing
from agents.models import Token
from decisions.door import on_waiting
from decisions.models import Call
from tests.agents.gateway.test_app import ASK, BODY, PATIENCE, asking
from tests.support.cast import ApiClient


class Calls:
    """Calls that begin when they get their turn, and then stay as they are."""

    def __init__(self):
        self.shares, self.begun, self.tasks, self.make_way = sharing.Shares(), [], [], []

    async def add(self, *agents):
        self.tasks += [asyncio.create_task(self._call(agent)) for agent in agents]
        await self.settle()

    async def settle(self):
        for _ in range(5):
            await asyncio.sleep(0)

    async def _call(self, agent):
        async with self.shares.turn(agent):
            self.begun.append(agent)
            self.make_way.append(on_waiting.get())
            await asyncio.Event().wait()


@pytest.fixture
def no_turn_runs_out(monkeypatch):
    monkeypatch.setattr(sharing, "LONGEST_TURN_SECONDS", 1000)


def test_another_agent_goes_ahead_of_a_flood_which_then_goes_one_at_a_time(no_turn_runs_out):
    async def flood():
        calls = Calls()
        await calls.add(*[1] * 200)
        await calls.add(2)
        assert calls.begun == [1] * sharing.PLACES_ALONE + [2]
        for make_way in calls.make_way:
            make_way()
        await calls.settle()
        assert calls.begun[sharing.PLACES_ALONE :] == [2, 1]

    asyncio.run(flood())


def test_calls_that_leave_the_line_leave_nothing_behind(no_turn_runs_out):
    async def come_and_go():
        calls = Calls()
        for _ in range(2):
            await calls.add(*[1] * sharing.MOST_CALLS)
            assert not any(task.done() for task in calls.tasks)
            for task in calls.tasks:
                task.cancel()
            ended, calls.tasks = await asyncio.gather(*calls.tasks, return_exceptions=True), []
            assert all(isinstance(end, asyncio.CancelledError) for end in ended)
        assert len(calls.begun) == 2 * sharing.PLACES_ALONE

    asyncio.run(come_and_go())


def test_a_call_that_is_held_up_makes_way(monkeypatch):
    monkeypatch.setattr(sharing, "LONGEST_TURN_SECONDS", 0)

    async def held_up():
        calls = Calls()
        await calls.add(2, 1, 1)
        await calls.settle()
        assert calls.begun == [2, 1, 1]

    asyncio.run(held_up())


def test_past_the_limit_only_that_agent_is_told_to_come_back(operator, decision_model, monkeypatch, no_turn_runs_out):
    monkeypatch.setattr(sharing, "MOST_CALLS", 3)
    monkeypatch.setattr(sharing, "PLACES_ALONE", 1)
    token, api = Token.issue(operator, name="tests"), ApiClient(operator)
    arrived, done = threading.Semaphore(0), threading.Event()
    decision_model.on_request = lambda request: arrived.release() or (done.wait(PATIENCE) and None)

    async def one_too_many():
        clients = [await asking(token) for _ in range(3)]
        for _ in clients:
            assert await asyncio.to_thread(arrived.acquire, timeout=PATIENCE)
        refused = await (await asking(token)).receive_output(PATIENCE)
        other = await asking(token, "/api/agents/price-change-finder/v1/systemone")
        assert await asyncio.to_thread(arrived.acquire, timeout=PATIENCE)
        done.set()
        return refused, [(await client.receive_output(PATIENCE))["status"] for client in (*clients, other)]

    refused, statuses = async_to_sync(one_too_many)()
    assert (refused["status"], dict(refused["headers"])[b"Retry-After"], statuses) == (429, b"1", [200] * 4)
    assert Call.objects.count() == 4
    assert api.post(ASK, BODY).status_code == 200
    described = api.get("/api/openapi.json").json()["paths"]["/api/agents/{slug}/v1/systemone"]["post"]
    assert "Retry-After" in described["responses"]["429"]["headers"]

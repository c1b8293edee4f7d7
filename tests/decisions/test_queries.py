import asyncio

import pytest
from django.db import OperationalError

from decisions import queries
from decisions.database import in_db_thread
from decisions.models import DecisionSettings
from decisions.queries import first_row
from tests.faults.traps import sql
from tests.support.installation import eventually


async def backend():
    return (await first_row("SELECT pg_backend_pid()", []))[0]


async def test_a_connection_is_kept_until_the_server_ends_it_or_it_has_rested_too_long(db, monkeypatch):
    first = await backend()
    assert await backend() == first
    sql("SELECT pg_terminate_backend(%s)", first)
    eventually(lambda: not sql("SELECT 1 FROM pg_stat_activity WHERE pid = %s", first))
    second = await backend()
    monkeypatch.setattr(queries, "LONGEST_REST_SECONDS", 0)
    assert len({first, second, await backend()}) == 3


async def test_many_callers_share_a_few_connections(db):
    assert len(set(await asyncio.gather(*(backend() for _ in range(40))))) <= queries.CONNECTIONS


async def test_a_caller_does_not_wait_for_a_connection_for_ever(db, monkeypatch):
    monkeypatch.setattr(queries, "CONNECTIONS", 1)
    monkeypatch.setattr(queries, "LONGEST_WAIT_SECONDS", 0.05)
    slow = asyncio.create_task(first_row("SELECT pg_sleep(2)", []))
    await asyncio.sleep(0)
    with pytest.raises(OperationalError, match="busy"):
        await backend()
    slow.cancel()
    await asyncio.wait([slow])
    assert await backend()


async def test_a_lookup_gives_what_the_orm_gives_and_reads_it_anew(db):
    await DecisionSettings.aload()
    await in_db_thread(DecisionSettings.objects.update)(thresholds={"consent": 0.5}, self_hosted_deadline=2.5)
    quick, usual = await DecisionSettings.aload(), await in_db_thread(DecisionSettings.load)()
    assert quick.thresholds == {"consent": 0.5}
    assert vars(quick) | {"_state": None} == vars(usual) | {"_state": None}

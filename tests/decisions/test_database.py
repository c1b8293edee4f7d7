import asyncio

import pytest
from django.db import OperationalError

from decisions import database
from decisions.database import fetch_row, in_db_thread
from decisions.models import DecisionSettings
from tests.faults.traps import sql
from tests.support.installation import eventually


async def backend():
    return (await fetch_row("SELECT pg_backend_pid()", []))[0]


async def backends():
    """Those of the whole pool, which lends its connections in turn."""
    return {await backend() for _ in range(database.STATEMENT_CONNECTIONS)}


async def test_a_connection_is_kept_until_the_server_ends_it_or_it_has_rested_too_long(db, monkeypatch):
    first = await backends()
    assert await backends() >= first
    for pid in first:
        sql("SELECT pg_terminate_backend(%s)", pid)
    eventually(lambda: not sql("SELECT 1 FROM pg_stat_activity WHERE pid = ANY(%s)", list(first)))
    second = await backends()
    monkeypatch.setattr(database, "LONGEST_IDLE_SECONDS", 0)
    third = {await backend()}
    assert len(first | second | third) == len(first) + len(second) + 1


async def test_many_callers_share_a_few_connections(db):
    assert len(set(await asyncio.gather(*(backend() for _ in range(40))))) <= database.STATEMENT_CONNECTIONS


async def test_a_caller_does_not_wait_for_a_connection_for_ever(db, monkeypatch):
    slow = [asyncio.create_task(fetch_row("SELECT pg_sleep(1)", [])) for _ in range(database.STATEMENT_CONNECTIONS)]
    await asyncio.sleep(0)
    with monkeypatch.context() as impatient:
        impatient.setattr(database, "LONGEST_WAIT_SECONDS", 0.05)
        with pytest.raises(OperationalError, match="couldn't get a connection"):
            await backend()
    await asyncio.gather(*slow)
    assert await backend()


async def test_async_code_gets_the_same_settings_and_reads_them_anew(db):
    await DecisionSettings.aload()
    await in_db_thread(DecisionSettings.objects.update)(thresholds={"consent": 0.5}, self_hosted_deadline=2.5)
    quick, usual = await DecisionSettings.aload(), await in_db_thread(DecisionSettings.load)()
    assert quick.thresholds == {"consent": 0.5}
    assert vars(quick) | {"_state": None} == vars(usual) | {"_state": None}

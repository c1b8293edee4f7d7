"""The database is there but cannot be written, or is gone for longer than a worker is trusted to be alive."""

import errno
from contextlib import contextmanager

import pytest
from django.db import connection

from agents.background import lease
from agents.finders.models import Run
from agents.runs import turns
from meshsite import health
from tests.agents.finders.running import carried_out, new_run
from tests.faults.audit import at_rest, audit
from tests.faults.scene import begin_run, judges_the_fee, skip_the_silence
from tests.faults.traps import Gate, connect, remove_triggers, sql, trigger, writes_refused
from tests.support.cast import ApiClient

FAILURES = lease.MAX_INTERRUPTIONS + 3


@pytest.fixture
def quick(db, monkeypatch):
    monkeypatch.setattr(lease, "PAUSE_SECONDS", 0.001)
    yield
    remove_triggers()


@contextmanager
def failing_at_first(event, table, condition):
    """The first few such writes fail. A sequence counts them, since it is not rolled back."""
    sql("CREATE SEQUENCE tries")
    with trigger(event, table, f"nextval('tries') <= {FAILURES}", f"RAISE 'no' USING ERRCODE = '{condition}'"):
        yield
    remove_triggers()
    sql("DROP SEQUENCE tries")


@pytest.mark.parametrize(
    ("table", "condition", "status"),
    [
        ("decisions_call", "disk_full", "finished"),
        ("finders_turn", "read_only_sql_transaction", "finished"),
        ("decisions_call", "check_violation", "failed"),
        ("finders_turn", "program_limit_exceeded", "failed"),
    ],
)
def test_an_outage_is_waited_out_but_a_write_that_is_itself_at_fault_is_not(
    agent, model, folder, quick, table, condition, status
):
    with failing_at_first("INSERT", table, condition):
        assert carried_out(new_run(agent, folder)).status == status


def test_a_full_disk_under_the_worker_itself_is_waited_out(agent, model, folder, quick, monkeypatch):
    decide, tries = turns.decide, iter(range(FAILURES))

    async def on_a_full_disk(*arguments, **options):
        if next(tries, None) is not None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return await decide(*arguments, **options)

    monkeypatch.setattr(turns, "decide", on_a_full_disk)
    assert carried_out(new_run(agent, folder)).status == "finished"


@pytest.mark.parametrize(("cut_off", "counted"), [(True, 0), (False, 1)])
def test_a_takeover_counts_unless_the_holder_was_only_cut_off(agent, model, folder, cut_off, counted):
    run = new_run(agent, folder)
    held = lease.Lease.take(Run, run.pk)
    skip_the_silence()
    assert lease.Lease.take(Run, run.pk)
    held.cut_off = cut_off
    held.release()
    assert Run.objects.get().interruptions == counted


def test_a_worker_that_loses_the_database_stays_to_hand_its_run_back(model, folder, undisturbed, workers):
    gate, run = Gate(model, judges_the_fee), begin_run(folder)
    worker = workers.start()
    gate.wait()
    sql("CREATE SEQUENCE releases")
    counted = "NEW.held_at IS NULL AND nextval('releases') > 0"
    with writes_refused("UPDATE", "finders_run", counted), writes_refused("UPDATE", "procrastinate_workers", "true"):
        worker.wait_until(lambda: sql("SELECT 1 FROM releases WHERE last_value >= 3"))
    worker.wait_until(lambda: worker.popen.poll() is not None)
    assert Run.objects.filter(pk=run.pk).values_list("held_at", "interruptions").get() == (None, 0)
    gate.open()
    workers.replace_the_dead().wait_until(at_rest)
    audit(model, undisturbed=undisturbed)
    remove_triggers()
    sql("DROP SEQUENCE releases")


@contextmanager
def read_only():
    def become(value):
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = {value}")
        connection.close()
        connection.close_pool()
        health._write_once_during.cache_clear()

    with connect() as admin:
        become("on")
        try:
            yield
        finally:
            become("off")


def test_health_is_red_and_the_api_says_503_while_nothing_can_be_written(administrator, client):
    api, agent = ApiClient(administrator), {"slug": "new", "name": "New"}
    api.raise_request_exception = False
    with read_only():
        probe = client.get("/healthz")
        replies = [api.post("/api/agents", agent, headers=headers) for headers in ({}, {"Idempotency-Key": "1"})]
    assert (probe.status_code, probe.json()["database"]) == (503, False)
    for reply in replies:
        assert (reply.status_code, reply["Retry-After"]) == (503, "5")
        assert "cannot be read or written" in reply.json()["detail"]
    assert client.get("/healthz").status_code == 200
    assert api.post("/api/agents", agent, headers={"Idempotency-Key": "1"}).status_code == 201


def test_only_health_answers_to_a_pods_address(db, client):
    statuses = [client.get(path, headers={"Host": "10.1.2.3:8000"}).status_code for path in ("/healthz", "/sign-in/")]
    assert statuses == [200, 400]

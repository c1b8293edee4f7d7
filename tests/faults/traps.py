"""Ways to stop real processes at an exact moment from outside: at the provider, or inside PostgreSQL."""

import itertools
import threading
from contextlib import contextmanager

import psycopg

from meshsite.postgres.database import connection_parameters
from tests.support.installation import PATIENCE_SECONDS, eventually

_numbers = itertools.count(1)


def connect():
    return psycopg.connect(**connection_parameters(), autocommit=True)


def sql(statement, *values):
    with connect() as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


class Gate:
    """Keeps back the provider's answer to the `nth` request that `matches`, until it is opened."""

    def __init__(self, provider, matches=lambda request: True, *, nth=1):
        self.request = None
        self._opened = threading.Event()
        respond, count = provider.on_request, itertools.count(1)

        def hold(request):
            response = respond(request)
            if request.method == "POST" and matches(request) and next(count) == nth:
                self.request = request
                self._opened.wait(PATIENCE_SECONDS)
            return response

        provider.on_request = hold

    def wait(self):
        return eventually(lambda: self.request)

    def open(self):
        self._opened.set()


@contextmanager
def trigger(event, table, when, action, *, at_commit=False):
    name = f"trap_{next(_numbers)}"
    kind, timing = ("CONSTRAINT TRIGGER", "INITIALLY DEFERRED") if at_commit else ("TRIGGER", "")
    sql(f"""
        CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {action}; RETURN NULL; END $$;
        CREATE {kind} {name} AFTER {event} ON {table} {timing} FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION {name}()
    """)
    try:
        yield
    finally:
        # Dropping the trigger would wait for every transaction that has touched the table, a frozen one included.
        sql(f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'")


def remove_triggers():
    for (name,) in sql("SELECT proname FROM pg_proc WHERE proname LIKE 'trap\\_%'"):
        sql(f"DROP FUNCTION {name} CASCADE")


@contextmanager
def write_held(event, table, when, *, at_commit=False):
    """
    Stalls a write inside its transaction for the block, and yields a function that waits for that to happen. If its
    process dies meanwhile the write is rolled back, unless it was held `at_commit`, when it goes through.
    """
    key = next(_numbers)
    waiting = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objid = %s AND NOT granted"
    with connect() as holder:
        holder.execute("SELECT pg_advisory_lock(%s)", [key])
        with trigger(event, table, when, f"PERFORM pg_advisory_xact_lock_shared({key})", at_commit=at_commit):
            yield lambda: eventually(lambda: sql(waiting, key))[0][0]


def writes_refused(event, table, when):
    return trigger(event, table, when, "RAISE 'could not extend file' USING ERRCODE = 'disk_full'")


def someone_is_behind(backend):
    return sql("SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))", backend)

"""Database work from async code: the ORM in a thread, and single statements for what every call waits on."""

import asyncio
import select
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from errno import EDQUOT, ENOSPC
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import psycopg
from asgiref.sync import async_to_sync, sync_to_async
from django.db import InterfaceError, InternalError, OperationalError, connection
from psycopg_pool import AsyncConnectionPool

from decisions.errors import AuditError, LedgerAway
from decisions.loops import one_per_loop

P = ParamSpec("P")
R = TypeVar("R")

# InternalError is what a process gets when it wakes in a transaction that the database has given up on.
DATABASE_AWAY = (OperationalError, InterfaceError, InternalError)
# SQLSTATEs, or their classes: connection lost, read-only, out of disk or memory, stopped or timed out, failed I/O.
OUTAGE_STATES = ("08", "25006", "53", "57", "58")

STATEMENT_TIMEOUT_MS = 3000
STATEMENT_CONNECTIONS = 8
LONGEST_WAIT_SECONDS = 10
# A firewall may drop a quiet connection without a word.
LONGEST_IDLE_SECONDS = 60

_threads = ThreadPoolExecutor(max_workers=8, thread_name_prefix="database")


def is_outage(error: BaseException) -> bool:
    """Whether an error says that nothing can be stored for now, and not that something is wrong with what was asked."""
    if isinstance(error, DATABASE_AWAY):
        state = getattr(error.__cause__, "sqlstate", None)
        return state is None or state.startswith(OUTAGE_STATES)
    return isinstance(error, LedgerAway) or (isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT))


def audit_error(consequence: str, error: Exception) -> AuditError:
    """Says what a database error means for a call. The database's own message can quote the row, and so a body."""
    return (LedgerAway if is_outage(error) else AuditError)(f"{consequence} ({type(error).__name__})")


def in_db_thread(work: Callable[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
    """
    Makes a short piece of ORM work awaitable. It runs on a connection of its own, so what it writes is committed
    whatever becomes of its caller's transaction. It then hands the connection back, so none is held during a call.
    """

    @wraps(work)
    def on_borrowed_connection(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return work(*args, **kwargs)
        finally:
            connection.close()

    return sync_to_async(on_borrowed_connection, thread_sensitive=False, executor=_threads)


def wait_for(work: Callable[[], Awaitable[R]]) -> R:
    """Runs async work from a view. It gives back the database connection first, since a provider can be slow."""

    async def wait() -> R:
        return await work()

    connection.close()
    return async_to_sync(wait)()


unit = in_db_thread  # Its released name.


async def fetch_row(sql: str, parameters: Sequence[Any]) -> tuple[Any, ...] | None:
    """
    Runs one SQL statement as a transaction of its own, and returns its first row. Raises Django's errors.

    It needs no thread, and has a pool apart from the ORM's, on which statements are prepared and have a time limit.
    """
    pool = _statement_pool()
    if pool.closed:
        await pool.open()
    try:
        while True:
            async with pool.connection(timeout=LONGEST_WAIT_SECONDS) as pooled:
                if pooled.seems_alive():
                    pooled.last_used = time.monotonic()
                    cursor = await pooled.execute(sql, parameters, prepare=True)
                    return await cursor.fetchone()
                # The pool replaces it. The pool's own check would cost a round trip, and pause after each failure.
                await pooled.close()
    except psycopg.Error:
        with connection.wrap_database_errors:
            raise


class _PooledConnection(psycopg.AsyncConnection[tuple[Any, ...]]):
    last_used: float | None = None

    def seems_alive(self) -> bool:
        """Says whether the connection is fit for use. A server that has hung up leaves something to read."""
        socket = select.poll()
        socket.register(self.fileno(), select.POLLIN)
        idle = self.last_used is not None and time.monotonic() - self.last_used >= LONGEST_IDLE_SECONDS
        return not idle and not socket.poll(0)


def _new_pool() -> AsyncConnectionPool[_PooledConnection]:
    parameters = connection.get_connection_params()
    for only_for_the_orm in ("context", "cursor_factory", "prepare_threshold"):
        del parameters[only_for_the_orm]
    parameters["options"] = f"{parameters.get('options', '')} -c statement_timeout={STATEMENT_TIMEOUT_MS}"
    return AsyncConnectionPool(
        connection_class=_PooledConnection,
        kwargs=parameters | {"autocommit": True},
        min_size=0,
        max_size=STATEMENT_CONNECTIONS,
        # Left to go on trying, the pool's pauses grow with an outage and last for minutes after it.
        reconnect_timeout=2,
        open=False,
    )


async def _close_pool(pool: AsyncConnectionPool[_PooledConnection]) -> None:
    """Closes a pool as its loop ends. Its workers are cancelled by then, which stops `close` before the connections."""
    await pool.drain()
    with suppress(asyncio.CancelledError):
        await pool.close()


_statement_pool = one_per_loop(_new_pool, _close_pool)

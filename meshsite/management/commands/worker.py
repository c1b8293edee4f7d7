import asyncio
import ctypes
import logging
import platform
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import psycopg
from django.core.management.base import BaseCommand
from procrastinate.contrib.django import app
from procrastinate.contrib.django.django_connector import DjangoConnector
from procrastinate.exceptions import ConnectorException

from agents.background.lease import release_stopped_work
from decisions.database import in_db_thread
from decisions.errors import AuditError
from meshsite.home import InstallationError
from meshsite.postgres.database import private_cluster
from meshsite.processes import heartbeat
from meshsite.processes.supervisor import DatabaseWatch

JOBS_AT_ONCE = 32
MAINTENANCE_JOBS_AT_ONCE = 4
HEARTBEAT_SECONDS = 3
GRACE_SECONDS = 1  # Jobs can be resumed, so a stop waits only for those about to end.
LONGEST_STOP_BEATS = 180
M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8
DISCONNECTED = "The worker lost its connection to the database."
REPLACED = "The worker was silent for so long that the others took its place."


class Command(BaseCommand):
    help = "Carry out runs, messages and periodic maintenance in this one process."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        _return_freed_memory()
        for handler in logging.getLogger().handlers:
            handler.addFilter(_is_worth_logging)
        with app.replace_connector(cast(DjangoConnector, app.connector).get_worker_connector()):
            try:
                asyncio.run(_work())
            except ConnectorException as error:
                if _was_replaced(error):
                    raise InstallationError(REPLACED) from error
                if not _is_disconnection(error):
                    raise
                raise InstallationError(DISCONNECTED) from error
            except KeyboardInterrupt:
                pass


def _return_freed_memory() -> None:
    """Makes glibc return large blocks to the system. By default, a thread keeps those of the files it has held."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 1024 * 1024)
        # With a heap for each, every database thread would keep the memory of a batch that it once sealed.
        libc.mallopt(M_ARENA_MAX, 1)


async def _work() -> None:
    """Runs two workers, so that maintenance has slots which runs cannot fill. When either ends, so does the other."""
    # Python's default is a handful of threads, which as many runs that wait for slow files would fill.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * JOBS_AT_ONCE))
    async with app.open_async():
        workers = [
            asyncio.create_task(_worker("jobs", queues=None, concurrency=JOBS_AT_ONCE)),
            asyncio.create_task(_worker("maintenance", queues=["maintenance"], concurrency=MAINTENANCE_JOBS_AT_ONCE)),
        ]
        try:
            while not (ended := {worker for worker in workers if worker.done()}):
                heartbeat.beat()
                await asyncio.wait(
                    workers, timeout=heartbeat.SECONDS_BETWEEN_BEATS, return_when=asyncio.FIRST_COMPLETED
                )
        finally:
            for worker in workers:
                worker.cancel()
            stopping = asyncio.gather(*workers, return_exceptions=True)
            # In an outage each job waits for a connection as it stops, which must not be taken for a hang.
            for _ in range(LONGEST_STOP_BEATS):
                heartbeat.beat()
                await asyncio.wait([stopping], timeout=heartbeat.SECONDS_BETWEEN_BEATS)
                if stopping.done():
                    break
            await stopping
        await _hand_back_work()
        ended.pop().result()
    # procrastinate returns as if all were well when it loses the database; a service manager should see a failure.
    raise InstallationError(DISCONNECTED)


async def _hand_back_work() -> None:
    """Outlives an outage to release its work. Otherwise the next worker would count this exit against that work."""
    cluster = None if heartbeat.is_supervised() else private_cluster()
    database = DatabaseWatch(cluster) if cluster else None
    while not await in_db_thread(release_stopped_work)():
        heartbeat.beat()
        if database:
            database.keep_running()
        await asyncio.sleep(heartbeat.SECONDS_BETWEEN_BEATS)


async def _worker(name: str, *, queues: list[str] | None, concurrency: int) -> None:
    await app.run_worker_async(
        name=name,
        queues=queues,  # type: ignore[arg-type]  # None means every queue.
        concurrency=concurrency,
        delete_jobs="successful",
        update_heartbeat_interval=HEARTBEAT_SECONDS,
        fetch_job_polling_interval=1,  # Nothing announces a job that was scheduled, or whose lock has come free.
        shutdown_graceful_timeout=GRACE_SECONDS,
        install_signal_handlers=False,
    )


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Drops the traceback that each of procrastinate's loops logs when the database goes. We say it once, on exit."""
    error = record.exc_info[1] if record.exc_info else None
    call_cut_off_by_exit = record.name == "asyncio" and isinstance(error, AuditError)
    return not (_is_disconnection(error) or _is_job_taken_over(error) or call_cut_off_by_exit)


def _was_replaced(error: ConnectorException) -> bool:
    """Whether this worker's row is gone. A new worker deletes those of silent ones, and taking a job needs one."""
    return isinstance(error.__cause__, psycopg.errors.ForeignKeyViolation)


def _is_job_taken_over(error: BaseException | None) -> bool:
    return isinstance(error, ConnectorException) and "Job was not found" in str(error.__cause__)


def _is_disconnection(error: BaseException | None) -> bool:
    return isinstance(error, ConnectorException) and isinstance(error.__cause__, psycopg.OperationalError)

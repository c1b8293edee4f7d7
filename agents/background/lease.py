"""Holds a piece of work while it is carried out, and decides what each kind of failure means for it."""

import asyncio
import logging
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from agents.background.models import Leased
from decisions.database import DATABASE_AWAY, in_db_thread, is_outage
from decisions.errors import DecisionError, ModelLoading, is_our_interruption
from decisions.maintenance import fail_pending_calls_of

logger = logging.getLogger(__name__)

MAX_INTERRUPTIONS = 3
RENEW_SECONDS = 1
PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1, 15

Row = TypeVar("Row", bound=Leased)
Result = TypeVar("Result")


class Superseded(Exception):
    """The work was ended, cancelled, deleted or taken over, so this process may write no more to it."""


class CannotGoOn(Exception):
    """Fails the work, for a reason that its operator can mend. The message is shown to them."""


class Lease(Generic[Row]):
    """One process's right to write to a piece of work. It lasts until someone raises the row's epoch."""

    def __init__(self, row: Row) -> None:
        self.row = row  # As it was when the lease was taken.
        self.epoch = row.epoch
        self.cut_off = False  # An outage has kept it from being renewed.

    @classmethod
    @transaction.atomic
    def take(cls, model: type[Row], pk: int) -> "Lease[Row] | None":
        """Returns a lease on the row, or None when the work is over or someone else holds it."""
        available = model.available().filter(pk=pk)
        if seen := available.first():
            seen.lock_parent()
        # A frozen process may still have the row locked, and there is no use in waiting for it.
        row = available.select_for_update(no_key=True, skip_locked=True).first()
        if row is None:
            return None
        if row.epoch:
            fail_pending_calls_of(row.cause)
        row.epoch += 1
        available.update(epoch=row.epoch, held_at=Now())
        lease, holder_died = cls(row), row.held_at is not None
        return lease if not holder_died or lease.count_interruption() else None

    def renew(self) -> bool:
        """Records a sign of life, and returns whether the lease still stands."""
        return bool(self._held().update(held_at=Now()))

    @contextmanager
    def locked(self) -> Iterator[Row]:
        """Opens a transaction and yields the row, locked and freshly read. Raises Superseded if the lease is lost."""
        with transaction.atomic():
            self.row.lock_parent()
            row = self._held().filter(self.row.UNFINISHED).select_for_update(no_key=True).first()
            if row is None:
                raise Superseded
            yield row

    @contextmanager
    def commit(self) -> Iterator[Row]:
        """Like `locked`, and saves the row when the block ends."""
        with self.locked() as row, row.changing():
            yield row

    def set(self, **fields: Any) -> None:
        with self.commit() as row:
            for name, value in fields.items():
                setattr(row, name, value)

    def fail(self, reason: str) -> None:
        with self.commit() as row:
            row.mark_failed(reason)

    def pause(self) -> None:
        """Clears up after an outage, so that the work can go on. This does not count as an interruption."""
        with self.commit() as row:
            fail_pending_calls_of(row.cause)
            row.mark_waiting()

    def count_interruption(self) -> bool:
        """Counts an interruption, and returns whether the work may go on. Past the limit, it fails the work."""
        with self.commit() as row:
            fail_pending_calls_of(row.cause)
            row.interruptions += 1
            row.mark_waiting()
            if row.interruptions > MAX_INTERRUPTIONS:
                row.mark_failed(row.INTERRUPTED_TOO_OFTEN.format(times=row.interruptions, limit=MAX_INTERRUPTIONS))
        return row.interruptions <= MAX_INTERRUPTIONS

    def release(self) -> None:
        """Leaves unfinished work for the next worker to take at once. This does not count as an interruption."""
        try:
            with self.commit() as row:
                row.mark_waiting()
                row.epoch, row.held_at = row.epoch + 1, None
        except Superseded:
            if self.cut_off:
                # Another worker was quicker once the database was back, and took this one's silence for its death.
                taken_over = type(self.row)._default_manager.filter(pk=self.row.pk, epoch=self.epoch + 1)
                taken_over.filter(interruptions__gt=0).update(interruptions=F("interruptions") - 1)

    def _held(self) -> QuerySet[Row]:
        return type(self.row)._default_manager.filter(pk=self.row.pk, epoch=self.epoch)


# Leases whose work was stopped, and which could not be released. A worker sees to them before it exits.
_unreleased: set[Lease[Any]] = set()


async def carry_out(model: type[Row], pk: int, work: Callable[[Lease[Row]], Awaitable[object]]) -> bool:
    """
    Takes a lease on the row and awaits `work`, renewing the lease meanwhile. Safe to call any number of times.

    `work` reads from the database how far it had got, since it is called again after an interruption, and marks the
    row as finished when it is done. Returns whether this call brought the work to an end, by finishing or failing.
    """
    lease = await in_db_thread(Lease.take)(model, pk)
    if lease is None:
        return False
    working = asyncio.create_task(_work_until_ended(lease, work))
    try:
        while not (await asyncio.wait([working], timeout=RENEW_SECONDS))[0]:
            try:
                if not await in_db_thread(lease.renew)():
                    break
                lease.cut_off = False
            except DATABASE_AWAY as error:
                lease.cut_off = is_outage(error)
    except asyncio.CancelledError:
        _unreleased.add(lease)
        raise
    finally:
        working.cancel()
        await asyncio.wait([working])
        with suppress(*DATABASE_AWAY):
            await in_db_thread(lease.release)()
            _unreleased.discard(lease)
    try:
        working.result()
    except (asyncio.CancelledError, Superseded, ModelLoading):
        return False
    return True


def release_stopped_work() -> bool:
    """Releases the leases that an outage left in this process's hands. Returns False if the outage is not over."""
    try:
        for lease in list(_unreleased):
            lease.cut_off = True
            lease.release()
            _unreleased.discard(lease)
    except DATABASE_AWAY as error:
        return not is_outage(error)
    return True


async def _work_until_ended(lease: Lease[Row], work: Callable[[Lease[Row]], Awaitable[object]]) -> None:
    """
    Applies the rule for failures. A provider's failure or a bug fails the work. An outage of the database or a full
    disk is waited out. Any other interruption of our own is counted, and the work goes on. While the built-in model
    loads, it is left for the sweep.
    """
    pause = 0
    while True:
        began = time.monotonic()
        try:
            await work(lease)
            return None
        except (Superseded, ModelLoading):
            raise
        except Exception as error:
            if not (outage := is_outage(error)) and (reason := _reason_to_fail(lease.row, error)) is not None:
                return await in_db_thread(lease.fail)(reason)
        if outage:
            # A disk that is nearly full may take a call's request and not its answer, and each try can be billed.
            again = time.monotonic() - began < 4 * LONGEST_PAUSE_SECONDS
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS) if pause and again else PAUSE_SECONDS
            await _when_database_is_back(lease.pause)
            await asyncio.sleep(pause - PAUSE_SECONDS)
        elif not await _when_database_is_back(lease.count_interruption):
            return None


def _reason_to_fail(row: Leased, error: Exception) -> str | None:
    """Returns what people are told of an error that ends the work, or None if it only interrupts it."""
    if isinstance(error, DATABASE_AWAY):
        return None
    if isinstance(error, CannotGoOn):
        return str(error)
    if isinstance(error, DecisionError):
        return None if is_our_interruption(error) else row.CALL_FAILED.format(error=error)
    # The error's own message is left out, because it could quote a document or what someone said.
    name, where = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s %s failed with %s:\n%s", type(row).__name__, row.pk, name, where)
    return row.OWN_ERROR.format(name=name)


async def _when_database_is_back(write: Callable[[], Result]) -> Result:
    while True:
        await asyncio.sleep(PAUSE_SECONDS)
        with suppress(*DATABASE_AWAY):
            return await in_db_thread(write)()

"""Holds a run while its turns are taken, and decides what each kind of failure means for it."""

import asyncio
import logging
import traceback
from contextlib import suppress

from agents.finders.lease import Lease, Superseded
from agents.finders.turns import TurnTaker
from decisions.database import DATABASE_AWAY, in_db_thread
from decisions.errors import DecisionError, is_our_interruption

logger = logging.getLogger(__name__)

RENEW_SECONDS = 1
PAUSE_SECONDS = 1


async def carry_out(run_id: int) -> None:
    """Returns when the run has ended or is someone else's. Safe to call for any run, any number of times."""
    lease = await in_db_thread(Lease.take)(run_id)
    if lease is None:
        return
    work = asyncio.create_task(_work(lease))
    try:
        while not (await asyncio.wait([work], timeout=RENEW_SECONDS))[0] and await _still_ours(lease):
            pass
    finally:
        work.cancel()
        await asyncio.wait([work])
        with suppress(*DATABASE_AWAY):
            await in_db_thread(lease.release)()
    with suppress(asyncio.CancelledError, Superseded):
        work.result()


async def _still_ours(lease: Lease) -> bool:
    try:
        return await in_db_thread(lease.renew)()
    except DATABASE_AWAY:
        return True


async def _work(lease: Lease) -> None:
    while await _was_interrupted(lease) and await _may_go_on(lease):
        pass


async def _was_interrupted(lease: Lease) -> bool:
    """A provider's failure stops the run, for an operator to resume. A fault of our own only interrupts it."""
    try:
        await (await in_db_thread(TurnTaker)(lease)).take_all()
    except DATABASE_AWAY:
        return True
    except DecisionError as error:
        if is_our_interruption(error):
            return True
        await in_db_thread(lease.fail)(str(error))
    except Superseded:
        raise
    except Exception as error:
        # Without the message, which could quote a document.
        where = "".join(traceback.format_tb(error.__traceback__))
        logger.error("Run %s failed with %s:\n%s", lease.run_id, type(error).__name__, where)
        await in_db_thread(lease.fail)(f"Meshsite itself failed ({type(error).__name__}). The server's log says where.")
    return False


async def _may_go_on(lease: Lease) -> bool:
    while True:
        await asyncio.sleep(PAUSE_SECONDS)
        with suppress(*DATABASE_AWAY):
            return await in_db_thread(lease.survives_interruption)()

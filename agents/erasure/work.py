"""A worker's part in an erasure: it searches, and later erases what was ticked and then searches again."""

import asyncio
from typing import Any

from django.db import connection

from agents.background.lease import RENEW_SECONDS, Lease, carry_out
from agents.erasure import caches, erasing, receipts, searching
from agents.erasure.matching import Needle
from agents.erasure.models import Erasure, new_expiry
from agents.finders.reading_process import ReadingProcess
from agents.web.submissions import erase_replies
from decisions.database import in_db_thread

Stage = Erasure.Stage
# Work that an erasure has stopped may send one more call before it renews its lease and finds out.
SECONDS_TO_NOTICE = 2 * RENEW_SECONDS


async def carry_out_erasure(erasure_id: int) -> None:
    await carry_out(Erasure, erasure_id, _work)


async def _work(lease: Lease[Erasure]) -> None:
    erasure = await in_db_thread(_begin)(lease)
    needle = Needle(erasure.text)
    if erasure.stage == Stage.ERASING:
        while not await in_db_thread(erasing.erase_on)(lease, needle):
            pass
        await asyncio.sleep(SECONDS_TO_NOTICE)
        await in_db_thread(_begin_check)(lease, needle, *await caches.clear_models())
    process = ReadingProcess()
    try:
        # Not a database thread, since those are few and a file can take a minute.
        while not await asyncio.to_thread(_search_on, lease, needle, process):
            pass
    finally:
        process.stop()
    await in_db_thread(_end)(lease)


def _begin(lease: Lease[Erasure]) -> Erasure:
    with lease.commit() as erasure:
        erasure.set_status(Erasure.Status.RUNNING)
    return erasure


def _search_on(lease: Lease[Erasure], needle: Needle, process: ReadingProcess) -> bool:
    try:
        position: list[Any] = Erasure.objects.values_list("position", flat=True).get(pk=lease.row.pk)
        # An upgrade may have renamed the part that it was in.
        if position and position[0] in searching.PARTS:
            return searching.search_on(lease, needle, position, process)
        searching.begin(lease)
        return False
    finally:
        connection.close()


def _begin_check(lease: Lease[Erasure], needle: Needle, models_cleared: int, models_missed: int) -> None:
    caches.clear_waiting_notices(needle)
    caches.clear_other_searches(lease.row, needle)
    with lease.commit() as erasure:
        erasure.counts["replies"] = erasure.counts.get("replies", 0) + erase_replies()
        erasure.counts |= {"models_cleared": models_cleared, "models_missed": models_missed}
        erasure.round += 1
        erasure.begin(Stage.CHECKING)


def _end(lease: Lease[Erasure]) -> None:
    """Leaves the matches for review, unless this was a second search that found nothing new to erase."""
    with lease.commit() as erasure:
        erasure.matches.filter(round__lt=erasure.round).delete()
        if erasure.stage == Stage.CHECKING and not erasure.matches.filter(ticked=True).exists():
            receipts.close_as_erased(erasure)
        else:
            erasure.stage, erasure.position, erasure.expires_at = Stage.REVIEW, [], new_expiry()
            erasure.revision += 1
            erasure.set_status(Erasure.Status.FINISHED)

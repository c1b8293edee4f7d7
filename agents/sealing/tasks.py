"""The periodic jobs that seal and verify the ledger."""

import logging
import socket
from datetime import timedelta

from django.utils import timezone
from procrastinate.contrib.django import app

from agents.sealing import sealer
from agents.sealing.models import Obstacle, Verification
from agents.sealing.verifying import Verifier
from decisions.database import in_db_thread

# Verifying takes about a hundredth of one worker's time, but comes round at least once a day.
REST_AFTER_VERIFYING = 100
LONGEST_REST = timedelta(days=1)

logger = logging.getLogger(__name__)


@app.periodic(cron="* * * * * */3")
@app.task(name="sealing.seal", queue="maintenance")
async def seal(timestamp: int) -> None:
    while await in_db_thread(seal_a_batch)() == sealer.BATCH:
        pass


def seal_a_batch() -> int:
    """
    Seals a batch from each lane, so that neither holds up the other, and returns the size of the larger. Does nothing
    while another worker is at it. If this machine must not seal, it says why on the ledger's pages.
    """
    machine = socket.gethostname()
    try:
        taken = max((sealer.seal_batch(lane, wait=False) for lane in sealer.lanes_with_rows()), default=0)
    except (sealer.CannotSeal, OSError) as error:
        if not Obstacle.objects.filter(machine=machine, reason=str(error)).exists():
            logger.error("This machine does not seal the ledger. %s", error)
        Obstacle.objects.update_or_create(machine=machine, defaults={"reason": str(error), "seen_at": timezone.now()})
        return 0
    if taken:
        Obstacle.objects.filter(machine=machine).delete()
    return taken


@app.periodic(cron="*/10 * * * *")
@app.task(name="sealing.verify", queue="maintenance", lock="sealing.verify")
async def verify(timestamp: int) -> None:
    """Verifies the ledger if that is due, and stores the result. A worker that is stopped waits for one page only."""
    if not await in_db_thread(verifying_is_due)():
        return
    verifier = Verifier()
    pages = verifier.pages()
    while await in_db_thread(lambda: next(pages, None))() is not None:
        pass
    await in_db_thread(verifier.save)()
    if count := verifier.result.problem_count:
        logger.error("The ledger is not whole. `meshsite ledger verify` names its problems, %s in all.", count)


def verifying_is_due() -> bool:
    last = Verification.objects.order_by("-started_at").first()
    if last is None:
        return True
    rest = min((last.finished_at - last.started_at) * REST_AFTER_VERIFYING, LONGEST_REST)
    return not last.finished_at <= timezone.now() < last.finished_at + rest

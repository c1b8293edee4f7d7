"""Review's jobs. Queued jobs are stored under these names, so the names stay."""

from procrastinate.contrib.django import app

from agents.background.lease import carry_out
from agents.review.copies import remove_orphaned_copies
from agents.review.models import Replay
from agents.review.replays.runner import replay_waiting_items
from decisions.database import in_db_thread


@app.task(name="audit.carry_out_replay", queue="replays")
async def carry_out_replay(replay_id: int) -> None:
    await carry_out(Replay, replay_id, replay_waiting_items)


@app.periodic(cron="*/10 * * * *")
@app.task(name="audit.sweep_orphaned_copies", queue="maintenance")
async def sweep_orphaned_copies(timestamp: int) -> None:
    """Removes any copy whose writer died just as its original went."""
    await in_db_thread(remove_orphaned_copies)()

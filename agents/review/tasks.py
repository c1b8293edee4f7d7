from django.db import transaction
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.background.jobs import defer
from agents.review.copies import remove_orphaned_copies
from agents.review.models import Replay
from agents.review.replays.runner import carry_out
from decisions.database import in_db_thread


@app.task(name="audit.carry_out_replay", queue="replays")
async def carry_out_replay(replay_id: int) -> None:
    await carry_out(replay_id)


@app.periodic(cron="* * * * * */10")
@app.task(name="audit.requeue_dropped_replays", queue="maintenance")
async def requeue_dropped_replays(timestamp: int) -> None:
    await in_db_thread(queue_dropped_replays)()


@app.periodic(cron="*/10 * * * *")
@app.task(name="audit.sweep_orphaned_copies", queue="maintenance")
async def sweep_orphaned_copies(timestamp: int) -> None:
    """For a copy whose writer died just as its original went."""
    await in_db_thread(remove_orphaned_copies)()


def queue_replay(replay_id: int) -> None:
    defer(carry_out_replay, lock=_lock(replay_id), replay_id=replay_id)


@transaction.atomic
def queue_dropped_replays() -> None:
    """A killed worker's job is retried as stalled. One that a stopping worker aborted, or that raised, is not."""
    for replay_id in Replay.objects.filter(status__in=Replay.ACTIVE).values_list("pk", flat=True):
        if not ProcrastinateJob.objects.filter(lock=_lock(replay_id), status__in=["todo", "doing"]).exists():
            queue_replay(replay_id)


def _lock(replay_id: int) -> str:
    return f"replay.{replay_id}"

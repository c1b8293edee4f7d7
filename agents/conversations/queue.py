"""
A job only says "look at this conversation": the pending messages themselves are the queue. So a job may be lost or run
twice, and `requeue_neglected` is all the recovery that is needed.
"""

from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.background.jobs import defer
from agents.conversations.models import Kind, Message, Status


@app.task(name="conversations.handle")
async def handle(conversation_id: int, dreams: bool) -> None:
    # Handling a message can post more of them, so the two modules need each other.
    from agents.conversations.handling import handle_pending

    await handle_pending(conversation_id, dreams=dreams)


def enqueue(conversation_id: int, kind: str) -> None:
    """Dreams have a line of their own, so that nobody waits behind one."""
    defer(handle, lock=_lock(conversation_id, kind), conversation_id=conversation_id, dreams=kind == Kind.DREAM)


def requeue_neglected() -> None:
    """Brings back work whose job ended early: on a shutdown, a database restart, or to wait for the built-in model."""
    pending = Message.objects.filter(status=Status.PENDING).order_by().values_list("conversation", "kind").distinct()
    lines = {_lock(*line): line for line in pending}
    served = ProcrastinateJob.objects.filter(lock__in=lines, status__in=["todo", "doing"])
    for lock in lines.keys() - set(served.values_list("lock", flat=True)):
        enqueue(*lines[lock])


def _lock(conversation_id: int, kind: str) -> str:
    return f"{'dreams' if kind == Kind.DREAM else 'conversation'}:{conversation_id}"

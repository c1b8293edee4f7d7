"""The worker's jobs for conversations: handling pending messages, watching finder runs, and the heartbeat."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from procrastinate.contrib.django import app

from agents.background.lease import Lease, carry_out
from agents.conversations import commitments, dreams, heartbeat, incoming, memories, runs
from agents.conversations.models import Message, MessageKind
from agents.conversations.work import Work
from agents.models import Agent
from decisions.askers import Cause
from decisions.database import DATABASE_AWAY, in_db_thread
from decisions.errors import CallFailed, ModelLoading, is_our_interruption
from decisions.maintenance import remove_bodies_of

# What is done with each kind of pending message.
HANDLERS: dict[str, Callable[[Work], Awaitable[None]]] = {
    MessageKind.SAID: incoming.respond_to,
    MessageKind.REMEMBER: memories.judge_posted,
    MessageKind.EVIDENCE: commitments.check_completion,
    MessageKind.HEARTBEAT: heartbeat.work_on,
    MessageKind.DREAM: dreams.dream,
}


@app.task(name="conversations.handle")
async def handle_pending(conversation_id: int, dreams: bool) -> None:
    """Handles a conversation's pending messages, or its dreams, oldest first, until none is left or one must wait."""
    with suppress(*DATABASE_AWAY):
        while oldest := await in_db_thread(_oldest_pending)(conversation_id, dreams):
            message_id, cause = oldest
            if not await carry_out(Message, message_id, _handle):
                await in_db_thread(_remove_bodies_if_deleted)(message_id, cause)
                return


@app.periodic(cron="* * * * * */3")
@app.task(name="conversations.look_in", queue="maintenance")
async def watch_runs(timestamp: int) -> None:
    await in_db_thread(runs.notice_changes)()


@app.periodic(cron="* * * * *")
@app.task(name="conversations.heartbeat", queue="maintenance")
async def beat(timestamp: int) -> None:
    await in_db_thread(heartbeat.beat)(Agent.objects.all())


def _oldest_pending(conversation_id: int, dreams: bool) -> tuple[int, Cause] | None:
    pending = Message.objects.filter(Message.UNFINISHED, conversation=conversation_id).select_related("dream")
    message = (pending.filter(kind=MessageKind.DREAM) if dreams else pending.exclude(kind=MessageKind.DREAM)).first()
    return (message.pk, message.cause) if message else None


async def _handle(lease: Lease[Message]) -> None:
    work = await in_db_thread(Work)(lease)
    try:
        await HANDLERS[work.message.kind](work)
    except CallFailed as failure:
        if isinstance(failure, ModelLoading) or is_our_interruption(failure):
            raise
        await in_db_thread(work.fail)(failure)
    else:
        await in_db_thread(work.finish)()


def _remove_bodies_if_deleted(message_id: int, cause: Cause) -> None:
    """Removes the bodies of a deleted message's calls, since one may have been sent just after the deletion."""
    if not Message.objects.filter(pk=message_id).exists():
        remove_bodies_of(cause.kind, [cause.id])

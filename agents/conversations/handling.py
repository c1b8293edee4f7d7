"""What the worker does with a conversation's pending messages."""

import logging
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress

from agents.conversations import completion, dreams, hearing, heartbeat, memories
from agents.conversations.errors import Superseded
from agents.conversations.models import Kind, Message
from agents.conversations.work import MOST_RESUMPTIONS, Work
from decisions.database import DATABASE_AWAY, in_db_thread
from decisions.errors import DecisionError, ModelLoading, is_our_interruption
from decisions.maintenance import remove_bodies_of

logger = logging.getLogger(__name__)

HANDLERS: dict[str, Callable[[Work], Awaitable[None]]] = {
    Kind.SAID: hearing.hear,
    Kind.REMEMBER: memories.judge_posted,
    Kind.EVIDENCE: completion.check,
    Kind.HEARTBEAT: heartbeat.work_on,
    Kind.DREAM: dreams.dream,
}


async def handle_pending(conversation_id: int, *, dreams: bool = False) -> None:
    """In order, until none is left or one has to wait."""
    with suppress(Superseded, ModelLoading, *DATABASE_AWAY):
        while work := await in_db_thread(Work.claim)(conversation_id, dreams=dreams):
            try:
                await _handle(work)
            except Superseded:
                await in_db_thread(_forget_if_deleted)(work)
                raise


async def _handle(work: Work) -> None:
    failure = ""
    try:
        if work.exhausted:
            failure = f"Meshsite was interrupted here, resumed {MOST_RESUMPTIONS} times, and gave up."
        else:
            await HANDLERS[work.message.kind](work)
    except ModelLoading:
        await in_db_thread(work.put_back)()
        raise
    except DecisionError as error:
        if is_our_interruption(error):
            return
        failure = f"The text model failed, so nothing was written. {error}"
    except (Superseded, *DATABASE_AWAY):
        raise
    except Exception as error:
        # Without the error's own message, which can quote what someone said.
        place = "".join(traceback.format_tb(error.__traceback__))
        logger.error("Message %s failed with %s:\n%s", work.message.pk, type(error).__name__, place)
        failure = "Meshsite met an error of its own here. The log has the details."
    await in_db_thread(work.finish)(failure)


def _forget_if_deleted(work: Work) -> None:
    """A call may have been sent just after the deletion removed the others' bodies."""
    if not Message.objects.filter(pk=work.message.pk).exists():
        remove_bodies_of(work.cause.kind, [work.cause.id])

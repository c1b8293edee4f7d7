"""Stops the work on a message, and tries a failed or stopped one again."""

from agents.conversations import notes
from agents.conversations.models import Message, MessageStatus
from agents.conversations.thread import ActionRefused
from decisions.maintenance import fail_pending_calls_of


def stop(message: Message) -> None:
    """Ends the work and keeps what it has done. The worker sees that its lease is lost, and hangs up."""
    with message.conversation.locked():
        _require_status(message, MessageStatus.PENDING, "That has finished already.")
        with message.changing():
            message.mark_failed("It was stopped before it had finished.")
            message.epoch, message.held_at = message.epoch + 1, None
        fail_pending_calls_of(message.cause)
        # The worker's job ends with its lease, so the messages behind this one need another.
        message.job.enqueue()


def retry(message: Message) -> None:
    """Queues the message again. The decisions that were made about it stand, and its reply is written afresh."""
    with message.conversation.locked():
        _require_status(message, MessageStatus.FAILED, "That is being tried again already.")
        with message.changing():
            message.notes.pop(notes.FAILURE, None)
            message.notes.pop(notes.ADVICE, None)
            message.provider_said = ""
            message.status, message.held_at, message.interruptions = MessageStatus.PENDING, None, 0
            message.epoch += 1
        message.job.enqueue()


def _require_status(message: Message, status: MessageStatus, refusal: str) -> None:
    now = Message.objects.select_for_update(no_key=True)
    if not now.filter(pk=message.pk, status=status).exists():
        raise ActionRefused(refusal)
    message.refresh_from_db()

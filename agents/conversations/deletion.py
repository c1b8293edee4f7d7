"""Deletes conversations and their records, with the bodies of the calls that quoted them. Calls and verdicts stay."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from agents.conversations import dreams, stopping
from agents.conversations.models import Commitment, Conversation, Dream, Memory, Message, MessageKind, MessageStatus
from agents.conversations.purposes import task_association
from agents.conversations.thread import withdraw_asks
from agents.models import Event
from decisions.maintenance import remove_bodies_of
from decisions.models import Call

ABOUT_A_COMMITMENT = (
    MessageKind.PROPOSAL,
    MessageKind.QUESTION,
    MessageKind.HEARTBEAT,
    MessageKind.EVIDENCE,
    MessageKind.CLOSED,
)


def delete_conversation(conversation: Conversation, *, user: User) -> None:
    """Deletes the conversation with its commitments, dreams and memories, even shared ones and their copies."""
    with conversation.locked():
        copies = Memory.objects.filter(made_from__conversation=conversation).exclude(conversation=conversation)
        while copy := copies.first():
            delete_memory(copy, user=user)
        _remove_bodies(conversation.messages.all())
        remove_bodies_of("commitment", conversation.commitments.values_list("pk", flat=True))
        _delete(conversation, conversation, user)


def delete_memory(memory: Memory, *, user: User | None) -> None:
    """Deletes the memory and every memory made from it. A dream that made one is dreamed again without them."""
    with memory.conversation.locked():
        derived = memory.descendants()
        sources = [each.source_id for each in (memory, *derived) if each.source_id]
        spoiled = list(Dream.objects.filter(memory__in=derived))
        for each in (memory, *derived):
            each.conversation.lock()
            quoting = Q(remembered=each) | Q(memory=each) | Q(judgements__memory=each) | Q(dream__memories=each)
            _remove_bodies(each.conversation.messages.filter(quoting))
            _delete(each, each.conversation, user)
        for dream in spoiled:
            _dream_again(dream, without_messages=sources, user=user)


def _dream_again(dream: Dream, *, without_messages: list[int], user: User | None) -> None:
    conversation, agent = dream.conversation, dream.conversation.agent
    said, kept = list(dream.messages.exclude(pk__in=without_messages)), list(dream.memories.all())
    delete_dream(dream, user=user)
    if (said or kept) and agent.dreaming and not agent.archived:
        dreams.queue(conversation, said, kept, user=None)


def delete_dream(dream: Dream, *, user: User | None) -> None:
    with dream.conversation.locked():
        remove_bodies_of("dream", [dream.pk])
        if memory := Memory.objects.filter(dream=dream).first():
            delete_memory(memory, user=user)
        _delete(dream, dream.conversation, user)
        Message.objects.filter(pk=dream.message_id).delete()


def delete_commitment(commitment: Commitment, *, user: User | None) -> None:
    """Deletes the commitment with its asks, heartbeats and evidence. What people said about it stays."""
    conversation = commitment.conversation
    with conversation.locked():
        offering_it = Call.objects.filter(
            agent=conversation.agent, purpose=task_association.PURPOSE.name, created_at__gte=commitment.created_at
        )
        quoting = Q(commitment=commitment) | Q(judgements__commitment=commitment)
        _remove_bodies(conversation.messages.filter(quoting | Q(pk__in=offering_it.values("cause_id"))))
        remove_bodies_of("commitment", [commitment.pk])
        commitment.messages.filter(kind__in=ABOUT_A_COMMITMENT).delete()
        _delete(commitment, conversation, user)


def erase_message(message: Message, *, marker: str) -> None:
    """Leaves a marker in place of what a message said. Work that may have read it is stopped, and can be retried."""
    conversation = message.conversation
    with conversation.locked():
        stop_work(conversation.messages.filter(Q(pk=message.pk) | Q(epoch__gt=0)))
        _remove_bodies(conversation.messages.filter(Q(pk=message.pk) | Q(dream__messages=message)))
        withdraw_asks(conversation, pk=message.pk)
        message.refresh_from_db()
        with message.changing():
            message.text = message.text and marker
            message.status, message.steps, message.notes = MessageStatus.HANDLED, {}, {}
        conversation.forget_provider_words()
        conversation.mark_changed()


def stop_work(messages: QuerySet[Message]) -> None:
    """Stops the work on those of these messages that are pending. Call it while holding their conversation's lock."""
    for message in messages.filter(Message.UNFINISHED):
        stopping.stop(message)


def _remove_bodies(messages: QuerySet[Message]) -> None:
    remove_bodies_of("message", messages.values_list("pk", flat=True))
    remove_bodies_of("dream", Dream.objects.filter(message__in=messages).values_list("pk", flat=True))
    heartbeats = Commitment.objects.filter(messages__in=messages.filter(kind=MessageKind.HEARTBEAT))
    remove_bodies_of("commitment", heartbeats.values_list("pk", flat=True))


def _delete(row: Conversation | Memory | Dream | Commitment, conversation: Conversation, user: User | None) -> None:
    name = type(row).__name__.lower()
    Event.log(user, f"deleted a {name}", f"{name} {row.pk}", agent=conversation.agent)
    conversation.forget_provider_words()
    conversation.mark_changed()
    row.delete()

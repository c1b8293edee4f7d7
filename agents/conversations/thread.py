"""Adds messages to a conversation, and keeps track of the asks among them that wait for someone's reply."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from agents.conversations.models import Ask, Conversation, Message, MessageKind, MessageStatus
from agents.conversations.speakers import Speaker

# The most characters that each kind of text may have.
MAX_MESSAGE = 8000
MAX_MEMORY = 1000
MAX_COMMITMENT = 1000
MAX_QUESTION = 1000


class ActionRefused(Exception):
    """The action cannot be done as things stand. The message is for the person, or the text model, that asked."""


def post(
    conversation: Conversation, kind: MessageKind, *, user: User | None = None, pending: bool = False, **fields: Any
) -> Message:
    """Adds a message, by the agent unless an author is given. A pending one is queued for a worker; see `tasks`."""
    with conversation.locked():
        message = conversation.messages.create(
            kind=kind,
            user=user,
            username=user.get_username() if user else "",
            status=MessageStatus.PENDING if pending else MessageStatus.HANDLED,
            **{"author": conversation.agent.name} | fields,
        )
        conversation.mark_changed(Q(pk=message.pk))
        if pending:
            message.job.enqueue()
    return message


def say(conversation: Conversation, *, author: str, text: str, user: User) -> Message:
    """Posts what a person said, for the agent to handle. `author` is the name shown, and `user` is who sent it."""
    name = Speaker.of(user, author).name
    return post(conversation, MessageKind.SAID, author=name, text=text, user=user, pending=True)


def post_ask(conversation: Conversation, kind: MessageKind, *, person: Speaker, **fields: Any) -> Message:
    """Posts a proposal, a question or a request for permission that waits for `person` to reply."""
    with conversation.locked():
        message = post(conversation, kind, **fields)
        # From now on a "yes" may mean this ask, so it can no longer grant an earlier permission.
        earlier = waiting_asks(conversation).filter(message__kind=MessageKind.PERMISSION)
        is_theirs = person.shares_account if conversation.is_direct else person.is_same
        withdraw_asks(conversation, pk__in=[ask.pk for ask in earlier if is_theirs(ask.speaker)])
        Ask.objects.create(message=message, person=person.name, account_id=person.account_id)
    return message


def waiting_asks(conversation: Conversation) -> QuerySet[Ask]:
    return Ask.objects.filter(message__conversation=conversation, outcome=Ask.Outcome.WAITING)


def settle_ask(ask_id: int, outcome: Ask.Outcome, by: Message) -> Message | None:
    """Records that the message `by` settled an ask. Returns the message that asked, or None if it no longer waited."""
    if not waiting_asks(by.conversation).filter(pk=ask_id).update(outcome=outcome, settled_by=by):
        return None
    by.conversation.mark_changed(Q(pk=ask_id))
    return Message.objects.get(pk=ask_id)


def withdraw_asks(conversation: Conversation, **filters: Any) -> None:
    if ids := list(waiting_asks(conversation).filter(**filters).values_list("pk", flat=True)):
        Ask.objects.filter(pk__in=ids).update(outcome=Ask.Outcome.WITHDRAWN)
        conversation.mark_changed(Q(pk__in=ids))

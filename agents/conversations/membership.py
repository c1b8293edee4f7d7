"""Starts conversations, names them, and changes who is in a room."""

from collections.abc import Collection

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from agents.access import Need, people_who_may
from agents.conversations.models import Conversation
from agents.conversations.thread import ActionRefused, withdraw_asks
from agents.models import Agent, Event


@transaction.atomic
def start(agent: Agent, kind: str, *, user: User, title: str = "", demo: bool = False) -> Conversation:
    conversation = agent.conversations.create(kind=kind, title=title, demo=demo)
    conversation.members.add(user)
    return conversation


def candidates(conversation: Conversation) -> QuerySet[User]:
    """Returns the people who may be in the room: those who are, and anyone who may talk to its agent."""
    talkers = people_who_may(conversation.agent, Need.TALK)
    return (User.objects.filter(pk__in=conversation.members.all()) | talkers).order_by("username")


def rename(conversation: Conversation, title: str) -> None:
    with conversation.locked():
        conversation.title = title
        conversation.save(update_fields=["title"])
        conversation.mark_changed()


def set_members(conversation: Conversation, people: Collection[User], *, user: User) -> None:
    """Makes these the room's members, and logs each change. The pages of those who leave are closed."""
    with conversation.locked():
        before, after = set(conversation.members.all()), set(people)
        if before == after:
            return
        if conversation.is_direct:
            raise ActionRefused("A direct chat belongs to one person. Start a room to talk with others.")
        if not after:
            raise ActionRefused("A room needs at least one person. Delete it instead.")
        conversation.members.set(after)
        withdraw_asks(conversation, account__in=before - after, message__memory__isnull=False)
        for action, changed in (("added to a room", after - before), ("removed from a room", before - after)):
            for username in sorted(person.get_username() for person in changed):
                Event.log(user, action, f"{username}, conversation {conversation.pk}", agent=conversation.agent)
        conversation.mark_changed()

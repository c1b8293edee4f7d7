"""
Who may read a conversation and its records, and what they may do there.

A conversation belongs to its members. An auditor or an operator who is not one of them may read it only by inspecting
it, which is logged. To anyone else it does not exist.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from agents.access import Need, Person, agents_for, may
from agents.conversations.models import Commitment, Conversation, Dream, Inspection, Memory, Message
from agents.models import Agent, Event

Row = TypeVar("Row", Message, Memory, Commitment, Dream)

INSPECTED = "inspected a conversation"
INSPECTION_MINUTES = 30


class NotInspecting(PermissionDenied):
    """The person is not in the conversation. They may inspect it, but have not chosen to."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__("This conversation belongs to other people.")
        self.conversation = conversation


@dataclass(frozen=True)
class Viewer:
    """What one person may do in a conversation that they may read."""

    account_id: int
    inspecting: bool = False
    reads_agent: bool = False  # They may follow links to the agent's ledger, runs and settings.
    takes_part: bool = False  # They are in it, and their role lets them talk.
    may_post: bool = False  # They take part, and the agent is not archived.
    operates: bool = False  # They take part, as an operator.
    changes_all: bool = False  # They may change what came from others, as well as their own.

    def may_change(self, account_id: int | None) -> bool:
        """Says whether they may change a record or a message that came from this account."""
        return self.changes_all or (self.takes_part and account_id == self.account_id)


def own_conversations(person: Person) -> QuerySet[Conversation]:
    return Conversation.objects.filter(agent__in=agents_for(person, Need.SEE), members=person.pk or 0)


def others_conversations(person: Person) -> QuerySet[Conversation]:
    """Returns those that the person may inspect."""
    return Conversation.objects.filter(agent__in=agents_for(person)).exclude(members=person.pk or 0)


def reachable_conversations(person: Person) -> QuerySet[Conversation]:
    """Returns the person's own, and those that they may inspect."""
    return Conversation.objects.filter(Q(pk__in=own_conversations(person)) | Q(agent__in=agents_for(person)))


def readable_now(person: Person) -> QuerySet[Conversation]:
    """Returns the person's own, and those that they are inspecting."""
    inspected = Inspection.objects.filter(user=person.pk or 0, began_at__gt=_inspections_begun_after())
    allowed = Q(members=person.pk or 0) | Q(pk__in=inspected.values("conversation"))
    return reachable_conversations(person).filter(allowed)


def _inspections_begun_after() -> datetime:
    return timezone.now() - timedelta(minutes=INSPECTION_MINUTES)


def visit(person: Person, conversation_id: int) -> tuple[Conversation, Viewer]:
    """Returns a conversation to read, and what the person may do in it. Raises NotInspecting or Http404."""
    conversation = get_object_or_404(reachable_conversations(person).select_related("agent"), pk=conversation_id)
    agent, account_id = conversation.agent, person.pk or 0
    if not is_in(person, conversation):
        if not conversation.inspections.filter(user=account_id, began_at__gt=_inspections_begun_after()).exists():
            raise NotInspecting(conversation)
        return conversation, Viewer(account_id, inspecting=True, reads_agent=True)
    talks, operates = may(person, agent, Need.TALK), may(person, agent, Need.OPERATE)
    return conversation, Viewer(
        account_id,
        reads_agent=may(person, agent, Need.READ),
        takes_part=talks,
        may_post=talks and not agent.archived,
        operates=operates,
        changes_all=operates or (talks and conversation.is_direct),
    )


def visit_row(person: Person, model: type[Row], row_id: int) -> tuple[Row, Viewer]:
    """Like `visit`, for a message or a record, which follows its conversation."""
    row = model.objects.filter(pk=row_id, conversation__in=reachable_conversations(person)).first()
    if row is None:
        raise Http404
    row.conversation, viewer = visit(person, row.conversation_id)
    return row, viewer


def is_in(person: Person, conversation: Conversation) -> bool:
    return conversation.members.filter(pk=person.pk or 0).exists()


def require(allowed: bool, refusal: str) -> None:
    if not allowed:
        raise PermissionDenied(refusal)


def require_posting(viewer: Viewer) -> None:
    require(viewer.takes_part, "Only the people in this conversation can do this.")
    require(viewer.may_post, "This agent is archived, so it takes no new work.")


def may_delete(viewer: Viewer, conversation: Conversation) -> bool:
    return viewer.changes_all or (viewer.takes_part and conversation.members.count() == 1)


def shared_memories(person: Person) -> QuerySet[Memory]:
    """Returns the memories that an agent may repeat to anyone, which those who answer for it may therefore read."""
    return Memory.objects.filter(conversation__agent__in=agents_for(person)).exclude(sharing=Memory.Sharing.PRIVATE)


@transaction.atomic
def begin_inspection(user: User, conversation_id: int) -> Conversation:
    """Lets the user read the conversation's pages for a while, and logs it. One of their own needs no inspection."""
    conversation = get_object_or_404(reachable_conversations(user), pk=conversation_id)
    if not is_in(user, conversation):
        conversation.inspections.update_or_create(user=user, defaults={"began_at": timezone.now()})
        log_inspection(user, conversation.agent, [conversation.pk], through="the site")
    return conversation


def log_inspection(user: User | None, agent: Agent, conversation_ids: Sequence[int], *, through: str) -> None:
    """Logs ids alone, since a title is someone's words and the log is read more widely."""
    named = ", ".join(f"conversation {pk}" for pk in conversation_ids)
    Event.log(user, INSPECTED, f"{named}, through {through}", agent=agent)

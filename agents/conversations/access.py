"""Finds conversations and their records for a person, raising Http404 or PermissionDenied if they may not have them."""

from typing import TypeVar

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from agents.access import Need, Person, active_agent_for, agent_for, agents_for, may
from agents.conversations.models import Commitment, Conversation, Dream, Memory, Message

Row = TypeVar("Row", Message, Memory, Commitment, Dream)


def conversation_for(person: Person, conversation_id: int, need: Need = Need.READ) -> Conversation:
    conversation = get_object_or_404(Conversation.objects.select_related("agent"), pk=conversation_id)
    agent_for(person, conversation.agent.slug, need)
    return conversation


def active_conversation_for(person: Person, conversation_id: int) -> Conversation:
    """Returns a conversation to post in, which takes an operator and an agent that is not archived."""
    conversation = conversation_for(person, conversation_id)
    active_agent_for(person, conversation.agent.slug)
    return conversation


def may_post(person: Person, conversation: Conversation) -> bool:
    return may(person, conversation.agent, Need.OPERATE) and not conversation.agent.archived


def visible(person: Person, model: type[Row]) -> QuerySet[Row]:
    return model.objects.filter(conversation__agent__in=agents_for(person)).select_related("conversation__agent")


def row_for(person: Person, model: type[Row], row_id: int, need: Need = Need.READ) -> Row:
    row = get_object_or_404(visible(person, model), pk=row_id)
    agent_for(person, row.conversation.agent.slug, need)
    return row

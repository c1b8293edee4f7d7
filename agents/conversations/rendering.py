"""Builds the changing parts of a conversation page, both for a page load and for its socket."""

import zlib
from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string

from agents.conversations import cards, text_model
from agents.conversations.access import Viewer, visit
from agents.conversations.dreams import material_of
from agents.conversations.models import Commitment, Conversation, Message, MessageKind, MessageStatus
from agents.conversations.purposes import engagement
from agents.live import Feed, Visitor
from agents.models import Agent, Mode

# A page loads with this many messages. Left open, it grows up to MOST_SHOWN.
PAGE = 40
MOST_SHOWN = 120
# The rail is the column beside the messages. It shows commitments, memories and the agent's settings.
MOST_IN_RAIL = 12


class ConversationFeed(Feed[Conversation, Viewer]):
    """The live conversation page."""

    def read(self, row_id: int) -> Conversation:
        return get_object_or_404(Conversation.objects.select_related("agent"), pk=row_id)

    def admit(self, row: Conversation, visitor: Visitor) -> Viewer:
        return visit(visitor.person(), row.pk)[1]

    def render(self, row: Conversation, since: int, variant: Viewer) -> str:
        redrawn = row.redrawn_revision > since
        shown = row.messages.filter(pk__in=row.messages.order_by("-id")[:MOST_SHOWN])
        changed = _with_related(shown if redrawn else shown.filter(revision__gt=since))
        context = {"conversation": row, "agent": row.agent, "viewer": variant, "redrawn": redrawn}
        context["entries"] = _entries(row, changed)
        if redrawn or any(map(_affects_rail, changed)):
            context["rail"] = _rail(row)
        context["commitments_changed"] = redrawn or any(message.commitment_id for message in changed)
        return render_to_string("conversations/parts/update.html", context)


def page_context(conversation: Conversation, messages: QuerySet[Message]) -> dict[str, Any]:
    """Returns what the templates need to show these messages, and the rail of commitments and memories beside them."""
    return {"entries": _entries(conversation, _with_related(messages)), "rail": _rail(conversation)}


def decisions_of(message: Message, labels: dict[str, str]) -> list[cards.DecisionCard]:
    if message.kind == MessageKind.DREAM:
        labels = {name: item.text for name, item in material_of(message.dream).items()}
    return cards.cards_for(message.judgements.all(), labels)


def switches_of(agent: Agent) -> dict[str, str]:
    """Returns the mode of each of the agent's optional features, by its label."""
    return {
        "Commitments": Mode.ON if agent.commitments else Mode.OFF,
        "Task capture": agent.capture,
        "Model selection": agent.model_selection,
        "Dreaming": Mode.ON if agent.dreaming else Mode.OFF,
    }


def _with_related(messages: QuerySet[Message]) -> QuerySet[Message]:
    return messages.select_related("commitment", "memory", "ask", "dream__memory").prefetch_related(
        "judgements__verdict__call", "remembered__judgements__verdict__call", "memory__judgements__verdict__call"
    )


def _entries(conversation: Conversation, messages: Iterable[Message]) -> list[dict[str, Any]]:
    labels = {f"c{pk}": text for pk, text in conversation.commitments.values_list("pk", "text")}
    return [_entry(message, decisions_of(message, labels)) for message in messages]


def _entry(message: Message, decisions: list[cards.DecisionCard]) -> dict[str, Any]:
    kept = [message.memory] if message.kind == MessageKind.REMEMBER and message.memory else message.remembered.all()
    return {
        "message": message,
        "hue": zlib.crc32(message.author.casefold().encode()) % 360,
        "decisions": decisions,
        "silence": cards.Explanation("", [card for card in decisions if card.purpose is engagement.PURPOSE], None),
        "memories": [(memory, cards.explain_memory(memory)) for memory in kept],
    }


def _affects_rail(message: Message) -> bool:
    # The rail also shows the agent's settings, which have no revision, so it is sent once for each thing said.
    said_and_done = message.kind == MessageKind.SAID and message.status != MessageStatus.PENDING
    return bool(said_and_done or message.commitment_id or message.memory_id or message.remembered.all())


def _rail(conversation: Conversation) -> dict[str, Any]:
    commitments = conversation.commitments.prefetch_related(*cards.PREFETCH).order_by("-id")[:MOST_IN_RAIL]
    memories = conversation.memories.prefetch_related(*cards.PREFETCH).order_by("-id")[:MOST_IN_RAIL]
    return {
        "commitments": [(commitment, cards.explain_commitment(commitment)) for commitment in commitments],
        "under_way": conversation.commitments.filter(state__in=Commitment.UNDER_WAY).order_by("-id"),
        "memories": [(memory, cards.explain_memory(memory)) for memory in memories],
        "more_commitments": conversation.commitments.count() > MOST_IN_RAIL,
        "more_memories": conversation.memories.count() > MOST_IN_RAIL,
        "switches": switches_of(conversation.agent),
        "text_model": text_model.primary_model(conversation.agent),
    }

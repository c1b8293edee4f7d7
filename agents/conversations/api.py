"""The API for conversations."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from pydantic import BeforeValidator

from agents.access import Need, active_agent_for, agent_for
from agents.conversations import deletion, heartbeat, thread
from agents.conversations.models import Conversation, Message
from agents.models import Agent
from agents.web.api import Input, TokenRequest

router = Router(tags=["Conversations"])

NullIfBlank = Annotated[str | None, BeforeValidator(lambda text: text or None)]


class NewConversation(Input):
    kind: Literal["direct", "room"]
    title: str = Field("", max_length=100)


class NewMessage(Input):
    author: str = Field(min_length=1, max_length=thread.MAX_NAME, pattern=r"\S")
    text: str = Field(min_length=1, max_length=thread.MAX_MESSAGE, pattern=r"\S")


class Page(Schema):
    limit: int = Field(100, ge=1, le=200)
    after: int = Field(0, ge=0, lt=2**63)

    def of(self, rows: QuerySet[Any]) -> dict[str, Any]:
        found = list(rows.filter(pk__gt=self.after).order_by("pk")[: self.limit + 1])
        return {"items": found[: self.limit], "next_after": found[-2].pk if len(found) > self.limit else None}


class ConversationOut(Schema):
    id: int
    kind: str
    title: str
    created_at: datetime


class DecisionOut(Schema):
    purpose: str = Field(alias="verdict.call.purpose")
    question: str = Field(alias="verdict.question")
    choice: NullIfBlank = Field(alias="verdict.choice")
    probability: float | None = Field(alias="verdict.probability")
    threshold: float = Field(alias="verdict.threshold")
    accepted: bool = Field(alias="verdict.accepted")
    shadow: bool = Field(alias="verdict.shadow")
    followed: str = Field(alias="verdict.followed")
    call_id: int = Field(alias="verdict.call_id")
    error_kind: NullIfBlank = Field(alias="verdict.call.error_kind")


class EntryOut(Schema):
    id: int
    kind: str
    author: str
    text: str
    posted_by: str = Field(alias="username")
    model: str
    created_at: datetime
    reply_to_id: int | None
    commitment_id: int | None
    memory_id: int | None
    run_id: int | None


class MessageOut(EntryOut):
    status: str
    notes: dict[str, str]
    decisions: list[DecisionOut] = Field(alias="judgements")
    replies: list[EntryOut]


class CommitmentOut(Schema):
    id: int
    text: str
    person: str
    state: str
    reaction: str
    due_at: datetime | None


class MemoryOut(Schema):
    id: int
    text: str
    person: str
    sharing: str


class Conversations(Schema):
    items: list[ConversationOut]
    next_after: int | None


class Messages(Schema):
    items: list[MessageOut]
    next_after: int | None


class ConversationInFull(ConversationOut):
    commitments: list[CommitmentOut]
    memories: list[MemoryOut]


class Started(Schema):
    conversation_id: int
    id: int
    kind: str


@router.post("/agents/{slug}/conversations", response={201: ConversationOut})
def start_conversation(request: TokenRequest, slug: str, data: NewConversation) -> Status[Conversation]:
    return Status(201, active_agent_for(request.user, slug).conversations.create(kind=data.kind, title=data.title))


@router.get("/agents/{slug}/conversations", response=Conversations)
def list_conversations(request: TokenRequest, slug: str, page: Query[Page]) -> dict[str, Any]:
    return page.of(agent_for(request.user, slug).conversations.all())


@router.get("/agents/{slug}/conversations/{int:id}", response=ConversationInFull)
def read_conversation(request: TokenRequest, slug: str, id: int) -> Conversation:
    return _conversation(agent_for(request.user, slug), id)


@router.delete("/agents/{slug}/conversations/{int:id}", response={204: None})
def delete_conversation(request: TokenRequest, slug: str, id: int) -> Status[None]:
    deletion.delete_conversation(_conversation(agent_for(request.user, slug, Need.OPERATE), id), user=request.user)
    return Status(204, None)


@router.post("/agents/{slug}/conversations/{int:id}/messages", response={202: MessageOut})
def send_message(request: TokenRequest, slug: str, id: int, data: NewMessage) -> Status[Message]:
    """Speaks for `author`. The token's user is recorded as `posted_by`."""
    conversation = _conversation(active_agent_for(request.user, slug), id)
    return Status(202, thread.say(conversation, author=data.author, text=data.text.strip(), user=request.user))


@router.get("/agents/{slug}/conversations/{int:id}/messages", response=Messages)
def list_messages(request: TokenRequest, slug: str, id: int, page: Query[Page]) -> dict[str, Any]:
    """Everything in the conversation, oldest first: what people said, the replies, and what happened between."""
    return page.of(_messages(agent_for(request.user, slug), id))


@router.get("/agents/{slug}/conversations/{int:id}/messages/{int:message_id}", response=MessageOut)
def read_message(request: TokenRequest, slug: str, id: int, message_id: int) -> Message:
    return get_object_or_404(_messages(agent_for(request.user, slug), id), pk=message_id)


@router.post("/agents/{slug}/heartbeat", response={202: list[Started]})
def beat_now(request: TokenRequest, slug: str) -> Status[list[Message]]:
    """Works on due commitments, and dreams without waiting for conversations to go quiet."""
    agent = active_agent_for(request.user, slug)
    return Status(202, heartbeat.beat(Agent.objects.filter(pk=agent.pk), quiet=timedelta(0)))


def _conversation(agent: Agent, conversation_id: int) -> Conversation:
    return get_object_or_404(agent.conversations, pk=conversation_id)


def _messages(agent: Agent, conversation_id: int) -> QuerySet[Message]:
    return _conversation(agent, conversation_id).messages.prefetch_related("judgements__verdict__call", "replies")

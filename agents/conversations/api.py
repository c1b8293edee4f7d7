"""The API for conversations."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from pydantic import BeforeValidator

from agents.access import Need, active_agent_for, agent_for, may
from agents.conversations import access, deletion, heartbeat, membership, thread
from agents.conversations.models import Conversation, Message
from agents.conversations.speakers import MAX_NAME
from agents.models import Agent, Event
from agents.web.api import Input, TokenRequest, invalid

router = Router(tags=["Conversations"])

NullIfBlank = Annotated[str | None, BeforeValidator(lambda text: text or None)]


class NewConversation(Input):
    kind: Literal["direct", "room"]
    title: str = Field("", max_length=100)
    members: list[str] = Field([], description="The usernames of the others in a room.")


class ConversationChanges(Input):
    title: str = Field("", max_length=100)
    members: list[str] = Field([], description="The usernames of everyone in a room.")


class NewMessage(Input):
    author: str = Field(default_factory=str, min_length=1, max_length=MAX_NAME, pattern=r"\S")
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
    members: list[str]
    demo: bool
    created_at: datetime

    @staticmethod
    def resolve_members(conversation: Conversation) -> list[str]:
        return sorted(member.get_username() for member in conversation.members.all())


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
    provider_said: str = Field(description="The provider's explanation of a failed reply. Blank for a member.")

    @staticmethod
    def resolve_provider_said(message: Message, context: dict[str, Any]) -> str:
        shown = message.provider_said and may(context["request"].user, message.conversation.agent, Need.READ)
        return message.provider_said if shown else ""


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
    agent = active_agent_for(request.user, slug, Need.TALK)
    with transaction.atomic():
        conversation = membership.start(agent, data.kind, user=request.user, title=data.title)
        _set_members(conversation, [request.user.get_username(), *data.members], request.user)
    return Status(201, conversation)


@router.get("/agents/{slug}/conversations", response=Conversations)
def list_conversations(request: TokenRequest, slug: str, page: Query[Page]) -> dict[str, Any]:
    """An auditor or an operator also gets other people's, which is logged as an inspection."""
    user, agent = request.user, agent_for(request.user, slug, Need.SEE)
    found = page.of(access.reachable_conversations(user).filter(agent=agent).prefetch_related("members"))
    if others := [conversation.pk for conversation in found["items"] if user not in conversation.members.all()]:
        access.log_inspection(user, agent, others, through="the API's list of titles")
    return found


@router.get("/agents/{slug}/conversations/{int:id}", response=ConversationInFull)
def read_conversation(request: TokenRequest, slug: str, id: int) -> Conversation:
    return _read(request.user, slug, id)


@router.patch("/agents/{slug}/conversations/{int:id}", response=ConversationOut)
def change_conversation(request: TokenRequest, slug: str, id: int, data: ConversationChanges) -> Conversation:
    """Renames one of your own conversations, or changes who is in a room."""
    conversation = _find(request.user, agent_for(request.user, slug, Need.TALK), id)
    with conversation.locked():
        access.require(access.is_in(request.user, conversation), "Only the people in this conversation can do this.")
        if "title" in data.model_fields_set:
            membership.rename(conversation, data.title)
        if "members" in data.model_fields_set:
            _set_members(conversation, data.members, request.user)
    return conversation


@router.delete("/agents/{slug}/conversations/{int:id}", response={204: None})
def delete_conversation(request: TokenRequest, slug: str, id: int) -> Status[None]:
    user, agent = request.user, agent_for(request.user, slug, Need.TALK)
    conversation = _find(user, agent, id)
    allowed = may(user, agent, Need.OPERATE) or access.may_delete(access.visit(user, id)[1], conversation)
    access.require(allowed, "Only an operator can delete a room that others are in.")
    deletion.delete_conversation(conversation, user=user)
    return Status(204, None)


@router.post("/agents/{slug}/conversations/{int:id}/messages", response={202: MessageOut})
def send_message(request: TokenRequest, slug: str, id: int, data: NewMessage) -> Status[Message]:
    """An operator speaks for `author`, and a member always as themselves. The token's user is `posted_by`."""
    user, agent = request.user, active_agent_for(request.user, slug, Need.TALK)
    conversation = _find(user, agent, id)
    author = data.author if may(user, agent, Need.OPERATE) else ""
    with conversation.locked():
        if not access.is_in(user, conversation):
            ownerless = conversation.is_direct and not conversation.members.exists()
            access.require(not ownerless, "This direct chat belongs to nobody, so it can only be inspected.")
            Event.log(user, "wrote in others' conversation", f"conversation {id}, through the API", agent=agent)
        return Status(202, thread.say(conversation, author=author, text=data.text.strip(), user=user))


@router.get("/agents/{slug}/conversations/{int:id}/messages", response=Messages)
def list_messages(request: TokenRequest, slug: str, id: int, page: Query[Page]) -> dict[str, Any]:
    """Everything in the conversation, oldest first: what people said, the replies, and what happened between."""
    return page.of(_messages(_read(request.user, slug, id)))


@router.get("/agents/{slug}/conversations/{int:id}/messages/{int:message_id}", response=MessageOut)
def read_message(request: TokenRequest, slug: str, id: int, message_id: int) -> Message:
    return get_object_or_404(_messages(_read(request.user, slug, id)), pk=message_id)


@router.post("/agents/{slug}/heartbeat", response={202: list[Started]})
def beat_now(request: TokenRequest, slug: str) -> Status[list[Message]]:
    """Works on due commitments, and dreams without waiting for conversations to go quiet."""
    agent = active_agent_for(request.user, slug)
    return Status(202, heartbeat.beat(Agent.objects.filter(pk=agent.pk), quiet=timedelta(0)))


def _find(user: User, agent: Agent, conversation_id: int) -> Conversation:
    return get_object_or_404(access.reachable_conversations(user), agent=agent, pk=conversation_id)


def _read(user: User, slug: str, conversation_id: int) -> Conversation:
    """Returns a conversation whose words are about to be sent, logging an inspection if the user is not in it."""
    conversation = _find(user, agent_for(user, slug, Need.SEE), conversation_id)
    if not access.is_in(user, conversation):
        access.log_inspection(user, conversation.agent, [conversation.pk], through="the API")
    return conversation


def _messages(conversation: Conversation) -> QuerySet[Message]:
    return conversation.messages.prefetch_related("judgements__verdict__call", "replies")


def _set_members(conversation: Conversation, usernames: list[str], user: User) -> None:
    people = {person.get_username(): person for person in membership.candidates(conversation)}
    if not people.keys() >= set(usernames):
        raise invalid({"members": "Each must be the username of someone who may talk to this agent."})
    try:
        membership.set_members(conversation, [people[username] for username in usernames], user=user)
    except thread.ActionRefused as refusal:
        raise invalid({"members": str(refusal)}) from None

"""Messages, memories, commitments and titles. Each names its conversation, whose members alone may simply read it."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar

from django.db.models import Q

from agents.conversations import deletion
from agents.conversations.models import Ask, Commitment, Conversation, Memory, Message
from agents.erasure.matching import ERASED
from agents.erasure.places.base import Location, RowPlace, Source, counted
from agents.erasure.redacting import Eraser

Record = TypeVar("Record", Message, Memory, Commitment)

STOPS_WORK = "A reply that is being written in the conversation is stopped."


def in_conversation(label: str, url: str, conversation: Conversation, at: datetime) -> Location:
    return Location(label, url, conversation.plain_name, conversation.agent, at, conversation.pk)


class InConversation(RowPlace[Record]):
    related = ("conversation__agent",)

    def location(self, row: Record) -> Location:
        return in_conversation(str(row), row.get_absolute_url(), row.conversation, row.created_at)

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for conversation in Conversation.objects.filter(pk__in=self.rows(keys).values("conversation")).order_by("pk"):
            conversation.lock()
        for key in keys:
            # Read one at a time, since one may have gone with the last.
            if row := self.rows([key]).first():
                self.erase_row(row, eraser)

    @abstractmethod
    def erase_row(self, row: Record, eraser: Eraser) -> None: ...


class Messages(InConversation[Message]):
    name = "message"
    title = "Messages"
    effect = f"The whole message goes, with the bodies of the calls about it. {STOPS_WORK}"
    model = Message
    sources = (Source(Message, ("text", "author")), Source(Ask, ("person",)))

    def erase_row(self, row: Message, eraser: Eraser) -> None:
        deletion.erase_message(row, marker=ERASED)
        for named, column in [(row, "author"), *((ask, "person") for ask in Ask.objects.filter(pk=row.pk))]:
            named.save(update_fields=eraser.redact_row(named, column))


class Drafts(InConversation[Message]):
    name = "draft"
    title = "Unfinished and failed replies"
    effect = "Work on the message is stopped, and its drafts and provider’s errors go. The message can be retried."
    model = Message
    sources = (
        Source(Message, ("steps", "notes", "provider_said"), only=~Q(steps={}, notes={}, provider_said=""), at_once=50),
    )

    def location(self, row: Message) -> Location:
        return super().location(row)._replace(label=f"Work on message {row.pk}")

    def erase_row(self, row: Message, eraser: Eraser) -> None:
        deletion.stop_work(Message.objects.filter(pk=row.pk))
        row.refresh_from_db()
        with row.changing():
            eraser.redact_row(row, "steps", "notes")
            row.provider_said = ""


class Memories(InConversation[Memory]):
    name = "memory"
    title = "Memories"
    effect = f"The memory is deleted, with those made from it and the bodies of the calls about them. {STOPS_WORK}"
    model = Memory
    sources = (Source(Memory, ("text", "person")),)

    def goes_with(self, key: str) -> list[str]:
        made = sum(len(memory.descendants()) for memory in self.rows([key]))
        return [f"{some} made from it" for some in counted(made, "memor", "y,ies")]

    def erase_row(self, row: Memory, eraser: Eraser) -> None:
        if eraser.finds([row.text, row.person]):
            deletion.stop_work(row.conversation.messages.filter(epoch__gt=0))
            deletion.delete_memory(row, user=eraser.by)


class Commitments(InConversation[Commitment]):
    name = "commitment"
    title = "Commitments"
    effect = f"The commitment is deleted, with the bodies of the calls about it. {STOPS_WORK}"
    model = Commitment
    sources = (Source(Commitment, ("text", "person")),)

    def goes_with(self, key: str) -> list[str]:
        about = Message.objects.filter(commitment=int(key), kind__in=deletion.ABOUT_A_COMMITMENT)
        return [f"{some} of its asks, heartbeats and evidence" for some in counted(about.count(), "message")]

    def erase_row(self, row: Commitment, eraser: Eraser) -> None:
        if eraser.finds([row.text, row.person]):
            deletion.stop_work(row.conversation.messages.filter(epoch__gt=0))
            deletion.delete_commitment(row, user=eraser.by)


class Titles(RowPlace[Conversation]):
    name = "title"
    title = "Titles of conversations"
    effect = "Only the searched text is replaced."
    model, related = Conversation, ("agent",)
    sources = (Source(Conversation, ("title",)),)

    def location(self, row: Conversation) -> Location:
        return in_conversation("Title", row.get_absolute_url(), row, row.created_at)

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for conversation in self.locked(keys):
            conversation.save(update_fields=eraser.redact_row(conversation, "title"))
            conversation.mark_changed()

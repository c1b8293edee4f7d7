"""Gives stored conversations their members, ties typed names to accounts, and links memories to their origins."""

from typing import Any

from django.db import migrations
from django.db.models import Q


def give_to_people(apps: Any, schema_editor: Any) -> None:
    users = apps.get_model("auth", "User").objects
    for conversation in apps.get_model("conversations", "Conversation").objects.iterator():
        conversation.members.set(_members_of(conversation, users))
        _tie_names_to_accounts(conversation, users, apps.get_model("conversations", "Ask").objects)
        _link_memories(conversation)


def _members_of(conversation: Any, users: Any) -> list[int]:
    """A direct chat goes to whoever posted in it first, and a room to everyone who could write in it."""
    if conversation.kind == "direct":
        first = conversation.messages.exclude(username="").order_by("id").first()
        return [first.user_id] if first and first.user_id else []
    operates = Q(memberships__agent=conversation.agent_id, memberships__role="operator")
    return list(users.filter(operates | Q(is_superuser=True), is_active=True).values_list("pk", flat=True).distinct())


def _tie_names_to_accounts(conversation: Any, users: Any, asks: Any) -> None:
    spoken = conversation.messages.filter(kind__in=["said", "remember"]).order_by("id")

    def account_of(name: str, origin: Any) -> int | None:
        """Returns who typed the name where the record began. Failing that: its owner, or whoever typed it first."""
        under_it = spoken.filter(author__iexact=name)
        candidates = (
            under_it.filter(pk__in=[origin.pk, origin.reply_to_id] if origin else []).values_list("user"),
            under_it.filter(username__iexact=name).values_list("user"),
            under_it.values_list("user"),
            users.filter(username__iexact=name).values_list("pk"),
        )
        for accounts in candidates:
            if found := accounts.first():
                return found[0]  # type: ignore[no-any-return]
        return origin.user_id if origin else None

    for records in (conversation.memories, conversation.commitments):
        for record in records.exclude(person="").select_related("source"):
            records.filter(pk=record.pk).update(account=account_of(record.person, record.source))
    for ask in asks.filter(message__conversation=conversation).select_related("message"):
        about = ask.message.memory or ask.message.commitment
        is_theirs = about and about.person.casefold() == ask.person.casefold()
        asks.filter(pk=ask.pk).update(account=about.account_id if is_theirs else account_of(ask.person, ask.message))


def _link_memories(conversation: Any) -> None:
    """Links a dream's memory to what it took in, and a memory that was made from private ones to those it repeats."""
    for dream in conversation.dreams.exclude(memory=None):
        taken = dream.message.judgements.filter(
            verdict__call__purpose="dreaming_relevance", verdict__choice="yes", verdict__accepted=True
        )
        items = list(taken.values_list("verdict__question", flat=True))
        said, kept = ([int(item[1:]) for item in items if item[0] == letter] for letter in "mr")
        dream.memory.made_from.set(conversation.memories.filter(Q(pk__in=kept) | Q(source__in=said)))
    for memory in conversation.memories.filter(dream=None, reason__startswith="It was made from private material"):
        earlier = conversation.memories.filter(pk__lt=memory.pk)
        memory.made_from.set([origin for origin in earlier if origin.text.casefold() in memory.text.casefold()])


class Migration(migrations.Migration):
    dependencies = [("conversations", "0003_members_and_accounts")]

    operations = [migrations.RunPython(give_to_people, migrations.RunPython.noop)]

"""Keeps, searches and shares memories. Each starts private; only a sure verdict or its person's consent shares it."""

import re
from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.contrib.postgres.search import SearchQuery, SearchRank, SearchVector

from agents.conversations.models import Conversation, Memory, Message, MessageKind
from agents.conversations.purposes import PurposeResult, memory_sensitivity
from agents.conversations.speakers import Speaker, sole_speaker
from agents.conversations.thread import ActionRefused, post, post_ask, withdraw_asks
from agents.conversations.work import Work
from decisions.database import in_db_thread

MOST_FOUND = 8
MOST_SEARCH_WORDS = 60
# A text restates a shared memory when it has this share of its words, and at least this many.
RESTATING_SHARE, FEWEST_RESTATING_WORDS = 0.8, 3
DERIVED = "It was made from private material, so no call was needed."
BY_HAND = "Someone made it private by hand."
CORRECTED = "It was corrected, and the consent was for the earlier words."


def search(conversation: Conversation, words: str, *, shared_only: bool = False) -> list[Memory]:
    """Returns the usable memories that best match any of the words or, without words, the newest."""
    usable = Memory.objects.usable_in(conversation).order_by("-id")
    usable = usable.exclude(sharing=Memory.Sharing.PRIVATE) if shared_only else usable
    if not (terms := re.findall(r"\w+", words)[:MOST_SEARCH_WORDS]):
        return list(usable[:MOST_FOUND])
    query = SearchQuery(" or ".join(terms), config="english", search_type="websearch")
    vector = SearchVector("text", "person", config="english")
    matches = usable.alias(vector=vector, rank=SearchRank(vector, query)).filter(vector=query)
    return list(matches.order_by("-rank", "-id")[:MOST_FOUND])


def keep(
    conversation: Conversation, text: str, *, person: Speaker, source: Message, drawn_on: Sequence[int] = ()
) -> Memory:
    """Stores a memory. It stays private if it repeats a private one, or its writer had seen one (`drawn_on`)."""
    if kept_before_a_retry := source.remembered.filter(text=text).first():
        return kept_before_a_retry
    if Memory.objects.usable_in(conversation).filter(pk__in=drawn_on).count() < len(set(drawn_on)):
        raise ActionRefused("A memory that you looked up has been withdrawn since, so nothing was stored.")
    private = conversation.memories.filter(sharing=Memory.Sharing.PRIVATE)
    origins = [memory for memory in private if memory.pk in drawn_on or memory.text.casefold() in text.casefold()]
    person = sole_speaker([person, *(memory.speaker for memory in origins)])
    restated = _shared_memories_restated(conversation, text, source)
    memory = conversation.memories.create(
        text=text, person=person.name, account_id=person.account_id, source=source, reason=DERIVED if origins else ""
    )
    memory.made_from.set([*origins, *restated])
    return memory


def _shared_memories_restated(conversation: Conversation, text: str, source: Message) -> list[Memory]:
    """Returns the shared memories that the text model has copied, leaving out what the person said for themselves."""
    if source.kind == MessageKind.REMEMBER:
        return []
    shared = search(conversation, text, shared_only=True)
    return [memory for memory in shared if _restates(text, memory) and not _restates(source.text, memory)]


def _restates(text: str, memory: Memory) -> bool:
    ours, theirs = (set(re.findall(r"\w+", words.casefold())) for words in (text, memory.text))
    return len(ours & theirs) >= max(FEWEST_RESTATING_WORDS, RESTATING_SHARE * len(theirs))


def remember_by_hand(conversation: Conversation, text: str, *, user: User, person: str = "") -> Message:
    """Stores a memory from the user, under the name `person` if one is given."""
    speaker = Speaker.of(user, person)
    with conversation.locked():
        message = post(conversation, MessageKind.REMEMBER, author=speaker.name, user=user, pending=True)
        message.memory = keep(conversation, text, person=speaker, source=message)
        message.save(update_fields=["memory"])
    return message


async def judge_posted(work: Work) -> None:
    """Handles a memory that was entered or corrected by hand."""
    await judge(work, work.message.memory_id or 0)


async def judge(work: Work, memory_id: int) -> bool:
    """Decides whether the memory may be shared, and returns whether it now is."""
    undecided = Memory.objects.filter(pk=memory_id, reason="")
    if not (memory := await in_db_thread(undecided.first)()):
        return False

    def share(result: PurposeResult) -> bool | None:
        if not result.action:
            return None
        unchanged = undecided.filter(text=memory.text, sharing=Memory.Sharing.PRIVATE)
        return bool(unchanged.update(sharing=Memory.Sharing.SHAREABLE))

    return bool(await work.decide(memory_sensitivity.PURPOSE, {"memory": memory.text}, act=share, memory_id=memory.pk))


def ask_to_share(memory: Memory, **fields: Any) -> Message:
    """Asks the memory's person for consent, in its own conversation, since the request quotes it."""
    with memory.conversation.locked():
        memory.refresh_from_db()
        if not memory.private:
            raise ActionRefused("This memory is shared already.")
        if not memory.person:
            raise ActionRefused("This memory came from several people, so no one of them can consent to sharing it.")
        if not memory.account_id:
            raise ActionRefused(f"No account speaks as {memory.person}, so nobody can consent to sharing this.")
        text = f'May I use this outside this conversation? "{memory.text}"'
        return post_ask(
            memory.conversation, MessageKind.PERMISSION, person=memory.speaker, text=text, memory=memory, **fields
        )


def make_private(memory: Memory, reason: str = BY_HAND) -> None:
    """Makes the memory private, and with it any memory that was made from it."""
    with memory.conversation.locked():
        Memory.objects.filter(pk=memory.pk).update(sharing=Memory.Sharing.PRIVATE, reason=reason)
        withdraw_asks(memory.conversation, message__memory=memory)
        memory.conversation.forget_provider_words()
        memory.conversation.mark_changed()
        for derived in memory.derived.exclude(sharing=Memory.Sharing.PRIVATE):
            make_private(derived, DERIVED)


def correct(memory: Memory, text: str, *, user: User) -> None:
    """Changes the text. A shareable memory is judged again, and any other ends up private."""
    with memory.conversation.locked():
        memory.refresh_from_db()
        if text == memory.text:
            return
        Memory.objects.filter(pk=memory.pk).update(text=text)
        make_private(memory, CORRECTED if memory.sharing == Memory.Sharing.CONSENTED else memory.reason)
        if memory.sharing == Memory.Sharing.SHAREABLE:
            author = memory.person or memory.conversation.agent.name
            post(memory.conversation, MessageKind.REMEMBER, author=author, user=user, memory=memory, pending=True)

"""A memory is private from the start. Only a sure verdict, or the consent of the person it came from, shares it."""

import re
from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.contrib.postgres.search import SearchQuery, SearchRank, SearchVector

from agents.conversations import asks
from agents.conversations.errors import Refusal
from agents.conversations.models import Conversation, Kind, Memory, Message
from agents.conversations.purposes import Ruling, memory_sensitivity
from agents.conversations.thread import changing, post, same_person
from agents.conversations.work import Work
from decisions.database import in_db_thread

MOST_FOUND = 8
MOST_SEARCH_WORDS = 60
DERIVED = "It was made from private material, so no call was needed."
BY_OPERATOR = "An operator made it private."
CORRECTED = "It was corrected, and the consent was for the earlier words."


def search(conversation: Conversation, words: str, *, shared_only: bool = False) -> list[Memory]:
    """The best matches for any of the words. Without words, the newest."""
    usable = Memory.objects.usable_in(conversation).order_by("-id")
    usable = usable.exclude(sharing=Memory.Sharing.PRIVATE) if shared_only else usable
    if not (terms := re.findall(r"\w+", words)[:MOST_SEARCH_WORDS]):
        return list(usable[:MOST_FOUND])
    query = SearchQuery(" or ".join(terms), config="english", search_type="websearch")
    vector = SearchVector("text", "person", config="english")
    matches = usable.alias(vector=vector, rank=SearchRank(vector, query)).filter(vector=query)
    return list(matches.order_by("-rank", "-id")[:MOST_FOUND])


def keep(
    conversation: Conversation, text: str, *, person: str, source: Message, drawn_on: Sequence[int] = ()
) -> Memory:
    """`drawn_on` are the memories that its writer had been shown. Private ones, and any it repeats, keep it private."""
    private = conversation.memories.filter(sharing=Memory.Sharing.PRIVATE)
    origins = [memory for memory in private if memory.pk in drawn_on or memory.text.casefold() in text.casefold()]
    person = sole_person([person, *(memory.person for memory in origins)])
    return conversation.memories.create(text=text, person=person, source=source, reason=DERIVED if origins else "")


def sole_person(people: Sequence[str]) -> str:
    """Blank for material from several people, which no one of them can consent to sharing."""
    return people[0] if all(same_person(person, people[0]) for person in people) else ""


def remember_by_hand(conversation: Conversation, text: str, *, person: str, user: User) -> Message:
    with changing(conversation.pk):
        message = post(conversation, Kind.REMEMBER, author=person, user=user, pending=True)
        message.memory = keep(conversation, text, person=person, source=message)
        message.save(update_fields=["memory"])
    return message


async def judge_posted(work: Work) -> None:
    await judge(work, work.message.memory_id or 0)


async def judge(work: Work, memory_id: int) -> bool:
    """Whether the memory is shareable now."""
    undecided = Memory.objects.filter(pk=memory_id, reason="")
    if not (memory := await in_db_thread(undecided.first)()):
        return False

    def share(ruling: Ruling) -> bool | None:
        if not ruling.action:
            return None
        unchanged = undecided.filter(text=memory.text, sharing=Memory.Sharing.PRIVATE)
        return bool(unchanged.update(sharing=Memory.Sharing.SHAREABLE))

    return bool(await work.decide(memory_sensitivity.PURPOSE, {"memory": memory.text}, act=share, memory_id=memory.pk))


def ask_to_share(memory: Memory, **fields: Any) -> Message:
    """It is asked in the memory's own conversation, since the request quotes it."""
    with changing(memory.conversation_id):
        memory.refresh_from_db()
        if not memory.private:
            raise Refusal("This memory is shared already.")
        if not memory.person:
            raise Refusal("This memory came from several people, so no one of them can consent to sharing it.")
        text = f'May I use this outside this conversation? "{memory.text}"'
        return asks.put(memory.conversation, Kind.PERMISSION, person=memory.person, text=text, memory=memory, **fields)


def make_private(memory: Memory, reason: str = BY_OPERATOR) -> None:
    """What dreams made of it becomes private with it."""
    with changing(memory.conversation_id):
        Memory.objects.filter(pk=memory.pk).update(sharing=Memory.Sharing.PRIVATE, reason=reason)
        asks.withdraw(memory=memory)
        for derived in Memory.objects.filter(dream__memories=memory, sharing=Memory.Sharing.SHAREABLE):
            make_private(derived, DERIVED)


def correct(memory: Memory, text: str, *, user: User) -> None:
    """New words never inherit a permission: a shareable memory is judged again, and any other ends up private."""
    with changing(memory.conversation_id):
        memory.refresh_from_db()
        if text == memory.text:
            return
        Memory.objects.filter(pk=memory.pk).update(text=text)
        make_private(memory, CORRECTED if memory.sharing == Memory.Sharing.CONSENTED else memory.reason)
        if memory.sharing == Memory.Sharing.SHAREABLE:
            author = memory.person or memory.conversation.agent.name
            post(memory.conversation, Kind.REMEMBER, author=author, user=user, memory=memory, pending=True)

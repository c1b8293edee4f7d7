"""Decides what a person's message means for the agent, before any text model sees it."""

import re
from functools import partial
from typing import TypedDict

from agents.conversations import closing_words, commitments, notes
from agents.conversations.models import Ask, Commitment, Memory, Message, MessageKind
from agents.conversations.purposes import (
    PurposeResult,
    commitment_assent,
    consent,
    engagement,
    human_answer,
    task_association,
    task_capture,
)
from agents.conversations.replying import reply_to
from agents.conversations.thread import settle_ask, waiting_asks
from agents.conversations.work import Work
from agents.models import Agent, Mode
from decisions.limits import PORTABLE_LIMITS

# Every route takes this many options beside "none".
MOST_CANDIDATES = PORTABLE_LIMITS.options - 1
LAPSED = "That was not taken as a yes, so the memory stays private and the request has lapsed. It can be asked again."
WHICH_ONE = "Nothing was closed, as it is not clear which commitment is meant. Name it, or use its button."


class WaitingAsk(TypedDict):
    """An ask that waits for the message's author, in a form that can be saved as JSON."""

    id: int
    kind: str
    text: str
    memory: int | None
    commitment: int | None


class Situation(TypedDict):
    """How things stood when the message was first taken up, so that a worker who takes over asks the same."""

    waiting: list[WaitingAsk]
    commitments: list[tuple[int, str]]
    previous: str


async def respond_to(work: Work) -> None:
    """Acts on what the message means, and replies if the agent is wanted. A retry goes straight to the reply."""
    if work.has_done("understood") or await _understand(work):
        await work.step("understood", lambda: True)
        await reply_to(work)
    else:
        work.note(notes.SILENT, f"{work.agent.name} stayed silent.")


async def _understand(work: Work) -> bool:
    """Settles what the message answers and links it to its commitment. Returns whether the agent should reply."""
    # The step's key is stored with pending messages, so it cannot be renamed.
    situation = await work.step("scene", partial(_situation, work))
    # A reply to a request for permission is never also read as a "yes" to an older proposal.
    permission = next((ask for ask in situation["waiting"] if ask["kind"] == MessageKind.PERMISSION), None)
    if permission and await _consent(work, permission):
        return True
    about = await _associate(work, situation["commitments"])
    if not permission and (await _close(work, situation, about) or await _settle(work, situation["waiting"], about)):
        return True
    if not await _wanted(work, situation["previous"]):
        return False
    if not about:
        await _capture(work)
    return True


def mentions(agent: Agent, text: str) -> bool:
    """Returns whether the text has @ and the agent's name or slug."""
    names = "|".join(map(re.escape, (agent.name, agent.slug)))
    return bool(re.search(rf"(?<![\w.])@(?:{names})(?![\w-]|\.\w)", text, re.IGNORECASE))


def _situation(work: Work) -> Situation:
    message, switched_on = work.message, work.agent.commitments
    earlier = waiting_asks(work.conversation).filter(pk__lt=message.pk).select_related("message").order_by("-pk")
    earlier = earlier if switched_on else earlier.filter(message__kind=MessageKind.PERMISSION)
    asked = [ask.message for ask in earlier if message.is_from(ask.speaker)]
    unsettled = work.conversation.commitments.filter(state__in=Commitment.UNSETTLED).order_by("-id")
    previous = work.conversation.messages.filter(
        pk__lt=message.pk, kind__in=[MessageKind.SAID, MessageKind.REPLY]
    ).last()
    return Situation(
        waiting=[
            WaitingAsk(id=ask.pk, kind=ask.kind, text=ask.text, memory=ask.memory_id, commitment=ask.commitment_id)
            for ask in asked
        ],
        commitments=list(unsettled.values_list("pk", "text")[:MOST_CANDIDATES])[::-1] if switched_on else [],
        previous=f"{previous.author}: {previous.text}" if previous else "",
    )


async def _consent(work: Work, request: WaitingAsk) -> bool:
    """Decides whether the message grants the permission. The request closes either way, and can be made again."""

    def act(result: PurposeResult) -> bool | None:
        refused = Ask.Outcome.UNJUDGED if result.error else Ask.Outcome.NOT_GRANTED
        still_asked = settle_ask(request["id"], Ask.Outcome.GRANTED if result.action else refused, work.message)
        if not result.action:
            if still_asked:
                work.note(notes.LAPSED, LAPSED)
            return None
        memory = Memory.objects.filter(pk=request["memory"] or 0)
        return bool(still_asked and memory.update(sharing=Memory.Sharing.CONSENTED, reason=""))

    inputs = {"request": request["text"], "reply": work.message.text}
    return bool(await work.decide(consent.PURPOSE, inputs, act=act, memory_id=request["memory"]))


async def _associate(work: Work, candidates: list[tuple[int, str]]) -> int | None:
    """Decides which commitment the message is about, and returns its id."""
    if not candidates:
        return None
    ids = {f"c{pk}": pk for pk, _ in candidates}

    def act(result: PurposeResult) -> bool | None:
        if not result.action:
            return None
        if commitment := Commitment.objects.filter(pk=ids[result.action]).first():
            work.attach(commitment)
        return commitment is not None

    inputs = {"message": work.message.text, "commitments": {f"c{pk}": text for pk, text in candidates}}
    chosen = await work.decide(task_association.PURPOSE, inputs, act=act)
    return ids.get(chosen[0]) if chosen else None


async def _close(work: Work, situation: Situation, about: int | None) -> bool:
    """Drops or completes a commitment if the message plainly says to. Returns whether it was such a message."""
    closing = closing_words.read(work.message.text, agent_name=work.agent.name)
    # "It's done" may be the answer to a question.
    if not (closing and situation["commitments"]) or (closing.vague and situation["waiting"]):
        return False

    def close() -> bool:
        meant = _commitments_meant(work, closing, about)
        if len(meant) == 1:
            commitments.close_as_said(meant[0], work.message, done=closing.done)
            work.attach(meant[0])
        elif meant:
            work.note(notes.REMARK, WHICH_ONE)
        return bool(meant)

    return await work.step("closing", close)


def _commitments_meant(work: Work, closing: closing_words.Closing, about: int | None) -> list[Commitment]:
    """Returns those of the author's own commitments that the message could mean."""
    unsettled = work.conversation.commitments.filter(state__in=Commitment.UNSETTLED).exclude(source__gt=work.message.pk)
    theirs = [commitment for commitment in unsettled if work.message.is_from(commitment.speaker)]
    if closing.stems:
        named = [commitment for commitment in theirs if closing.names(commitment.text)]
        return [commitment for commitment in named if commitment.pk == about] or named
    # "That" is what was just spoken of.
    if latest := _latest_topic(work.message):
        return [commitment for commitment in theirs if commitment.pk == latest]
    return theirs if _is_addressed(work) and not closing.vague else []


def _latest_topic(message: Message) -> int | None:
    """Returns the commitment that the message before this one was about, or that it replied about."""
    if not (before := message.conversation.messages.filter(pk__lt=message.pk).last()):
        return None
    return before.commitment_id or (before.reply_to.commitment_id if before.reply_to else None)


async def _settle(work: Work, waiting: list[WaitingAsk], about: int | None) -> bool:
    """Decides whether the message settles an ask: its commitment's, or else the newest of either kind."""
    candidates = [ask for ask in waiting if ask["commitment"] == about] or waiting
    newest = {ask["kind"]: ask for ask in reversed(candidates)}
    for ask in sorted(newest.values(), key=lambda ask: -ask["id"]):
        if ask["kind"] == MessageKind.PROPOSAL:
            purpose, inputs = commitment_assent.PURPOSE, {"proposal": ask["text"], "reply": work.message.text}
        else:
            purpose, inputs = human_answer.PURPOSE, {"question": ask["text"], "reply": work.message.text}
        if await work.decide(purpose, inputs, act=partial(_apply_reply, work, ask), commitment_id=ask["commitment"]):
            return True
    return False


def _apply_reply(work: Work, ask: WaitingAsk, result: PurposeResult) -> bool | None:
    """Closes the ask, and opens or declines its commitment."""
    if not result.action:
        return None
    declined = result.action == commitment_assent.DECLINES
    agreed = Ask.Outcome.ACCEPTED if ask["kind"] == MessageKind.PROPOSAL else Ask.Outcome.ANSWERED
    asked = settle_ask(ask["id"], Ask.Outcome.DECLINED if declined else agreed, work.message)
    if not (asked and asked.commitment):
        return False
    (commitments.decline if declined else commitments.reopen)(asked.commitment)
    work.attach(asked.commitment)
    return True


def _is_addressed(work: Work) -> bool:
    return work.conversation.is_direct or mentions(work.agent, work.message.text)


async def _wanted(work: Work, previous: str) -> bool:
    """Decides whether the agent should speak. In a direct chat, or when mentioned, it always does."""
    message = work.message
    if _is_addressed(work):
        return True
    inputs = {"message": message.text, "agent": work.agent.name, "author": message.author, "previous": previous}
    return bool(await work.decide(engagement.PURPOSE, inputs))


async def _capture(work: Work) -> None:
    """Decides whether the message hands over a task, and makes that a commitment."""
    if work.agent.capture == Mode.OFF:
        return
    if work.agent.capture == Mode.ON and not work.agent.commitments:
        work.note(notes.REMARK, "Commitments are off, so capture ran in shadow.")

    def act(result: PurposeResult) -> None:
        if result.action:
            work.attach(commitments.capture(work.message))

    shadow = work.agent.capture == Mode.SHADOW or not work.agent.commitments
    await work.decide(task_capture.PURPOSE, {"message": work.message.text}, act=act, shadow=shadow)

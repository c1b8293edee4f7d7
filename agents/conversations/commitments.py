"""Moves commitments between their states. Every change is made under the conversation's lock."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from agents.conversations.models import Commitment, Conversation, Message, MessageKind
from agents.conversations.purposes import PurposeResult, completion_check, reaction_topic
from agents.conversations.purposes.shape import GAP
from agents.conversations.speakers import Speaker
from agents.conversations.thread import MAX_COMMITMENT, ActionRefused, post, post_ask, withdraw_asks
from agents.conversations.work import Work

State = Commitment.State

# When a commitment with no due time first gets a heartbeat.
UNDATED_DELAY = timedelta(minutes=10)


def require_switched_on(conversation: Conversation) -> None:
    if not conversation.agent.commitments:
        raise ActionRefused(f"Commitments are off for {conversation.agent.name}.")


def require_under_way(commitment: Commitment) -> None:
    require_switched_on(commitment.conversation)
    commitment.refresh_from_db(fields=["state"])
    if commitment.state not in Commitment.UNDER_WAY:
        raise ActionRefused(f"That commitment is {commitment.state}, not open.")


def describe(commitment: Commitment) -> str:
    """Returns the line by which a text model knows the commitment."""
    due = f", due {commitment.due_at:%Y-%m-%d %H:%M} UTC" if commitment.due_at else ""
    return f"commitment {commitment.pk} ({commitment.state}, for {commitment.person}{due}): {commitment.text}"


def capture(message: Message) -> Commitment:
    """Opens a commitment for the task in a message. The person handed it over, so it needs no assent."""
    text, half = message.text, (MAX_COMMITMENT - len(GAP)) // 2
    commitment = message.conversation.commitments.create(
        text=text if len(text) <= MAX_COMMITMENT else text[:half] + GAP + text[-half:],
        person=message.author,
        account=message.user,
        state=State.OPEN,
        source=message,
    )
    reopen(commitment)
    return commitment


def propose(
    conversation: Conversation, text: str, *, person: Speaker, due_at: datetime | None = None, **fields: Any
) -> Commitment:
    """Offers `person` a commitment, which opens only if they accept."""
    require_switched_on(conversation)
    with conversation.locked():
        if twin := conversation.commitments.filter(state__in=Commitment.UNSETTLED, text__iexact=text).first():
            raise ActionRefused(f"That is commitment {twin.pk} already.")
        commitment = conversation.commitments.create(
            text=text, person=person.name, account_id=person.account_id, state=State.PROPOSED, due_at=due_at
        )
        commitment.source = post_ask(
            conversation, MessageKind.PROPOSAL, person=person, text=text, commitment=commitment, **fields
        )
        commitment.save(update_fields=["source"])
    return commitment


def ask(commitment: Commitment, question: str, *, person: Speaker, **fields: Any) -> Message:
    """Puts a question to `person`, and makes the commitment wait for the answer."""
    with commitment.conversation.locked():
        require_under_way(commitment)
        _set_state(commitment, State.WAITING)
        return post_ask(
            commitment.conversation, MessageKind.QUESTION, person=person, text=question, commitment=commitment, **fields
        )


def observe(commitment: Commitment, text: str, *, user: User) -> Message:
    """Stores what an operator has seen. The agent has no tool for this, so its own word is never evidence."""
    with commitment.conversation.locked():
        require_under_way(commitment)
        fields: dict[str, Any] = {"author": Speaker.of(user).name, "text": text, "commitment": commitment}
        return post(commitment.conversation, MessageKind.EVIDENCE, user=user, pending=True, **fields)


def reopen(commitment: Commitment) -> None:
    """Opens the commitment, from any state, and starts its heartbeats afresh."""
    commitment.wake_at = commitment.due_at or timezone.now() + UNDATED_DELAY
    commitment.heartbeats, commitment.reaction = 0, ""
    _set_state(commitment, State.OPEN)


def decline(commitment: Commitment) -> None:
    commitment.reaction = ""
    _set_state(commitment, State.DECLINED)


def complete(commitment: Commitment) -> None:
    commitment.reaction = reaction_topic.PLAIN_TICK
    _set_state(commitment, State.DONE)


def close(commitment: Commitment, *, done: bool, **fields: Any) -> Message:
    """Marks the commitment done, or drops it, on a person's word. Posts a message that says whose."""
    with commitment.conversation.locked():
        commitment.refresh_from_db()
        if commitment.state not in Commitment.UNSETTLED:
            raise ActionRefused(f"That commitment is {commitment.state} already.")
        if done:
            complete(commitment)
        else:
            _set_state(commitment, State.DECLINED if commitment.state == State.PROPOSED else State.DROPPED)
        text = f"{commitment.get_state_display()}: {commitment.text}"
        return post(commitment.conversation, MessageKind.CLOSED, text=text, commitment=commitment, **fields)


def close_as_said(commitment: Commitment, message: Message, *, done: bool) -> Message:
    """Closes the commitment because of what the message says, which only the person whom it is for can ask."""
    if message.kind != MessageKind.SAID or not message.is_from(commitment.speaker):
        raise ActionRefused(f"Only {commitment.person} can close that commitment, by saying so.")
    return close(commitment, done=done, author=message.author, user=message.user, reply_to=message)


def correct(commitment: Commitment, *, text: str, due_at: datetime | None, reopened: bool, user: User) -> None:
    """Saves an edit. A reworded proposal is put again, so nobody accepts words they have not seen."""
    with commitment.conversation.locked():
        commitment.refresh_from_db()
        reworded = text != commitment.text
        commitment.text, commitment.due_at = text, due_at
        commitment.save(update_fields=["text", "due_at"])
        commitment.conversation.mark_changed()
        if commitment.state == State.OPEN or (reopened and commitment.state in (State.DONE, State.DROPPED)):
            reopen(commitment)
        elif commitment.state == State.PROPOSED and reworded:
            withdraw_asks(commitment.conversation, message__commitment=commitment)
            fields: dict[str, Any] = {"text": text, "commitment": commitment, "user": user}
            post_ask(commitment.conversation, MessageKind.PROPOSAL, person=commitment.speaker, **fields)


def _set_state(commitment: Commitment, state: State) -> None:
    commitment.state = state
    commitment.save(update_fields=["state", "reaction", "wake_at", "heartbeats"])
    commitment.conversation.mark_changed(Q(commitment=commitment))
    withdraw_asks(commitment.conversation, message__commitment=commitment)


async def check_completion(work: Work) -> None:
    """Handles new evidence: decides whether it completes its commitment, and if so which emoji marks it."""
    if not (inputs := await work.step("evidence", partial(_evidence_so_far, work))):
        return
    commitment_id = work.message.commitment_id
    as_judged = Commitment.objects.filter(pk=commitment_id or 0, text=inputs["commitment"])

    def complete_if_met(result: PurposeResult) -> bool | None:
        if not result.action:
            return None
        if commitment := as_judged.filter(state__in=Commitment.UNDER_WAY).first():
            complete(commitment)
        return commitment is not None

    def add_reaction(result: PurposeResult) -> bool | None:
        if not result.action:
            return None
        return bool(as_judged.filter(state=State.DONE).update(reaction=reaction_topic.EMOJI[result.action]))

    if await work.decide(completion_check.PURPOSE, inputs, act=complete_if_met, commitment_id=commitment_id):
        topic = {"commitment": inputs["commitment"]}
        await work.decide(reaction_topic.PURPOSE, topic, act=add_reaction, commitment_id=commitment_id)


def _evidence_so_far(work: Work) -> dict[str, str] | None:
    """Returns the completion check's inputs, with all the evidence so far, since a task can be met in parts."""
    commitment = work.message.commitment
    if not (work.agent.commitments and commitment and commitment.state in Commitment.UNDER_WAY):
        return None
    evidence = commitment.messages.filter(kind=MessageKind.EVIDENCE, pk__lte=work.message.pk).order_by("-id")
    return {"commitment": commitment.text, "evidence": "\n".join(evidence.values_list("text", flat=True))}

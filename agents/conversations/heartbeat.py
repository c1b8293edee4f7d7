"""What an agent does unprompted: it works on commitments that are due, and dreams once a conversation is quiet."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.conversations import dreams, text_model
from agents.conversations.models import Commitment, Conversation, Memory, Message, MessageKind, MessageStatus
from agents.conversations.replying import write_reply
from agents.conversations.thread import ActionRefused, post
from agents.conversations.tools import permitted_kits
from agents.conversations.work import Work
from agents.finders.models import Run
from agents.models import Agent
from decisions.database import in_db_thread

QUIET = timedelta(minutes=10)
# The waits between a commitment's heartbeats. After the last it waits for a person, so as not to nag or spend for ever.
PAUSES = (timedelta(hours=1), timedelta(days=1))
MOST_PER_BEAT = 50


def beat(agents: QuerySet[Agent], *, quiet: timedelta = QUIET) -> list[Message]:
    """Queues work on due commitments, and dreams for quiet conversations. Returns the pending messages."""
    agents = agents.filter(archived=False)
    due = _due().filter(conversation__agent__in=agents.filter(commitments=True)).order_by("wake_at")
    started = [message for commitment in due[:MOST_PER_BEAT] if (message := _post_heartbeat(commitment))]
    dreaming = [agent for agent in agents.filter(dreaming=True) if text_model.heartbeat_model(agent)]
    for conversation in _ready_to_dream(dreaming, quiet)[:MOST_PER_BEAT]:
        with suppress(ActionRefused):
            started.append(dreams.start(conversation).message)
    return started


async def work_on(work: Work) -> None:
    """Has the text model work on a heartbeat's commitment, unless that was closed before the work began."""
    agent, begun = work.agent, bool(work.message.steps)
    commitment = await in_db_thread(Commitment.objects.filter(messages=work.message).first)()
    if commitment and (begun or (agent.commitments and commitment.state == Commitment.State.OPEN)):
        kits = await in_db_thread(permitted_kits)(agent, commitment.speaker)
        await write_reply(work, text_model.heartbeat_model(agent), kits, commitment.speaker)


def _due() -> QuerySet[Commitment]:
    busy = Message.objects.filter(Q(status=MessageStatus.PENDING) | Q(kind=MessageKind.RUN, run_status__in=Run.ACTIVE))
    due = Commitment.objects.filter(state=Commitment.State.OPEN, wake_at__lte=timezone.now())
    return due.exclude(messages__in=busy)


def _post_heartbeat(commitment: Commitment) -> Message | None:
    conversation = commitment.conversation
    again = commitment.heartbeats < len(PAUSES) and text_model.heartbeat_model(conversation.agent)
    wake_at = timezone.now() + PAUSES[commitment.heartbeats] if again else None
    with conversation.locked():
        if not _due().filter(pk=commitment.pk).update(wake_at=wake_at, heartbeats=commitment.heartbeats + 1):
            return None
        return post(conversation, MessageKind.HEARTBEAT, commitment=commitment, pending=True)


def _ready_to_dream(agents: list[Agent], quiet: timedelta) -> QuerySet[Conversation]:
    said = dreams.undreamed_messages().values("conversation")
    kept = Memory.objects.filter(dreamed=False).values("conversation")
    active = Message.objects.filter(Q(created_at__gt=timezone.now() - quiet) | Q(status=MessageStatus.PENDING))
    with_new_material = Conversation.objects.filter(Q(pk__in=said) | Q(pk__in=kept), agent__in=agents)
    return with_new_material.exclude(messages__in=active).select_related("agent").order_by("pk")

"""What an agent does unprompted: it works on commitments that are due, and dreams once a conversation is quiet."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.conversations import dreams, runs
from agents.conversations.errors import Refusal
from agents.conversations.models import Commitment, Conversation, Kind, Memory, Message, Status
from agents.conversations.thread import changing, post
from agents.conversations.turns import turn, writer
from agents.conversations.work import Work
from agents.models import Agent
from decisions.database import in_db_thread

QUIET = timedelta(minutes=10)
# After these it leaves the commitment alone until a person moves it on, so that it neither nags nor spends for ever.
PAUSES = (timedelta(hours=1), timedelta(days=1))
MOST_A_BEAT = 50


def beat(agents: QuerySet[Agent], *, quiet: timedelta = QUIET) -> list[Message]:
    """Only queues the work, and returns the messages that stand for it."""
    agents = agents.filter(archived=False)
    due = _due().filter(conversation__agent__in=agents.filter(commitments=True)).order_by("wake_at")
    started = [message for commitment in due[:MOST_A_BEAT] if (message := _wake(commitment))]
    dreamers = [agent for agent in agents.filter(dreaming=True) if writer.heartbeat_model(agent)]
    for conversation in _sleepy(dreamers, quiet)[:MOST_A_BEAT]:
        with suppress(Refusal):
            started.append(dreams.start(conversation).message)
    return started


async def work_on(work: Work) -> None:
    still_open = Commitment.objects.filter(pk=work.message.commitment_id or 0, state=Commitment.State.OPEN)
    if work.message.steps or (work.agent.commitments and await in_db_thread(still_open.exists)()):
        await turn.follow_up(work)


def _due() -> QuerySet[Commitment]:
    busy = Message.objects.filter(Q(status=Status.PENDING) | Q(kind=Kind.RUN, run_status__in=runs.UNDER_WAY))
    due = Commitment.objects.filter(state=Commitment.State.OPEN, wake_at__lte=timezone.now())
    return due.exclude(messages__in=busy)


def _wake(commitment: Commitment) -> Message | None:
    conversation = commitment.conversation
    again = commitment.heartbeats < len(PAUSES) and writer.heartbeat_model(conversation.agent)
    wake_at = timezone.now() + PAUSES[commitment.heartbeats] if again else None
    with changing(conversation.pk):
        if not _due().filter(pk=commitment.pk).update(wake_at=wake_at, heartbeats=commitment.heartbeats + 1):
            return None
        return post(conversation, Kind.HEARTBEAT, commitment=commitment, pending=True)


def _sleepy(agents: list[Agent], quiet: timedelta) -> QuerySet[Conversation]:
    said = dreams.undreamed_messages().values("conversation")
    kept = Memory.objects.filter(dreamed=False).values("conversation")
    awake = Message.objects.filter(Q(created_at__gt=timezone.now() - quiet) | Q(status=Status.PENDING))
    with_news = Conversation.objects.filter(Q(pk__in=said) | Q(pk__in=kept), agent__in=agents)
    return with_news.exclude(messages__in=awake).select_related("agent").order_by("pk")

"""Starting, cancelling and resuming a replay. The caller has checked that the person may."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F

from agents.models import Agent, Event
from agents.review.models import Replay, ReplayItem
from agents.review.replays.sources import destination_of
from agents.review.tasks import queue_replay
from decisions.models import Call
from decisions.routing import Route


@transaction.atomic
def start_replay(*, agent: Agent, calls: list[Call], source: str, route: Route, by: User, purpose: str = "") -> Replay:
    replay = Replay.objects.create(
        agent=agent,
        purpose=purpose,
        source=source,
        provider=route.provider,
        model=route.model,
        destination=destination_of(route),
        started_by=by.get_username(),
    )
    ReplayItem.objects.bulk_create(ReplayItem(replay=replay, original=call) for call in calls)
    Event.log(by, "started a replay", f"{replay}: {len(calls)} calls to {route.provider}, {route.model}", agent=agent)
    queue_replay(replay.pk)
    return replay


@transaction.atomic
def cancel_replay(replay: Replay, *, by: User) -> None:
    active = Replay.objects.filter(pk=replay.pk, status__in=Replay.ACTIVE)
    if active.update(status=Replay.Status.CANCELLED, epoch=F("epoch") + 1):
        Event.log(by, "cancelled a replay", str(replay), agent=replay.agent)


@transaction.atomic
def resume_replay(replay: Replay, *, by: User) -> None:
    stopped = Replay.objects.filter(pk=replay.pk, status__in=[Replay.Status.FAILED, Replay.Status.CANCELLED])
    if stopped.update(status=Replay.Status.QUEUED, error=""):
        replay.items.filter(state=ReplayItem.State.WAITING).update(attempts=0)
        Event.log(by, "resumed a replay", str(replay), agent=replay.agent)
        queue_replay(replay.pk)

"""Starts and stops a replay, and carries it out one recorded call at a time. A replay writes no verdicts."""

import asyncio
from contextlib import suppress
from functools import partial

from django.contrib.auth.models import User
from django.db import transaction

from agents.background.lease import Lease
from agents.background.models import WrongStatus
from agents.ledger.names import is_by_position
from agents.models import Agent, Event
from agents.review.copies import REPLAY, ask_with_copy, asked_in
from agents.review.models import Replay, ReplayItem
from agents.review.replays.comparison import total_cost
from agents.review.replays.lessons import Lessons
from agents.review.replays.planning import split_for
from agents.review.replays.sources import route_to
from decisions.database import in_db_thread
from decisions.errors import CallFailed, ErrorKind, NoRoute, is_our_interruption
from decisions.models import Call
from decisions.routing import Route, destination_of

FAILURES_IN_A_ROW = 5
State = ReplayItem.State


@transaction.atomic
def start_replay(*, agent: Agent, calls: list[Call], source: str, route: Route, by: User, purpose: str = "") -> Replay:
    """Queues a replay. Here and in cancelling and resuming, the caller has checked that the person may."""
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
    replay.job.enqueue()
    return replay


def cancel_replay(replay: Replay, *, by: User) -> None:
    with suppress(WrongStatus), transaction.atomic():
        replay.cancel()
        Event.log(by, "cancelled a replay", str(replay), agent=replay.agent)


def resume_replay(replay: Replay, *, by: User) -> None:
    with suppress(WrongStatus), transaction.atomic():
        replay.resume()
        Event.log(by, "resumed a replay", str(replay), agent=replay.agent)


async def replay_waiting_items(lease: Lease[Replay]) -> None:
    """Replays each call that is still waiting, and ends the replay. What it raises is for the lease to deal with."""
    # One that has failed before has a call, and goes last, so that a few that always fail cannot hold up the rest.
    waiting = ReplayItem.objects.filter(replay=lease.row, state=State.WAITING).order_by("calls", "pk")
    failures, lessons = 0, await in_db_thread(Lessons.for_source)(lease.row.source)
    while item := await in_db_thread(waiting.select_related("original", "replay__agent").first)():
        await _replay(lease, item, await _agreed_route(item.replay), lessons)
        await in_db_thread(_save)(lease, item)
        failures = failures + 1 if item.state == State.FAILED else 0
        if failures == FAILURES_IN_A_ROW:
            await in_db_thread(lease.fail)(f"{failures} calls in a row failed. {item.reason}")
            return
    await in_db_thread(_end)(lease)


def _end(lease: Lease[Replay]) -> None:
    items = lease.row.items
    failed = items.filter(state=State.FAILED).last()
    if failed and not items.filter(state=State.ANSWERED).exists():
        lease.fail(f"No call was answered. {failed.reason}")
    else:
        lease.set(status=Replay.Status.FINISHED)


async def _agreed_route(replay: Replay) -> Route:
    """Returns the source's route, or raises NoRoute if it no longer leads where the replay's author agreed."""
    if replay.agent.archived:
        raise NoRoute("The agent has been archived.")
    route = await route_to(replay.source, replay.agent)
    if destination_of(route) != replay.destination:
        raise NoRoute("The source's settings changed after the replay was started, so nothing more was sent.")
    return route


async def _replay(lease: Lease[Replay], item: ReplayItem, route: Route, lessons: Lessons) -> None:
    """Asks one call again and fills in its item, unsaved. Raises only what concerns the whole replay."""
    asked = await in_db_thread(asked_in)(item.original)
    if asked and route.builtin:
        asked = await in_db_thread(lessons.put_on)(item.original, asked)
    pieces = await asyncio.to_thread(split_for, route, asked) if asked else []
    if not (asked and pieces):
        item.state = State.SKIPPED
        item.reason = "It is past this source's limits, however it is split." if asked else "Its body had been pruned."
        return
    by_position = is_by_position(item.original.answers)
    send = partial(ask_with_copy, purpose=REPLAY, cause=item.replay.cause, route=route, foreign_names=by_position)
    calls: list[Call] = []
    for piece in pieces:
        # This raises if the replay has been cancelled, so that nothing further is sent.
        await in_db_thread(lease.set)(status=Replay.Status.RUNNING)
        try:
            calls.append(await send(item.replay.agent.asker, piece, copy_of=item.original))
        except CallFailed as failure:
            if failure.kind is ErrorKind.SPEND_CAP or is_our_interruption(failure):
                raise
            item.state, item.reason, item.calls = State.FAILED, str(failure), [failure.call_id]
            return
    names = [name for piece in pieces for name in piece.questions]
    answers = dict(zip(names, [answer for call in calls for answer in call.answers], strict=True))
    if lessons.on_trial and not any("lesson" in answer or "screened" in answer for answer in answers.values()):
        raise NoRoute("The built-in model answered without the lesson, which has gone stale or been deleted.")
    item.state, item.answers = State.ANSWERED, [answers.get(name) for name in asked.questions]
    item.calls, item.served_model = [call.pk for call in calls], calls[-1].served_model
    item.latency_ms, item.cost = sum(call.latency_ms or 0 for call in calls), total_cost(calls)


def _save(lease: Lease[Replay], item: ReplayItem) -> None:
    with lease.commit() as replay:
        replay.interruptions = 0
        item.save()

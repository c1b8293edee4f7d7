"""Carries out a replay, one recorded call at a time. It writes calls and its own results, and no verdict."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from agents.ledger.recorded import Asked
from agents.review.copies import REPLAY, ask_again
from agents.review.models import Replay, ReplayItem
from agents.review.replays.planning import asked_in, split_for
from agents.review.replays.sources import destination_of, route_to
from decisions.database import in_db_thread
from decisions.errors import CallFailed, DecisionError, ErrorKind, ModelLoading, NoRoute, is_our_interruption
from decisions.maintenance import fail_pending_calls_of
from decisions.models import Call
from decisions.routing import Route

PAUSE_SECONDS = 1
MAX_ATTEMPTS = 4
FAILURES_IN_A_ROW = 5
State = ReplayItem.State


class Superseded(Exception):
    """The replay was cancelled or taken over."""


@dataclass(frozen=True)
class Hold:
    """Every write names the epoch, so a worker that has been replaced writes nothing."""

    replay_id: int
    epoch: int

    @classmethod
    @transaction.atomic
    def take(cls, replay_id: int) -> "Hold | None":
        if not Replay.objects.filter(pk=replay_id, status__in=Replay.ACTIVE).update(epoch=F("epoch") + 1):
            return None
        replay = Replay.objects.get(pk=replay_id)
        fail_pending_calls_of(replay.cause)
        return cls(replay_id, replay.epoch)

    @property
    def _row(self) -> QuerySet[Replay]:
        return Replay.objects.filter(pk=self.replay_id, epoch=self.epoch)

    def next_item(self) -> ReplayItem | None:
        if not self._row.exists():
            raise Superseded
        waiting = ReplayItem.objects.filter(replay=self.replay_id, state=State.WAITING)
        return waiting.select_related("original", "replay__agent").first()

    @transaction.atomic
    def save(self, item: ReplayItem, **fields: Any) -> None:
        if not self._row.update(status=Replay.Status.RUNNING):
            raise Superseded
        ReplayItem.objects.filter(pk=item.pk).update(**fields)

    def end(self, error: str = "") -> None:
        self._row.update(status=Replay.Status.FAILED if error else Replay.Status.FINISHED, error=error)


async def carry_out(replay_id: int) -> None:
    """Safe to call for any replay, any number of times."""
    if hold := await in_db_thread(Hold.take)(replay_id):
        with suppress(Superseded):
            await in_db_thread(hold.end)(await _replay_all(hold))


async def _replay_all(hold: Hold) -> str:
    """Returns why it stopped short, if it did."""
    failures = 0
    while item := await in_db_thread(hold.next_item)():
        try:
            result = await _replay(hold, item, await _agreed_route(item.replay))
        except DecisionError as error:
            if not (isinstance(error, ModelLoading) or is_our_interruption(error)):
                return str(error)
            await asyncio.sleep(PAUSE_SECONDS)
            continue
        await in_db_thread(hold.save)(item, **result)
        failures = failures + 1 if result["state"] == State.FAILED else 0
        if failures == FAILURES_IN_A_ROW:
            return f"{failures} calls in a row failed. {result['reason']}"
    return ""


async def _agreed_route(replay: Replay) -> Route:
    if replay.agent.archived:
        raise NoRoute("The agent has been archived.")
    route = await route_to(replay.source, replay.agent)
    if destination_of(route) != replay.destination:
        raise NoRoute("The source's settings changed after the replay was started, so nothing more was sent.")
    return route


async def _replay(hold: Hold, item: ReplayItem, route: Route) -> dict[str, Any]:
    """The item's new fields. Raises what concerns the whole replay, or calls for another attempt."""
    if item.attempts >= MAX_ATTEMPTS:
        return {"state": State.FAILED, "reason": f"It was interrupted {item.attempts} times."}
    await in_db_thread(hold.save)(item, attempts=item.attempts + 1)
    asked = await in_db_thread(asked_in)(item.original)
    if asked is None:
        return {"state": State.SKIPPED, "reason": "Its body had been pruned."}
    pieces = await asyncio.to_thread(split_for, route, asked)
    if not pieces:
        return {"state": State.SKIPPED, "reason": "It is past this source's limits, however it is split."}
    calls = []
    for piece in pieces:
        try:
            calls.append(await _ask(item, piece, route))
        except CallFailed as failure:
            if failure.kind is ErrorKind.SPEND_CAP or is_our_interruption(failure):
                raise
            return {"state": State.FAILED, "reason": str(failure), "calls": [failure.call_id]}
        if piece is not pieces[-1]:
            await in_db_thread(hold.next_item)()
    return _answered(asked, pieces, calls)


async def _ask(item: ReplayItem, piece: Asked, route: Route) -> Call:
    replay, original = item.replay, item.original
    by_position = any(answer["id"].startswith("#") for answer in original.answers)
    decision = await ask_again(
        original, replay.agent.asker, piece, purpose=REPLAY, cause=replay.cause, route=route, foreign_names=by_position
    )
    return decision.call


def _answered(asked: Asked, pieces: list[Asked], calls: list[Call]) -> dict[str, Any]:
    answers = {
        name: answer
        for piece, call in zip(pieces, calls, strict=True)
        for name, answer in zip(piece.questions, call.answers, strict=True)
    }
    costs = [call.cost for call in calls if call.cost is not None]
    return {
        "state": State.ANSWERED,
        "answers": [answers.get(name) for name in asked.questions],
        "calls": [call.pk for call in calls],
        "served_model": calls[-1].served_model,
        "latency_ms": sum(call.latency_ms or 0 for call in calls),
        "cost": sum(costs, Decimal(0)) if len(costs) == len(calls) else None,
    }

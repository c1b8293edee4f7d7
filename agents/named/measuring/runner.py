"""Starts and stops a measurement, and carries it out one example at a time."""

from contextlib import suppress
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from agents.background.lease import Lease, carry_out
from agents.background.models import WrongStatus
from agents.models import Event
from agents.named.asking import ask
from agents.named.examples import store
from agents.named.measuring.planning import Plan, applied_lessons
from agents.named.models import Example, MeasuredExample, Measurement, Version
from decisions.database import in_db_thread
from decisions.door import Decision
from decisions.errors import CallFailed, ErrorKind, NoRoute, is_our_interruption
from decisions.routing import Route, destination_of, route_for

LEDGER_PURPOSE = "measure"
FAILURES_IN_A_ROW = 5
State = MeasuredExample.State


@transaction.atomic
def create(plan: Plan, *, by: User | None) -> Measurement:
    """Stores a measurement for a worker, or the caller, to carry out. The caller has checked that the person may."""
    decision, route = plan.version.decision, plan.route
    still_there = set(store.locked(decision).values_list("pk", flat=True))
    measurement = plan.version.measurements.create(
        provider=route.provider,
        model=route.model,
        destination=destination_of(route),
        lessons=plan.lessons,
        fitted=plan.fitted,
        started_by=by.get_username() if by else "",
    )
    chosen = [each for each in plan.chosen if each.example.pk in still_there]
    items = (MeasuredExample(measurement=measurement, example=example, labels=labels) for example, labels in chosen)
    MeasuredExample.objects.bulk_create(items, batch_size=store.BATCH)
    detail = f"{plan.version}: {len(chosen):,} examples to {route.provider}, {route.model}"
    Event.log(by, "started a measurement", detail, agent=decision.agent)
    return measurement


@transaction.atomic
def start(plan: Plan, *, by: User) -> Measurement:
    """Queues a measurement. If the decision has one under way, as from another tab, it returns that instead."""
    store.lock(plan.version.decision)
    if running := under_way(plan.version):
        return running
    measurement = create(plan, by=by)
    measurement.job.enqueue()
    return measurement


def under_way(version: Version) -> Measurement | None:
    return Measurement.objects.filter(Measurement.UNFINISHED, version__decision=version.decision_id).first()


def cancel(measurement: Measurement, *, by: User | None) -> bool:
    """Returns whether it had yet to stop."""
    with suppress(WrongStatus), transaction.atomic():
        measurement.cancel()
        Event.log(by, "cancelled a measurement", str(measurement), agent=measurement.version.decision.agent)
        return True
    return False


def resume(measurement: Measurement, *, by: User) -> bool:
    """Returns whether it had stopped with something left to ask."""
    with suppress(WrongStatus), transaction.atomic():
        measurement.resume()
        Event.log(by, "resumed a measurement", str(measurement), agent=measurement.version.decision.agent)
        return True
    return False


async def carry_out_measurement(measurement_id: int) -> None:
    await carry_out(Measurement, measurement_id, _ask_waiting_examples)


def answers_of(decision: Decision) -> dict[str, Any]:
    """Returns what `MeasuredExample.answers` holds."""
    return {name: [answer.choice, answer.probability] for name, answer in decision.answers.items()}


async def _ask_waiting_examples(lease: Lease[Measurement]) -> None:
    """Asks about each example that is still waiting, and ends the measurement. The lease deals with what it raises."""
    await in_db_thread(lease.set)(status=Measurement.Status.RUNNING)
    await in_db_thread(store.remove_spare_bodies)([lease.row.pk])
    failures = 0
    while item := await in_db_thread(_next_item)(lease.row):
        await _ask(item)
        await in_db_thread(_save)(lease, item)
        failures = failures + 1 if item.state == State.FAILED else 0
        if failures == FAILURES_IN_A_ROW:
            await in_db_thread(lease.fail)(f"{failures} calls in a row failed. {item.reason}")
            return
    await in_db_thread(_end)(lease)


def _next_item(measurement: Measurement) -> MeasuredExample | None:
    waiting = measurement.items.filter(state=State.WAITING).order_by("pk").values_list("pk", flat=True)
    # One that has failed before has a call, and goes last, so that a few that always fail cannot hold up the rest.
    first = waiting.filter(call=None).first() or waiting.first()
    fresh = MeasuredExample.objects.select_related("example", "measurement__version__decision__agent")
    return fresh.filter(pk=first).first() if first else None


async def _agreed_route(measurement: Measurement) -> Route:
    """Returns the agent's route. Raises NoRoute if its answers would no longer belong with the earlier ones."""
    agent = measurement.version.decision.agent
    if agent.archived:
        raise NoRoute("The agent has been archived.")
    route = await route_for(agent.asker, patient=True)
    if destination_of(route) != measurement.destination:
        raise NoRoute("The agent's route changed after the measurement was started, so nothing more was sent.")
    if applied_lessons(measurement.version, route) != measurement.lessons:
        raise NoRoute("A lesson was applied or undone after the measurement was started. Start another.")
    return route


async def _ask(item: MeasuredExample) -> None:
    """Asks about one example and fills in its item, unsaved. Raises only what concerns the whole measurement."""
    measurement, version = item.measurement, item.measurement.version
    if item.example is None:
        item.state, item.reason = State.SKIPPED, "The example was deleted before its turn."
        return
    route, asker = await _agreed_route(measurement), version.decision.agent.asker
    try:
        decision = await ask(
            asker, version, item.example.state, cause=measurement.cause, route=route, purpose=LEDGER_PURPOSE
        )
    except CallFailed as failure:
        if failure.kind is ErrorKind.SPEND_CAP or is_our_interruption(failure):
            raise
        too_long = failure.kind is ErrorKind.TOO_LARGE
        item.state, item.call_id = State.SKIPPED if too_long else State.FAILED, failure.call_id
        item.reason = "The text is too long for this route." if too_long else str(failure)
    else:
        item.state, item.call_id, item.answers = State.ANSWERED, decision.call.pk, answers_of(decision)
    finally:
        # The example may have gone after it was read and before the call's body was written.
        if not await in_db_thread(Example.objects.filter(pk=item.example.pk).exists)():
            await in_db_thread(store.remove_spare_bodies)([measurement.pk])


def _save(lease: Lease[Measurement], item: MeasuredExample) -> None:
    with lease.commit() as measurement:
        measurement.interruptions = 0
        item.save(update_fields=["state", "reason", "call", "answers"])


def _end(lease: Lease[Measurement]) -> None:
    items = lease.row.items.order_by("pk")
    if items.filter(state=State.ANSWERED).exists():
        lease.set(status=Measurement.Status.FINISHED)
    else:
        lease.fail(f"No example was answered. {items.values_list('reason', flat=True).last() or ''}".strip())

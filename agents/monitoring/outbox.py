"""Queues deliveries. Each is a row written in its caller's transaction, so it exists only if what it reports does."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from agents.monitoring.models import Alert, Delivery, Webhook
from agents.review.models import Label
from agents.runs.models import Run
from agents.sealing.status import NoCheckpoint, Status

KEPT_FOR = timedelta(days=30)


def report_alert(alert: Alert) -> None:
    kind = Delivery.Type.ALERT_CLEARED if alert.cleared_at else Delivery.Type.ALERT_FIRED
    _queue(Webhook.objects.filter(alerts=True), kind, str(alert), {"alert": alert.pk})


def report_run(*, run: Run, **signal: object) -> None:
    facts = {
        "id": run.pk,
        "status": run.status,
        "ended_by": run.ended_by,
        "turns": run.turn_count,
        "seconds": round(run.seconds, 3),
        "cost": None if run.cost is None else float(run.cost),
    }
    _queue(Webhook.objects.filter(runs=True), Delivery.Type(f"run.{run.status}"), str(run), facts, run.agent_id)


def report_answer(*, label: Label, **signal: object) -> None:
    """Reports a label that answers a case which waited for a person, in whichever lane, or changes such an answer."""
    verdict, call = label.verdict, label.verdict.call
    if call.version_id is None or verdict.accepted:
        return
    *earlier, _ = verdict.labels.all()
    reported = call.reported_outcomes.filter(question=verdict.question)
    waited = not reported.filter(created_at__lt=(earlier or [label])[0].created_at).exists()
    if waited and not (earlier and earlier[-1].option == label.option):
        _queue(
            Webhook.objects.filter(cases=True),
            Delivery.Type.CASE_ANSWERED,
            str(call),
            {"label": label.pk},
            call.agent_id,
        )


@transaction.atomic
def report_checkpoint() -> None:
    """Queues the newest seal's checkpoint for each webhook that has had none today, by UTC."""
    about = str(timezone.now().date())
    # The lock comes first, so that the query after it sees what another worker has just queued.
    wanting = [webhook.pk for webhook in Webhook.objects.filter(checkpoints=True).select_for_update(no_key=True)]
    served = Delivery.objects.filter(webhook__in=wanting, about=about).values("webhook")
    if due := Webhook.objects.filter(pk__in=wanting).exclude(pk__in=served):
        with suppress(NoCheckpoint):
            checkpoint = Status().checkpoint()
            _queue(due, Delivery.Type.CHECKPOINT, about, {"seal": checkpoint.number, "checkpoint": str(checkpoint)})


def queue_test(webhook: Webhook) -> Delivery:
    return webhook.deliveries.create(type=Delivery.Type.TEST, about=str(webhook), facts={"webhook": webhook.pk})


def send_again(deliveries: QuerySet[Delivery]) -> int:
    """Queues these to be sent now, with a new round of attempts, and returns how many there were."""
    return deliveries.update(status=Delivery.Progress.WAITING, attempts=0, due_at=Now())


def prune() -> None:
    old = Now() - KEPT_FOR
    Delivery.objects.filter(created_at__lt=old, due_at__lt=old).delete()


def _queue(
    webhooks: QuerySet[Webhook], kind: Delivery.Type, about: str, facts: dict[str, Any], agent_id: int | None = None
) -> None:
    if ids := [webhook.pk for webhook in webhooks]:
        # Without this lock, deleting a webhook at the same moment would fail the caller's commit on the foreign key.
        locked = Webhook.objects.raw("SELECT id FROM monitoring_webhook WHERE id = ANY(%s) FOR KEY SHARE", [ids])
        Delivery.objects.bulk_create(
            Delivery(webhook=webhook, type=kind, about=about, facts=facts, agent_id=agent_id) for webhook in locked
        )

"""
Sends the deliveries that are due, signed as Standard Webhooks lays down.

Each webhook gets one request at a time, whatever the number of workers, and none waits for another's receiver.
If a worker dies while it sends, the same message goes again once its hold has run out.
"""

import asyncio
import time
from datetime import timedelta
from typing import NamedTuple

import standardwebhooks
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from agents.monitoring.models import Delivery, Webhook
from agents.monitoring.payloads import body_of
from decisions.database import in_db_thread
from decisions.errors import CallFailed
from decisions.providers.transport import exchange
from decisions.secrets import UnreadableKey, unseal

DEADLINE_SECONDS = 10
HELD_FOR = timedelta(seconds=3 * DEADLINE_SECONDS)
# A job sends for no longer than this, so that it frees its slot. The next one goes on.
ROUND_SECONDS = 5
# Between one attempt and the next.
WAITS = [timedelta(minutes=minutes) for minutes in (1 / 6, 1, 5, 30, 2 * 60, 5 * 60, 10 * 60, 24 * 60)]
UNREADABLE = "Its URL or secret was sealed under another secret key. Enter the URL again, and make a new secret."


class Result(NamedTuple):
    """What came of one attempt. It succeeded if there is no `error`."""

    error: str = ""
    http_status: int | None = None
    retry_after: float | None = None


async def send_due() -> None:
    webhooks = await in_db_thread(lambda: [each for each in Webhook.objects.all() if _due(each).exists()])()
    outcomes = await asyncio.gather(*(_send_to(webhook.pk) for webhook in webhooks), return_exceptions=True)
    for outcome in filter(None, outcomes):
        raise outcome


async def _send_to(webhook_id: int) -> None:
    """Stops at a failure, so that a receiver which is down is not sent its whole backlog at once."""
    until = time.monotonic() + ROUND_SECONDS
    while time.monotonic() < until and (delivery := await _claim(webhook_id)):
        result = await _attempt(delivery)
        await _record(delivery, result)
        if result.error:
            return


def _due(webhook: Webhook) -> QuerySet[Delivery]:
    """A paused webhook gets only tests. Those are about the webhook itself, so an index finds them in any backlog."""
    waiting = webhook.deliveries.filter(status=Delivery.Progress.WAITING)
    earlier = waiting.filter(about=OuterRef("about"), pk__lt=OuterRef("pk"))
    due = waiting.filter(~Exists(earlier), due_at__lte=Now())
    return due.filter(about=str(webhook)) if webhook.paused else due


@in_db_thread
@transaction.atomic
def _claim(webhook_id: int) -> Delivery | None:
    """Holds and returns the webhook's next delivery, unless another worker is sending to it."""
    webhook = Webhook.objects.filter(pk=webhook_id).select_for_update(no_key=True, skip_locked=True).first()
    if webhook is None or webhook.deliveries.filter(held_until__gt=Now()).exists():
        return None
    if delivery := _due(webhook).order_by("due_at", "pk").first():
        # Moving it back in the queue lets the others go first, should this attempt never be recorded.
        webhook.deliveries.filter(pk=delivery.pk).update(held_until=Now() + HELD_FOR, due_at=Now())
        return Delivery.objects.select_related("webhook", "agent").get(pk=delivery.pk)
    return None


async def _attempt(delivery: Delivery) -> Result:
    try:
        url, secret = unseal(delivery.webhook.sealed_url), unseal(delivery.webhook.sealed_secret)
    except UnreadableKey:
        return Result(UNREADABLE)
    body, now = await in_db_thread(body_of)(delivery), timezone.now()
    headers = {
        "User-Agent": "Meshsite",
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(secret).sign(delivery.message_id, now, body),
    }
    try:
        reply = await exchange(
            url, key="", deadline=DEADLINE_SECONDS, body=body, headers=headers, status_only=True, peer="receiver"
        )
    except CallFailed as error:
        return Result(str(error))
    if 200 <= reply.status < 300:
        return Result(http_status=reply.status)
    advice = " Redirects are not followed, so enter the final URL." if 300 <= reply.status < 400 else ""
    return Result(f"The receiver answered {reply.status}.{advice}", reply.status, reply.retry_after)


@in_db_thread
def _record(delivery: Delivery, result: Result) -> None:
    changes: dict[str, object] = {"error": result.error, "http_status": result.http_status, "attempted_at": Now()}
    if not result.error:
        changes["status"] = Delivery.Progress.DELIVERED
    elif delivery.attempts >= len(WAITS) or delivery.type == Delivery.Type.TEST:
        changes["status"] = Delivery.Progress.FAILED
    else:
        asked_for = timedelta(seconds=min(result.retry_after or 0, WAITS[-1].total_seconds()))
        changes["due_at"] = Now() + max(WAITS[delivery.attempts], asked_for)
    still_ours = Delivery.objects.filter(pk=delivery.pk, held_until=delivery.held_until)
    still_ours.update(attempts=delivery.attempts + 1, held_until=None, **changes)

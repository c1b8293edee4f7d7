"""What an administrator can do with a webhook, from a page or the API. Call these in a transaction."""

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from agents.access import require_administrator
from agents.models import Event
from agents.monitoring import outbox
from agents.monitoring.models import Delivery, Webhook


def webhook_for(user: User, id: int, *, lock: bool = False) -> Webhook:
    require_administrator(user)
    return get_object_or_404(Webhook.objects.select_for_update() if lock else Webhook.objects.all(), pk=id)


def replace_secret(webhook: Webhook, *, by: User) -> str:
    secret = webhook.renew_secret()
    webhook.save(update_fields=["sealed_secret"])
    Event.log(by, "replaced a webhook's secret", str(webhook))
    return secret


def send_test(webhook: Webhook, *, by: User) -> Delivery:
    Event.log(by, "tested a webhook", str(webhook))
    return outbox.queue_test(webhook)


def undelivered(webhook: Webhook) -> QuerySet[Delivery]:
    return webhook.deliveries.exclude(status=Delivery.Progress.DELIVERED).exclude(type=Delivery.Type.TEST)


def send_again(webhook: Webhook, delivery_id: int | None = None, *, by: User) -> int:
    """Queues one delivery again or, without an id, all the undelivered ones. Returns how many."""
    if delivery_id is None:
        chosen = undelivered(webhook)
    else:
        chosen = webhook.deliveries.filter(pk=get_object_or_404(webhook.deliveries, pk=delivery_id).pk)
    if count := outbox.send_again(chosen):
        which = f"{count:,} undelivered" if delivery_id is None else f"delivery {delivery_id}"
        Event.log(by, "sent deliveries again", f"{webhook}: {which}")
    return count


def delete(webhook: Webhook, *, by: User) -> None:
    Event.log(by, "deleted a webhook", str(webhook))
    webhook.delete()

"""Webhooks, alerts and calls for the tests of monitoring."""

from asgiref.sync import async_to_sync
from django.utils import timezone

from agents.monitoring import sending
from agents.monitoring.models import Alert, Webhook
from decisions.models import Call
from decisions.secrets import seal

send_due = async_to_sync(sending.send_due)


def make_webhook(url, **topics):
    webhook = Webhook(sealed_url=seal(url), **topics)
    webhook.secret = webhook.renew_secret()
    webhook.save()
    return webhook


def with_monitoring(agent):
    """Makes an open alert and a failed delivery of it. The webhook is paused, so that no worker sends anything."""
    alert, _ = Alert.objects.get_or_create(kind="cap", agent=agent, figures={"spent": 0.95, "cap": 1})
    webhook = make_webhook("http://127.0.0.1:9/hook", paused=True)
    failed = {"status": "failed", "attempts": 9, "error": "The receiver answered 500."}
    delivery = webhook.deliveries.create(type="alert.fired", about=str(alert), facts={"alert": alert.pk}, **failed)
    return {"alert": alert.pk, "webhook": webhook.pk, "hook": f"webhooks/{webhook.pk}", "delivery": delivery.pk}


def calls(agent, count, **fields):
    usual = {"purpose": "gateway", "outcome": "answered", "requested_model": "latest", "served_model": "one"}
    usual |= {"error_kind": "timeout", "served_model": ""} if fields.get("outcome") == "failed" else {}
    made = (Call(agent=agent, abandoned_after=timezone.now(), **usual | fields) for _ in range(count))
    return Call.objects.bulk_create(made)

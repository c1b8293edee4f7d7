"""Fires and clears alerts. Whatever changes one holds the lock on the rules, so each change happens once."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from agents.models import Event
from agents.monitoring import outbox
from agents.monitoring.checks import Checks, Reading
from agents.monitoring.models import Alert, AlertRules, ExpectedModel

CALM_FOR = timedelta(minutes=5)
KEPT_FOR = timedelta(days=365)


@transaction.atomic
def check() -> None:
    """Runs every check, and fires and clears what its readings call for."""
    for kind, readings in Checks(AlertRules.locked()).readings().items():
        still_open = {alert.key: alert for alert in Alert.objects.filter(kind=kind, cleared_at=None)}
        for reading in readings or []:
            if alert := still_open.pop(reading.key, None):
                _follow(alert, reading)
            elif reading.bad:
                fired = Alert.objects.create(kind=kind, key=reading.key, agent=reading.agent, figures=reading.figures)
                outbox.report_alert(fired)
        for alert in still_open.values():
            _clear(alert, Alert.Ending.TURNED_OFF if readings is None else Alert.Ending.NOTHING_TO_JUDGE)


@transaction.atomic
def acknowledge(alert: Alert, *, by: User) -> None:
    """Takes an open alert out of the masthead. If it is about another model, this accepts that model and clears it."""
    AlertRules.locked()
    alert.refresh_from_db()
    if alert.cleared_at or alert.acknowledged_by:
        return
    alert.acknowledged_by = by.get_username()
    alert.save(update_fields=["acknowledged_by"])
    Event.log(by, "acknowledged an alert", f"{alert}: {alert.get_kind_display()}")
    if alert.kind == Alert.Kind.MODEL:
        requested, served = alert.figures["requested_model"], alert.figures["served_model"]
        ExpectedModel.objects.get_or_create(requested=requested, served=served)
        _clear(alert, Alert.Ending.ACCEPTED)


def prune() -> None:
    Alert.objects.filter(cleared_at__lt=timezone.now() - KEPT_FOR).delete()


def _follow(alert: Alert, reading: Reading) -> None:
    now = timezone.now()
    calm_since = (alert.calm_since or now) if reading.well else None
    # A verification is no sample, so one that passes is enough.
    if calm_since and (alert.kind == Alert.Kind.VERIFICATION or now - calm_since >= CALM_FOR):
        _clear(alert, Alert.Ending.RECOVERED)
    elif calm_since != alert.calm_since:
        alert.calm_since = calm_since
        alert.save(update_fields=["calm_since"])


def _clear(alert: Alert, ending: Alert.Ending) -> None:
    alert.cleared_at, alert.ending = timezone.now(), ending
    alert.save(update_fields=["cleared_at", "ending"])
    outbox.report_alert(alert)

"""Reads and changes the installation's threshold for each purpose."""

from django.contrib.auth.models import User
from django.db import transaction

from agents.conversations.purposes.registry import PURPOSES
from agents.models import Event
from decisions.models import DecisionSettings


def threshold_of(name: str) -> float:
    return float(DecisionSettings.load().thresholds.get(name, PURPOSES[name].threshold))


@transaction.atomic
def set_threshold(user: User | None, name: str, value: float) -> None:
    """Saves and logs a threshold, without checking access. Raises KeyError or ValueError for a bad name or value."""
    default = PURPOSES[name].threshold
    if not 0 <= value <= 1:
        raise ValueError("A threshold is between 0 and 1.")
    settings = DecisionSettings.objects.select_for_update().get(pk=DecisionSettings.load().pk)
    before = settings.thresholds.pop(name, default)
    if value == before:
        return
    if value != default:
        settings.thresholds[name] = value
    settings.save(update_fields=["thresholds"])
    Event.log(user, "changed a threshold", f"{name}: {before:g} to {value:g}")

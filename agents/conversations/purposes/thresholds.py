"""
Reads and changes the installation's threshold for each purpose.

A purpose has two defaults, because a lesson changes what a probability means: one for answers that a lesson gave, and
one for all others. A threshold that an administrator has chosen takes the place of both.
"""

from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction

from agents.conversations.purposes.lessons import Installation, Standing
from agents.conversations.purposes.registry import PURPOSES
from agents.conversations.purposes.shape import Purpose
from agents.conversations.purposes.shipped import shipped
from agents.models import Event
from agents.teaching import lock_settings, use_shipped
from decisions.models import DecisionSettings
from decisions.questions import Answers


class Thresholds(NamedTuple):
    """What a purpose's answer must reach without a lesson, and with one."""

    untaught: float
    taught: float

    @classmethod
    def default(cls, purpose: Purpose) -> "Thresholds":
        entry = shipped().get(purpose.name)
        return cls(purpose.threshold, entry.threshold if entry else purpose.threshold)

    @classmethod
    def of(cls, purpose: Purpose, settings: DecisionSettings) -> "Thresholds":
        chosen = settings.thresholds.get(purpose.name)
        return cls.default(purpose) if chosen is None else cls(float(chosen), float(chosen))

    def for_answers(self, answers: Answers) -> float:
        """Goes by what really answered, since the built-in model passes over a lesson that is stale."""
        return self.taught if any(answer.lesson for answer in answers.values()) else self.untaught

    def for_standing(self, standing: Standing) -> float:
        return self.taught if standing.taught else self.untaught


def threshold_of(name: str) -> float:
    """Returns the threshold that the purpose's next decision can be expected to face."""
    return _in_force(PURPOSES[name], Installation.now())


def all_thresholds() -> dict[str, float]:
    installation = Installation.now()
    return {name: _in_force(purpose, installation) for name, purpose in PURPOSES.items()}


def _in_force(purpose: Purpose, installation: Installation) -> float:
    return Thresholds.of(purpose, installation.settings).for_standing(installation.standing_of(purpose))


@transaction.atomic
def set_threshold(user: User | None, name: str, value: float) -> None:
    """Saves and logs a threshold, without checking access. Raises KeyError or ValueError for a bad name or value."""
    purpose = PURPOSES[name]
    if not 0 <= value <= 1:
        raise ValueError("A threshold is between 0 and 1.")
    settings = lock_settings()
    default = Thresholds.default(purpose).for_standing(Installation.now().standing_of(purpose))
    before = settings.thresholds.pop(name, default)
    if value == before:
        return
    if value != default:
        settings.thresholds[name] = value
    settings.save(update_fields=["thresholds"])
    Event.log(user, "changed a threshold", f"{name}: {before:g} to {value:g}")


@transaction.atomic
def take_up_shipped(user: User | None, name: str) -> bool:
    """
    Puts a purpose on the shipped lesson that it had set aside, with the default thresholds, and logs both. Returns
    False, and changes nothing, if it has a lesson already. The caller checks access.
    """
    settings = lock_settings()
    if Installation.now().standing_of(PURPOSES[name]) is not Standing.SET_ASIDE:
        return False
    use_shipped(name, by=user)
    if (before := settings.thresholds.pop(name, None)) is not None:
        settings.save(update_fields=["thresholds"])
        Event.log(user, "changed a threshold", f"{name}: {before:g} to {threshold_of(name):g}")
    return True

"""
Puts the applied lessons on a decision's questions.

A lesson is what the built-in model has learnt about one question from labelled examples. Which lessons are applied is
kept in the installation's settings and arrives with the built-in model's route, so finding them takes no query. Other
routes carry none. `agents.review.lessons` makes and applies them.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from agents.models import Event
from decisions.models import DecisionSettings
from decisions.providers.strict_json import encode
from decisions.providers.systemone import question_document
from decisions.questions import Question, Questions
from decisions.routing import Route


@dataclass(frozen=True)
class Applied:
    """The lessons that are applied to one decision. The defaults describe a decision that nobody has taught."""

    lessons: Mapping[str, str] = field(default_factory=dict)  # Each lesson's digest, by its question's fingerprint.
    shipped: bool = True  # Whether a question with no lesson of its own takes one that comes with Meshsite.
    teaching: int | None = None  # The teaching that was applied last.

    @classmethod
    def under(cls, key: str, stored: Mapping[str, Any]) -> "Applied":
        """Reads one decision's entry in `DecisionSettings.lessons`."""
        return cls(**stored.get(key, {}))

    def digests(self, questions: Questions, shipped: Mapping[str, str] | None = None) -> dict[str, str]:
        """Returns the lesson of each question that has one. A question that was reworded has lost its own."""
        found = {name: digest for name, digest in (shipped or {}).items() if self.shipped and name in questions}
        if self.lessons:
            own = {name: self.lessons.get(fingerprint(name, question)) for name, question in questions.items()}
            found |= {name: digest for name, digest in own.items() if digest}
        return found


def lessons_for(
    route: Route | None, key: str, questions: Questions, shipped: Mapping[str, str] | None = None
) -> dict[str, str]:
    """
    Returns the digest of the lesson that should answer each question of the decision with this `key`.

    Where the wording varies from call to call, pass the questions that its `Teachable` gives. Work that makes many
    calls should ask once and keep the result, so that applying a lesson meanwhile does not change it halfway.
    """
    if route is None or not route.builtin:
        return {}
    return Applied.under(key, route.lessons).digests(questions, shipped)


def with_lessons(questions: Questions, route: Route | None, key: str) -> Questions:
    """Returns the questions, each naming the lesson that is applied to it."""
    return naming(questions, lessons_for(route, key, questions))


def naming(questions: Questions, digests: Mapping[str, str]) -> Questions:
    """Returns the questions, each naming its lesson in `digests` if it has one."""
    return {name: replace(each, lesson=digests[name]) if name in digests else each for name, each in questions.items()}


def fingerprint(name: str, question: Question) -> str:
    """Returns a digest of a question's id, wording and options."""
    return hashlib.sha256(encode({name: question_document(question, with_topic=True)})).hexdigest()


def lock_settings() -> DecisionSettings:
    """Returns the settings, locked until the transaction ends, so that those who change a lesson take turns."""
    return DecisionSettings.objects.select_for_update().get(pk=DecisionSettings.load().pk)


@transaction.atomic
def set_applied(key: str, applied: Applied) -> bool:
    """Stores which lessons a decision uses, and returns whether that changed anything. The caller logs it."""
    settings = lock_settings()
    if applied == Applied.under(key, settings.lessons):
        return False
    settings.lessons[key] = asdict(applied)
    if applied == Applied():
        del settings.lessons[key]
    settings.save(update_fields=["lessons"])
    return True


@transaction.atomic
def use_shipped(key: str, *, by: User | None) -> None:
    """Puts a purpose back on the lessons that come with Meshsite, and logs that. The caller checks access."""
    if set_applied(key, Applied()):
        Event.log(by, "went back to the shipped lesson", key)

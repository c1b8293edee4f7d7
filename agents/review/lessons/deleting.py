"""Deletes lessons. One holds no text, but it is made from people's words, and so need not outlive its use."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from agents.background.models import WrongStatus
from agents.finders.models import Finder
from agents.finders.models.finder import finder_key
from agents.named.models import NamedDecision
from agents.review.lessons.applying import log
from agents.review.lessons.models import TaughtQuestion, Teaching
from agents.subjects import Teachable
from agents.teaching import Applied, lock_settings, set_applied
from decisions.models import StoredLesson


def is_needed(teaching: Teaching, applied: Applied) -> bool:
    """Says whether a teaching was applied last, or holds an applied lesson that no other does."""
    others = TaughtQuestion.objects.filter(teaching__key=teaching.key).exclude(teaching=teaching)
    only_here = set(teaching.digests.values()) - set(others.values_list("digest", flat=True))
    return applied.teaching == teaching.pk or not only_here.isdisjoint(applied.lessons.values())


@transaction.atomic
def delete(teaching: Teaching, teachable: Teachable, *, by: User) -> None:
    """Deletes a lesson and logs that. Raises WrongStatus for one that is in use."""
    if is_needed(teaching, Applied.under(teaching.key, lock_settings().lessons)):
        raise WrongStatus("A lesson that is in use cannot be deleted. Undo it, or apply another, first.")
    log(by, "deleted a lesson", teaching, teachable)
    _remove(Teaching.objects.filter(pk=teaching.pk))


@transaction.atomic
def erase(teaching: Teaching) -> None:
    """Deletes a lesson even if it is in use. Its questions are then answered untaught."""
    applied = Applied.under(teaching.key, lock_settings().lessons)
    digests = set(teaching.digests.values())
    _remove(Teaching.objects.filter(pk=teaching.pk))
    gone = digests - set(StoredLesson.objects.filter(digest__in=digests).values_list("digest", flat=True))
    lessons = {question: digest for question, digest in applied.lessons.items() if digest not in gone}
    last = None if applied.teaching == teaching.pk else applied.teaching
    set_applied(teaching.key, Applied(lessons, applied.shipped, last))


def delete_with_decision(instance: NamedDecision, **signal: Any) -> None:
    _remove_all(instance.lesson_key)


def delete_with_finder(instance: Finder, **signal: Any) -> None:
    _remove_all(finder_key(instance.pk))


def _remove_all(key: str) -> None:
    if (teachings := Teaching.objects.filter(key=key)).exists():
        set_applied(key, Applied())
        _remove(teachings)


def _remove(teachings: QuerySet[Teaching]) -> None:
    # Locked first, so that one which is just finishing has either stored all its lessons or will store none.
    ids = list(teachings.select_for_update().values_list("pk", flat=True))
    digests = list(TaughtQuestion.objects.filter(teaching__in=ids).values_list("digest", flat=True))
    teachings.delete()
    StoredLesson.objects.filter(digest__in=digests).exclude(digest__in=TaughtQuestion.objects.values("digest")).delete()

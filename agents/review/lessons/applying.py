"""Applies a lesson, and takes it off again. Each step is logged, and the caller has checked that the person may."""

from dataclasses import asdict

from django.contrib.auth.models import User
from django.db import transaction

from agents.background.models import WrongStatus
from agents.models import Event
from agents.review.lessons.models import TaughtQuestion, Teaching
from agents.review.lessons.state import applied_to, stale_questions, why_stale
from agents.subjects import Teachable
from agents.teaching import Applied, fingerprint, lock_settings, set_applied
from decisions.models import DecisionSettings
from decisions.sources import SOURCE_LABELS, Source


def why_no_lesson_answers() -> str:
    """Returns a sentence if decisions go to another model than the built-in one, and else ""."""
    settings = DecisionSettings.load()
    if settings.uses_builtin:
        return ""
    now = f"the source is {SOURCE_LABELS[Source(settings.source)]}" if settings.enabled else "the Decision role is off"
    return f"Only the built-in model can use a lesson, and {now}. Choose Built-in under Settings, Models."


def why_not_applicable(teaching: Teaching) -> str:
    """Returns a sentence on why a lesson cannot be applied now, or "" if it can."""
    if elsewhere := why_no_lesson_answers():
        return elsewhere
    if teaching.status != Teaching.Status.FINISHED:
        return f"A {teaching.status} lesson cannot be applied."
    if not teaching.digests:
        notes = dict.fromkeys(teaching.questions.values_list("note", flat=True))
        return " ".join(["There is nothing to apply.", *notes])
    return f"{stale} Teach it again." if (stale := why_stale(teaching)) else ""


@transaction.atomic
def apply(teaching: Teaching, teachable: Teachable, *, by: User) -> None:
    """Makes later calls use a lesson. A question for which it has none keeps the one it had. Raises WrongStatus."""
    before = Applied.under(teaching.key, lock_settings().lessons)
    if reason := why_not_applicable(teaching):
        raise WrongStatus(reason)
    if before.teaching == teaching.pk:
        return
    stale = stale_questions(teaching, teachable)
    fresh = {name: digest for name, digest in teaching.digests.items() if not stale[name]}
    digests = before.digests(teachable.questions) | fresh
    lessons = {fingerprint(name, teachable.questions[name]): digest for name, digest in digests.items()}
    set_applied(teaching.key, Applied(lessons, before.shipped, teaching.pk))
    Teaching.objects.filter(pk=teaching.pk).update(replaced=asdict(before))
    log(by, "applied a lesson", teaching, teachable)


@transaction.atomic
def undo(teaching: Teaching, teachable: Teachable, *, by: User) -> None:
    """Puts back what was in use before a lesson was applied, less any that has been deleted. Raises WrongStatus."""
    if Applied.under(teaching.key, lock_settings().lessons).teaching != teaching.pk:
        raise WrongStatus("Only the lesson that was applied last can be undone, and this is not it.")
    teaching.refresh_from_db(fields=["replaced"])
    before = Applied(**teaching.replaced)
    kept = set(TaughtQuestion.objects.filter(teaching__key=teaching.key).values_list("digest", flat=True))
    lessons = {question: digest for question, digest in before.lessons.items() if digest in kept}
    earlier = before.teaching if Teaching.objects.filter(pk=before.teaching or 0).exists() else None
    set_applied(teaching.key, Applied(lessons, before.shipped, earlier))
    log(by, "undid a lesson", teaching, teachable)


@transaction.atomic
def use_no_lesson(teachable: Teachable, *, by: User) -> None:
    # Where Meshsite ships no lesson, `shipped` keeps its default, and so the decision needs no entry.
    lock_settings()
    shipped = applied_to(teachable.key).shipped and not teachable.shipped
    if set_applied(teachable.key, Applied(shipped=shipped)):
        Event.log(by, "stopped using lessons", teachable.logged_as or teachable.title, agent=teachable.agent)


def log(user: User, action: str, teaching: Teaching, teachable: Teachable) -> None:
    Event.log(user, action, f"{teaching} of {teachable.logged_as or teachable.title}", agent=teachable.agent)

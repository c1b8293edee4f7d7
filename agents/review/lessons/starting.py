"""Starts and cancels the teaching of a decision. The caller has checked that the person may."""

from django.contrib.auth.models import User
from django.db import transaction

from agents.review.lessons.applying import log
from agents.review.lessons.models import Teaching
from agents.subjects import Teachable
from agents.teaching import lock_settings


@transaction.atomic
def start(teachable: Teachable, *, by: User) -> Teaching:
    """Queues a teaching, unless one is waiting already: that will read the same examples when its turn comes."""
    lock_settings()
    if waiting := Teaching.objects.filter(key=teachable.key, status=Teaching.Status.QUEUED).first():
        return waiting
    teaching = Teaching.objects.create(key=teachable.key, agent=teachable.agent, started_by=by.get_username())
    log(by, "started teaching", teaching, teachable)
    teaching.job.enqueue()
    return teaching


@transaction.atomic
def cancel(teaching: Teaching, teachable: Teachable, *, by: User) -> None:
    """Raises WrongStatus if it has already stopped."""
    teaching.cancel()
    log(by, "cancelled teaching", teaching, teachable)

"""The abstract models for a piece of background work."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import ClassVar, Self

from django.db import models, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from agents.background.jobs import Job
from decisions.askers import Cause

SILENCE_MEANS_GONE = timedelta(seconds=15)


class WrongStatus(Exception):
    """The work's status does not allow what was asked. The message can be shown to the person who asked."""


class Leased(models.Model):
    """A row that one process at a time works on. Subclassing is enough for the sweep to look after it."""

    # Selects the rows that still need work.
    UNFINISHED: ClassVar[Q]
    # What people are told after each kind of failure.
    CALL_FAILED = "{error}"
    INTERRUPTED_TOO_OFTEN = "It was interrupted {times} times. The server's log may say why."
    OWN_ERROR = "Meshsite itself failed ({name}). The server's log says where."

    # Whoever takes the work over, or cancels it, raises the epoch. Only a write that names the current one is made.
    epoch = models.PositiveIntegerField(default=0)
    held_at = models.DateTimeField(null=True, blank=True, help_text="When its process last showed a sign of life.")
    # Work that has many steps sets this back to zero after each.
    interruptions = models.PositiveSmallIntegerField(default=0)

    class Meta:
        abstract = True

    @classmethod
    def available(cls) -> QuerySet[Self]:
        """Returns the unfinished rows that nobody holds, or whose holder has gone silent."""
        unheld = Q(held_at=None) | Q(held_at__lt=Now() - SILENCE_MEANS_GONE)
        return cls._default_manager.filter(cls.UNFINISHED, unheld)

    @classmethod
    def abandoned(cls) -> QuerySet[Self]:
        """Returns the rows that the sweep should queue a job for, if none is waiting."""
        return cls.available()

    @property
    def job(self) -> Job:
        """The job that makes a worker look at this row."""
        raise NotImplementedError

    @property
    def cause(self) -> Cause:
        """What the ledger gives as the cause of this work's calls."""
        raise NotImplementedError

    def lock_parent(self) -> None:
        """Locks any row that must be locked before this one, as a conversation is before its messages."""

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Saves the locked row when the block ends. A subclass with a live page also announces the change here."""
        yield
        self.save()

    def mark_waiting(self) -> None:
        """Sets, without saving, the fields which show that the work has paused and will go on."""
        raise NotImplementedError

    def mark_failed(self, reason: str) -> None:
        """Sets, without saving, the fields which show that the work has stopped, and why."""
        raise NotImplementedError


class Resumable(Leased):
    """Work with a status of its own, which an operator can cancel and resume."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        FINISHED = "finished"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)
    UNFINISHED = Q(status__in=ACTIVE)

    status = models.CharField(choices=Status, default=Status.QUEUED)
    error = models.TextField(blank=True)

    class Meta:
        abstract = True

    @property
    def active(self) -> bool:
        return self.status in self.ACTIVE

    def set_status(self, status: str, error: str = "") -> None:
        self.status, self.error = status, error

    def mark_waiting(self) -> None:
        self.set_status(self.Status.QUEUED)

    def mark_failed(self, reason: str) -> None:
        self.set_status(self.Status.FAILED, reason)

    def cancel(self) -> None:
        """Stops the work and keeps what it has done so far. Raises WrongStatus if it has already stopped."""
        self._move_to(self.Status.CANCELLED, allowed_from=self.ACTIVE, verb="cancelled")

    @transaction.atomic
    def resume(self) -> None:
        """Queues failed or cancelled work to go on from where it stopped. Raises WrongStatus for any other."""
        self.reopen()
        self.job.enqueue()

    def reopen(self) -> None:
        """Like `resume`, for a caller that will carry the work out itself."""
        self._move_to(self.Status.QUEUED, allowed_from=(self.Status.FAILED, self.Status.CANCELLED), verb="resumed")

    @transaction.atomic
    def _move_to(self, status: str, *, allowed_from: tuple[str, ...], verb: str) -> None:
        self.refresh_from_db(from_queryset=type(self)._default_manager.select_for_update())
        if self.status not in allowed_from:
            raise WrongStatus(f"A {self.status} {self._meta.verbose_name} cannot be {verb}.")
        with self.changing():
            self.set_status(status)
            self.epoch, self.held_at, self.interruptions = self.epoch + 1, None, 0

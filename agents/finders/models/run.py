from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.urls import reverse

from agents.background.jobs import Job
from agents.background.models import SILENCE_MEANS_GONE, Resumable
from agents.finders.models.finder import Finder, Search
from agents.live import announce
from agents.models import Agent
from decisions.askers import Cause


class Run(Search, Resumable):
    class EndedBy(models.TextChoices):
        FINISH = "finish", "The model chose to finish."
        EXHAUSTED = "exhausted", "No move was left: every file was read or refused."
        BUDGET = "budget", "The turn budget ran out."
        CANCELLED = "cancelled", "It was cancelled."
        ERROR = "error", "An error stopped it."

    INTERRUPTED_TOO_OFTEN = "The same turn was interrupted {times} times. The server's log may say why."

    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="runs")
    finder = models.ForeignKey(Finder, null=True, blank=True, on_delete=models.SET_NULL, related_name="runs")
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL)
    folder_name = models.CharField()
    pdf = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)

    ended_by = models.CharField(choices=EndedBy, blank=True)

    interruptions = models.PositiveSmallIntegerField(default=0, help_text="Since the last completed turn.")
    # Raised by every commit, and stamped on the rows it changes, so that a page can ask for what is new.
    revision = models.PositiveIntegerField(default=0)
    answer_revision = models.PositiveIntegerField(default=0)

    turn_count = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(default=0, help_text="Time at work, without waiting.")
    seconds_left = models.FloatField(null=True, blank=True)
    builtin = models.BooleanField(default=False, help_text="Whether the built-in model answered.")
    served_model = models.CharField(blank=True)
    input_tokens = models.BigIntegerField(null=True, blank=True, default=0)
    passes = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=20, decimal_places=12, null=True, blank=True, default=0)

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(name="run_active", fields=["held_at"], condition=models.Q(status__in=["queued", "running"]))
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def cause(self) -> Cause:
        return Cause("run", self.pk)

    @property
    def live_topic(self) -> str:
        return f"run.{self.pk}"

    @property
    def job(self) -> Job:
        return Job("finders.carry_out_run", {"run_id": self.pk})

    @classmethod
    def abandoned(cls) -> models.QuerySet[Self]:
        """Leaves out a run that has just been made, since a terminal may be about to carry it out itself."""
        return cls.available().exclude(epoch=0, created_at__gte=Now() - SILENCE_MEANS_GONE)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Moves the run to its next revision, and saves it and wakes its pages when the block ends."""
        self.revision += 1
        yield
        self.save()
        announce(self.live_topic)

    def set_status(self, status: str, error: str = "") -> None:
        super().set_status(status, error)
        endings: dict[str, str] = {
            self.Status.FAILED: self.EndedBy.ERROR,
            self.Status.CANCELLED: self.EndedBy.CANCELLED,
        }
        self.ended_by = endings.get(status, "")


class AudienceLink(models.Model):
    """Lets anyone who has it watch one run. Only its hash is stored, and revoking deletes it."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="links")
    digest = models.CharField(unique=True, editable=False)
    created_by = models.CharField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Link to {self.run}"

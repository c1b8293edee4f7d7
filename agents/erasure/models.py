"""A search for someone's text, and its matches. The text and the excerpts are encrypted, and go when it ends."""

import json
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from agents.background.jobs import Job
from agents.background.models import Resumable
from agents.erasure.matching import Certainty, Excerpt
from decisions.askers import Cause
from decisions.secrets import unseal

OPEN_FOR = timedelta(hours=24)


def new_expiry() -> datetime:
    return timezone.now() + OPEN_FOR


class Erasure(Resumable):
    """One search, and the erasure that may follow it. Its `status` is that of the worker's part in the `stage`."""

    class Stage(models.TextChoices):
        SEARCHING = "searching"
        REVIEW = "review", "Waiting for review"
        ERASING = "erasing"
        CHECKING = "checking", "Searching again"
        ERASED = "erased"
        DISCARDED = "discarded"

    CLOSED = (Stage.ERASED, Stage.DISCARDED)

    stage = models.CharField(choices=Stage, default=Stage.SEARCHING)
    sealed_text = models.TextField(blank=True, editable=False)
    started_by = models.CharField(blank=True, help_text="A username. Blank for a command run on the server.")
    erased_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(default=new_expiry, help_text="Left alone until then, it is discarded.")
    closed_at = models.DateTimeField(null=True, blank=True)

    round = models.PositiveIntegerField(default=0, help_text="How many times its matches have been erased.")
    revision = models.PositiveIntegerField(default=0, help_text="Counts the changes to what is ticked.")
    position = models.JSONField(default=list, help_text="The table that the search is in, and its last row so far.")
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    out_of_reach = models.JSONField(default=dict, help_text="Counts the rows that hold the text and cannot be erased.")
    counts = models.JSONField(default=dict, help_text="For the receipt; see `agents.erasure.receipts`.")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Search {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("erasure", args=[self.pk])

    @property
    def cause(self) -> Cause:
        return Cause("erasure", self.pk)

    @property
    def job(self) -> Job:
        return Job("erasure.carry_out", {"erasure_id": self.pk}, lock=f"erasure.{self.pk}")

    @property
    def closed(self) -> bool:
        return self.stage in self.CLOSED

    @property
    def text(self) -> str:
        """What is searched for, or "" once it is closed. Raises UnreadableKey if the secret key has been replaced."""
        return unseal(self.sealed_text)

    def begin(self, stage: Stage) -> None:
        """Sets, without saving, the fields for a stage that a worker carries out."""
        self.stage, self.position, self.done, self.total, self.expires_at = stage, [], 0, 0, new_expiry()

    def close(self, stage: Stage) -> None:
        """Deletes the matches and sets, without saving, the fields of a search that keeps only its receipt."""
        self.matches.all().delete()
        self.stage, self.sealed_text, self.position, self.closed_at = stage, "", [], timezone.now()
        self.set_status(self.Status.FINISHED)


class Match(models.Model):
    """One thing that holds the searched text, and that is erased or left as a whole."""

    erasure = models.ForeignKey(Erasure, on_delete=models.CASCADE, related_name="matches", db_index=False)
    place = models.CharField(help_text="The name of one of `agents.erasure.places.PLACES`.")
    key = models.CharField(help_text="Which of that place's things it is.")
    certainty = models.PositiveSmallIntegerField()
    ticked = models.BooleanField()
    round = models.PositiveIntegerField(help_text="The latest in which it was found.")
    within = models.CharField(blank=True, help_text='The run, conversation or decision, such as "Run 3".')
    # No foreign key: erasing and deleting conversations need not know of searches.
    conversation_id = models.BigIntegerField(null=True, blank=True, help_text="Whose members may read its excerpts.")
    sealed_excerpts = models.TextField(editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(name="one_match_of_a_thing", fields=["erasure", "place", "key"])]
        indexes = [models.Index(name="match_in_order", fields=["erasure", "id"])]

    def __str__(self) -> str:
        return f"{self.place}-{self.key}"

    @property
    def certainty_name(self) -> str:
        return Certainty(self.certainty).name.lower()

    @property
    def excerpts(self) -> list[Excerpt]:
        return [Excerpt(*each) for each in json.loads(unseal(self.sealed_excerpts))]

"""Labels, replays, and the record of which calls repeat another's text."""

from django.db import models, transaction
from django.urls import reverse

from agents.background.jobs import Job
from agents.background.models import Resumable
from agents.models import Agent
from decisions.askers import Cause
from decisions.models import Call, Verdict


class Via(models.TextChoices):
    """How a decision reached its reviewer. Only the random sample is a fair draw."""

    SAMPLE = "sample", "Random sample"
    SHADOW = "shadow", "Shadow disagreements"
    CLOSE = "close", "Close calls"
    WAITING = "waiting", "Waiting for a person"
    TEACH = "teach", "Would teach the most"
    PICKED = "picked", "Picked by hand"
    RUN = "run", "A run's page"


class Label(models.Model):
    """
    The option that a person says was right. It is kept for good, so it holds only the option's name and no text.
    The database refuses to change or delete one; of the labels on a case, the latest counts.
    """

    verdict = models.ForeignKey(Verdict, on_delete=models.PROTECT, related_name="labels")
    case = models.CharField(db_index=True, help_text="Shared by all the verdicts on one statement of a run.")
    subject = models.CharField(db_index=True, help_text="The purpose or finder. Blank for a run without a finder.")
    wording = models.CharField(blank=True, help_text="A digest of what the finder asked, which can be edited.")
    option = models.CharField(blank=True, help_text="Blank when the reviewer could not tell.")
    via = models.CharField(choices=Via)
    author = models.CharField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.author}: {self.option or 'cannot tell'}"


class Replay(Resumable):
    """Background work that asks recorded calls again of another source. It stores none of their text."""

    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="replays")
    purpose = models.CharField(blank=True)
    source = models.CharField(help_text='A saved source, or "current" for the agent\'s own route.')
    provider = models.CharField()
    model = models.CharField()
    destination = models.CharField(help_text="A digest of where its author agreed to send the bodies.")
    started_by = models.CharField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Replay {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("replay", args=[self.pk])

    @property
    def cause(self) -> Cause:
        return Cause("replay", self.pk)

    @property
    def job(self) -> Job:
        return Job("audit.carry_out_replay", {"replay_id": self.pk}, lock=f"replay.{self.pk}")

    @transaction.atomic
    def resume(self) -> None:
        """Queues the replay again, with the calls that failed. Those reopen even one that had finished."""
        failed = self.items.filter(state=ReplayItem.State.FAILED)
        finished = Replay.objects.filter(models.Exists(failed), pk=self.pk, status=self.Status.FINISHED)
        finished.update(status=self.Status.FAILED)
        super().resume()
        failed.update(state=ReplayItem.State.WAITING, reason="")


class ReplayItem(models.Model):
    """One recorded call in a replay, with the new answers to it."""

    class State(models.TextChoices):
        WAITING = "waiting"
        ANSWERED = "answered"
        SKIPPED = "skipped"
        FAILED = "failed"

    replay = models.ForeignKey(Replay, on_delete=models.CASCADE, related_name="items", db_index=False)
    original = models.ForeignKey(Call, on_delete=models.PROTECT, related_name="+")
    state = models.CharField(choices=State, default=State.WAITING)
    reason = models.TextField(blank=True, help_text="Why it was skipped or failed.")
    attempts = models.PositiveSmallIntegerField(default=0)  # Only in older rows; see `Replay.interruptions`.

    answers = models.JSONField(default=list, help_text="Like the original's, with null for a question left out.")
    calls = models.JSONField(default=list, help_text="The ids of the calls that it was split into.")
    served_model = models.CharField(blank=True)
    latency_ms = models.PositiveIntegerField(null=True)
    cost = models.DecimalField(max_digits=20, decimal_places=12, null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="call_once_in_a_replay", fields=["replay", "original"])]

    def __str__(self) -> str:
        return f"Call {self.original_id} in replay {self.replay_id}"


class Copy(models.Model):
    """
    Says that a request repeats another call's text, so that its body goes when the original's does. It is written
    before the request is, and so names it by its cause and digest.
    """

    original = models.ForeignKey(Call, on_delete=models.PROTECT, related_name="+")
    cause_kind = models.CharField()
    cause_id = models.BigIntegerField()
    request_sha256 = models.CharField(db_index=True)

    def __str__(self) -> str:
        return f"Copy of call {self.original_id}"

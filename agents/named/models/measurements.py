"""One run of Measure, and what the route answered about each example in it."""

from collections.abc import Mapping
from typing import Any

from django.db import models, transaction
from django.db.models import Count, Q
from django.urls import reverse

from agents.background.jobs import Job
from agents.background.models import Resumable
from agents.named.models.decision import Version
from agents.named.models.examples import Example
from decisions.askers import Cause
from decisions.models import Call


class Measurement(Resumable):
    """Background work that asks a version of a decision about its examples. It stores none of their text."""

    CAUSE_KIND = "measurement"

    version = models.ForeignKey(Version, on_delete=models.CASCADE, related_name="measurements")
    provider = models.CharField()
    model = models.CharField()
    destination = models.CharField(help_text="A digest of where its author agreed to send the examples.")
    lessons = models.JSONField(default=dict, help_text="The digest of the lesson applied to each question.")
    fitted = models.JSONField(default=dict, help_text="By question, how many examples its lesson kept out.")
    started_by = models.CharField(blank=True, help_text="A username. Blank for a command run on the server.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Measurement {self.pk}"

    def get_absolute_url(self) -> str:
        decision = self.version.decision
        return reverse("named:measurement", args=[decision.agent.slug, decision.name, self.pk])

    @property
    def cause(self) -> Cause:
        return Cause(self.CAUSE_KIND, self.pk)

    @property
    def job(self) -> Job:
        return Job("named.measure", {"measurement_id": self.pk}, lock=f"measurement.{self.pk}")

    def calls(self) -> models.QuerySet[Call]:
        return Call.objects.filter(cause_kind=self.CAUSE_KIND, cause_id=self.pk)

    def tally(self) -> dict[str, int]:
        """Counts its examples: `all`, those in each state, and those that are `done`."""
        counts = {state: Count("id", filter=Q(state=state)) for state in MeasuredExample.State.values}
        return self.items.aggregate(all=Count("id"), done=Count("id", filter=~Q(state="waiting")), **counts)

    def unanswered(self) -> list[Mapping[str, Any]]:
        """Returns each `reason` why examples were skipped or failed, with their `state` and `count`."""
        reasons = self.items.exclude(reason="").values("state", "reason")
        return list(reasons.annotate(count=Count("id")).order_by("-count", "reason"))

    @transaction.atomic
    def resume(self) -> None:
        """Queues it again, with the examples whose calls failed. Those reopen even one that had finished."""
        failed = self.items.filter(state=MeasuredExample.State.FAILED)
        finished = Measurement.objects.filter(models.Exists(failed), pk=self.pk, status=self.Status.FINISHED)
        finished.update(status=self.Status.FAILED)
        super().resume()
        failed.update(state=MeasuredExample.State.WAITING, reason="")


class MeasuredExample(models.Model):
    """One example in a measurement. It outlives the example, so that a past figure does not change."""

    class State(models.TextChoices):
        WAITING = "waiting"
        ANSWERED = "answered"
        SKIPPED = "skipped"
        FAILED = "failed"

    measurement = models.ForeignKey(Measurement, on_delete=models.CASCADE, related_name="items", db_index=False)
    example = models.ForeignKey(Example, null=True, on_delete=models.SET_NULL, related_name="measured")
    labels = models.JSONField(help_text="The example's labels that count, as they were when the measurement began.")
    state = models.CharField(choices=State, default=State.WAITING)
    reason = models.TextField(blank=True, help_text="Why it was skipped or failed.")
    call = models.ForeignKey(Call, null=True, on_delete=models.PROTECT, related_name="+")
    answers = models.JSONField(default=dict, help_text="The choice and its probability, by question id.")

    class Meta:
        indexes = [models.Index(name="measured_in_turn", fields=["measurement", "state", "id"])]

    def __str__(self) -> str:
        return f"Example {self.example_id} in measurement {self.measurement_id}"

"""One press of Teach, and what came of it for each question. Neither holds any example's text."""

from django.db import models
from django.urls import reverse

from agents.background.jobs import Job
from agents.background.models import Resumable
from agents.models import Agent
from decisions.askers import Cause


class Teaching(Resumable):
    """Background work that fits a lesson for each question of a decision. Pages and the API call it a lesson."""

    key = models.CharField(db_index=True, help_text="Of its teachable.")
    agent = models.ForeignKey(Agent, null=True, on_delete=models.PROTECT, related_name="+", db_index=False)
    started_by = models.CharField()
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    stage = models.CharField(blank=True)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)

    replaced = models.JSONField(default=dict, help_text="What was applied before it was, which undoing puts back.")

    class Meta:
        ordering = ["-id"]
        verbose_name = "lesson"

    def __str__(self) -> str:
        return f"Lesson {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("lesson", args=[self.pk])

    @property
    def cause(self) -> Cause:
        return Cause("lesson", self.pk)

    @property
    def job(self) -> Job:
        return Job("lessons.teach", {"teaching_id": self.pk}, lock=f"teach.{self.key}")

    @property
    def digests(self) -> dict[str, str]:
        """The lessons that it made, by question id."""
        return dict(self.questions.exclude(digest="").values_list("name", "digest"))


class TaughtQuestion(models.Model):
    """What came of teaching one question. The lesson itself is a `decisions.models.StoredLesson`."""

    class Outcome(models.TextChoices):
        TAUGHT = "taught", "taught"
        NO_GAIN = "no_gain", "no gain"
        TOO_FEW = "too_few", "too few examples"

    teaching = models.ForeignKey(Teaching, on_delete=models.CASCADE, related_name="questions")
    name = models.CharField()
    fingerprint = models.CharField(help_text="Of the question as it was then.")
    outcome = models.CharField(choices=Outcome)
    note = models.TextField()
    digest = models.CharField(blank=True, db_index=True, help_text="Of its lesson, if it has one.")
    examples = models.PositiveIntegerField()
    shipped_examples = models.PositiveIntegerField(default=0)
    accuracy_before = models.FloatField(null=True)
    accuracy_after = models.FloatField(null=True)

    # These grow with the examples, so lists leave them out.
    BULKY = ("fitted", "calls", "trials")
    fitted = models.JSONField(default=dict, help_text="Each example's label, by its source.")
    calls = models.JSONField(default=list, help_text="The ids of the calls that examples were taken from.")
    trials = models.JSONField(default=dict, help_text="See `agents.review.lessons.figures`.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.name} in lesson {self.teaching_id}"

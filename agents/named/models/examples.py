"""Examples, which hold people's words and can be deleted, and reported outcomes, which hold none and are kept."""

import hashlib
import json
from typing import Any

from django.db import models
from django.urls import reverse

from agents.named.models.decision import NamedDecision
from decisions.models import Call
from decisions.questions import Readable


class ExampleSource(models.TextChoices):
    """Where a label came from."""

    FILE = "file", "A file"
    API = "api", "The API"
    OUTCOME = "outcome", "An outcome"
    REVIEW = "review", "Review"
    CORRECTION = "correction", "A correction"
    SAMPLE = "sample", "The sample"


class Example(models.Model):
    """
    A state, and the right answer to some of a decision's questions about it. A decision has each state once.

    Labels are held by name, so one whose question or option a new version lacks is kept, but is not used.
    """

    decision = models.ForeignKey(NamedDecision, on_delete=models.CASCADE, related_name="examples")
    # Text, because `jsonb` would reorder an object's keys.
    text = models.TextField(help_text="The state: plain text, or JSON if it is `structured`.")
    structured = models.BooleanField(default=False)
    digest = models.CharField(help_text="Of the state. Its order is as good as random, and the same every time.")
    labels = models.JSONField(help_text="The right option's name, by question id.")
    source = models.CharField(choices=ExampleSource, help_text="Where its latest label came from.")
    calls = models.ManyToManyField(Call, related_name="+", help_text="It is deleted with the text of any of these.")
    updated_by = models.CharField(blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(name="one_example_of_a_state", fields=["decision", "digest"])]

    def __str__(self) -> str:
        return f"Example {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("named:example", args=[self.decision.agent.slug, self.decision.name, self.pk])

    @property
    def state(self) -> Readable:
        return json.loads(self.text) if self.structured else self.text

    @classmethod
    def of(cls, state: Readable, **fields: Any) -> "Example":
        """Returns an unsaved example of this state."""
        structured = not isinstance(state, str)
        as_json = json.dumps(state, ensure_ascii=False)
        # PostgreSQL's text cannot hold a NUL, which a call's state can.
        text = as_json if structured else str(state).replace("\0", "")
        return cls(text=text, structured=structured, digest=hashlib.sha256(as_json.encode()).hexdigest(), **fields)


class ReportedOutcome(models.Model):
    """
    What an application says was the right answer to one question of a call. Of those on a question, the latest counts.
    It is kept for good, so it holds positions, as the call's verdicts do.
    """

    call = models.ForeignKey(Call, on_delete=models.PROTECT, related_name="reported_outcomes")
    question = models.CharField()
    option = models.CharField(blank=True, help_text="Blank for one that was added after the call was made.")
    author = models.CharField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Outcome of call {self.call_id}, question {self.question}"

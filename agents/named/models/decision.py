"""A named decision, and the versions of its questions and thresholds."""

import hashlib
import json
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse

from agents.models import Agent
from decisions.models import Call
from decisions.names import Names
from decisions.providers.systemone import decode_request
from decisions.questions import Question


class NamedDecision(models.Model):
    """
    A decision that an operator has defined on an agent. Its name is the purpose of its calls.

    Deleting it deletes its versions and whatever else points at it, but not its calls. The name is then free again.
    """

    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="decisions", db_index=False)
    name = models.CharField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["agent_id", "name"]
        constraints = [models.UniqueConstraint(name="one_decision_of_a_name", fields=["agent", "name"])]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("named:decision", args=[self.agent.slug, self.name])

    @property
    def current(self) -> "Version":
        """The newest version, which is the one that is asked. Each use reads it afresh."""
        return self.versions.latest("number")

    @property
    def lesson_key(self) -> str:
        """Names the decision among everything that can be taught."""
        return f"decision-{self.pk}"

    def calls(self) -> QuerySet[Call]:
        """Returns the calls that asked any of its versions, without those that only measured it."""
        return Call.objects.filter(agent=self.agent_id, purpose=self.name, version_id__in=self.versions.values("pk"))


class VersionQuerySet(QuerySet["Version"]):
    def current(self) -> "VersionQuerySet":
        """Returns each decision's newest version, in the decisions' order."""
        newer = Version.objects.filter(decision=OuterRef("decision"), number__gt=OuterRef("number"))
        return self.filter(~Exists(newer)).select_related("decision__agent").order_by("decision")


class Version(models.Model):
    """A decision's questions and thresholds as they stood at one time. It is never changed."""

    decision = models.ForeignKey(NamedDecision, on_delete=models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    # Text, because `jsonb` would reorder the options.
    questions_json = models.TextField(help_text="The questions in System One's format.")
    thresholds = models.JSONField(default=dict, blank=True, help_text="By question id.")
    read_start = models.BooleanField(default=False, help_text="Text too long for the route is read from its start.")
    created_by = models.CharField(blank=True, help_text="A username. Blank for a command run on the server.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = VersionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_version_of_a_number", fields=["decision", "number"])]

    def __str__(self) -> str:
        return f"{self.decision}, version {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("named:version", args=[self.decision.agent.slug, self.decision.name, self.number])

    @property
    def document(self) -> dict[str, Any]:
        """The questions as they stand in a System One request."""
        return dict(json.loads(self.questions_json))

    @cached_property
    def questions(self) -> dict[str, Question]:
        return decode_request({"state": "", "questions": self.document}).questions

    @cached_property
    def names(self) -> Names:
        """The names behind the positions that the ledger holds for this version's calls."""
        return Names.of(self.questions)

    @property
    def wording(self) -> str:
        """A digest of the questions alone. Versions that differ only in their thresholds share it."""
        return hashlib.sha256(self.questions_json.encode()).hexdigest()[:16]

    def threshold(self, question: str) -> float:
        """Returns the probability from which an answer is accepted. With none set, every answer is."""
        return float(self.thresholds.get(question, 0))

    def position(self, question: str, option: str | None = None) -> str:
        """Returns what the ledger holds for a question or, given `option`, for that option. Raises KeyError."""
        return self.names.position(question, option)

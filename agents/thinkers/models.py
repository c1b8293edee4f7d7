"""What is stored of thinkers and their runs. Pages, Review and Teach need nothing more, and so none of their code."""

import hashlib
import json
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from agents.authoring.values import AuthoredValue, artifact_type
from agents.runs.judged import Judged
from agents.runs.models import Run
from agents.thinker.artifacts import Artifact, ArtifactType
from agents.thinker.goal import Goal
from decisions.models import Verdict


class KnownThinker(models.Model):
    """A thinker as it was worded when it last began a run, with `{input}` still in its words."""

    slug = models.CharField(unique=True)
    name = models.CharField()
    objective = models.TextField()
    conditions = models.JSONField()
    shape = models.JSONField(help_text="Its types of artifact, its tools, and what its conditions read.")
    declared_threshold = models.FloatField(help_text="As its code has it.")
    threshold = models.FloatField(
        help_text="For new runs. Review may change it, until the code's wording or own changes."
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def key(self) -> str:
        """What Review and the applied lessons know it by."""
        return thinker_key(self.pk)

    @property
    def wording(self) -> str:
        """A digest of what it asks. Answers to one wording say nothing of another."""
        return hashlib.sha256(
            json.dumps([self.objective, self.conditions, self.shape["answer"][0]]).encode()
        ).hexdigest()

    @property
    def goal(self) -> Goal:
        return Goal(self.objective, answer_type_in(self.shape), tuple(self.conditions))

    @property
    def runs(self) -> models.QuerySet[Run]:
        """Its runs that had its present wording."""
        return Run.objects.filter(thinker__id=self.pk, thinker__wording=self.wording)


class RunArtifact(Judged):
    """One value that a thinker's run has kept. It can quote people, and goes when the run is deleted."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="artifacts", db_index=False)
    name = models.CharField(help_text="Its id in requests and in the turns' records, such as t3.")
    noun = models.CharField()
    parent = models.CharField(blank=True, help_text="The name of what it came from. Blank for the first.")
    tool = models.CharField(blank=True)
    turn = models.PositiveIntegerField(help_text="The turn that made it.")

    text = models.TextField(help_text="Its line.")
    line = models.TextField(help_text="As much of that as the model saw.")
    views = models.JSONField(help_text="What else of it the conditions read.")
    label = models.TextField(blank=True)
    url = models.TextField(blank=True)
    # Text, since jsonb would reorder its keys and refuse a NUL.
    value = models.TextField(help_text="Its fields, as JSON.")

    verdict = models.ForeignKey(Verdict, null=True, on_delete=models.PROTECT, related_name="artifacts")
    belongs = models.BooleanField(null=True, help_text="Whether a person marked it Right or Wrong.")
    marked_by = models.CharField(blank=True)
    marked_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="artifact_name_in_run", fields=["run", "name"])]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, artifact: Artifact[AuthoredValue], **origin: Any) -> "RunArtifact":
        value = artifact.value
        shown = {"text": value.text, "line": value.line, "views": value.shown, "label": value.title, "url": value.url}
        return cls(name=artifact.id, number=artifact.number, noun=value.type.noun, value=value.json, **shown, **origin)

    @property
    def fields(self) -> dict[str, Any]:
        return dict(json.loads(self.value))

    @property
    def field_texts(self) -> list[tuple[str, str]]:
        """Each field's name and value, for a person. What is not text is written as JSON."""
        fields = self.fields.items()
        return [(name, one if isinstance(one, str) else json.dumps(one, ensure_ascii=False)) for name, one in fields]

    def mark(self, belongs: bool | None, *, by: User) -> None:
        """Saves a Right (True) or a Wrong (False), or withdraws the mark."""
        self.belongs = belongs
        self.marked_by, self.marked_at = ("", None) if belongs is None else (by.get_username(), timezone.now())
        self.save(update_fields=["belongs", "marked_by", "marked_at"])

    def as_seen(self, kind: ArtifactType) -> Artifact[AuthoredValue]:
        """Returns it as the model saw it, without the author's own object."""
        return Artifact(self.number, AuthoredValue(kind, self.line, self.views))


def thinker_key(thinker_id: int) -> str:
    return f"thinker-{thinker_id}"


def answer_type_in(shape: dict[str, Any]) -> ArtifactType:
    return artifact_type(*shape["answer"])

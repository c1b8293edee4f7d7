"""Folders that are kept to be searched again, and the index by which their runs reuse answers."""

from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse

from agents.finders.models.contents import Blob
from agents.models import Agent
from agents.runs.models import Run
from decisions.models import Call

MAX_FOLDER_NAME = 100


class SavedFolder(models.Model):
    """A named set of files. It belongs to one agent, whose roles decide who may see it, and so do its runs."""

    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="folders", db_index=False)
    name = models.CharField(max_length=MAX_FOLDER_NAME)
    pdf = models.BooleanField(default=True)
    screen = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = [Lower("name"), "id"]
        constraints = [models.UniqueConstraint("agent", Lower("name"), name="folder_name_in_agent")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("folder", args=[self.pk])


class SavedFile(models.Model):
    """The latest version of a file in a saved folder. Earlier versions are held by the runs that read them."""

    folder = models.ForeignKey(SavedFolder, on_delete=models.CASCADE, related_name="files")
    name = models.TextField()
    byte_count = models.BigIntegerField()
    blob = models.ForeignKey(Blob, null=True, on_delete=models.DO_NOTHING, related_name="saved_files")
    problem = models.TextField(blank=True, help_text="Why the bytes were not stored.")
    taken_out = models.BooleanField(default=False, help_text="Only earlier runs hold it. The row lets it be deleted.")
    changed_by = models.CharField(blank=True)
    changed_at = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class KeptAnswer(models.Model):
    """Says which call holds a statement's judgement or one of its picks, under a digest of what was asked of whom."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="kept_answers", db_index=False)
    statement_number = models.PositiveIntegerField()
    name = models.CharField(help_text='In this run: "s7" for a judgement, "s7c1" for a pick.')
    digest = models.CharField()
    call = models.ForeignKey(Call, on_delete=models.PROTECT, related_name="+", db_index=False)
    name_in_call = models.CharField(help_text="It differs from `name` if an earlier run made the call.")

    class Meta:
        constraints = [models.UniqueConstraint(name="kept_answer_in_run", fields=["run", "name"])]
        indexes = [models.Index(name="kept_answer_by_digest", fields=["digest", "run"])]

    def __str__(self) -> str:
        return f"Answer to {self.name}"

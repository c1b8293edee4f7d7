"""What a finder's run read. All of it can quote people, and all of it goes when the run is deleted."""

from django.db import models

from agents.documents import Block, Reading, Statement
from agents.runs.judged import Judged
from agents.runs.models import Run
from decisions.models import Verdict


class Blob(models.Model):
    """A file's bytes, stored once however many runs read them."""

    sha256 = models.CharField(primary_key=True)
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.sha256


class RunFile(models.Model):
    """One file of the folder, and how far the run has got with it."""

    class State(models.TextChoices):
        UNOPENED = "unopened"
        READ = "read"
        REFUSED = "refused"

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="files", db_index=False)
    number = models.PositiveIntegerField()
    name = models.TextField()
    byte_count = models.BigIntegerField()
    blob = models.ForeignKey(Blob, null=True, on_delete=models.DO_NOTHING, related_name="files")
    problem = models.TextField(blank=True, help_text="Why the bytes were not stored.")

    kind = models.CharField(blank=True)
    first_words = models.TextField(blank=True)
    state = models.CharField(choices=State, default=State.UNOPENED)
    refusal = models.TextField(blank=True, help_text="Why it was not read or, if it was, not split.")
    opened_turn = models.PositiveIntegerField(null=True)
    split_turn = models.PositiveIntegerField(null=True)
    revision = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(name="file_number_in_run", fields=["run", "number"])]

    def __str__(self) -> str:
        return self.name

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]


class RunDocument(models.Model):
    """A file's text as it was read. Statements' offsets and lines count in it."""

    file = models.OneToOneField(RunFile, primary_key=True, on_delete=models.CASCADE, related_name="document")
    text = models.TextField()
    blocks = models.JSONField()
    unread = models.JSONField(default=list, help_text="A sentence for each part that was left out.")
    english = models.BooleanField()

    def __str__(self) -> str:
        return str(self.file)

    @property
    def reading(self) -> Reading:
        return Reading(self.text, tuple(Block(*block) for block in self.blocks), tuple(self.unread))


class RunStatement(Judged):
    """A sentence, heading or table row of a document, with the probability that it belongs in the answer."""

    JUDGED = [*Judged.JUDGED, "reused_call"]

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="statements", db_index=False)
    file = models.ForeignKey(RunFile, on_delete=models.CASCADE, related_name="statements")
    text = models.TextField()
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    line = models.PositiveIntegerField()
    page = models.PositiveIntegerField(null=True, help_text="In a PDF.")
    slide = models.PositiveIntegerField(null=True, help_text="In a deck.")
    plain = models.TextField(help_text="The words as the model saw them, without markup.")
    heading = models.TextField(blank=True)

    verdict = models.ForeignKey(Verdict, null=True, on_delete=models.PROTECT, related_name="statements")
    reused_call = models.BigIntegerField(null=True, help_text="The call that judged it, if an earlier run made that.")

    picks = models.JSONField(null=True, help_text="The model's answer to each question about its cells.")
    cells = models.JSONField(
        null=True, help_text="The rows that those picks make. Null until they have been asked for."
    )

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(name="statement_number_in_run", fields=["run", "number"])]
        indexes = [models.Index(name="statement_by_probability", fields=["run", "-probability"])]

    def __str__(self) -> str:
        return f"s{self.number}"

    @property
    def slice(self) -> Statement:
        return Statement(self.text, self.start, self.end, self.line, self.plain, self.heading, self.page, self.slide)

    @property
    def place(self) -> str:
        """Where a person would look for it in its file, such as "page 3" or "line 12"."""
        return f"page {self.page}" if self.page else f"slide {self.slide}" if self.slide else f"line {self.line}"

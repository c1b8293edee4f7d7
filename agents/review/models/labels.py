from django.db import models

from decisions.models import Verdict


class Via(models.TextChoices):
    """How a decision came before its reviewer. Only the first says nothing about the decision."""

    SAMPLE = "sample", "Random sample"
    SHADOW = "shadow", "Shadow disagreements"
    CLOSE = "close", "Close calls"
    PICKED = "picked", "Picked by hand"
    RUN = "run", "A run's page"


class Label(models.Model):
    """
    The right option, in a person's judgement. Like the ledger it is kept for good and holds only our own words.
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

"""What people said about a run's statements. It is their own text, and goes when the run is deleted."""

from django.db import models

from agents.finders.models.contents import RunStatement

MAX_NOTE = 2000
MAX_CELL = 200


class Check(models.Model):
    """Whether a person says that a statement belongs in the table, and a note on it."""

    statement = models.OneToOneField(RunStatement, primary_key=True, on_delete=models.CASCADE, related_name="checked")
    belongs = models.BooleanField(null=True, help_text="Marked Right or Wrong. Null leaves it to the model.")
    marked_by = models.CharField(blank=True)
    marked_at = models.DateTimeField(null=True)
    note = models.TextField(blank=True)
    noted_by = models.CharField(blank=True)
    noted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Check of {self.statement}"


class Correction(models.Model):
    """What a person put in one cell, in place of the model's pick. Blank text empties the cell."""

    statement = models.ForeignKey(RunStatement, on_delete=models.CASCADE, related_name="corrections", db_index=False)
    row = models.PositiveSmallIntegerField(help_text="Among the statement's own rows, from 0.")
    column = models.CharField(help_text="The column's key.")
    text = models.TextField(blank=True)
    start = models.PositiveIntegerField(null=True, help_text="Null if the document does not have these words.")
    end = models.PositiveIntegerField(null=True)
    corrected_by = models.CharField()
    corrected_at = models.DateTimeField()

    class Meta:
        ordering = ["row", "id"]
        constraints = [models.UniqueConstraint(name="one_correction_of_a_cell", fields=["statement", "row", "column"])]

    def __str__(self) -> str:
        return f"Correction of {self.statement}"

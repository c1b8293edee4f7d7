"""Stores what the model made of each artifact that could be in a run's answer, with a verdict on the ledger."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from django.db import models

from agents.runs.models import Run
from agents.thinker.history import Judgement
from decisions.models import Verdict
from decisions.questions import YES


class Judged(models.Model):
    """A stored artifact with its latest judgement. A subclass adds the key `verdict`, and has its id as its `str`."""

    # The fields that a judgement changes.
    JUDGED = ["probability", "conditions", "taught", "screened", "judged_turn", "verdict"]

    number = models.PositiveIntegerField()
    probability = models.FloatField(null=True)
    conditions = models.JSONField(default=list)
    taught = models.FloatField(null=True, help_text="What the run's lesson said, if it was asked.")
    screened = models.BooleanField(default=False)
    judged_turn = models.PositiveIntegerField(null=True, help_text="The first turn that asked about it.")

    class Meta:
        abstract = True

    @property
    def judgement(self) -> Judgement:
        return Judgement(tuple(self.conditions), self.screened, self.taught)

    def take(self, judgement: Judgement, *, turn: int) -> None:
        """Sets, without saving, the fields that hold a judgement."""
        self.probability, self.screened = judgement.probability, judgement.screened
        self.conditions, self.taught = list(judgement.conditions), judgement.taught
        self.judged_turn = self.judged_turn or turn

    @classmethod
    def save_judged(cls, rows: Iterable[Self]) -> None:
        # An upsert, because bulk_update builds a CASE for every row and column.
        cls._default_manager.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=cls.JUDGED)


def save(
    run: Run, artifacts: models.QuerySet[Any], judgements: Mapping[int, Judgement], *, turn: int, call_id: int
) -> None:
    """Saves one call's judgements, which are keyed by number, on the rows of those artifacts."""
    rows = list(artifacts)
    for row in rows:
        judgement = judgements[row.number]
        accepted = judgement.probability >= run.threshold
        if accepted or (row.probability is not None and row.probability >= run.threshold):
            run.answer_revision = run.revision
        row.take(judgement, turn=turn)
        row.verdict = Verdict(
            call_id=call_id,
            question=str(row),
            choice=YES,
            probability=judgement.probability,
            threshold=run.threshold,
            accepted=accepted,
            screened=judgement.screened,
            followed="put in the answer" if accepted else "left out",
        )
    Verdict.objects.bulk_create(row.verdict for row in rows)
    artifacts.model.save_judged(rows)

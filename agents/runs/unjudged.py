"""The artifacts that a run came to and could not judge. They are neither in its answer nor ruled out."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.template.defaultfilters import pluralize
from ninja import Schema
from pydantic import Field

from agents.runs.models import Run, Turn
from agents.thinker.history import Unjudged

Row = TypeVar("Row", bound=Model)

WORDS = {Unjudged.REFUSED: "The model refused to answer", Unjudged.TOO_LONG: "Too long for the model's context"}


class UnjudgedOut(Schema):
    text: str
    reason: Unjudged = Field(description="The model refused a question about it, or it did not fit the context.")


def reasons_in(turns: QuerySet[Turn]) -> dict[int, Unjudged]:
    """Returns why these turns left each artifact unjudged, by its number."""
    lists = turns.filter(record__has_key="unjudged").values_list("record__unjudged", flat=True)
    return {number: Unjudged(reason) for pairs in lists for number, reason in pairs}


def left_unjudged(run: Run, artifacts: QuerySet[Row]) -> list[tuple[Row, Unjudged]]:
    """Returns those of the run's `artifacts` of the answer's type that it could not judge, each with the reason."""
    reasons = reasons_in(run.turns.all())
    rows: Any = artifacts.filter(number__in=reasons, probability=None).order_by("number")
    return [(row, reasons[row.number]) for row in rows]


def warnings_about(run: Run, reasons: Iterable[Unjudged]) -> list[str]:
    """Returns a sentence for each reason, with its count."""
    counts, kind = Counter(reasons), run.kind.answer_type
    refused, too_long = counts[Unjudged.REFUSED], counts[Unjudged.TOO_LONG]
    sentences = [
        (refused, f"The model refused to judge {kind.count(refused)}"),
        (too_long, f"The model's context was too small for {kind.count(too_long)}"),
    ]
    return [f"{words}, so {pluralize(n, 'it,they')} may belong in the answer." for n, words in sentences if n]

"""A line of the list. A call can hold hundreds of answers and verdicts, and only one of each is read."""

from dataclasses import dataclass

from django.db.models import CharField, F, Func, IntegerField, Value
from django.db.models.functions import Concat
from django.db.models.lookups import In

from agents.ledger.summary import Standing, standing_of
from decisions.models import Call, Verdict


@dataclass(frozen=True)
class Row:
    call: Call
    standing: Standing
    verdict: Verdict | None
    choice: str
    probability: float | None
    further_answers: int


def rows_of(ids: list[int]) -> list[Row]:
    counted = Func("answers", function="jsonb_array_length", output_field=IntegerField())
    calls = Call.objects.select_related("agent").defer("answers").annotate(first=F("answers__0"), count=counted)
    listed = list(calls.filter(pk__in=ids).order_by("-created_at", "-pk"))
    verdicts = _leading_verdicts({call.pk: call.first["id"] if call.first else "" for call in listed})
    rows = []
    for call in listed:
        choice, probability = "", None
        if verdict := verdicts.get(call.pk):
            choice, probability = verdict.choice, verdict.probability
        elif call.first:
            choice = call.first["choice"] or ""
            probability = dict(call.first["probabilities"]).get(choice)
        standing = standing_of(call, [verdict] if verdict else [])
        rows.append(Row(call, standing, verdict, choice, probability, max(0, call.count - 1)))
    return rows


def _leading_verdicts(first_questions: dict[int, str]) -> dict[int, Verdict]:
    """What `summary.leading_first` would put first, for a page of calls at once."""
    pair = Concat("call_id", Value(" "), "question", output_field=CharField())
    on_first = In(pair, [f"{pk} {question}" for pk, question in first_questions.items()])
    verdicts = Verdict.objects.filter(call__in=first_questions).annotate(on_first=on_first)
    return {each.call_id: each for each in verdicts.order_by("call", "-on_first", "-accepted", "pk").distinct("call")}

"""What Review needs to know about the judgements of any kind of run."""

import math
import re
from functools import partial
from typing import Any, ClassVar

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import CharField, Q, Value, When
from django.db.models.functions import Cast, Concat

from agents.models import Event
from agents.subjects import Card, Conclusion, DecisionKind, Subject
from agents.thinker.artifacts import ArtifactType
from agents.thinker.history import Judgement
from agents.thinker.judging import conditions_from
from agents.web.bars import bars_of
from decisions.models import Call, Verdict
from decisions.questions import NO, YES, Answer

ARTIFACT_ID = re.compile(r"[a-z]{1,2}\d+")
# What a person can say of an artifact on a run's result, and the label that Review gets for it.
MARKS = {"right": True, "wrong": False, "withdrawn": None}
LABELS = {True: YES, False: NO, None: ""}
MARKED_SINCE = "{by} marked that {mark} after you opened the page, so it was left as it is."


class RunDecisions(DecisionKind):
    """The verdict on the artifact s7 is "s7", and rests on its conditions' questions: "s7_1", "s7_2" and so on."""

    # Of its calls on the ledger.
    purpose: ClassVar[str]
    options = (YES, NO)
    replays_with_lessons = False

    def __init__(self) -> None:
        # A run may ask about an artifact again in every turn.
        case = Concat(Value("run "), Cast("call__cause_id", CharField()), Value(" "), "question")
        self.shared_case = When(call__purpose=self.purpose, then=case)

    def subject_for(self, search: Any, *, only: Q, wording: str) -> Subject:
        """Returns the subject of a saved search: a row with a `key`, a `slug`, an `objective` and a `threshold`."""
        return Subject(
            key=search.key,
            title=str(search),
            decides=search.objective,
            threshold=search.threshold,
            set_threshold=partial(self._set_threshold, search),
            cautious_path="left out",
            purpose=self.purpose,
            acting=Q(choice=YES),
            only=only,
            wording=wording,
            badge=self.purpose,
            applies_to="every agent's new runs",
            cut_off=search.threshold,
            narrow_win=0,
        )

    @transaction.atomic
    def _set_threshold(self, search: Any, user: User, threshold: float) -> None:
        row = type(search).objects.filter(pk=search.pk)
        if threshold != (before := row.select_for_update().get().threshold):
            row.update(threshold=threshold)
            Event.log(user, "changed a threshold", f"{search.key}: {before:g} to {threshold:g}")

    def card_for(self, verdict: Verdict, kind: ArtifactType, passages: dict[str, str]) -> Card:
        bars = bars_of({"belongs": verdict.probability or 0}, None, thresholds={"belongs": verdict.threshold})
        options = {YES: "it belongs", NO: "it does not"}
        return Card(f"Does this {kind.one} belong in the answer?", passages, options, bars)

    def reviews(self, call: Call, question: str) -> bool:
        return call.purpose == self.purpose and ARTIFACT_ID.fullmatch(question) is not None

    def compare(self, verdict: Verdict, replayed: list[Answer]) -> tuple[Conclusion, Conclusion]:
        """Returns the recorded and the replayed conclusion, each from the product of the conditions' probabilities."""

        def conclude(probability: float) -> Conclusion:
            belongs = probability >= verdict.threshold
            return Conclusion(YES if belongs else NO, probability, belongs)

        yeses = [answer.probabilities.get(YES, float(answer.choice == YES)) for answer in replayed]
        by_name = dict(zip(self.questions_behind(verdict), yeses, strict=True))
        product = math.prod(conditions_from(verdict.question, by_name))
        taught = next((yes for yes, answer in zip(yeses, replayed, strict=True) if answer.lesson), None)
        return conclude(verdict.probability or 0), conclude(Judgement((product,), taught=taught).probability)

    def questions_behind(self, verdict: Verdict) -> list[str]:
        return [answer["id"] for answer in verdict.call.answers if answer["id"].startswith(f"{verdict.question}_")]

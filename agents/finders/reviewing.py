"""Offers finders' decisions to Review. Each finder is a subject, and each statement that it judged is a case."""

import hashlib
import json
import math
import re
from collections.abc import Iterable
from functools import partial

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import CharField, Q, Value, When
from django.db.models.functions import Cast, Concat
from django.http import Http404

from agents.finders.kind import FinderRun
from agents.finders.models import Finder, Run, RunStatement
from agents.finders.models.finder import finder_key
from agents.finders.table.checks import save_mark
from agents.finders.teaching import teachable
from agents.models import Event
from agents.subjects import Card, Conclusion, DecisionKind, Subject, Teachable
from agents.thinker.history import Judgement
from agents.thinker.judging import conditions_from
from agents.web.bars import bars_of
from decisions.models import Call, Verdict
from decisions.questions import NO, YES, Answer

PURPOSE = FinderRun.purpose


class FinderDecisions(DecisionKind):
    """The verdict on statement 7 is "s7", and rests on its conditions' questions: "s7_1", "s7_2" and so on."""

    options = (YES, NO)
    replays_with_lessons = False
    # A run may ask about a statement again in every turn.
    shared_case = When(
        call__purpose=PURPOSE, then=Concat(Value("run "), Cast("call__cause_id", CharField()), Value(" "), "question")
    )

    def subjects(self) -> list[Subject]:
        return [_subject(finder) for finder in Finder.objects.all()]

    def teachables(self) -> list[Teachable]:
        return [teachable(finder) for finder in Finder.objects.all()]

    def reviews(self, call: Call, question: str) -> bool:
        return call.purpose == PURPOSE and re.fullmatch(r"s\d+", question) is not None

    def card(self, call: Call, question: str, as_asked: Card | None) -> Card | None:
        """Shows the statement between its neighbours, or nothing once the run has been deleted."""
        verdict = call.verdicts.filter(question=question).first()
        in_run, number = RunStatement.objects.filter(run=call.cause_id or 0), int(question[1:10])
        statement = in_run.select_related("run", "file").filter(number=number).first()
        if verdict is None or statement is None:
            return None
        neighbours = in_run.filter(file=statement.file, number__in=[number - 1, number + 1])
        around = dict(neighbours.values_list("number", "plain"))
        passages = {
            "objective": statement.run.objective,
            "found in": " · ".join(filter(None, [statement.file.name, statement.place, statement.heading])),
            "before": around.get(number - 1, ""),
            "statement": statement.plain,
            "after": around.get(number + 1, ""),
        }
        bars = bars_of({"belongs": verdict.probability or 0}, None, thresholds={"belongs": verdict.threshold})
        return Card("Does this statement belong in the answer?", passages, {YES: "it belongs", NO: "it does not"}, bars)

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

    def texts(self, verdicts: Iterable[Verdict]) -> dict[int, str]:
        return dict(RunStatement.objects.filter(verdict__in=list(verdicts)).values_list("verdict", "plain"))

    def questions_behind(self, verdict: Verdict) -> list[str]:
        return [answer["id"] for answer in verdict.call.answers if answer["id"].startswith(f"{verdict.question}_")]

    def labelled(self, verdict: Verdict, option: str, by: User) -> None:
        """Makes the label the statement's mark, so that the run's table follows it."""
        for statement in RunStatement.objects.filter(
            run=verdict.call.cause_id or 0, number=int(verdict.question[1:10])
        ):
            save_mark(statement, option == YES if option else None, by=by)

    def filed_under(self, verdict: Verdict) -> tuple[str, str]:
        run = Run.objects.filter(pk=verdict.call.cause_id or 0).first()
        if run is None:
            raise Http404("The run has been deleted.")
        return finder_key(run.finder_id), _wording_of(run)


def _subject(finder: Finder) -> Subject:
    # Runs that asked other conditions gave other probabilities. A statement points to its latest verdict only.
    runs = finder.runs.filter(objective=finder.objective, conditions=finder.conditions)
    return Subject(
        key=finder.key,
        title=str(finder),
        decides=finder.objective,
        threshold=finder.threshold,
        set_threshold=partial(_set_threshold, finder),
        cautious_path="left out",
        purpose=PURPOSE,
        acting=Q(choice=YES),
        only=Q(statements__run__in=runs),
        wording=_wording_of(finder),
        badge="finder",
        applies_to="every agent's new runs",
        cut_off=finder.threshold,
        narrow_win=0,
    )


@transaction.atomic
def _set_threshold(finder: Finder, user: User, threshold: float) -> None:
    before = Finder.objects.select_for_update().get(pk=finder.pk).threshold
    if threshold != before:
        Finder.objects.filter(pk=finder.pk).update(threshold=threshold)
        Event.log(user, "changed a threshold", f"finder {finder.slug}: {before:g} to {threshold:g}")


def _wording_of(search: Finder | Run) -> str:
    return hashlib.sha256(json.dumps([search.objective, search.conditions]).encode()).hexdigest()

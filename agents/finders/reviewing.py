"""Offers finders' decisions to Review. Each finder is a subject, and each statement that it judged is a case."""

import hashlib
import json
from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import Http404

from agents.finders.artifacts import STATEMENT
from agents.finders.kind import FinderRun
from agents.finders.models import Finder, Run, RunStatement
from agents.finders.models.finder import finder_key
from agents.finders.table.checks import save_mark
from agents.finders.teaching import teachable
from agents.runs.reviewing import RunDecisions
from agents.subjects import Card, Subject, Teachable
from decisions.models import Call, Verdict
from decisions.questions import YES

PURPOSE = FinderRun.purpose


class FinderDecisions(RunDecisions):
    purpose = PURPOSE

    def subjects(self) -> list[Subject]:
        return [self._subject(finder) for finder in Finder.objects.all()]

    def _subject(self, finder: Finder) -> Subject:
        # Runs that asked other conditions gave other probabilities. A statement points to its latest verdict only.
        runs = finder.runs.filter(objective=finder.objective, conditions=finder.conditions)
        # Not a join, since runs that reuse a judgement share its verdict.
        only = Q(pk__in=RunStatement.objects.filter(run__in=runs).values("verdict"))
        return self.subject_for(finder, only=only, wording=_wording_of(finder))

    def teachables(self) -> list[Teachable]:
        return [teachable(finder) for finder in Finder.objects.all()]

    def card(self, call: Call, question: str, as_asked: Card | None) -> Card | None:
        """Shows the statement between its neighbours, or nothing once its runs have been deleted."""
        verdict = call.verdicts.filter(question=question).first()
        if verdict is None or (statement := _judged_by(verdict).select_related("run", "file").first()) is None:
            return None
        number = statement.number
        neighbours = statement.file.statements.filter(number__in=[number - 1, number + 1])
        around = dict(neighbours.values_list("number", "plain"))
        passages = {
            "objective": statement.run.objective,
            "found in": " · ".join(filter(None, [statement.file.name, statement.place, statement.heading])),
            "before": around.get(number - 1, ""),
            "statement": statement.plain,
            "after": around.get(number + 1, ""),
        }
        return self.card_for(verdict, STATEMENT, passages)

    def texts(self, verdicts: Iterable[Verdict]) -> dict[int, str]:
        return dict(RunStatement.objects.filter(verdict__in=list(verdicts)).values_list("verdict", "plain"))

    def labelled(self, verdict: Verdict, option: str, by: User) -> None:
        """Makes the label the statement's mark, so that the table follows it in each run that has the judgement."""
        for statement in _judged_by(verdict):
            save_mark(statement, option == YES if option else None, by=by)

    def filed_under(self, verdict: Verdict) -> tuple[str, str]:
        run = Run.objects.filter(pk=verdict.call.cause_id or 0).first()
        run = run or Run.objects.filter(statements__verdict=verdict).last()
        if run is None:
            raise Http404("The run has been deleted.")
        return finder_key(run.finder_id), _wording_of(run)


def _judged_by(verdict: Verdict) -> QuerySet[RunStatement]:
    """Returns the statement that a verdict is on, and then those of later runs that reused it."""
    own = Q(run=verdict.call.cause_id or 0, number=int(verdict.question[1:10]))
    return RunStatement.objects.filter(own | Q(verdict=verdict)).order_by("pk")


def _wording_of(search: Finder | Run) -> str:
    return hashlib.sha256(json.dumps([search.objective, search.conditions]).encode()).hexdigest()

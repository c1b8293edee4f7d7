"""Offers thinkers' decisions to Review. Each thinker that has run is a subject, and each artifact judged is a case."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import Http404

from agents.runs.models import Run
from agents.runs.reviewing import RunDecisions
from agents.subjects import Card, Subject, Teachable
from agents.thinkers.kind import ThinkerRun
from agents.thinkers.models import KnownThinker, RunArtifact, thinker_key
from agents.thinkers.results import paths_to
from agents.thinkers.teaching import teachable
from decisions.models import Call, Verdict
from decisions.questions import YES


class ThinkerDecisions(RunDecisions):
    purpose = ThinkerRun.purpose

    def subjects(self) -> list[Subject]:
        # An artifact points to its latest verdict only.
        return [
            self.subject_for(known, only=Q(artifacts__run__in=known.runs), wording=known.wording)
            for known in KnownThinker.objects.all()
        ]

    def teachables(self) -> list[Teachable]:
        return [teachable(known) for known in KnownThinker.objects.all()]

    def card(self, call: Call, question: str, as_asked: Card | None) -> Card | None:
        """Shows the artifact with what it came from, or nothing once the run has been deleted."""
        verdict = call.verdicts.filter(question=question).first()
        if verdict is None or (artifact := _judged_by(verdict).select_related("run").first()) is None:
            return None
        run = artifact.run
        goal, path = run.goal, paths_to(run, [artifact])[artifact.name]
        passages = {"objective": run.objective, "came from": "".join(path[-1:]), goal.answer_type.one: artifact.line}
        return self.card_for(verdict, goal.answer_type, passages | artifact.views)

    def texts(self, verdicts: Iterable[Verdict]) -> dict[int, str]:
        return dict(RunArtifact.objects.filter(verdict__in=list(verdicts)).values_list("verdict", "line"))

    def labelled(self, verdict: Verdict, option: str, by: User) -> None:
        """Makes the label the artifact's mark, which the run's result shows."""
        for artifact in _judged_by(verdict):
            artifact.mark(option == YES if option else None, by=by)

    def filed_under(self, verdict: Verdict) -> tuple[str, str]:
        stored = Run.objects.filter(pk=verdict.call.cause_id or 0).values_list("thinker", flat=True).first()
        if stored is None:
            raise Http404("The run has been deleted.")
        return thinker_key(stored["id"]), stored["wording"]


def _judged_by(verdict: Verdict) -> QuerySet[RunArtifact]:
    return RunArtifact.objects.filter(run=verdict.call.cause_id or 0, name=verdict.question)

"""Lets a finder's run reuse the judgements and picks of its saved folder's earlier runs, and keeps its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from django.db.models import QuerySet

from agents.finders import kept
from agents.finders.artifacts import STATEMENT
from agents.finders.kept import BATCH, Recalled
from agents.finders.models import Run, RunStatement
from agents.finders.saved.series import previous_run
from agents.finders.table import filling
from agents.finders.table.columns import columns_from
from agents.runs.memory import Memory
from agents.thinker.again import Again
from agents.thinker.artifacts import AnyArtifact, Artifact
from agents.thinker.best_first import BestFirst
from agents.thinker.history import Judgement, Move
from agents.thinker.judging import conditions_on, judgements_in
from agents.thinker.thinker import DecisionThinker
from decisions.models import Verdict
from decisions.routing import Route


def memory_of(run: Run, thinker: DecisionThinker, planner: BestFirst) -> Memory:
    if run.reuses:
        return Reusing(run, thinker, Again(thinker, may_stop=run.best_first, at_least=run.read_at_least))
    return Keeping(run, thinker, planner)


class Keeping(Memory):
    """Every finder's run keeps notes, since its folder may be saved afterwards."""

    def __init__(self, run: Run, thinker: DecisionThinker, planner: BestFirst) -> None:
        super().__init__(planner)
        self._run, self._thinker, self._columns = run, thinker, columns_from(run.columns)
        self._model = ""

    def begin_turn(self, route: Route) -> list[AnyArtifact]:
        self._model = kept.model_of(route)
        return []

    def keep_judgements(self, judgements: Mapping[int, Judgement], *, call_id: int) -> None:
        artifacts = ((self._statements[number - 1], judgement) for number, judgement in judgements.items())
        kept.keep(
            kept.note(self._run, one.number, one.id, self._digests(one)[judgement.screened], call_id)
            for one, judgement in artifacts
        )

    def keep_follow_ups(self, found: Sequence[AnyArtifact], call_of: Mapping[str, int]) -> None:
        filling.keep_picks(self._run, found, call_of, self._model)

    @property
    def _statements(self) -> list[AnyArtifact]:
        return self._thinker.history.artifacts[STATEMENT]

    def _digests(self, artifact: AnyArtifact) -> tuple[str, str]:
        """Returns the digests of a judgement by the model, and of one by the screen, which also rests on the topic."""
        goal = self._thinker.goal
        ask = conditions_on(Artifact(0, artifact.value), goal)
        by_the_model = kept.digest_of(ask, self._model, goal.objective)
        return by_the_model, kept.digest_of(ask, self._model, goal.objective, goal.topic)


@dataclass(frozen=True)
class Reused:
    """A judgement that is taken from an earlier call."""

    artifact: AnyArtifact
    judgement: Judgement
    source: Recalled


class Reusing(Keeping):
    planner: Again

    def __init__(self, run: Run, thinker: DecisionThinker, planner: Again) -> None:
        super().__init__(run, thinker, planner)
        self._reused: list[Reused] = []
        self._picks: list[tuple[AnyArtifact, dict[str, Recalled]]] = []
        self._statements_seen = 0

    def begin_turn(self, route: Route) -> list[AnyArtifact]:
        super().begin_turn(route)
        if self._statements_seen != len(self._statements):
            self._statements_seen = len(self._statements)
            self._leave_what_was_unread()
        if not self._columns:
            return []
        self.followed_up = set(self._run.statements.filter(cells__isnull=False).values_list("number", flat=True))
        found = self._run.statements.filter(reused_call__isnull=False, probability__gte=self._run.threshold)
        return [
            self._statements[number - 1] for number in found.filter(cells__isnull=True).values_list("number", flat=True)
        ]

    def recall(self, moves: Sequence[Move]) -> dict[int, Judgement]:
        made = [one for move in moves for one in move.produced if one.value.type == STATEMENT]
        self._reused, self._picks = [], []
        if made and self._earlier.exists():
            for first in range(0, len(made), BATCH):
                self._reused += self._recall_judgements(made[first : first + BATCH])
            self._picks = self._recall_picks(made)
        return {one.artifact.number: one.judgement for one in self._reused}

    def save_recalled(self, *, turn: int) -> list[list[int]]:
        for first in range(0, len(self._reused), BATCH):
            self._save_judgements(self._reused[first : first + BATCH], turn)
        filling.reuse_cells(self._run, self._picks)
        if not (self._reused and self._partial_reading):
            return []
        judgements = self._thinker.history.judgements.values()
        found = sum(judgement.probability >= self._run.threshold for judgement in judgements)
        points = ([turn, read, finds] for _, read, finds in self._partial_reading.curve)
        return [point for point in points if point[1] < len(judgements) and point[2] <= found] or [[turn, 0, 0]]

    @property
    def _earlier(self) -> QuerySet[Run]:
        return Run.objects.filter(folder=self._run.folder_id, pk__lt=self._run.pk)

    @cached_property
    def _partial_reading(self) -> Run | None:
        """The last run of the series, if it left statements unread and this one may too."""
        previous = previous_run(self._run) if self.planner.may_leave else None
        return previous if previous and previous.curve and previous.ended_by != Run.EndedBy.EXHAUSTED else None

    def _recall_judgements(self, artifacts: Sequence[AnyArtifact]) -> Iterator[Reused]:
        """Weighs the earlier answers as this run would. One that stopped under a higher floor may not be enough."""
        goal, digests = self._thinker.goal, [self._digests(artifact) for artifact in artifacts]
        known = kept.recall({digest for pair in digests for digest in pair}, self._earlier)
        for artifact, (by_the_model, by_the_screen) in zip(artifacts, digests, strict=True):
            if source := known.get(by_the_model) or known.get(by_the_screen):
                ask = conditions_on(artifact, goal)
                names = {name: source.name + name.removeprefix(artifact.id) for name in ask.questions}
                answers = {name: source.answers[then] for name, then in names.items() if then in source.answers}
                ask = replace(ask, held_back=frozenset(names.keys() - answers.keys()))
                if judgement := judgements_in(ask, answers, goal).get(artifact.id):
                    yield Reused(artifact, judgement, source)

    def _recall_picks(self, made: Sequence[AnyArtifact]) -> list[tuple[AnyArtifact, dict[str, Recalled]]]:
        """Returns the statements whose every pick is known. They include those that people brought into the table."""
        if not self._columns:
            return []
        filled = set(RunStatement.objects.filter(run__in=self._earlier, cells__isnull=False).values_list("plain"))
        wanted = [
            (one, filling.pick_digests(one, self._columns, self._model))
            for one in made
            if (one.value.digest,) in filled
        ]
        known = kept.recall({digest for _, digests in wanted for digest in digests.values()}, self._earlier)
        return [
            (artifact, {name: known[digest] for name, digest in digests.items()})
            for artifact, digests in wanted
            if all(digest in known for digest in digests.values())
        ]

    def _save_judgements(self, reused: Sequence[Reused], turn: int) -> None:
        """A reused judgement shares the verdict of the call that made it, so Review counts it once."""
        verdicts = Verdict.objects.filter(call__in={one.source.call_id for one in reused})
        verdict_of = {(call, question): pk for call, question, pk in verdicts.values_list("call", "question", "pk")}
        by_number = {one.artifact.number: one for one in reused}
        statements = list(self._run.statements.filter(number__in=by_number))
        for statement in statements:
            judgement, source = by_number[statement.number].judgement, by_number[statement.number].source
            statement.take(judgement, turn=turn)
            statement.verdict_id, statement.reused_call = verdict_of[source.call_id, source.name], source.call_id
        RunStatement.save_judged(statements)
        kept.keep(one.source.note(self._run, one.artifact.number, one.artifact.id) for one in reused)

    def _leave_what_was_unread(self) -> None:
        """Sets aside what the last run left unread, if it stands as it stood and the same model is asked the same."""
        previous, run = self._partial_reading, Run.objects.get(pk=self._run.pk)
        if previous is None or not run.curve:
            return
        own = run.kept_answers.filter(name__regex=rf"^{STATEMENT.prefix}\d+$")
        if not previous.kept_answers.filter(digest__in=own.values("digest")).exists():
            return
        unread, judged = self._unread_last_time, self._thinker.history.judgements
        left = {
            one.id
            for one in self._statements
            if one.id not in judged and (one.value.slice.heading, one.value.digest, one.value.following) in unread
        }
        share = min(1, len(left) / max(1, previous.statements.filter(probability=None).count()))
        self.planner.leave(left, finds=share * (previous.finds_left or 0))

    @cached_property
    def _unread_last_time(self) -> set[tuple[str, str, str]]:
        """The heading, the words and the next statement of each that was left unread."""
        rows = RunStatement.objects.filter(run=self._partial_reading).values_list(
            "file", "heading", "plain", "probability", named=True
        )
        return {
            (row.heading, row.plain, after.plain if after and after.file == row.file else "")
            for row, after in pairwise([*rows, None])
            if row and row.probability is None
        }

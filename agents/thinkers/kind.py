"""An author's thinker as a kind of run: saves its artifacts, rebuilds its history, and fills in its live page."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from django.db.models import Count, Value

from agents.authoring.calling import Caller
from agents.authoring.definition import Compiled, Thinker
from agents.authoring.errors import ThinkerError
from agents.authoring.words import one_line
from agents.background.lease import CannotGoOn
from agents.runs import judged
from agents.runs.kinds import RunKind
from agents.runs.models import Run
from agents.runs.page import render_part
from agents.runs.records import MoveRecord
from agents.thinker.artifacts import AnyArtifact, Artifact
from agents.thinker.history import History, Judgement, Move
from agents.thinker.offers import Candidates, Tools
from agents.thinkers import results
from agents.thinkers.models import RunArtifact, answer_type_in
from agents.thinkers.registry import thinker_of

BATCH = 500
ANSWERS_ON_THE_PAGE = 100


class ThinkerRun(RunKind[Run]):
    """Only `tools` and `restore_history` need the thinker's code."""

    purpose = "thinker"
    title = "A thinker"
    template = "thinkers/run.html"
    endings = {Run.EndedBy.EXHAUSTED: "Nothing was left for a tool to run on."}

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._stored: dict[str, Any] = run.thinker or {}
        self.answer_type = answer_type_in(self._stored)

    @property
    def slug(self) -> str:
        return str(self._stored["slug"])

    @property
    def name(self) -> str:
        return str(self._stored["name"])

    @property
    def ran_on(self) -> str:
        return one_line(self.run.input)

    @property
    def offers_finish(self) -> bool:
        return self.run.finish_threshold < 1

    def as_object(self) -> dict[str, Any]:
        return results.run_object(self.run)

    def tools(self) -> Tools:
        return self._code.tools_for(self.run.input, self._caller)

    def stop_tools(self) -> None:
        self._caller.stop()

    def require_fit(self, thinker: Thinker) -> None:
        """Raises ThinkerError unless the run can go on with this code. What its tools do may have changed."""
        for part, now in thinker.compiled.shape.items():
            if self._stored[part] != now:
                raise ThinkerError(f"The thinker has changed its {part} since the run began. Start a new run.")

    @cached_property
    def _caller(self) -> Caller:
        return Caller()

    @cached_property
    def _code(self) -> Compiled:
        try:
            thinker = thinker_of(self.slug, self.run.source_file)
            self.require_fit(thinker)
        except ThinkerError as error:
            raise CannotGoOn(str(error)) from None
        return thinker.compiled

    def restore_history(self) -> History:
        whole_turns, made = self.run.turns.filter(done=True), defaultdict(list)
        turns, artifacts, judgements = whole_turns.count(), {}, {}
        for row in self.run.artifacts.iterator(BATCH):
            artifacts[row.name] = self._restored(row)
            made[row.tool, row.parent].append(artifacts[row.name])
            # A turn that was cut short must be planned as it was before, so its judgements are left out.
            if row.judged_turn and row.judged_turn <= turns:
                judgements[row.name] = row.judgement

        history = History(made["", ""][0].value, self._code.types)
        history.turns, history.judgements = turns, judgements
        for turn, moves in whole_turns.values_list("number", "record__moves"):
            for move in moves:
                tool, source = move["tool"], artifacts[move["input"]]
                history.add(Move(turn, tool, source, tuple(made[tool, source.id]), move["refusal"], move["repeated"]))
        return history

    def _restored(self, row: RunArtifact) -> AnyArtifact:
        """Returns a stored artifact. It keeps the words that the model saw, whatever the code would make of it now."""
        kind = next(one for one in self._code.classes.values() if one.type.noun == row.noun)
        try:
            value = kind.load(row.value, self.run.input)
        except Exception:
            raise CannotGoOn(f"A stored {kind.cls.__name__} no longer fits its class. Start a new run.") from None
        return Artifact(row.number, replace(value, line=row.line, shown=row.views))

    def save_moves(self, moves: Sequence[Move]) -> None:
        rows = (
            RunArtifact.of(artifact, run=self.run, parent=move.input.id, tool=move.tool, turn=move.turn)
            for move in moves
            for artifact in move.produced
        )
        RunArtifact.objects.bulk_create(rows, BATCH)

    def save_judgements(self, judgements: Mapping[int, Judgement], *, turn: int, call_id: int) -> None:
        rows = self.run.artifacts.filter(noun=self.answer_type.noun, number__in=judgements)
        judged.save(self.run, rows, judgements, turn=turn, call_id=call_id)

    def expected_judgements(self, history: History, candidates: Candidates) -> float:
        """Nothing says how much a tool will give, so it counts what there is."""
        return len(history.artifacts[self.answer_type])

    def seconds_left(self, judged: int, expected: float) -> None:
        return None

    def name_inputs(self, moves: Sequence[MoveRecord]) -> str:
        return moves[0]["label"] + (f" and {len(moves) - 1:,} more" if len(moves) > 1 else "")

    def page_parts(self, since: int | None) -> dict[str, str]:
        run = self.run
        tally = None if run.active else results.tally_of(run)
        return {
            "answer": self._render_answer() if since is None or run.answer_revision > since else "",
            "summary": render_part("thinkers/summary.html", {"run": run, "tally": tally}),
        }

    def _render_answer(self) -> str:
        found = results.answer_of(self.run).defer("value", "text")
        shown = list(found[:ANSWERS_ON_THE_PAGE])
        # The rest are not quoted, but playback still counts them.
        rest = found.exclude(pk__in=[one.pk for one in shown]).order_by()
        unlisted = list(rest.values_list("judged_turn", Value(0)).annotate(Count("pk")))
        context = {"found": shown, "more": sum(count for *_, count in unlisted), "unlisted": json.dumps(unlisted)}
        return render_part("thinkers/found.html", context | {"run": self.run})

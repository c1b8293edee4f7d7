"""
Plans the turns of a run that reuses earlier answers, so that the model is asked only about what is new.

The tools run on everything, and the model chooses none of their inputs. Whatever earlier runs had judged enters the
history as it is made. Then the rest is judged in one turn or, if there is much of it, best first.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from agents.thinker import best_first
from agents.thinker.artifacts import AnyArtifact
from agents.thinker.asks import pack
from agents.thinker.best_first import BestFirst
from agents.thinker.thinker import FINISH, FINISH_DESCRIPTION, DecisionThinker, Ending, Plan
from decisions.limits import Limits

JUDGE_NEW = "judge_what_is_new"


class Again(BestFirst):
    """A planner that, unless it `may_stop` when the finds dry up, judges all that is new."""

    def __init__(self, thinker: DecisionThinker, *, may_stop: bool, at_least: int = 0) -> None:
        super().__init__(thinker, at_least=at_least)
        self._may_stop = may_stop
        self._left: Collection[str] = ()
        self._finds_in_left = 0.0

    @property
    def may_leave(self) -> bool:
        """Whether what was unread last time may stay so. Once it is told to keep reading, it may not."""
        return self._may_stop and self._thinker.goal.builtin and not self._at_least

    def leave(self, artifact_ids: Collection[str], *, finds: float) -> None:
        """Sets aside the artifacts that the last run left unread, which may hold about so many `finds`."""
        self._left, self._finds_in_left = artifact_ids, finds

    def texts_to_embed(self) -> list[str]:
        return super().texts_to_embed() if self._reads_best_first() else []

    def plan(self, limits: Limits) -> Plan:
        if (self._candidates and not self._is_last_turn) or self._reads_best_first():
            return super().plan(limits)
        thinker, new = self._thinker, self._new()
        if new and not self._is_last_turn:
            plan = self._plan({JUDGE_NEW: f"Judge the new {thinker.goal.answer_type.plural}"}, limits)
        else:
            plan = self._plan({FINISH: FINISH_DESCRIPTION}, limits, ending=self._ending())
        if not new:
            return plan
        asks = pack(thinker.fitted_questions_on(new, limits), shared=thinker.objective, limits=limits)
        return replace(plan, asks=[ask for ask in asks if ask.questions], shown=asks[0].state)

    def finds_left(self) -> float:
        own = super().finds_left() if self._history.rounds else 0
        return own + (self._finds_in_left if self._set_aside else 0)

    def expected_judgements(self, artifacts: float) -> float:
        wanted, judged = artifacts - len(self._set_aside), len(self._history.judgements)
        if not self._may_rank or wanted - judged <= best_first.TURN_BY_TURN_UP_TO:
            return wanted
        reused = judged - sum(len(one.places) for one in self._history.rounds)
        return min(wanted, max(super().expected_judgements(wanted), reused + best_first.TURN_BY_TURN_UP_TO))

    @property
    def _may_rank(self) -> bool:
        return self._may_stop and self._thinker.goal.builtin

    @property
    def _set_aside(self) -> Collection[str]:
        return self._left if self.may_leave else ()

    @cached_property
    def _texts(self) -> list[list[AnyArtifact]]:
        aside = self._set_aside
        return [kept for alike in super()._texts if (kept := [one for one in alike if one.id not in aside])]

    def _new(self) -> list[AnyArtifact]:
        aside = self._set_aside
        return [one for one in self._thinker.still_to_judge if one.id not in aside]

    def _reads_best_first(self) -> bool:
        if self._candidates or self._is_last_turn or not self._may_rank or not (new := self._new()):
            return False
        return bool(self._history.rounds or self._at_least) or len(new) > best_first.TURN_BY_TURN_UP_TO

    def _ending(self) -> Ending:
        if not (self._candidates or self._set_aside):
            return Ending.EXHAUSTED
        # Only a run with a turn to spare can be told to keep reading.
        return Ending.BUDGET if self._is_last_turn else Ending.DRIED_UP

"""
The agent loop for a decision model. Every choice is a decision, and everything in the answer comes from a tool.

The thinker does no I/O. For each turn its caller takes `plan()`, sends the plan's asks, passes each reply to
`hear()`, and then calls `act()`. On the built-in model, it also sends what `further_asks()` gives, until that is
nothing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from agents.thinker import offers, state
from agents.thinker.artifacts import AnyArtifact
from agents.thinker.asks import Ask, fits, joined, pack, within_context
from agents.thinker.goal import Goal
from agents.thinker.history import History, Judgement, Move, Round, Unjudged
from agents.thinker.judging import (
    conditions_on,
    conditions_that_fit,
    first_condition_on,
    judgements_in,
    next_condition_on,
    questions_about,
    refused_in,
)
from agents.thinker.offers import Candidates, Offer, Tools
from agents.thinker.tools import Refused, Tool
from decisions.limits import Limits
from decisions.questions import Answers, Choice

NEXT = "next"
FINISH = "finish"
NEXT_QUESTION = "Given `progress`, what is the best next step?"
FINISH_DESCRIPTION = "Finish the search"


class Ending(StrEnum):
    """
    Why a run ended: the model chose to finish, nothing was left to do, the turns ran out, the finds dried up, or it
    had the one answer that it was after.
    """

    FINISH = "finish"
    EXHAUSTED = "exhausted"
    BUDGET = "budget"
    DRIED_UP = "dried_up"
    FOUND = "found"


@dataclass(frozen=True)
class Plan:
    """
    What one turn will ask. `moves` describes each next step that is open, and `asks` are the calls to make.

    `shown` is the first call's state, or the state that would have been sent if the turn needs no call.
    """

    number: int
    moves: dict[str, str]
    offers: dict[str, Offer]
    asks: list[Ask]
    shown: dict[str, Any]
    # Set on a closing turn, which only judges.
    ending: Ending | None
    # Set on a turn of best-first reading, which runs no tool.
    round: Round | None = None


@dataclass(frozen=True)
class TurnOutcome:
    """What a turn did: `move` is the tool's name or "finish", and `moves` are that tool's runs."""

    move: str
    moves: tuple[Move, ...] = ()
    ending: Ending | None = None


Outcome = TurnOutcome  # The released name.


class DecisionThinker:
    """Takes one run's turns: plans the questions, hears the answers, and runs the tool that the model chose."""

    def __init__(self, goal: Goal, tools: Tools, history: History) -> None:
        self.goal = goal
        self.tools = tools
        self.history = history
        self._further: list[Ask] = []

    def plan(self, limits: Limits) -> Plan:
        """Works out the next turn's questions, in one call if the limits allow it and else in several."""
        number = self.history.turns + 1
        candidates = offers.candidates_of(self.tools, self.history)
        ending = Ending.EXHAUSTED if not candidates else Ending.BUDGET if number >= self.goal.turn_budget else None
        open_to = {} if ending else candidates
        turns_left = self.goal.turn_budget - number
        batch = 1 if self.goal.stop_at_first else offers.batch_size(open_to, self.tools, turns_left=turns_left)

        moves = {tool.name: tool.description for tool in open_to}
        if ending or (self._answer_artifacts and self.goal.offers_finish and not self.goal.stop_at_first):
            moves[FINISH] = FINISH_DESCRIPTION
        progress = {"progress": state.progress_line(self.history, candidates, self.goal)}
        next_move = Ask(progress, {NEXT: Choice(NEXT_QUESTION, moves)} if len(moves) > 1 else {}, passes=1)

        offered = [offers.full_offer(tool, waiting, batch, limits) for tool, waiting in open_to.items()]
        asks = self._in_one_call([self.objective, next_move], offered, limits)
        if not asks:
            offered = [self._rotating_offer(tool, waiting, batch, limits) for tool, waiting in open_to.items()]
            asks = self._in_several_calls(next_move, offered, candidates, limits)
        by_name = {offer.tool.name: offer for offer in offered}
        calls = [ask for ask in asks if ask.questions]
        return Plan(number, moves, by_name, calls, (calls or asks)[0].state, ending)

    def hear(self, ask: Ask, answers: Answers) -> dict[str, Judgement]:
        """Records and returns the judgements in one call's answers. The latest about an artifact counts."""
        judgements = judgements_in(ask, answers, self.goal)
        self.history.judgements |= judgements
        refused = refused_in(ask, answers)
        self.history.unjudged |= dict.fromkeys(sorted(refused - self.history.judgements.keys()), Unjudged.REFUSED)
        unsettled = (self.artifact(one) for one in ask.judges if one not in judgements and one not in refused)
        self._further += [next_condition_on(artifact, self.goal, ask, answers) for artifact in unsettled]
        return judgements

    def further_asks(self, limits: Limits) -> list[Ask]:
        """Returns the calls that take each unsettled artifact one question further. They belong to the same turn."""
        pieces, self._further = self._further, []
        return pack(pieces, shared=self.objective, limits=limits) if pieces else []

    def act(self, plan: Plan, answers: Answers) -> TurnOutcome:
        """Ends the turn by running the chosen tool, or by finishing. `answers` covers all of the plan's asks."""
        self.history.turns = plan.number
        if self.has_its_answer:
            return TurnOutcome(FINISH, ending=Ending.FOUND)
        move = self._next_move(plan, answers)
        if move == FINISH:
            return TurnOutcome(FINISH, ending=plan.ending or Ending.FINISH)
        if plan.round:
            self.history.rounds.append(plan.round)
        if move not in plan.offers:
            return TurnOutcome(move)
        offer = plan.offers[move]
        return TurnOutcome(move, tuple(self._run(offer.tool, artifact) for artifact in offer.chosen(answers)))

    @property
    def has_its_answer(self) -> bool:
        """Whether the run stops at its first good answer, and has one. The turn's other asks need not be sent then."""
        judgements, good = self.history.judgements.values(), max(self.goal.threshold, self.goal.finish_threshold)
        return self.goal.stop_at_first and any(one.probability >= good for one in judgements)

    @property
    def objective(self) -> Ask:
        """What heads the state of every call."""
        return Ask({"objective": self.goal.objective})

    def artifact(self, artifact_id: str) -> AnyArtifact:
        """Returns the artifact of the answer type that has this id."""
        return self._answer_artifacts[int(artifact_id.removeprefix(self.goal.answer_type.prefix)) - 1]

    def questions_on(self, artifacts: Iterable[AnyArtifact], *, screen: bool = True) -> Iterable[Ask]:
        """Returns what to ask first about each artifact. Without `screen`, the questions carry no topic."""
        goal = self.goal if screen else replace(self.goal, topic="")
        ask = first_condition_on if goal.builtin else conditions_on
        return (ask(artifact, goal) for artifact in artifacts)

    def fitted_questions_on(self, artifacts: Iterable[AnyArtifact], limits: Limits) -> Iterator[Ask]:
        """Like `questions_on`, within the model's context. An artifact that cannot fit it is left unjudged."""
        if limits.context_tokens is None:
            yield from self.questions_on(artifacts)
            return
        for artifact in artifacts:
            if ask := conditions_that_fit(artifact, self.goal, limits):
                yield ask
            else:
                self.history.unjudged[artifact.id] = Unjudged.TOO_LONG

    def give_up_as_too_long(self, ask: Ask, limits: Limits) -> bool:
        """
        Leaves the artifact of an ask that was too long for the model unjudged, and says whether it did. It does so only
        if that one artifact took most of the context. Otherwise the context must be smaller than the limits say.
        """
        alone = len(ask.judges) == 1 and len(questions_about(ask)) == len(ask.questions)
        if not alone or ask.state_tokens + max(ask.question_tokens) < limits.room_tokens / 2:
            return False
        self.history.unjudged[ask.judges[0]] = Unjudged.TOO_LONG
        return True

    @property
    def still_to_judge(self) -> list[AnyArtifact]:
        """The artifacts of the answer type that have been neither judged nor given up on."""
        return [artifact for artifact in self._judgeable if artifact.id not in self.history.judgements]

    @property
    def _judgeable(self) -> list[AnyArtifact]:
        return [artifact for artifact in self._answer_artifacts if artifact.id not in self.history.unjudged]

    @property
    def _answer_artifacts(self) -> list[AnyArtifact]:
        return self.history.artifacts[self.goal.answer_type]

    def _in_one_call(self, head: list[Ask], offered: list[Offer], limits: Limits) -> list[Ask]:
        """Returns one call with the whole history and every condition so far, or none if that is too large."""
        # The built-in model's answers never change, so nothing is asked of it again.
        judged = self.still_to_judge if self.goal.builtin else self._judgeable
        if max(len(judged) * len(self.goal.asked_conditions), len(self._answer_artifacts)) > limits.questions:
            return []
        whole = joined(
            [
                *head,
                Ask(state.whole_state(self.history)),
                *(ask for offer in offered for ask in offer.asks()),
                *self.questions_on(judged),
            ]
        )
        return [whole] if fits([whole], limits) else []

    def _in_several_calls(
        self, next_move: Ask, offered: list[Offer], candidates: Candidates, limits: Limits
    ) -> list[Ask]:
        """Splits a large turn. The history is shown as counts, and what was judged is not asked about again."""
        folded = state.folded_state(self.history, candidates, self.goal)
        while folded["moves"] and not within_context([self.objective, next_move, Ask(folded)], limits):
            folded = folded | {"moves": folded["moves"][1:]}
        pieces = [
            joined([next_move, Ask(folded)]),
            *(ask for offer in offered for ask in offer.asks()),
            *self.fitted_questions_on(self.still_to_judge, limits),
        ]
        return pack(pieces, shared=self.objective, limits=limits)

    def _rotating_offer(self, tool: Tool[Any], waiting: list[AnyArtifact], batch: int, limits: Limits) -> Offer:
        uses = len({move.turn for move in self.history.moves if move.tool == tool.name})
        return offers.rotating_offer(tool, waiting, batch, limits, uses=uses, head_tokens=self.objective.state_tokens)

    def _next_move(self, plan: Plan, answers: Answers) -> str:
        if len(plan.moves) == 1:
            return next(iter(plan.moves))
        answer = answers[NEXT]
        may_finish = answer.choice == FINISH and answer.reaches(self.goal.finish_threshold)
        return next(move for move in answer.ranked() if move != FINISH or may_finish)

    def _run(self, tool: Tool[Any], artifact: AnyArtifact) -> Move:
        try:
            values = tool.run(artifact)
            produced = self.history.new_artifacts(values)
            move = Move(self.history.turns, tool.name, artifact, produced, repeated=len(values) - len(produced))
            for kind in (tool.gives, *tool.also_gives):
                made = (one.value for one in produced if one.value.type.prefix == kind.prefix)
                size = self.history.sizes[kind] + sum(value.size for value in made)
                if kind.limit is not None and size > kind.limit:
                    raise Refused(f"The run would pass its limit of {kind.limit:,} {kind.unit}.")
        except Refused as refusal:
            move = Move(self.history.turns, tool.name, artifact, refusal=str(refusal))
        self.history.add(move)
        return move

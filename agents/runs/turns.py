"""Drives the thinker through a run's turns, and commits each step as it happens."""

import asyncio
import hashlib
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from agents.background.lease import Lease, carry_out
from agents.models import Agent
from agents.runs import records
from agents.runs.models import Run, Turn
from agents.runs.records import TurnRecord
from agents.thinker.asks import Ask
from agents.thinker.history import Judgement
from agents.thinker.offers import candidates_of
from agents.thinker.thinker import FINISH, NEXT, DecisionThinker, Plan, TurnOutcome
from decisions.askers import Asker
from decisions.attempt import encode_for
from decisions.database import in_db_thread
from decisions.door import Decision, decide
from decisions.errors import DecisionError, ModelLoading
from decisions.ledger import recorded_answers
from decisions.models import Call, Verdict
from decisions.questions import Answer, Answers
from decisions.routing import Route, route_for

# One long call already fills every core. Runs queue here, which keeps the wait out of each call's deadline.
_builtin_model = asyncio.Lock()


async def carry_out_run(run_id: int) -> None:
    """Takes the run's turns until it ends or another process has it. Safe to call any number of times."""
    await carry_out(Run, run_id, _take_turns)


async def _take_turns(lease: Lease[Run]) -> None:
    taker = await in_db_thread(TurnTaker)(lease)
    try:
        while await taker.take_turn():
            pass
    finally:
        taker.kind.stop_tools()


@dataclass
class OpenTurn:
    """The turn that is being taken: its plan, its record, and the answers so far with the call that gave each."""

    plan: Plan
    record: TurnRecord
    expected_judgements: float
    answers: dict[str, Answer] = field(default_factory=dict)
    call_of: dict[str, int] = field(default_factory=dict)


class TurnTaker:
    """Takes a run's turns from wherever the database says it stopped."""

    def __init__(self, lease: Lease[Run]) -> None:
        self._lease = lease
        self._run = Run.objects.get(pk=lease.row.pk)
        self.kind = self._run.kind
        self._thinker = DecisionThinker(self._run.goal, self.kind.tools(), self.kind.restore_history())
        self._previous = self._run.turns.filter(done=True).values_list("record", flat=True).last()
        # The calls whose answers a turn had saved when it was cut short, by the hash of their request.
        saved = self._run.turns.filter(done=False).values_list("record__calls", flat=True).last()
        self._saved_calls = {call.request_sha256: call for call in Call.objects.filter(pk__in=saved or [])}
        self._clock = time.monotonic()

    async def take_turn(self) -> bool:
        """Plans a turn, asks the model, runs the chosen tool, and returns whether the run goes on."""
        asker, route = await self._route_when_ready()
        turn = await asyncio.to_thread(self._plan, route)
        asks = await asyncio.to_thread(self._reuse_saved_calls, turn, route) if self._saved_calls else turn.plan.asks
        await in_db_thread(self._commit_asked)(turn, route)
        purpose, cause = self.kind.purpose, self._run.cause
        for ask in asks:
            async with _builtin_model if route.builtin else nullcontext():
                decision = await decide(
                    asker, purpose=purpose, state=ask.state, questions=ask.questions, cause=cause, route=route
                )
            await in_db_thread(self._commit_answers)(turn, ask, decision)
        outcome = await asyncio.to_thread(self._thinker.act, turn.plan, turn.answers)
        await in_db_thread(self._commit_outcome)(turn, outcome)
        self._previous = turn.record
        return outcome.ending is None

    async def _route_when_ready(self) -> tuple[Asker, Route]:
        """Finds the agent's route. It is done for each turn, so that a new source or spend cap applies at once."""
        while True:
            asker = (await in_db_thread(Agent.objects.get)(pk=self._run.agent_id)).asker
            with suppress(ModelLoading):
                return asker, await route_for(asker, native_for=self.kind.title, patient=True)
            await in_db_thread(self._lease.set)(status=Run.Status.QUEUED)
            # This only waits. The agent may be changed meanwhile, so the route, or the error, comes from the next try.
            with suppress(DecisionError):
                await route_for(asker, wait=True)
            self._clock = time.monotonic()

    def _plan(self, route: Route) -> OpenTurn:
        history = self._thinker.history
        plan = self._thinker.plan(route.limits)
        expected = self.kind.expected_judgements(history, candidates_of(self._thinker.tools, history))
        return OpenTurn(plan, records.new_record(plan, self._thinker, previous=self._previous), expected)

    def _reuse_saved_calls(self, turn: OpenTurn, route: Route) -> list[Ask]:
        """Uses the answers that were saved before the turn was cut short, and returns the other asks."""
        saved, self._saved_calls = self._saved_calls, {}
        unanswered = []
        for ask in turn.plan.asks:
            if call := saved.get(hashlib.sha256(encode_for(route, ask.state, ask.questions)).hexdigest()):
                self._hear(turn, ask, call, recorded_answers(call))
            else:
                unanswered.append(ask)
        return unanswered

    def _commit_asked(self, turn: OpenTurn, route: Route) -> None:
        with self._lease.commit() as run:
            run.status, run.turn_count = Run.Status.RUNNING, turn.plan.number
            run.builtin |= route.builtin
            self._save(run, turn)

    def _hear(self, turn: OpenTurn, ask: Ask, call: Call, answers: Answers) -> dict[int, Judgement]:
        """Gives a call's answers to the thinker and the record, and returns its judgements by artifact number."""
        history, prefix = self._thinker.history, self._thinker.goal.answer_type.prefix
        first_time = set(ask.judges) - history.judgements.keys()
        judgements = self._thinker.hear(ask, answers)
        by_number = {int(name.removeprefix(prefix)): judgement for name, judgement in judgements.items()}
        new = {number: by_number[number] for number in by_number if f"{prefix}{number}" in first_time}

        turn.answers |= answers
        turn.call_of |= dict.fromkeys(answers, call.pk)
        records.add_answers(turn.record, call.pk, answers)
        records.add_judgements(turn.record, new, history, self._thinker.goal)
        return by_number

    def _commit_answers(self, turn: OpenTurn, ask: Ask, decision: Decision) -> None:
        call = decision.call
        judgements = self._hear(turn, ask, call, decision.answers)
        with self._lease.commit() as run:
            run.kind.save_judgements(judgements, turn=turn.plan.number, call_id=call.pk)
            _add_usage(run, call)
            self._save(run, turn)

    def _commit_outcome(self, turn: OpenTurn, outcome: TurnOutcome) -> None:
        records.add_outcome(turn.record, outcome)
        with self._lease.commit() as run:
            if outcome.moves:
                run.kind.save_moves(outcome.moves)
            Verdict.objects.bulk_create(_verdicts(turn, outcome, run.finish_threshold))
            run.interruptions = 0
            if outcome.ending:
                run.status, run.ended_by = Run.Status.FINISHED, outcome.ending
            self._save(run, turn, done=True)

    def _save(self, run: Run, turn: OpenTurn, *, done: bool = False) -> None:
        """Updates the run's time, and saves the turn's record at the run's new revision."""
        now = time.monotonic()
        run.seconds, self._clock = run.seconds + now - self._clock, now
        if self._thinker.history.moves and turn.expected_judgements:
            run.seconds_left = run.kind.seconds_left(len(self._thinker.history.judgements), turn.expected_judgements)
        cost = None if run.cost is None else float(run.cost)
        turn.record["totals"] = {"seconds": run.seconds, "tokens": run.input_tokens, "passes": run.passes, "cost": cost}
        Turn.objects.bulk_create(
            [Turn(run=run, number=turn.plan.number, done=done, record=turn.record, revision=run.revision)],
            update_conflicts=True,
            unique_fields=["run", "number"],
            update_fields=["done", "record", "revision"],
        )


def _add_usage(run: Run, call: Call) -> None:
    """Adds a call's tokens and cost to the run's totals. A total that includes an unknown is unknown."""
    run.served_model = call.served_model or call.requested_model
    run.passes += call.passes or 0
    run.input_tokens = (
        None if run.input_tokens is None or call.input_tokens is None else run.input_tokens + call.input_tokens
    )
    run.cost = None if run.cost is None or call.cost is None else run.cost + call.cost


def _verdicts(turn: OpenTurn, outcome: TurnOutcome, finish_threshold: float) -> list[Verdict]:
    """Returns what the ledger records about the choice of the next move and of the chosen tool's input."""
    followed = {NEXT: "finished" if outcome.move == FINISH else f"ran {outcome.move}"}
    taken = {move.input.id for move in outcome.moves}
    for question in turn.plan.offers[outcome.move].questions if outcome.moves else ():
        choice = turn.answers[question].choice
        followed[question] = f"ran {outcome.move} on {choice}" if choice in taken else "lost to another window"
    verdicts = []
    for question in followed.keys() & turn.answers.keys():
        answer = turn.answers[question]
        threshold = finish_threshold if answer.choice == FINISH else 0
        verdicts.append(
            Verdict(
                call_id=turn.call_of[question],
                question=question,
                choice=answer.choice or "",
                probability=answer.probability,
                threshold=threshold,
                accepted=answer.reaches(threshold),
                followed=followed[question],
            )
        )
    return sorted(verdicts, key=lambda verdict: verdict.question)

"""Drives the thinker through a run's turns, and commits each step as it happens."""

import asyncio
import hashlib
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

from django.utils import timezone

from agents.background.lease import Lease, carry_out
from agents.models import Agent
from agents.runs import records
from agents.runs.models import Run, Turn
from agents.runs.rate_limits import wait_after
from agents.runs.records import TurnRecord
from agents.runs.unjudged import reasons_in
from agents.thinker.artifacts import AnyArtifact
from agents.thinker.asks import Ask, FollowUp, pack, within_context
from agents.thinker.best_first import TURN_BY_TURN_UP_TO, BestFirst
from agents.thinker.history import Judgement, Unjudged
from agents.thinker.judging import questions_about
from agents.thinker.offers import candidates_of
from agents.thinker.thinker import FINISH, NEXT, DecisionThinker, Plan, TurnOutcome
from decisions.askers import Asker
from decisions.attempt import encode_for
from decisions.database import in_db_thread
from decisions.door import Decision, decide
from decisions.errors import CallFailed, DecisionError, ModelLoading, Reason
from decisions.features import builtin_model
from decisions.ledger import recorded_answers
from decisions.limits import Limits
from decisions.models import Call, Verdict
from decisions.questions import Answer, Answers
from decisions.routing import Route, route_for

# A large turn settles its artifacts a few calls at a time, so that finds show as it goes.
CALLS_BEFORE_SETTLING = 4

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
    # The artifacts that have entered the answer, and the latest further questions about them, by name.
    found: list[AnyArtifact] = field(default_factory=list)
    follow_ups: dict[str, FollowUp] = field(default_factory=dict)
    # Whether it has been saved as asked. That waits until the calls that it had saved before are back in its record.
    shown: bool = False
    finds_left: float | None = None


class TurnTaker:
    """Takes a run's turns from wherever the database says it stopped."""

    def __init__(self, lease: Lease[Run]) -> None:
        self._lease = lease
        self._run = Run.objects.get(pk=lease.row.pk)
        self.kind = self._run.kind
        self._thinker = DecisionThinker(self._run.goal, self.kind.tools(), self.kind.restore_history())
        whole_turns = self._run.turns.filter(done=True)
        rounds = whole_turns.filter(record__has_key="round").values_list("record__round", flat=True)
        self._thinker.history.rounds = [records.round_from(one) for one in rounds]
        # What was too long is tried again, since the model's context may have been raised.
        prefix, given_up = self._thinker.goal.answer_type.prefix, reasons_in(whole_turns).items()
        self._thinker.history.unjudged = {f"{prefix}{n}": why for n, why in given_up if why is Unjudged.REFUSED}
        self._listed = set(self._thinker.history.unjudged)
        self._memory = self.kind.memory(self._thinker, BestFirst(self._thinker, at_least=self._run.read_at_least))
        self._best_first = self._memory.planner
        self._previous = whole_turns.values_list("record", flat=True).last()
        # The calls whose answers a turn had saved when it was cut short, by the hash of their request.
        saved = self._run.turns.filter(done=False).values_list("record__calls", flat=True).last()
        self._saved_calls = {call.request_sha256: call for call in Call.objects.filter(pk__in=saved or [])}
        self._clock = time.monotonic()

    async def take_turn(self) -> bool:
        """Plans a turn, asks the model, runs the chosen tool, and returns whether the run goes on."""
        asker, route = await self._route_when_ready()
        limits = replace(route.limits, passes=self._run.passes_per_call) if route.builtin else route.limits
        expected = await asyncio.to_thread(self._expected_judgements)
        self._thinker.goal = replace(self._thinker.goal, builtin=route.builtin)
        recalled_finds = await in_db_thread(self._memory.begin_turn)(route)
        best_first = self._run.reuses or (route.builtin and self._run.best_first and expected > TURN_BY_TURN_UP_TO)
        while best_first and (texts := await asyncio.to_thread(self._best_first.texts_to_embed)):
            self._best_first.add_embeddings(await (await builtin_model()).embed(texts))
        turn = await asyncio.to_thread(self._plan, limits, expected, best_first=best_first)
        turn.found += recalled_finds
        asks = self._asks(turn, limits)
        while ask := await asyncio.to_thread(self._next_unanswered, turn, asks, route):
            if not turn.shown:
                await in_db_thread(self._commit_asked)(turn, route)
            try:
                decision = await self._decide(asker, route, ask, refusable={*questions_about(ask), *turn.follow_ups})
            except CallFailed as failure:
                # Tokens are only estimated, so an artifact that nearly fills the context may yet prove too long.
                if not (failure.reason is Reason.CONTEXT and self._thinker.give_up_as_too_long(ask, limits)):
                    raise
                turn.record["planned_calls"] -= 1
            else:
                await in_db_thread(self._commit_answers)(turn, ask, decision)
        if not turn.shown:
            await in_db_thread(self._commit_asked)(turn, route)
        outcome = await asyncio.to_thread(self._thinker.act, turn.plan, turn.answers)
        if self._run.reuses:
            await in_db_thread(self._recall)(turn, outcome)
        if self._thinker.history.rounds or self._run.reuses:
            turn.finds_left = await asyncio.to_thread(self._best_first.finds_left)
        await in_db_thread(self._commit_outcome)(turn, outcome)
        self._previous = turn.record
        return outcome.ending is None

    async def _decide(self, asker: Asker, route: Route, ask: Ask, *, refusable: set[str]) -> Decision:
        """Makes one call or, if the run waits out rate limits, new ones until the provider takes one."""
        asked = partial(decide, purpose=self.kind.purpose, cause=self._run.cause, route=route, refusable=refusable)
        waits = 0
        while True:
            try:
                async with _builtin_model if route.builtin else nullcontext():
                    return await asked(asker, state=ask.state, questions=ask.questions)
            except CallFailed as failure:
                if not self._run.wait_for_rate_limit or (seconds := wait_after(failure, waits=waits)) is None:
                    raise
            await in_db_thread(self._lease.set)(waiting_until=timezone.now() + timedelta(seconds=seconds))
            await asyncio.sleep(seconds)
            waits, self._clock = waits + 1, self._clock + seconds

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

    def _expected_judgements(self) -> float:
        history = self._thinker.history
        return self.kind.expected_judgements(history, candidates_of(self._thinker.tools, history))

    def _plan(self, limits: Limits, expected: float, *, best_first: bool) -> OpenTurn:
        if best_first:
            plan, expected = self._best_first.plan(limits), self._best_first.expected_judgements(expected)
        else:
            plan = self._thinker.plan(limits)
        return OpenTurn(plan, records.new_record(plan, self._thinker, previous=self._previous), expected)

    def _asks(self, turn: OpenTurn, limits: Limits) -> Iterator[Ask]:
        """Yields the turn's calls. Each must be heard before the next is taken, since the later depend on answers."""
        planned = turn.plan.asks
        for first in range(0, len(planned), CALLS_BEFORE_SETTLING):
            yield from planned[first : first + CALLS_BEFORE_SETTLING]
            while further := self._thinker.further_asks(limits):
                turn.record["planned_calls"] += len(further)
                yield from further
            if self._thinker.has_its_answer:
                break
        while follow_ups := self._unanswered_follow_ups(turn, limits):
            turn.follow_ups = {name: follow_up for follow_up in follow_ups for name in follow_up.ask.questions}
            further = pack((one.ask for one in follow_ups), shared=self._thinker.objective, limits=limits)
            turn.record["planned_calls"] += len(further)
            yield from further

    def _unanswered_follow_ups(self, turn: OpenTurn, limits: Limits) -> list[FollowUp]:
        wanted = self.kind.follow_ups(turn.found, turn.answers) if turn.found else []
        unanswered = (follow_up for follow_up in wanted if follow_up.ask.questions.keys() - turn.answers.keys())
        return [one for one in unanswered if within_context([self._thinker.objective, one.ask], limits)]

    def _next_unanswered(self, turn: OpenTurn, asks: Iterator[Ask], route: Route) -> Ask | None:
        """Returns the next ask to send. One that was answered before the turn was cut short is heard again instead."""
        for ask in asks:
            request = encode_for(route, ask.state, ask.questions) if self._saved_calls else b""
            if not (call := self._saved_calls.pop(hashlib.sha256(request).hexdigest(), None)):
                return ask
            self._hear(turn, ask, call, recorded_answers(call))
        self._saved_calls = {}
        return None

    def _commit_asked(self, turn: OpenTurn, route: Route) -> None:
        with self._lease.commit() as run:
            run.status, run.turn_count = Run.Status.RUNNING, turn.plan.number
            run.builtin |= route.builtin
            self._save(run, turn)
        turn.shown = True

    def _hear(self, turn: OpenTurn, ask: Ask, call: Call, answers: Answers) -> dict[int, Judgement]:
        """Gives a call's answers to the thinker and the record, and returns its judgements by artifact number."""
        thinker, threshold = self._thinker, self._thinker.goal.threshold
        earlier = {name: thinker.history.judgements.get(name) for name in ask.judges}
        by_number, new = {}, {}
        for name, judgement in thinker.hear(ask, answers).items():
            artifact, before = thinker.artifact(name), earlier[name]
            by_number[artifact.number] = judgement
            if before is None:
                new[artifact.number] = judgement
            entered = judgement.probability >= threshold and (before is None or before.probability < threshold)
            if entered and artifact.number not in self._memory.followed_up:
                turn.found.append(artifact)

        turn.answers |= answers
        turn.call_of |= dict.fromkeys(answers, call.pk)
        records.add_answers(turn.record, call.pk, answers)
        records.add_judgements(turn.record, new, thinker.history, thinker.goal)
        for name in answers:
            if follow_up := turn.follow_ups.get(name):
                records.add_follow_up(turn.record, follow_up, answers)
        return by_number

    def _recall(self, turn: OpenTurn, outcome: TurnOutcome) -> None:
        """Gives the thinker and the record what earlier runs made of the artifacts that this turn produced."""
        thinker, recalled = self._thinker, self._memory.recall(outcome.moves)
        prefix = thinker.goal.answer_type.prefix
        thinker.history.judgements |= {f"{prefix}{number}": judgement for number, judgement in recalled.items()}
        records.add_reused(turn.record, recalled, thinker.history, thinker.goal)

    def _commit_answers(self, turn: OpenTurn, ask: Ask, decision: Decision) -> None:
        call = decision.call
        judgements = self._hear(turn, ask, call, decision.answers)
        with self._lease.commit() as run:
            run.kind.save_judgements(judgements, turn=turn.plan.number, call_id=call.pk)
            self._memory.keep_judgements(judgements, call_id=call.pk)
            run.add_usage(call)
            self._save(run, turn)

    def _commit_outcome(self, turn: OpenTurn, outcome: TurnOutcome) -> None:
        records.add_outcome(turn.record, outcome)
        with self._lease.commit() as run:
            if outcome.moves:
                run.kind.save_moves(outcome.moves)
            if turn.found:
                run.kind.save_follow_ups(turn.found, turn.answers, turn.call_of)
                self._memory.keep_follow_ups(turn.found, turn.call_of)
            run.curve = self._memory.save_recalled(turn=turn.plan.number) or run.curve
            run.reused += turn.record.get("reused", 0)
            Verdict.objects.bulk_create(_verdicts(turn, outcome, run.finish_threshold))
            run.interruptions, run.finds_left = 0, turn.finds_left
            if (self._thinker.history.rounds or run.curve) and turn.record["new_statements"]:
                judgements = self._thinker.history.judgements.values()
                found = sum(judgement.probability >= run.threshold for judgement in judgements)
                run.curve.append([turn.plan.number, len(judgements), found])
            if outcome.ending:
                run.status, run.ended_by = Run.Status.FINISHED, outcome.ending
            self._save(run, turn, done=True)

    def _save(self, run: Run, turn: OpenTurn, *, done: bool = False) -> None:
        """Updates the run's time, and saves the turn's record at the run's new revision."""
        unjudged = self._thinker.history.unjudged
        newly = {self._thinker.artifact(name).number: unjudged[name] for name in unjudged.keys() - self._listed}
        records.add_unjudged(turn.record, newly)
        self._listed |= unjudged.keys()
        now, run.waiting_until = time.monotonic(), None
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

"""`decide` is the one way to ask a model for a decision, so every call is checked and recorded on the ledger."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from django.db import Error

from decisions import ledger
from decisions.askers import Asker, Cause
from decisions.attempt import Attempt, encode_for, send
from decisions.database import audit_error, in_db_thread
from decisions.errors import AuditError, CallFailed, DecisionError, ErrorKind
from decisions.loops import one_per_loop
from decisions.models import Call, Outcome
from decisions.questions import Answers, Questions, Readable
from decisions.routing import Route, forget_builtin_server, route_for
from decisions.shortening import start_that_fits
from decisions.spending import MustWait, cap_applies_to

CALLER_LEFT = "The caller stopped waiting."
# On top of a call's deadline, this outlasts the calls that a dead process left pending.
CAP_PATIENCE_SECONDS = 60
CAP_POLL_SECONDS = 0.05

# A caller may set this to be told when its call has begun to wait, for the cap or for the provider.
on_waiting: ContextVar[Callable[[], None]] = ContextVar("on_waiting", default=lambda: None)
_lines_at_the_cap = one_per_loop(lambda: defaultdict[int, asyncio.Lock](asyncio.Lock))


@dataclass(frozen=True)
class Decision:
    """An answered call: its ledger row, the answer to each question, and the provider's reply as it came."""

    call: Call
    answers: Answers
    response: bytes


async def decide(
    asker: Asker,
    *,
    purpose: str,
    state: Readable,
    questions: Questions,
    cause: Cause | None = None,
    route: Route | None = None,
    native_only: bool = False,
    patient: bool = False,
    deadline: float | None = None,
    foreign_names: bool = False,
    read_start: bool = False,
    filing: ledger.Filing | None = None,
    refusable: Collection[str] = (),
) -> Decision:
    """
    Asks `questions` about `state`. It finds the route, checks the limits and the spend cap, commits the request to
    the ledger, sends it once, checks the reply and commits the outcome.

    A caller that has split its work by a route's limits passes that `route`. `patient` asks for the long deadline
    on a local model, and `deadline` tightens it. `foreign_names` says that the question ids and option names were
    written outside Meshsite, and keeps them out of the columns that are never pruned. With `read_start`, a state
    that is too long for the route is read from its start, where it would otherwise fail the call. If the model refuses
    a question, the call fails too, unless `refusable` names it: its answer is then marked as `refused`.

    Raises NoRoute, CallFailed or AuditError. The error's `call_id` is its ledger row, where there is one.
    """
    who = ledger.Attribution(asker, purpose, cause, filing or ledger.Filing())
    route = route or await _find_route(who, native_only=native_only)
    route = route.patient() if patient else route
    route = route if deadline is None else route.within(deadline)

    sent = await start_that_fits(route, state, questions) if read_start else state
    request = encode_for(route, sent, questions)
    call = await _open_in_turn(
        asker, route, partial(ledger.open_call, who, route, request, questions, shortened=sent is not state)
    )
    on_waiting.get()()
    try:
        if call.outcome == Outcome.REFUSED:
            raise CallFailed(ErrorKind(call.error_kind), call.error)
        attempt = await _send_or_close(
            call, route, send(route, request, questions, read_start=read_start, refusable=refusable)
        )
        answers = ledger.stored_answers(questions, attempt.answers, by_position=foreign_names)
        await asyncio.shield(ledger.close_call(call, route, attempt, answers, who.filing.thresholds))
        if attempt.failure:
            if attempt.failure.kind is ErrorKind.INTERRUPTED:
                await in_db_thread(forget_builtin_server)(route)
            raise attempt.failure
    except DecisionError as error:
        error.call_id = call.pk
        raise
    except Exception as error:
        await _give_up(call, route, f"A fault in Meshsite stopped the call ({type(error).__name__}).")
        raise
    return Decision(call, attempt.answers, attempt.body or b"")


async def _find_route(who: ledger.Attribution, *, native_only: bool) -> Route:
    """Returns the agent's route. A source that cannot be reached is recorded on the ledger as a refused call."""
    try:
        return await route_for(who.asker, native_for="This call" if native_only else "")
    except CallFailed as failure:
        failure.call_id = (await in_db_thread(ledger.record_unroutable)(who, failure)).pk
        raise
    except Error as error:
        raise audit_error("The database could not be read, so nothing was sent.", error) from None


async def _open_in_turn(asker: Asker, route: Route, open_call: Callable[..., Awaitable[Call]]) -> Call:
    """Opens the row. A capped agent's calls line up, so that only the first asks whether it may go yet."""
    if asker.daily_spend_cap is None or not cap_applies_to(route):
        return await _open_or_close(open_call(), route)
    on_waiting.get()()
    give_up_at = time.monotonic() + route.deadline + CAP_PATIENCE_SECONDS
    async with _lines_at_the_cap()[asker.agent_id]:
        while True:
            with suppress(MustWait):
                return await _open_or_close(open_call(may_wait=time.monotonic() < give_up_at), route)
            await asyncio.sleep(CAP_POLL_SECONDS)


async def _open_or_close(open_call: Awaitable[Call], route: Route) -> Call:
    """Opens the row. If the caller is cancelled meanwhile, the write may still commit, so it is awaited and closed."""
    opening = asyncio.ensure_future(open_call)
    try:
        return await asyncio.shield(opening)
    except asyncio.CancelledError:
        with suppress(AuditError, MustWait):
            call = await opening
            call.reserved = Decimal(0)  # Nothing was sent.
            await _give_up(call, route, CALLER_LEFT)
        raise


async def _send_or_close(call: Call, route: Route, sending: Awaitable[Attempt]) -> Attempt:
    """Sends the request. If the caller is cancelled meanwhile, records the call as interrupted."""
    try:
        return await sending
    except asyncio.CancelledError:
        await _give_up(call, route, CALLER_LEFT)
        raise


async def _give_up(call: Call, route: Route, why: str) -> None:
    """Closes a call as interrupted, if it is still pending. Maintenance closes the row if this cannot."""
    abandoned = Attempt(failure=CallFailed(ErrorKind.INTERRUPTED, why))
    with suppress(AuditError):
        await asyncio.shield(ledger.close_call(call, route, abandoned, []))

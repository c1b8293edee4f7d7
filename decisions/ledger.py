"""Writes a call to the ledger in two commits: its request before it is sent, and its outcome before it is used."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db import DEFAULT_DB_ALIAS, Error, connection, transaction
from django.utils import timezone
from psycopg.types.json import Jsonb

from decisions import spending
from decisions.askers import Asker, Cause
from decisions.attempt import Attempt
from decisions.database import STATEMENT_TIMEOUT_MS, audit_error, fetch_row, in_db_thread
from decisions.errors import AuditError, CallFailed, ErrorKind
from decisions.models import Call, Outcome
from decisions.questions import Answer, Answers, Choice, Questions
from decisions.routing import Route

# Time for both writes, waits for a connection included, on top of the call's own deadline.
GRACE = timedelta(seconds=30)

# Every call waits for these two. The ORM would take five round trips for each, and longer to write them than to run.
COLUMNS = [field.attname for field in Call._meta.concrete_fields if not field.primary_key]
OPEN = f"""
    WITH call AS (
        INSERT INTO decisions_call ({", ".join(COLUMNS)}) VALUES ({", ".join(["%s"] * len(COLUMNS))}) RETURNING id
    )
    INSERT INTO decisions_callbody (call_id, request, reference) SELECT id, %s, %s FROM call RETURNING call_id
"""
CLOSE = """
    WITH call AS (UPDATE decisions_call SET {assignments} WHERE id = %s AND outcome = 'pending' RETURNING id),
    body AS (UPDATE decisions_callbody SET response = %s FROM call WHERE call_id = call.id){and_verdicts}
    SELECT id FROM call
"""
AND_VERDICTS = """,
    verdicts AS (
        INSERT INTO decisions_verdict
            (call_id, question, choice, probability, threshold, accepted, shadow, screened, followed)
        SELECT call.id, question, choice, probability, threshold, accepted, shadow, screened, followed
        FROM call, jsonb_populate_recordset(NULL::decisions_verdict, %s)
    )
"""
WAITED_TOO_LONG = "The agent's spend cap lets only a few calls go at once for now, and this one waited too long."
MARKS = ("screened", "cached", "lesson", "refused")
FOLLOWED = {True: "returned as accepted", False: "returned as not accepted"}


@dataclass(frozen=True)
class Filing:
    """
    What the ledger records of a call from outside, beyond who asked: the named decision's version and the caller's
    reference. Given `thresholds`, one for each question in order, the commit that closes the call adds its verdicts.
    """

    version_id: int | None = None
    reference: str = ""
    thresholds: Sequence[float] | None = None


@dataclass(frozen=True)
class Attribution:
    """Who made a call, for what purpose, and for which run, message or token."""

    asker: Asker
    purpose: str
    cause: Cause | None
    filing: Filing = Filing()

    def new_call(self, **fields: Any) -> Call:
        kind, cause_id = self.cause or ("", None)
        fields |= {"cause_kind": kind, "cause_id": cause_id, "version_id": self.filing.version_id}
        return Call(agent_id=self.asker.agent_id, purpose=self.purpose, **fields)


async def open_call(
    who: Attribution,
    route: Route,
    request: bytes,
    questions: Questions,
    *,
    shortened: bool = False,
    may_wait: bool = True,
) -> Call:
    """
    Commits a call and its request. It is pending, or refused if it is past the route's limits or the spend cap.
    If the cap wants it to wait, this raises `spending.MustWait` and writes nothing, or without `may_wait` refuses it.
    """
    call = who.new_call(
        shortened=shortened,
        native=route.native,
        wire=route.wire.name,
        provider=route.provider,
        payer=route.payer,
        requested_model=route.model,
        request_sha256=hashlib.sha256(request).hexdigest(),
        abandoned_after=timezone.now() + timedelta(seconds=route.deadline) + GRACE,
    )
    estimate = spending.most_it_can_cost(route, request)

    def values(refusal: CallFailed | None) -> list[Any]:
        if refusal:
            call.outcome, call.error_kind, call.error = Outcome.REFUSED, refusal.kind, str(refusal)
        else:
            call.reserved = estimate
        return [*_sql_values({column: getattr(call, column) for column in COLUMNS}), request, who.filing.reference]

    def write_under_the_cap() -> Any:
        with _transaction_with_timeout(), connection.cursor() as cursor:
            try:
                refusal = spending.cap_objection(who.asker, route, estimate, may_wait=True)
            except spending.MustWait:
                if may_wait:
                    raise
                refusal = CallFailed(ErrorKind.TIMEOUT, WAITED_TOO_LONG)
            cursor.execute(OPEN, values(refusal))
            return cursor.fetchone()

    with _as_audit_error("The call could not be written to the ledger, so it was not sent."):
        if too_large := route.limits.objection(questions, len(request)):
            row = await fetch_row(OPEN, values(CallFailed(ErrorKind.TOO_LARGE, too_large)))
        elif who.asker.daily_spend_cap is None or not spending.cap_applies_to(route):
            row = await fetch_row(OPEN, values(None))
        else:
            row = await in_db_thread(write_under_the_cap)()
    assert row
    call.pk, call._state.adding, call._state.db = row[0], False, DEFAULT_DB_ALIAS
    return call


def record_unroutable(who: Attribution, failure: CallFailed) -> Call:
    """Commits a refused call for which no route was found. It has no request, since there was no model to ask."""
    call = who.new_call(
        outcome=Outcome.REFUSED, error_kind=failure.kind, error=str(failure), abandoned_after=timezone.now()
    )
    with _as_audit_error("The refusal could not be written to the ledger."), _transaction_with_timeout():
        call.save()
    return call


async def close_call(
    call: Call, route: Route, attempt: Attempt, answers: list[dict[str, Any]], thresholds: Sequence[float] | None = None
) -> None:
    """
    Commits a pending call's outcome and response, and a verdict on each answer if it is given their `thresholds`.
    Raises AuditError if it cannot, or the call was given up.
    """
    usage, failure = attempt.usage, attempt.failure
    outcome = {
        "outcome": Outcome.FAILED if failure else Outcome.ANSWERED,
        "error_kind": failure.kind if failure else "",
        "error": str(failure or ""),
        "answers": answers,
        "shortened": call.shortened or attempt.shortened,
        "provider": f"{route.provider} ({usage.provider})" if usage.provider else route.provider,
        "served_model": usage.served_model,
        "request_id": usage.request_id,
        "latency_ms": attempt.latency_ms,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "passes": usage.passes,
        "lessons": sorted({answer.lesson for answer in attempt.answers.values() if answer.lesson}),
        "cost": spending.cost_of(route, usage),
        "reserved": Decimal(0) if attempt.turned_away else call.reserved,
        "response_sha256": "" if attempt.body is None else hashlib.sha256(attempt.body).hexdigest(),
    }
    verdicts = [Jsonb(list(map(_verdict, answers, thresholds)))] if answers and thresholds else []
    assignments = ", ".join(f"{name} = %s" for name in outcome)
    sql = CLOSE.format(assignments=assignments, and_verdicts=AND_VERDICTS if verdicts else "")
    with _as_audit_error("The outcome could not be written to the ledger, so the answer was not used."):
        if not await fetch_row(sql, [*_sql_values(outcome), call.pk, attempt.body, *verdicts]):
            raise AuditError("The call had been given up as interrupted, so its late answer was not used.")
    for name, value in outcome.items():
        setattr(call, name, value)


def stored_answers(questions: Questions, answers: Answers, *, by_position: bool) -> list[dict[str, Any]]:
    """
    Returns answers in the form that `Call.answers` stores: lists, because `jsonb` would reorder keys.

    With `by_position`, question ids and option names, which are then someone else's text, become "#1", "#2" and so
    on. The names are in the request for as long as it is kept.
    """
    stored = []
    for position, (name, answer) in enumerate(answers.items(), 1):
        question = questions[name]
        hidden = by_position and isinstance(question, Choice)
        names = {option: f"#{n}" if hidden else option for n, option in enumerate(question.option_names, 1)}
        marks = {mark: getattr(answer, mark) for mark in MARKS}
        stored.append(
            {
                "id": f"#{position}" if by_position else name,
                "type": question.kind,
                "choice": None if answer.choice is None else names[answer.choice],
                "probabilities": [[names[option], p] for option, p in answer.probabilities.items()],
                **{mark: value for mark, value in marks.items() if value},
            }
        )
    return stored


def recorded_answers(call: Call) -> dict[str, Answer]:
    """Reads a call's answers back: the reverse of `stored_answers`."""
    return {row["id"]: _answer(row) for row in call.answers}


def _answer(stored: dict[str, Any]) -> Answer:
    marks = {mark: stored[mark] for mark in MARKS if mark in stored}
    return Answer(stored["choice"], dict(stored["probabilities"]), **marks)


def _verdict(stored: dict[str, Any], threshold: float) -> dict[str, Any]:
    """Returns the columns of the verdict on one stored answer."""
    answer = _answer(stored)
    accepted = answer.reaches(threshold)
    return {
        "question": stored["id"],
        "choice": answer.choice or "",
        "probability": answer.probability,
        "threshold": threshold,
        "accepted": accepted,
        "shadow": False,
        "screened": answer.screened,
        "followed": FOLLOWED[accepted],
    }


def _sql_values(columns: dict[str, Any]) -> list[Any]:
    return [Jsonb(value) if name == "answers" else value for name, value in columns.items()]


@contextmanager
def _transaction_with_timeout() -> Iterator[None]:
    with transaction.atomic(durable=True):
        with connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL statement_timeout = {STATEMENT_TIMEOUT_MS}")
        yield


@contextmanager
def _as_audit_error(consequence: str) -> Iterator[None]:
    """Turns a database error into an AuditError that says what it means for the call."""
    try:
        yield
    except Error as error:
        raise audit_error(consequence, error) from None

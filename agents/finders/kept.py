"""
Keeps a note of which call answered each question of a run, so that a later run need not ask it again.

A note is found by a digest of the question as it is sent, with the text that it reads and the model that reads it.
The answer itself is read back from the ledger.
"""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.db.models import QuerySet

from agents.finders.models import KeptAnswer, Run
from agents.thinker.asks import Ask
from decisions.ledger import recorded_answers
from decisions.models import Call
from decisions.providers.strict_json import encode
from decisions.providers.systemone import question_document
from decisions.questions import Answers
from decisions.routing import Route, builtin_status, destination_of

BATCH = 2000

ROOMY_CONTEXT_TOKENS = 2000


@dataclass(frozen=True)
class Recalled:
    """An earlier call with all its answers, and the name that a judgement or a pick had in it."""

    digest: str
    call_id: int
    name: str
    answers: Answers

    def note(self, run: Run, statement_number: int, name: str) -> KeptAnswer:
        """Returns the reusing run's own note, which outlasts the run that made the call."""
        place = {"run": run, "statement_number": statement_number, "name": name}
        return KeptAnswer(digest=self.digest, call_id=self.call_id, name_in_call=self.name, **place)


def model_of(route: Route) -> str:
    """Names who answers: the route's destination and, on the built-in model, the fingerprints of its weights."""
    if not route.builtin:
        # Under a small context, a statement may have been judged with less of what stands around it.
        context = route.limits.context_tokens or ROOMY_CONTEXT_TOKENS
        return destination_of(route) + (f" {context}" if context < ROOMY_CONTEXT_TOKENS else "")
    server = builtin_status()
    return f"{destination_of(route)} {server.model} {server.reader} {server.screen}"


def digest_of(ask: Ask, model: str, *more: str) -> str:
    """Returns a digest of an ask, which must not hold its statement's own number, as put to a model."""
    questions = [[name, question_document(one), one.lesson] for name, one in ask.questions.items()]
    return hashlib.sha256(
        encode({"model": model, "state": ask.state, "questions": questions, "more": more})
    ).hexdigest()


def note(run: Run, statement_number: int, name: str, digest: str, call_id: int) -> KeptAnswer:
    """Returns a note of something that the run itself asked."""
    return Recalled(digest, call_id, name, {}).note(run, statement_number, name)


def keep(notes: Iterable[KeptAnswer]) -> None:
    """Saves notes. One about something that the run had asked before replaces the earlier one."""
    KeptAnswer.objects.bulk_create(
        notes,
        BATCH,
        update_conflicts=True,
        unique_fields=["run", "name"],
        update_fields=["digest", "call", "name_in_call"],
    )


def recall(digests: Collection[str], runs: QuerySet[Run]) -> dict[str, Recalled]:
    """Returns what these runs know under each digest. Where several do, the latest run's answer counts."""
    notes = KeptAnswer.objects.filter(run__in=runs, digest__in=digests).order_by("digest", "-run_id", "pk")
    rows = list(notes.distinct("digest").values_list("digest", "call", "name_in_call"))
    calls = Call.objects.filter(pk__in={call_id for _, call_id, _ in rows}).only("answers")
    answers = {call.pk: recorded_answers(call) for call in calls}
    return {digest: Recalled(digest, call_id, name, answers[call_id]) for digest, call_id, name in rows}

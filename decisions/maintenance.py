"""Upkeep of the ledger: fails calls whose process died, and deletes request and response bodies."""

from collections.abc import Iterable
from datetime import timedelta

from django.apps import apps
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from decisions.askers import Cause
from decisions.errors import ErrorKind
from decisions.models import Call, CallBody, DecisionSettings, Outcome
from decisions.models.unsealed import ERASURE, PRUNING, Unsealed

PRUNE_BATCH = 1000

# Sent inside the transaction that deletes bodies, so that any copy of them can be deleted too.
bodies_removed = Signal()
# Sent with `call_ids` when those calls' text is deleted on purpose, even if their bodies had been pruned for their age.
text_deleted = Signal()


def fail_abandoned_calls() -> int:
    return _fail(Call.objects.filter(abandoned_after__lt=timezone.now()))


def fail_pending_calls_of(cause: Cause) -> int:
    """Fails the pending calls of interrupted work. A worker that takes it over knows that they will never close."""
    return _fail(Call.objects.filter(cause_kind=cause.kind, cause_id=cause.id))


def prune_expired_bodies() -> int:
    """Deletes bodies older than their agent's retention, in short transactions so that new calls never wait."""
    settings, pruned = DecisionSettings.load(), 0
    # By name, as `Call.agent` has it, since this package may not import `agents`.
    for agent_id, own in apps.get_model("agents", "Agent").objects.values_list("pk", "body_retention_days"):
        if not (days := settings.retention_days_for(own)):
            continue
        oldest_kept = timezone.now() - timedelta(days=days)
        expired = Call.objects.filter(agent=agent_id, created_at__lt=oldest_kept, pruned_at=None)
        while batch := list(expired.order_by("created_at").values_list("pk", flat=True)[:PRUNE_BATCH]):
            _prune(Call.objects.filter(pk__in=batch))
            pruned += len(batch)
    return pruned


def remove_bodies_of(kind: str, ids: Iterable[int]) -> None:
    """Deletes the bodies of the calls made for these runs or conversations. The calls themselves stay."""
    remove_bodies(Call.objects.filter(cause_kind=kind, cause_id__in=ids))


@transaction.atomic
def remove_bodies(calls: QuerySet[Call]) -> None:
    """Deletes the text of these calls: their bodies, and whatever was made from them, such as examples."""
    if ids := _prune(calls):
        text_deleted.send(Call, call_ids=ids)


@transaction.atomic
def erase_bodies(calls: QuerySet[Call]) -> int:
    """
    Deletes the text of these calls as `remove_bodies` does, and marks them as erased on request. Returns how many
    had not been erased before. A call that had already been pruned keeps the time at which its bodies went.
    """
    ids = _prune(calls)
    erased = _mark(ids, ERASURE, "erased_at")
    if ids:
        text_deleted.send(Call, call_ids=ids)
    return erased


@transaction.atomic
def _prune(calls: QuerySet[Call]) -> list[int]:
    # Rows first, then bodies: the order in which a closing call locks them.
    ids = list(calls.select_for_update().order_by("pk").values_list("pk", flat=True))
    # The database deletes only the bodies of a call that is marked.
    pruned = _mark(ids, PRUNING, "pruned_at")
    CallBody.objects.filter(call__in=ids).delete()
    if pruned:
        bodies_removed.send(Call)
    return ids


def _mark(ids: list[int], kind: str, column: str) -> int:
    """Sets the time of a removal on the locked calls that have none, and queues each for sealing. Returns how many."""
    now, unmarked = timezone.now(), Call.objects.filter(pk__in=ids, **{column: None})
    removals = [Unsealed(kind=kind, row_id=pk).prove(now) for pk in unmarked.values_list("pk", flat=True)]
    Unsealed.objects.bulk_create(removals, batch_size=PRUNE_BATCH, ignore_conflicts=True)
    return unmarked.update(**{column: now})


def _fail(calls: QuerySet[Call]) -> int:
    return calls.filter(outcome=Outcome.PENDING).update(
        outcome=Outcome.FAILED,
        error_kind=ErrorKind.INTERRUPTED,
        error="The process that made the call stopped before it could record an answer.",
    )

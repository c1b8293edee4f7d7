"""
Tells a pruning or an erasure that Meshsite made from one that was written into the database.

`decisions.maintenance` queues each with a proof made from the secret key, and only a proved one is sealed.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime

from django.db.models import QuerySet

from agents.sealing.rows import REMOVED_AT, fetch
from decisions.models.unsealed import Lane, Unsealed

# Python could not read a time outside this range.
TIMES = (
    "SELECT id, {0} FROM decisions_call WHERE id = ANY(%s::bigint[]) AND {0} BETWEEN '0001-01-02Z' AND '9999-12-30Z'"
)
BATCH = 1000


def proved(items: Iterable[Unsealed]) -> list[Unsealed]:
    return [item for item, at in _with_times(list(items)) if item.is_proved(at)]


def admit(taken: list[Unsealed]) -> list[Unsealed]:
    """Returns the removals that are proved. The others are put aside, in case their secret key turns up."""
    admitted = proved(taken)
    refused = set(taken) - set(admitted)
    aside = (Unsealed(lane=Lane.REFUSED, kind=item.kind, row_id=item.row_id, proof=item.proof) for item in refused)
    Unsealed.objects.bulk_create(aside, ignore_conflicts=True)
    return admitted


def prove_under_the_current_key() -> None:
    """Renews each proof that an earlier secret key made, so that this key can be dropped."""
    _prove_again(Unsealed.objects.all(), check=True)


def accept_waiting() -> None:
    """Vouches for the removals that wait in a restored database, whose secret key may be lost."""
    _prove_again(Unsealed.objects.filter(lane=Lane.NEW), check=False)


def _prove_again(queue: QuerySet[Unsealed], *, check: bool) -> None:
    for kind in REMOVED_AT:
        items, after = queue.filter(kind=kind).order_by("row_id"), 0
        while batch := list(items.filter(row_id__gt=after)[:BATCH]):
            after = batch[-1].row_id
            renewed = [
                Unsealed(kind=kind, row_id=item.row_id).prove(at)
                for item, at in _with_times(batch)
                if not check or item.is_proved(at)
            ]
            Unsealed.objects.filter(kind=kind, row_id__in=[item.row_id for item in renewed]).delete()
            Unsealed.objects.bulk_create(renewed, ignore_conflicts=True)


def _with_times(items: list[Unsealed]) -> Iterator[tuple[Unsealed, datetime]]:
    """Yields each removal with the time that its call gives for it."""
    for kind, column in REMOVED_AT.items():
        of_kind = [item for item in items if item.kind == kind]
        times = dict(fetch(TIMES.format(column), [item.row_id for item in of_kind])) if of_kind else {}
        yield from ((item, times[item.row_id]) for item in of_kind if item.row_id in times)

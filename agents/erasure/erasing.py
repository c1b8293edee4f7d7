"""Erases the ticked matches, a few in each transaction, and counts them for the receipt."""

from collections import Counter
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from agents.background.lease import Lease
from agents.erasure.matching import Certainty, Needle
from agents.erasure.models import Erasure
from agents.erasure.places import PLACES
from agents.erasure.redacting import Eraser
from decisions.maintenance import erase_bodies
from decisions.models import Call

AT_ONCE = 100

_calls: ContextVar[set[int] | None] = ContextVar("calls that this erasure has taken the text of", default=None)


def note_calls(call_ids: Sequence[int], **signal: Any) -> None:
    """Hears of each call that loses its text. Ordinary deletions take some along, and those are erased calls too."""
    if (noted := _calls.get()) is not None:
        noted.update(call_ids)


def erase_on(lease: Lease[Erasure], needle: Needle) -> bool:
    """Erases the next few matches. Returns whether none was left."""
    with lease.commit() as erasure:
        ticked = erasure.matches.filter(ticked=True).order_by("pk")
        first = next(filter(None, (ticked.filter(place=name).first() for name in PLACES)), None)
        if first is None:
            return True
        matches = dict(ticked.filter(place=first.place, certainty=first.certainty).values_list("pk", "key")[:AT_ONCE])
        eraser = Eraser(needle, max(Certainty(first.certainty), Certainty.PARTIAL), erasure.erased_by)
        calls: set[int] = set()
        listening = _calls.set(calls)
        try:
            PLACES[first.place].erase(list(matches.values()), eraser)
        finally:
            _calls.reset(listening)
        bodies = erase_bodies(Call.objects.filter(pk__in=calls))
        erasure.matches.filter(pk__in=matches).delete()
        erasure.counts["erased"] = Counter(erasure.counts.get("erased")) + Counter({first.place: len(matches)})
        erasure.counts["calls"] = erasure.counts.get("calls", 0) + bodies
        erasure.done, erasure.interruptions = erasure.done + len(matches), 0
    return False

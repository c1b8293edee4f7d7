"""What an administrator does with a search. The pages, the API and the command all come through here."""

from contextlib import suppress
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.shortcuts import get_object_or_404

from agents.access import require_administrator
from agents.background.models import WrongStatus
from agents.erasure import receipts
from agents.erasure.matching import Certainty, Needle
from agents.erasure.models import Erasure, Match, new_expiry
from agents.models import Event
from decisions.secrets import UnreadableKey, seal

Stage = Erasure.Stage

TICKS_CHANGED = "What is ticked has changed since you last looked, so nothing was erased. Check it, and erase again."


def erasure_for(user: User, erasure_id: int) -> Erasure:
    """Returns a search to an administrator. One that has expired, or can no longer be decrypted, is discarded first."""
    require_administrator(user)
    erasure = get_object_or_404(Erasure, pk=erasure_id)
    try:
        readable = erasure.closed or bool(erasure.text)
    except UnreadableKey:
        readable = False
    if not readable or _abandoned().filter(pk=erasure.pk).exists():
        with suppress(WrongStatus):
            discard(erasure, by=None)
    return erasure


@transaction.atomic
def create(text: str, *, by: User | None) -> Erasure:
    """Stores a search for a worker, or the caller, to carry out. Raises UnfitText."""
    Needle(text := text.strip())
    erasure = Erasure.objects.create(sealed_text=seal(text), started_by=by.get_username() if by else "")
    Event.log(by, "searched for a text", str(erasure))
    return erasure


@transaction.atomic
def start(text: str, *, by: User) -> Erasure:
    """Hands a search to a worker. Raises UnfitText."""
    erasure = create(text, by=by)
    erasure.job.enqueue()
    return erasure


def selected(erasure: Erasure, **filters: Any) -> QuerySet[Match]:
    """Returns the matches that pass each filter which is neither None nor blank, in the order they were found."""
    return erasure.matches.filter(**{name: to for name, to in filters.items() if to not in (None, "")}).order_by("pk")


@transaction.atomic
def tick(erasure: Erasure, matches: QuerySet[Match], *, ticked: bool, unsure_too: bool = False) -> int:
    """
    Ticks or unticks matches, and returns how many that changed. Raises WrongStatus. Only whole matches are ticked,
    unless the person chose the `unsure_too`: ticking all would otherwise take every picture along.
    """
    _lock_for_review(erasure)
    if ticked and not unsure_too:
        matches = matches.filter(certainty=Certainty.WHOLE)
    if changed := matches.exclude(ticked=ticked).update(ticked=ticked):
        erasure.revision, erasure.expires_at = erasure.revision + 1, new_expiry()
        erasure.save()
    return changed


@transaction.atomic
def confirm(erasure: Erasure, *, by: User | None, revision: int | None = None) -> None:
    """
    Orders the ticked matches to be erased, by a worker or the caller. Raises WrongStatus, also if what is ticked is
    no longer what the person saw at that `revision`.
    """
    _lock_for_review(erasure)
    if revision not in (None, erasure.revision):
        raise WrongStatus(TICKS_CHANGED)
    erasure.begin(Stage.ERASING)
    erasure.set_status(Erasure.Status.QUEUED)
    erasure.erased_by, erasure.total = by, erasure.matches.filter(ticked=True).count()
    erasure.epoch, erasure.held_at = erasure.epoch + 1, None
    erasure.save()
    Event.log(by, "began an erasure", f"{erasure}: {erasure.total:,} of {erasure.matches.count():,} matches")


@transaction.atomic
def erase(erasure: Erasure, *, by: User, revision: int | None = None) -> None:
    """Like `confirm`, and hands the work to a worker."""
    confirm(erasure, by=by, revision=revision)
    erasure.job.enqueue()


@transaction.atomic
def discard(erasure: Erasure, *, by: User | None) -> None:
    """Ends a search, and deletes its text and matches. Raises WrongStatus while a confirmed erasure is under way."""
    _lock(erasure)
    if erasure.closed:
        return
    if erasure.active and erasure.stage != Stage.SEARCHING:
        raise WrongStatus("The erasure is under way, and cannot be stopped.")
    if erasure.stage == Stage.REVIEW and erasure.round:
        receipts.close_as_erased(erasure)
    else:
        erasure.close(Stage.DISCARDED)
        Event.log(by, "discarded a search", str(erasure))
    erasure.epoch, erasure.held_at = erasure.epoch + 1, None
    erasure.save()


def discard_abandoned() -> None:
    for erasure in _abandoned():
        with suppress(WrongStatus):
            discard(erasure, by=None)


def require_review(erasure: Erasure) -> None:
    """Raises WrongStatus unless the matches are waiting for someone to go through them."""
    if erasure.closed:
        raise WrongStatus("This search has ended, and its matches are no longer kept.")
    if erasure.stage != Stage.REVIEW:
        raise WrongStatus("The search has not finished." if erasure.stage == Stage.SEARCHING else "It is being erased.")


def _abandoned() -> QuerySet[Erasure]:
    return Erasure.objects.exclude(stage__in=Erasure.CLOSED).exclude(Erasure.UNFINISHED).filter(expires_at__lt=Now())


def _lock(erasure: Erasure) -> None:
    erasure.refresh_from_db(from_queryset=Erasure.objects.select_for_update(no_key=True))


def _lock_for_review(erasure: Erasure) -> None:
    _lock(erasure)
    require_review(erasure)

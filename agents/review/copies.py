"""A replay or the playground sends a recorded call's text again. Such a copy is kept no longer than its original."""

import hashlib
from typing import Any

from django.db.models import Exists, OuterRef

from agents.ledger.recorded import Asked
from agents.review.models import Copy
from decisions.askers import Asker, Cause
from decisions.attempt import encode_for
from decisions.database import in_db_thread
from decisions.door import Decision, decide
from decisions.maintenance import remove_bodies
from decisions.models import Call
from decisions.routing import Route

REPLAY, PLAYGROUND = "replay", "playground"


async def ask_again(
    original: Call, asker: Asker, asked: Asked, *, purpose: str, cause: Cause, route: Route, foreign_names: bool
) -> Decision:
    await in_db_thread(Copy.objects.create)(
        original=original, cause_kind=cause.kind, cause_id=cause.id, request_sha256=digest_of(route, asked)
    )
    try:
        return await decide(
            asker,
            purpose=purpose,
            state=asked.state,
            questions=asked.questions,
            cause=cause,
            route=route,
            foreign_names=foreign_names,
        )
    finally:
        # The original may have gone after it was read and before the copy was written.
        await in_db_thread(_remove_if_orphaned)(original)


def digest_of(route: Route, asked: Asked) -> str:
    return hashlib.sha256(encode_for(route, asked.state, asked.questions)).hexdigest()


def remove_orphaned_copies(**signal: Any) -> None:
    orphaned = Copy.objects.filter(
        original__pruned_at__isnull=False,
        cause_kind=OuterRef("cause_kind"),
        cause_id=OuterRef("cause_id"),
        request_sha256=OuterRef("request_sha256"),
    )
    remove_bodies(Call.objects.filter(Exists(orphaned), cause_kind__in=["replay", "user"], pruned_at=None))


def _remove_if_orphaned(original: Call) -> None:
    if Call.objects.filter(pk=original.pk, pruned_at__isnull=False).exists():
        remove_orphaned_copies()

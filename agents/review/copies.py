"""Sends a recorded call's text again, for a replay or the playground, and keeps the copy no longer than it."""

import hashlib
from dataclasses import replace
from typing import Any

from django.db.models import Exists, OuterRef

from agents.ledger.bodies import recover
from agents.ledger.names import version_of
from agents.review.models import Copy
from decisions.askers import Asker, Cause
from decisions.attempt import encode_for
from decisions.database import in_db_thread
from decisions.door import decide
from decisions.maintenance import remove_bodies
from decisions.models import Call, CallBody
from decisions.questions import Asked
from decisions.routing import Route
from decisions.shortening import start_that_fits

REPLAY, PLAYGROUND = "replay", "playground"


def asked_in(call: Call) -> Asked | None:
    """Returns what a call asked, or None once it is pruned. No reading is logged, so show it to nobody."""
    request = CallBody.objects.filter(call=call).values_list("request", flat=True).first()
    return None if request is None else read_request(call, bytes(request))


def read_request(call: Call, request: bytes) -> Asked | None:
    """Returns what a request asked. A text classifier's has no question ids, which a named decision's version has."""
    asked, version = recover(call, request), None if call.native else version_of(call)
    return replace(asked, questions=version.questions) if asked and version else asked


async def ask_with_copy(
    asker: Asker, asked: Asked, *, copy_of: Call | None, purpose: str, cause: Cause, route: Route, foreign_names: bool
) -> Call:
    """Makes a call, first recording that it is a copy if its text was taken from another call (`copy_of`)."""
    version = await in_db_thread(version_of)(copy_of) if copy_of else None
    if read_start := bool(version and version.read_start):
        # Cut here, so that the copy is recorded under the digest of what is sent.
        asked = replace(asked, state=await start_that_fits(route, asked.state, asked.questions))
    if copy_of:
        await in_db_thread(Copy.objects.create)(
            original=copy_of, cause_kind=cause.kind, cause_id=cause.id, request_sha256=digest_of(route, asked)
        )
    try:
        decision = await decide(
            asker,
            purpose=purpose,
            state=asked.state,
            questions=asked.questions,
            cause=cause,
            route=route,
            foreign_names=foreign_names,
            read_start=read_start,
        )
        return decision.call
    finally:
        # The original may have gone after it was read and before the copy was written.
        if copy_of and await in_db_thread(Call.objects.filter(pk=copy_of.pk).exclude(pruned_at=None).exists)():
            await in_db_thread(remove_orphaned_copies)()


def digest_of(route: Route, asked: Asked) -> str:
    """Returns the digest that the ledger will give the request."""
    return hashlib.sha256(encode_for(route, asked.state, asked.questions)).hexdigest()


def remove_orphaned_copies(**signal: Any) -> None:
    """Removes the bodies of the calls whose originals have been pruned or erased."""
    orphaned = Copy.objects.filter(
        original__pruned_at__isnull=False,
        cause_kind=OuterRef("cause_kind"),
        cause_id=OuterRef("cause_id"),
        request_sha256=OuterRef("request_sha256"),
    )
    remove_bodies(Call.objects.filter(Exists(orphaned), cause_kind__in=["replay", "user"], pruned_at=None))

"""
Carries out a request at most once: the first is handled and its reply stored, and a repeat gets that reply.

A reply can hold a new token or someone's words. It is therefore encrypted under the request itself, which is not
stored, so only a repeat can open it.
"""

import asyncio
import base64
import json
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, TypeVar

from cryptography.fernet import Fernet, InvalidToken
from django.db import Error
from django.http import HttpResponse, HttpResponseBase, JsonResponse
from django.utils.crypto import salted_hmac

from agents.models import Submission
from decisions.database import in_db_thread

T = TypeVar("T")
Response = TypeVar("Response", bound=HttpResponseBase)

HEADER = "Idempotency-Key"
REPLAYED = "Idempotent-Replayed"
# How long a repeat waits for the first request's reply.
WAIT_SECONDS = 60
POLL_SECONDS = 0.1
UNFINISHED = "This was sent before, and has had no reply yet. Check whether it took effect before you send it anew."
ACCESS_CHANGED = "This was sent before. Your roles have changed since, so its reply is not given again."
ERASED = "This was sent before, and took effect. Its reply has since been erased, so it is not given again."
REUSED = {"type": "value_error", "loc": ["header", HEADER], "msg": "This key was used for a different request."}


class SentBefore(Exception):
    """The request is a repeat, and the first reply cannot be given. The message says why."""


@dataclass(frozen=True)
class Identity:
    """What identifies one request. `secret` encrypts its reply, and is never stored."""

    key: str
    contents: str
    secret: bytes

    @classmethod
    def of(cls, *, sender: str, key: object, contents: object, access: object = None) -> Self:
        """Takes values that JSON can hold. The reply opens only while the sender's `access` stays the same."""
        whole = [sender, key, contents]
        secret = base64.urlsafe_b64encode(_digest("secret", [*whole, access]))
        return cls(_digest("key", [sender, key]).hex(), _digest("contents", whole).hex(), secret)


async def at_most_once(
    identity: Identity, handle: Callable[[], Awaitable[Response]], *, final: Collection[int] = ()
) -> Response | HttpResponse:
    """
    Returns the reply of `handle`, or the stored one for a repeat. Raises SentBefore if that cannot be had.

    After an error the request may be tried again, unless the error's status is one of `final`.
    """
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        outcome = await _despite_cancelling(_handle_if_first(identity, handle, final))
        if not isinstance(outcome, Submission):
            return outcome
        if outcome.contents != identity.contents:
            return JsonResponse({"detail": [REUSED]}, status=422)
        if outcome.reply is not None:
            return _decrypt(bytes(outcome.reply), identity)
        if time.monotonic() >= deadline:
            raise SentBefore(UNFINISHED)
        await asyncio.sleep(POLL_SECONDS)


async def _handle_if_first(
    identity: Identity, handle: Callable[[], Awaitable[Response]], final: Collection[int]
) -> Response | Submission:
    """Returns the reply to a first request, or the row of the request that came before."""
    row, first = await in_db_thread(Submission.objects.get_or_create)({"contents": identity.contents}, key=identity.key)
    if not first:
        return row
    reply = None
    try:
        response = await handle()
        if isinstance(response, HttpResponse) and (response.status_code < 400 or response.status_code in final):
            reply = _encrypt(response, identity)
        return response
    finally:
        await _store_or_free(identity, reply)


@in_db_thread
def _store_or_free(identity: Identity, reply: bytes | None) -> None:
    submission = Submission.objects.filter(key=identity.key)
    # The work is done, so its sender must get the reply. A row left open only makes a repeat ask them to check.
    with suppress(Error):
        if reply:
            submission.update(reply=reply)
        else:
            submission.delete()


async def _despite_cancelling(work: Awaitable[T]) -> T:
    """
    Awaits work, and lets it finish before passing on a cancellation.

    A request is cancelled when its connection drops, which is just when a repeat is about to come. Had a call to a
    provider been cut short, the repeat would pay for it again.
    """
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    finally:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])


def erase_replies() -> int:
    """Empties every stored reply, since none can be opened to see whom it quotes. A repeat still has no effect."""
    return Submission.objects.filter(reply__isnull=False).exclude(reply=b"").update(reply=b"")


def _digest(use: str, parts: object) -> bytes:
    return salted_hmac(f"meshsite.once.{use}", json.dumps(parts), algorithm="sha256").digest()


def _encrypt(response: HttpResponse, identity: Identity) -> bytes:
    head = json.dumps([response.status_code, dict(response.items())]).encode()
    return Fernet(identity.secret).encrypt(head + b"\n" + response.content)


def _decrypt(reply: bytes, identity: Identity) -> HttpResponse:
    if not reply:
        raise SentBefore(ERASED)
    try:
        head, _, content = Fernet(identity.secret).decrypt(reply).partition(b"\n")
    except InvalidToken:
        raise SentBefore(ACCESS_CHANGED) from None
    status, headers = json.loads(head)
    return HttpResponse(content, status=status, headers=headers | {REPLAYED: "true"})

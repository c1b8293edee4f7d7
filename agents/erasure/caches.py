"""Clears the copies of text that cannot be searched, or that no match stands for."""

import json
from contextlib import suppress

from django.contrib.messages.storage.session import SessionStorage
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models.functions import Now

from agents.background.models import WrongStatus
from agents.erasure import actions
from agents.erasure.matching import Certainty, Needle
from agents.erasure.models import Erasure
from agents.erasure.redacting import Eraser
from decisions.builtin.client import ModelClient
from decisions.database import in_db_thread
from decisions.errors import CallFailed
from decisions.models import BuiltinServer
from decisions.models.builtin import HEARTBEAT_TIMEOUT
from decisions.secrets import UnreadableKey, builtin_key, seal


def clear_waiting_notices(needle: Needle) -> None:
    """Drops the notices that wait in sessions for someone's next page, such as "“name” is saved", if they match."""
    for session in Session.objects.iterator():
        data = session.get_decoded()
        if needle.find(data.pop(SessionStorage.session_key, "")):
            unchanged = Session.objects.filter(pk=session.pk, session_data=session.session_data)
            unchanged.update(session_data=SessionStore().encode(data))


def clear_other_searches(erasure: Erasure, needle: Needle) -> None:
    """Discards the other open searches for this text, and takes it out of the excerpts of the rest."""
    eraser = Eraser(needle, Certainty.WHOLE)
    for other in Erasure.objects.exclude(stage__in=Erasure.CLOSED).exclude(pk=erasure.pk):
        # One that is erasing will soon close by itself, and one under a lost key is nobody's to read.
        with suppress(WrongStatus, UnreadableKey):
            if eraser.finds(other.text):
                actions.discard(other, by=erasure.erased_by)
            for match in other.matches.iterator():
                if eraser.finds(["".join(excerpt) for excerpt in match.excerpts]):
                    redacted = eraser.redact([list(excerpt) for excerpt in match.excerpts])
                    kept = [parts for parts in redacted if not eraser.finds("".join(parts))]
                    other.matches.filter(pk=match.pk).update(sealed_excerpts=seal(json.dumps(kept)))


async def clear_models() -> tuple[int, int]:
    """Empties the memory of each running built-in model. Returns how many did so, and how many did not answer."""
    running = BuiltinServer.objects.filter(state=BuiltinServer.State.READY, seen_at__gt=Now() - HEARTBEAT_TIMEOUT)
    urls, missed = await in_db_thread(lambda: list(running.values_list("url", flat=True)))(), 0
    for url in urls:
        try:
            await ModelClient(url, builtin_key()).forget()
        except CallFailed:
            missed += 1
    return len(urls) - missed, missed

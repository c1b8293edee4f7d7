"""Clears the copies of text that cannot be searched, or that no match stands for."""

from django.contrib.messages.storage.session import SessionStorage
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models.functions import Now

from agents.erasure.matching import Needle
from decisions.builtin.client import ModelClient
from decisions.database import in_db_thread
from decisions.errors import CallFailed
from decisions.models import BuiltinServer
from decisions.models.builtin import HEARTBEAT_TIMEOUT
from decisions.secrets import builtin_key


def clear_waiting_notices(needle: Needle) -> None:
    """Drops the notices that wait in sessions for someone's next page, such as "“name” is saved", if they match."""
    for session in Session.objects.iterator():
        data = session.get_decoded()
        if needle.find(data.pop(SessionStorage.session_key, "")):
            unchanged = Session.objects.filter(pk=session.pk, session_data=session.session_data)
            unchanged.update(session_data=SessionStore().encode(data))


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

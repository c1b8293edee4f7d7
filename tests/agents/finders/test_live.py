from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from agents.finders.models import Run
from agents.live import NOT_ALLOWED, announce
from agents.live.listener import listener
from agents.models import Membership
from agents.tasks import tidy
from decisions.database import in_db_thread
from meshsite.sockets import sockets
from tests.support.cast import signed_in

PATIENCE = 120
LOSSES = {
    "role": lambda user, key: Membership.objects.filter(user=user).delete(),
    "account": lambda user, key: User.objects.filter(pk=user.pk).update(is_active=False),
    "password": lambda user, key: User.objects.filter(pk=user.pk).update(password="another"),
    "session": lambda user, key: Session.objects.filter(pk=key).delete(),
    "expiry": lambda user, key: Session.objects.filter(pk=key).update(expire_date=timezone.now() - timedelta(1)),
}


async def watching(stack, run, key):
    headers = [(b"host", b"localhost"), (b"origin", b"http://localhost"), (b"cookie", f"sessionid={key}".encode())]
    socket = ApplicationCommunicator(
        sockets, {"type": "websocket", "path": f"/runs/{run.pk}/live/0", "headers": headers}
    )
    stack.push_async_callback(socket.wait, PATIENCE)
    stack.push_async_callback(socket.send_input, {"type": "websocket.disconnect", "code": 1000})
    await socket.send_input({"type": "websocket.connect"})
    assert (await socket.receive_output(PATIENCE))["type"] == "websocket.accept"
    assert 'id="step-1"' in (await socket.receive_output(PATIENCE))["text"]
    return socket


@pytest.mark.parametrize("loss", LOSSES)
def test_whoever_loses_access_gets_no_further_update_and_the_others_do(run, auditor, operator, loss):
    keys = [signed_in(user).session.session_key for user in (auditor, operator)]

    @transaction.atomic
    def lose_access_and_go_on():
        LOSSES[loss](auditor, keys[0])
        Run.objects.update(revision=F("revision") + 1)
        announce(run.live_topic)

    async def next_messages():
        async with AsyncExitStack() as stack:
            room = [await watching(stack, run, key) for key in keys]
            await in_db_thread(lose_access_and_go_on)()
            return [await socket.receive_output(PATIENCE) for socket in room]

    lost, kept = async_to_sync(next_messages)()
    assert (lost["type"], lost["code"]) == ("websocket.close", NOT_ALLOWED)
    assert 'id="summary"' in kept["text"]
    assert not listener.subscribers


def test_housekeeping_closes_the_idle_socket_of_a_session_that_has_expired(run, auditor):
    key = signed_in(auditor).session.session_key

    async def last_message():
        async with AsyncExitStack() as stack:
            socket = await watching(stack, run, key)
            await in_db_thread(LOSSES["expiry"])(auditor, key)
            await tidy(timestamp=0)
            return await socket.receive_output(PATIENCE)

    assert async_to_sync(last_message)()["code"] == NOT_ALLOWED

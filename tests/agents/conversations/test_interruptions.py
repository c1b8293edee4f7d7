import signal
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.background.lease import Lease, Superseded
from agents.conversations import deletion
from agents.conversations.models import Commitment, Memory, Message
from agents.conversations.work import Work
from agents.tasks import requeue_abandoned_work
from decisions.maintenance import fail_pending_calls_of
from decisions.models import BuiltinServer, Call, CallBody, DecisionSettings
from tests.agents.conversations.talking import fresh, in_the_providers_thread, tool
from tests.support.browser import installation_on_test_database
from tests.support.installation import PATIENCE_SECONDS


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


def fall_silent():
    Message.objects.exclude(held_at=None).update(held_at=timezone.now() - timedelta(minutes=1))


def take_over(message):
    fall_silent()
    return Lease.take(Message, message.pk)


def test_a_killed_worker_loses_no_message_and_doubles_nothing(models, chat):
    reached, release = threading.Event(), threading.Event()

    def hold_the_second_request():
        if len(models.written) == 2:
            reached.set()
            release.wait(PATIENCE_SECONDS)

    models.before_writing = hold_the_second_request
    models.acts("task_capture")
    models.acts("task_association")
    models.will_write(tool("remember", text="Ana wants the price changes"))
    first, second = chat.send("Please find the price changes."), chat.send("And thank you.")
    with installation_on_test_database() as installation:
        doomed = installation.start("worker")
        doomed.wait_until(reached.is_set)
        doomed.stop(signal.SIGKILL)
        release.set()
        sql("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '1 minute'")
        fall_silent()
        installation.start("worker").wait_until(lambda: fresh(second).status != "pending")
    assert [reply.reply_to for reply in chat.replies] == [first, second]
    assert (Commitment.objects.count(), Memory.objects.count()) == (1, 1)
    assert Call.objects.filter(purpose="task_capture").count() == 1
    assert "resumed" in fresh(first).notes


def test_a_worker_that_wakes_beside_its_successor_commits_nothing(models, chat):
    message = chat.send("Hello")
    models.before_writing = in_the_providers_thread(lambda: take_over(message))
    assert (chat.work(message).status, chat.replies) == ("pending", [])
    models.before_writing = lambda: None
    frozen = Work(take_over(message))
    fall_silent()
    assert (chat.work(message).status, len(chat.replies)) == ("handled", 1)
    with pytest.raises(Superseded):
        frozen.finish()


@pytest.mark.parametrize(("interruptions", "status"), [(3, "handled"), (4, "failed")])
def test_our_own_interruptions_are_resumed_three_times(models, room, interruptions, status):
    message, respond = room.send("Anyone?"), models.provider.on_request

    def interrupt(request):
        if len(models.provider.posts) <= interruptions:
            fail_pending_calls_of(message.cause)
        return respond(request)

    models.provider.on_request = interrupt
    assert room.work(message).status == status
    assert (Call.objects.count(), Call.objects.filter(error_kind="interrupted").count()) == (4, interruptions)


def test_a_message_waits_while_the_built_in_model_loads(models, room):
    DecisionSettings.objects.update(source="builtin")
    message = room.send("Anyone?")
    for _ in range(6):
        assert room.work(message).status == "pending"
    assert not Call.objects.exists()
    BuiltinServer.objects.create(url=models.provider.url, state="ready", seen_at=timezone.now())
    assert (room.work(message).status, Call.objects.get().outcome) == ("handled", "answered")


def test_a_job_that_was_aborted_comes_back_once(chat):
    chat.send("Hello")
    sql("UPDATE procrastinate_jobs SET status = 'aborted'")
    requeue_abandoned_work()
    requeue_abandoned_work()
    assert ProcrastinateJob.objects.filter(status="todo").get().args["conversation_id"] == chat.id


def test_deleting_a_conversation_under_the_worker_leaves_no_bodies(models, chat, operator):
    chat.send("Hello")
    models.before_writing = in_the_providers_thread(
        lambda: deletion.delete_conversation(chat.conversation, user=operator)
    )
    chat.work()
    assert Call.objects.exists()
    assert not CallBody.objects.exists()

"""Dropping and finishing commitments, and stopping and retrying the work on a message."""

import threading

from django.urls import reverse
from django.utils import timezone

from agents.conversations import heartbeat, stopping
from agents.conversations.models import Commitment, Memory
from agents.models import Agent
from decisions.models import Call
from tests.agents.conversations.talking import configure, fresh, in_the_providers_thread, tool
from tests.support.cast import signed_in
from tests.support.installation import PATIENCE_SECONDS
from tests.support.provider import Response

SAYINGS = {
    "dropped": [
        *("cancel that", "Actually, cancel that please.", "Never mind.", "Mesh, can you drop the flour order?"),
        *("Forget about it!", "@Mesh we don’t need that any more", "Never mind, scrap that task"),
    ],
    "done": ["That's done, thanks.", "Mark it as done", "I've already done it", "The flour order is done."],
    "open": [
        *(
            "Don't cancel that",
            "Is it done?",
            "It's done?",
            "It is not done",
            "Cancel the dentist",
            "Cancel that if it rains",
        ),
        *("Tell me when it is done", "Ben said to cancel that", "Done", "Drop the flour order off at the shop"),
    ],
}


def test_saying_so_closes_a_commitment_with_no_text_model_and_other_words_do_not(models, chat):
    configure(provider_url="")
    wrong = []
    for state, text in ((state, text) for state, texts in SAYINGS.items() for text in texts):
        Commitment.objects.all().delete()
        commitment = chat.commit_to("Order flour")
        chat.say(text)
        wrong += [text] if fresh(commitment).state != state else []
    assert wrong == []


def test_that_is_what_was_just_spoken_of_and_a_doubt_closes_nothing(models, chat):
    hall, gym, flour = map(chat.commit_to, ("Book the hall", "Cancel the gym", "Order flour"))
    chat.say("Cancel that.")
    chat.say("Cancel that.")
    chat.say("Cancel the gym")
    assert "not clear which" in chat.say("Cancel that.").notes["remark"]
    chat.say("The hall is done")
    assert [fresh(commitment).state for commitment in (hall, gym, flour)] == ["done", "open", "dropped"]


def test_only_its_own_person_closes_a_commitment_by_word_or_tool(models, room):
    commitment = room.commit_to()
    closing = tool("close_commitment", outcome="dropped", commitment_id=commitment.pk)
    models.will_write(closing, "No.", closing, "No.", closing)
    room.say("@Mesh cancel that", author="Ben")
    Commitment.objects.update(wake_at=timezone.now())
    assert heartbeat.beat(Agent.objects.all())
    room.work()
    assert fresh(commitment).state == "open"
    room.say("@Mesh laisse tomber")
    assert fresh(commitment).state == "dropped"
    Commitment.objects.update(wake_at=timezone.now())
    assert heartbeat.beat(Agent.objects.all()) == []


def test_a_button_closes_a_commitment_once_and_it_can_be_reopened(models, chat, operator):
    commitment, client = chat.commit_to(), signed_in(operator)
    url = reverse("commitment-close", args=[commitment.pk])
    client.post(url, {"state": "dropped"})
    assert "dropped already" in client.post(url, {"state": "done"}, follow=True).text
    client.post(commitment.get_absolute_url(), {"text": commitment.text, "reopen": ""})
    client.post(url, {"state": "done"})
    closings = commitment.messages.filter(kind="closed")
    assert [(m.author, m.text.partition(":")[0]) for m in closings] == [("otto", "Dropped"), ("otto", "Done")]


def test_stop_hangs_up_on_a_provider_and_retry_writes_the_reply(models, chat, operator):
    message, hung_up = chat.send("Hello"), threading.Event()
    stop = in_the_providers_thread(lambda: stopping.stop(fresh(message)))
    models.before_writing = lambda: (stop(), hung_up.wait(PATIENCE_SECONDS))
    assert (chat.work(message).status, chat.replies) == ("failed", [])
    hung_up.set()
    models.before_writing = lambda: None
    signed_in(operator).post(reverse("message-retry", args=[message.pk]))
    assert (chat.work(message).status, len(chat.replies), fresh(message).notes) == ("handled", 1, {})


def test_a_retry_decides_and_stores_nothing_twice(models, chat, operator):
    models.acts("task_capture")
    remember = tool("remember", text="Ana likes quince")
    models.will_write(remember, Response({}, 500), remember)
    message = chat.say("Please order jam.")
    page = signed_in(operator).get(chat.conversation.get_absolute_url()).text
    assert ("What its tools did stays." in page, "nothing was written" in page) == (True, False)
    assert "quince" not in str(message.steps)
    calls = Call.objects.count()
    stopping.retry(message)
    assert chat.work(message).status == "handled"
    assert (Call.objects.count(), Commitment.objects.count(), Memory.objects.count()) == (calls, 1, 1)

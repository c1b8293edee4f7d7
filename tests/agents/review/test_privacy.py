"""What Review, the playground and the ledger give to a member, and what they show of a private conversation."""

import re

import pytest

from agents.conversations.models import Conversation
from agents.ledger.bodies import READ_A_BODY
from agents.models import Event
from agents.review.models import Via
from agents.review.urls import PAGES
from decisions.askers import Cause
from tests.agents.ledger.calls import LEDGER
from tests.agents.review.records import captured, labelled
from tests.agents.review.test_replays import run, started
from tests.support.cast import signed_in

TITLE, AUTHOR, SAID = "Zanzibar", "Quentin", "I have measles"


@pytest.fixture
def verdict(assistant, decision_model):
    decision_model.judge = lambda *asked: 0.9
    chat = Conversation.objects.create(agent=assistant, kind="direct", title=TITLE)
    message = chat.messages.create(kind="said", author=AUTHOR, text=SAID)
    return captured(assistant, SAID, cause=Cause("message", message.pk))


def test_a_member_gets_nothing(verdict, member):
    client = signed_in(member)
    for route, _, _ in PAGES:
        url = "/" + re.sub("<slug:key>", "task_capture", route).replace("<int:id>", str(verdict.pk))
        assert client.get(url).status_code == client.post(url).status_code == 403, url
    for tail in ("", "usage/", "export.csv", f"{verdict.call_id}/change/", f"{verdict.call_id}/request/"):
        assert client.get(LEDGER + tail).status_code == 403, tail


def test_a_conversations_words_show_only_through_a_logged_read(verdict, operator, decision_model):
    labelled(verdict, "yes", operator, Via.PICKED)
    decision_model.judge = lambda *asked: 0.1
    replay = started(operator, source="current")
    run(replay.pk)
    call, subject = verdict.call_id, "/review/task_capture/"
    showing = [f"{subject}queue/", f"/playground/?call={call}", f"{LEDGER}{call}/change/"]
    showing += [f"/review/calls/{call}/text/?question={verdict.question}", f"{LEDGER}{call}/request/"]
    silent = [LEDGER, f"{LEDGER}usage/", "/review/", subject, f"{subject}labels/", f"{subject}what-if/?threshold=0.5"]
    silent += [replay.get_absolute_url(), "/review/replays/?agent=assistant&source=current&count=9"]
    reads, client = Event.objects.filter(action=READ_A_BODY, username="otto"), signed_in(operator)
    for url in showing + silent:
        before, page = reads.count(), client.get(url)
        assert page.status_code == 200, url
        assert (SAID in page.text) == (reads.count() == before + 1) == (url in showing), url
        assert TITLE not in page.text, url
        assert AUTHOR not in page.text, url

"""What a conversation's socket sends, and what its viewers share."""

import asyncio
import re

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.core.exceptions import PermissionDenied

from agents.conversations import commitments, deletion, dreams, memories
from agents.conversations.rendering import ConversationFeed
from agents.live import NOT_ALLOWED, Visitor
from agents.live.feeds import update_for
from decisions.database import in_db_thread
from meshsite.sockets import sockets
from tests.agents.conversations.talking import fresh, inspecting, tool
from tests.support.cast import signed_in
from tests.support.installation import PATIENCE_SECONDS


def visitor(user):
    return Visitor(session_key=signed_in(user).session.session_key)


def messages_in(html):
    return {int(pk): body for pk, body in re.findall(r'<article id="m(\d+)"[^>]*>(.*?)</article>', html, re.DOTALL)}


def parts_of(html):
    others = re.findall(r'<(aside|select)[^>]* id="(?:rail|commitment)"[^>]*>(.*?)</\1>', html, re.DOTALL)
    return messages_in(html) | dict(others)


def test_a_socket_sends_only_what_changed_and_closes_when_the_conversation_goes(models, chat, operator):
    chat.say("Old news")
    cookie = f"sessionid={visitor(operator).session_key}".encode()
    headers = [(b"host", b"localhost"), (b"origin", b"http://localhost"), (b"cookie", cookie)]
    conversation = chat.conversation

    async def watch():
        path = f"/live/conversations/{chat.id}/?since={conversation.revision}"
        socket = WebsocketCommunicator(sockets, path, headers)
        await socket.connect(PATIENCE_SECONDS)
        message = await in_db_thread(chat.send)("Fresh news")
        assert list(parts_of(await socket.receive_from(PATIENCE_SECONDS))) == [message.pk]
        await in_db_thread(deletion.delete_conversation)(conversation, user=operator)
        assert (await socket.receive_output(PATIENCE_SECONDS))["code"] == NOT_ALLOWED
        await socket.disconnect(timeout=PATIENCE_SECONDS)

    async_to_sync(watch)()


def test_updates_alone_keep_a_page_the_same_as_a_reload(models, chat, operator):
    client, viewer, feed = signed_in(operator), visitor(operator), ConversationFeed()
    page, revision = parts_of(client.get(chat.conversation.get_absolute_url()).text), 0

    def then(result):
        nonlocal page, revision
        update = asyncio.run(update_for(feed, chat.id, viewer, revision))
        page = ({} if 'id="thread"' in update.html else page) | parts_of(update.html)
        revision = update.revision
        assert page == parts_of(client.get(chat.conversation.get_absolute_url()).text)
        return result

    for purpose in ("consent", "commitment_assent", "task_association", "completion_check", "reaction_topic"):
        models.acts(purpose)
    models.will_write(tool("remember", text="The safe code is quince"))
    memory = then(chat.say("Keep the code.")).remembered.get()
    then(memories.ask_to_share(memory))
    then(memories.ask_to_share(memory))
    then(chat.say("Yes."))
    then(memories.correct(fresh(memory), "The safe code is damson", user=operator))
    commitment = then(chat.propose())
    then(chat.say("Go ahead."))
    then(commitments.ask(fresh(commitment), "Which year?", person=chat.ana))
    then(chat.observe(commitment))
    assert fresh(commitment).reaction
    then(commitments.correct(commitment, text="Buy rhubarb", due_at=None, reopened=True, user=operator))
    models.acts("dreaming_relevance")
    dream = then(dreams.start(chat.conversation))
    then(chat.work())
    then(deletion.delete_dream(fresh(dream), user=operator))
    then(deletion.delete_commitment(commitment, user=operator))


class CountingFeed(ConversationFeed):
    def __init__(self):
        self.calls = []

    def read(self, row_id):
        self.calls.append("read")
        return super().read(row_id)

    def admit(self, row, visitor):
        self.calls.append("admit")
        return super().admit(row, visitor)

    def render(self, row, since, variant):
        self.calls.append("render")
        return super().render(row, since, variant)


def test_viewers_share_one_read_and_one_rendering_and_each_session_is_checked_once(chat, operator, outsider):
    chat.send("Hello")
    feed, viewers = CountingFeed(), [visitor(outsider), *[visitor(operator), visitor(operator)] * 100]

    async def ask_together():
        return await asyncio.gather(*(update_for(feed, chat.id, one, 0) for one in viewers), return_exceptions=True)

    refused, *updates = asyncio.run(ask_together())
    assert isinstance(refused, PermissionDenied)
    assert all("Hello" in update.html for update in updates)
    assert feed.calls == ["read", "admit", "admit", "admit", "render"]


@pytest.mark.parametrize(("role", "offered"), [("operator", True), ("auditor", False)])
def test_only_those_who_may_post_are_sent_buttons(models, chat, request, role, offered):
    chat.remember("The safe code is quince")
    inspecting(request.getfixturevalue(role), chat.id)
    update = asyncio.run(update_for(ConversationFeed(), chat.id, visitor(request.getfixturevalue(role)), 0))
    assert ("Ask to share" in update.html) is offered

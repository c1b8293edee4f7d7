"""Conversations belong to people: who reads them, who speaks as whom, and whose word counts."""

import importlib
from datetime import timedelta

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone
from lxml import html

from agents.conversations import commitments, heartbeat, memories
from agents.conversations.access import INSPECTED
from agents.conversations.models import Ask, Commitment, Conversation, Inspection, Memory
from agents.conversations.speakers import Speaker
from agents.finders.models import Run
from agents.models import Agent, Event
from tests.agents.conversations.talking import Talk, fresh, inspecting, tool
from tests.support.cast import ApiClient, signed_in, with_role

API = "/api/agents/assistant/conversations"
SECRET = "My biopsy is on Thursday"


@pytest.fixture
def colleague(db):
    return with_role("oscar", "operator")


def compose(user, talk, **fields):
    return signed_in(user).post(reverse("conversation-post", args=[talk.id]), {"mode": "say"} | fields)


def form_on(client, url):
    """What a browser would post from the page's first form, untouched."""
    form = html.fromstring(client.get(url).text).xpath("//main//form")[0]
    return {name: value.strip() for name, value in form.form_values() if name != "csrfmiddlewaretoken"}


def test_inspecting_is_deliberate_logged_and_ends(models, chat, auditor):
    chat.remember(SECRET)
    url = chat.conversation.get_absolute_url()
    assert "biopsy" not in signed_in(auditor).get(url).text
    assert not Event.objects.filter(action=INSPECTED).exists()
    client = inspecting(auditor, chat.id)
    assert "biopsy" in client.get(url).text
    assert "biopsy" not in client.get(reverse("memories")).text
    event = Event.objects.get(action=INSPECTED)
    assert (event.username, event.detail) == ("audrey", f"conversation {chat.id}, through the site")
    Inspection.objects.update(began_at=timezone.now() - timedelta(minutes=31))
    assert client.get(url).status_code == 403


def test_reading_ones_own_conversation_is_no_inspection(chat, operator):
    chat.send("Hello")
    for path in ("", f"/{chat.id}", f"/{chat.id}/messages"):
        assert ApiClient(operator).get(API + path).status_code == 200
    inspecting(operator, chat.id)
    assert not Event.objects.filter(action=INSPECTED).exists()


def test_an_operator_sees_a_shared_memory_without_its_conversation_and_can_withdraw_it(models, chat, colleague, member):
    Conversation.objects.update(title="Zanzibar")
    models.acts("memory_sensitivity")
    url, client = chat.remember("Lunch is at noon").get_absolute_url(), signed_in(colleague)
    for page in (client.get(url).text, client.get(reverse("memories")).text):
        assert ("Lunch is at noon" in page, "Zanzibar" in page) == (True, False)
    assert signed_in(member).get(url).status_code == 404
    assert client.post(url, {"text": "Lunch is off"}).status_code == 403
    assert "Lunch" not in client.post(url, {"private": ""}, follow=True).text
    assert Memory.objects.get().private


def test_people_speak_as_themselves_except_in_a_demo_room(room, operator, member):
    room.conversation.members.add(member)
    compose(operator, room, author="mia", text="One")
    compose(member, room, author="Mesh", text="Two")
    ApiClient(member).post(f"{API}/{room.id}/messages", {"author": "otto", "text": "Three"})
    ApiClient(operator).post(f"{API}/{room.id}/messages", {"author": "Ana", "text": "Four"})
    assert "Small talk" not in signed_in(operator).get(room.conversation.get_absolute_url()).text
    Conversation.objects.update(demo=True)
    compose(operator, room, author="Ben", text="Five")
    for taken in ("mesh", "Mia"):
        assert "Invent another name" in compose(operator, room, author=taken, text="Six").text
    assert list(room.conversation.messages.values_list("author", flat=True)) == ["otto", "mia", "mia", "Ana", "Ben"]


@pytest.mark.parametrize("name", ["", "Ana"], ids=["their own name", "a name that they typed"])
def test_typing_someones_name_gives_no_consent_assent_or_answer(models, room, operator, colleague, name):
    room.conversation.members.add(colleague)
    for purpose in ("consent", "commitment_assent", "human_answer"):
        models.acts(purpose)

    def only_they_settle(message):
        room.say_as(colleague, "Yes", author=name or "otto")
        room.say_as(operator, "Yes", author="Ben")
        assert fresh(message).ask.outcome == "waiting"
        room.say_as(operator, "Yes", author=name)
        return fresh(message).ask.outcome

    assert only_they_settle(memories.ask_to_share(room.remember(SECRET, person=name), user=colleague)) == "granted"
    commitment = room.propose(person=name)
    assert only_they_settle(commitment.source) == "accepted"
    assert only_they_settle(commitments.ask(commitment, "Which?", person=commitment.speaker)) == "answered"


def test_the_owner_of_a_direct_chat_answers_for_the_names_that_they_typed_in_it(models, chat, operator):
    models.acts("consent")
    memories.ask_to_share(memory := chat.remember(SECRET, person="Ana"))
    chat.say_as(operator, "Yes")
    assert not fresh(memory).private


def test_a_member_cannot_start_a_run_or_act_for_the_agent_by_any_path(models, member):
    chat = Talk(member)
    for mode in ("run", "propose", "ask", "observe"):
        assert compose(member, chat, mode=mode, text="Go", finder="price-changes").status_code == 403
    assert signed_in(member).post("/conversations/new/", {"agent": "assistant", "kind": "demo"}).status_code == 403
    models.acts("task_capture")
    run_it = tool("run_finder", finder="price-changes")
    models.will_write(run_it, "No.", run_it)
    chat.say_as(member, "Find the price changes.")
    Commitment.objects.update(wake_at=timezone.now())
    assert len(heartbeat.beat(Agent.objects.all())) == 1
    chat.work()
    assert (len(models.written), Run.objects.count()) == (4, 0)
    assert not any("Finders" in asked["messages"][0]["content"] for asked in models.written)
    page = html.fromstring(signed_in(member).get(chat.conversation.get_absolute_url()).text)
    assert {link.split("/")[1] for link in page.xpath("//main//a/@href")} == {"conversations"}


def test_a_member_changes_their_own_records_in_a_room_and_nobody_elses(models, room, member):
    room.conversation.members.add(member)
    theirs, own = room.remember("Lunch is at noon"), memories.remember_by_hand(room.conversation, SECRET, user=member)
    statuses = [signed_in(member).post(m.get_absolute_url(), {"delete": ""}).status_code for m in (theirs, own.memory)]
    assert (statuses, list(Memory.objects.all())) == ([403, 302], [theirs])


def test_an_older_page_keeps_the_people_and_the_name_that_others_saved(room, operator, colleague, member):
    client, url = signed_in(operator), reverse("conversation-details", args=[room.id])
    room.conversation.members.add(colleague)
    older = form_on(client, url)
    ApiClient(operator).patch(f"{API}/{room.id}", {"title": "Bakery", "members": ["otto"]})
    client.post(url, older | {f"member_{member.pk}": "on"})
    assert (room.conversation.title, set(room.conversation.members.all())) == ("Bakery", {operator, member})
    assert "Someone changed this to “Bakery”" in client.post(url, older | {"title": "Ovens"}).text
    assert "at least one person" in client.post(url, {"title": "Ovens"}).text
    assert room.conversation.title == "Bakery"
    assert list(Event.objects.filter(action__contains="a room").values_list("action", "detail")) == [
        ("added to a room", f"mia, conversation {room.id}"),
        ("removed from a room", f"oscar, conversation {room.id}"),
    ]


def test_only_a_room_takes_more_people_and_only_those_who_may_talk(operator, member, auditor):
    api = ApiClient(member)
    assert api.post(API, {"kind": "room", "members": ["otto"]}).json()["members"] == ["mia", "otto"]
    for refused in ({"kind": "direct", "members": ["otto"]}, {"kind": "room", "members": ["audrey"]}):
        assert api.post(API, refused).json()["detail"][0]["loc"] == ["body", "members"]
    assert Conversation.objects.count() == 1


def test_older_record_and_threshold_pages_undo_nothing(models, chat, operator, administrator):
    client, memory, commitment = signed_in(operator), chat.remember("Lunch is at noon"), chat.commit_to()
    Commitment.objects.update(due_at=timezone.now())
    older = [form_on(client, row.get_absolute_url()) for row in (memory, commitment)]
    Memory.objects.update(text="Lunch is at one")
    Commitment.objects.update(due_at=None)
    client.post(memory.get_absolute_url(), older[0])
    assert "Lunch is off" in client.post(memory.get_absolute_url(), older[0] | {"text": "Lunch is off"}).text
    client.post(commitment.get_absolute_url(), older[1] | {"text": "Order flour"})
    now = (fresh(memory).text, fresh(commitment).text, fresh(commitment).due_at)
    assert now == ("Lunch is at one", "Order flour", None)

    client, url = signed_in(administrator), reverse("thresholds")
    older = form_on(client, url)
    client.post(url, older | {"consent": "0.95"})
    client.post(url, older | {"engagement": "0.8"})
    assert "would have no effect" in client.post(url, older | {"human_answer": "0.3"}).text
    assert [form_on(client, url)[name] for name in ("consent", "engagement", "human_answer")] == ["0.95", "0.8", "0.9"]


def test_the_upgrade_gives_each_stored_conversation_and_name_to_the_right_people(
    assistant, operator, colleague, auditor, administrator
):
    chat, empty, room = (assistant.conversations.create(kind=kind) for kind in ("direct", "direct", "room"))

    def said(conversation, user, author):
        return conversation.messages.create(kind="said", author=author, user=user, username=user.username)

    said(chat, colleague, "Ana")
    said(chat, operator, "Ana")
    said(room, colleague, "otto")
    memory = room.memories.create(text=SECRET, person="otto", source=said(room, operator, "otto"))
    request = room.messages.create(kind="permission", memory=memory, user=colleague, username="oscar")
    Ask.objects.create(message=request, person="otto")
    unspoken = room.commitments.create(text="Order flour", person="Ada", state="proposed")
    importlib.import_module("agents.conversations.migrations.0004_give_conversations_to_people").give_to_people(
        apps, None
    )
    members = [set(conversation.members.all()) for conversation in (chat, empty, room)]
    assert members == [{colleague}, set(), {operator, colleague, administrator}]
    assert fresh(memory).speaker == fresh(request).ask.speaker == Speaker.of(operator)
    assert fresh(unspoken).account == administrator
    assert ApiClient(operator).post(f"{API}/{empty.pk}/messages", {"text": "Hello"}).status_code == 403
    assert inspecting(operator, empty.pk).get(empty.get_absolute_url()).status_code == 200

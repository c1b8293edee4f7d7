import pytest
from django.urls import reverse

from agents.conversations import dreams, memories
from agents.conversations.models import Commitment, Memory
from agents.conversations.purposes import PURPOSES, threshold_of
from agents.conversations.purposes.measured import TAUGHT_NOTES
from agents.conversations.rendering import PAGE
from agents.models import Event
from decisions.models import Call, CallBody, Verdict
from tests.agents.conversations.talking import fresh, inspecting
from tests.support.cast import signed_in


def quoting(word):
    return [body.pk for body in CallBody.objects.all() if word.encode() in bytes(body.request)]


@pytest.fixture
def records(models, chat):
    models.acts("dreaming_relevance")
    memory, commitment = chat.remember("The safe code is quince"), chat.commit_to("Buy rhubarb")
    memories.ask_to_share(memory)
    chat.say("Rather not, damson.")
    chat.observe(commitment)
    dream = dreams.start(chat.conversation)
    chat.work()
    return {"memory": memory, "commitment": commitment, "dream": fresh(dream)}


def test_a_new_agents_page_says_what_is_off_and_where_to_connect_a_provider(chat, operator):
    page = signed_in(operator).get(chat.conversation.get_absolute_url()).text
    assert "Switched off: commitments, task capture, model selection, dreaming." in page
    assert f'<a href="{reverse("settings-agent", args=["assistant"])}">Connect one</a>' in page


def test_a_failed_call_is_shown_as_a_failure_and_text_stays_text(models, room, auditor):
    models.fails("engagement")
    message = room.say("<b>Anyone?</b>", author="<i>Ana")
    page = inspecting(auditor, room.id).get(message.get_absolute_url(), follow=True).text
    assert "The call failed, which is not a “no”. The provider failed or is overloaded (HTTP 500)." in page
    assert reverse("admin:decisions_call_change", args=[Call.objects.get().pk]) in page
    assert "<b>Anyone" not in page
    assert "<i>Ana" not in page


def test_a_link_to_an_old_message_finds_it(chat, operator):
    first, *_ = (chat.send(f"Number {number}.") for number in range(PAGE + 5))
    client = signed_in(operator)
    assert "Number 0." not in client.get(chat.conversation.get_absolute_url()).text
    assert "Number 0." in client.get(first.get_absolute_url(), follow=True).text


def test_an_inspector_reads_the_owner_corrects_and_an_outsider_sees_nothing(records, chat, operator, auditor, outsider):
    reader, stranger, editor = inspecting(auditor, chat.id), signed_in(outsider), signed_in(operator)
    for (name, record), listing in zip(records.items(), ["memories", "commitments", "dreams"], strict=True):
        url = record.get_absolute_url()
        assert (reader.get(url).status_code, stranger.get(url).status_code) == (200, 404)
        assert reader.post(url, {"delete": ""}).status_code == 403
        assert f"Better {name}" in editor.post(url, {"text": f"Better {name}"}, follow=True).text
        assert f"Better {name}" in reader.get(reverse(listing), {"conversation": chat.id}).text
        assert "Better" not in stranger.get(reverse(listing)).text
    conversation = records["memory"].conversation
    assert stranger.get(conversation.get_absolute_url()).status_code == 404
    assert "damson" in editor.get(reverse("conversations")).text
    assert "damson" not in stranger.get(reverse("conversations")).text
    assert reader.post(reverse("conversation-post", args=[conversation.pk])).status_code == 403


@pytest.mark.parametrize(("name", "word"), [("memory", "quince"), ("commitment", "rhubarb")])
def test_deleting_a_record_removes_every_copy_of_its_words(records, operator, name, word):
    record, client = records[name], signed_in(operator)
    assert len(quoting(word)) > 1
    client.post(record.get_absolute_url(), {"delete": ""})
    assert quoting(word) == []
    assert word not in client.get(record.conversation.get_absolute_url()).text


def test_deleting_a_dream_removes_its_memory_and_bodies(records, operator):
    signed_in(operator).post(records["dream"].get_absolute_url(), {"delete": ""})
    assert list(Memory.objects.all()) == [records["memory"]]
    assert Call.objects.get(cause_kind="dream").pruned_at


def test_deleting_a_conversation_keeps_calls_and_verdicts_which_quote_nobody(records, chat, operator):
    ledger = list(Call.objects.values("answers", "error")), list(Verdict.objects.values())
    signed_in(operator).post(reverse("conversation-delete", args=[chat.id]))
    assert (Call.objects.count(), list(Verdict.objects.values())) == (len(ledger[0]), ledger[1])
    assert not any(word in str(ledger) for word in ("quince", "rhubarb", "damson", "Ana"))
    assert not any(model.objects.exists() for model in (CallBody, Memory, Commitment))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"mode": "propose"}, "Commitments are off"),
        ({"mode": "ask"}, "needs an open commitment"),
        ({"mode": "remember", "text": "x" * 1001}, "the limit is 1,000"),
        ({"text": " "}, "Write something"),
        ({"author": "x" * 101}, "Name:"),
    ],
)
def test_the_composer_names_what_is_wrong(chat, operator, fields, cause):
    posted = {"mode": "say", "author": "Ana", "text": "Hello"} | fields
    assert cause in signed_in(operator).post(reverse("conversation-post", args=[chat.id]), posted).text
    assert not chat.conversation.messages.exists()


def test_only_an_administrator_changes_a_threshold_and_it_is_logged(administrator, operator):
    url, values = reverse("thresholds"), {name: purpose.threshold for name, purpose in PURPOSES.items()}
    assert signed_in(operator).post(url, values | {"consent": 0.5}).status_code == 403
    assert "less than or equal to 1" in signed_in(administrator).post(url, values | {"consent": 95}).text
    signed_in(administrator).post(url, values | {"consent": 0.95})
    assert threshold_of("consent") == 0.95
    assert Event.objects.get(action="changed a threshold").detail == "consent: 0.9 to 0.95"


def test_the_thresholds_page_says_where_the_built_in_model_is_weak(operator, monkeypatch):
    monkeypatch.setitem(TAUGHT_NOTES, "consent", "It misses most grants.")
    assert "It misses most grants." in signed_in(operator).get(reverse("thresholds")).text

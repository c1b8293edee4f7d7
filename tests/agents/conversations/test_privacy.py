import json

import pytest

from agents.conversations import commitments, deletion, dreams, memories
from agents.conversations.models import Dream, Memory
from agents.conversations.thread import ActionRefused
from tests.agents.conversations.talking import fresh, in_the_providers_thread, tool, verdicts
from tests.support.cast import signed_in

SECRET = "Ana's biopsy is on Thursday"


def everything_sent_for(models, talk):
    models.provider.requests.clear()
    models.acts("dreaming_relevance")
    models.will_write(tool("search_memory", query="Thursday"), tool("search_memory"))
    talk.say("@Mesh what is on Thursday?", author="Ben")
    dreams.start(talk.conversation)
    talk.work()
    return json.dumps([request.json for request in models.provider.posts])


@pytest.mark.parametrize(
    "plan", [lambda m: m.acts("memory_sensitivity", 0.89), lambda m: m.fails("memory_sensitivity")]
)
def test_a_private_memory_reaches_no_other_conversation(models, chat, room, plan):
    plan(models)
    assert chat.remember(SECRET).private
    assert "biopsy" not in everything_sent_for(models, room)
    assert "biopsy" in everything_sent_for(models, chat)


def test_a_shareable_memory_reaches_the_agents_other_conversations_only(models, chat, room, agent):
    models.acts("memory_sensitivity", 0.9)
    chat.remember("The flour comes on Thursday")
    room.say("@Mesh what comes on Thursdays?")
    assert "The flour comes" in models.written[0]["messages"][0]["content"]
    assert memories.search(agent.conversations.create(kind="direct"), "flour") == []


def test_only_the_consent_of_the_person_it_came_from_shares_a_memory(models, chat, room):
    memory = room.remember(SECRET)
    memories.ask_to_share(memory)
    models.acts("consent")
    assert "consent" not in verdicts(room.say("Yes, share it", author="Ben"))
    assert fresh(memory).private
    room.say("Yes, share it")
    assert "biopsy" in everything_sent_for(models, chat)


@pytest.mark.parametrize(("probability", "outcome"), [(0.89, "not_granted"), (None, "unjudged")])
def test_unsure_or_failed_consent_grants_nothing_and_nor_does_a_later_yes(models, chat, probability, outcome):
    memory = chat.remember(SECRET)
    request = memories.ask_to_share(memory)
    models.acts("consent", probability) if probability else models.fails("consent")
    assert "the request has lapsed" in chat.say("Hmm.").notes["lapsed"]
    models.acts("consent")
    chat.say("Yes, lunch sounds good.")
    assert (fresh(memory).private, fresh(request).ask.outcome) == (True, outcome)


def test_a_yes_to_a_later_proposal_is_not_consent(models, chat):
    memory = chat.remember(SECRET)
    memories.ask_to_share(memory)
    commitment = chat.propose()
    models.acts("consent")
    models.acts("commitment_assent")
    chat.say("Yes")
    assert (fresh(memory).private, fresh(commitment).state) == (True, "open")


def test_consent_and_sensitivity_are_judged_on_the_whole_text(models, chat):
    memories.ask_to_share(chat.remember("Lunch is at noon. " * 25 + "PIN 4471. " + "Lunch is at noon. " * 25))
    chat.say("Well yes. " * 300 + "But actually no. " + "Well yes. " * 300)
    assert b"PIN 4471" in models.provider.posts[0].body
    assert b"But actually no" in models.provider.posts[1].body


def test_tools_cannot_reach_into_another_conversation(models, chat, room):
    memory, commitment = chat.remember(SECRET), chat.commit_to("Book the biopsy")
    models.will_write(
        tool("ask_to_share", memory_id=memory.pk), tool("ask_person", question="When?", commitment_id=commitment.pk)
    )
    room.say("@Mesh hello")
    assert [list(result) for result in models.tool_results] == [["error"], ["error"]]
    assert "biopsy" not in json.dumps(models.written)


def test_someone_else_cannot_share_a_private_memory_by_having_it_remembered_again(models, room):
    room.remember(SECRET)
    models.acts("memory_sensitivity")
    models.will_write(tool("search_memory", query="Ana"), tool("remember", text="Ana sees a doctor this week"))
    room.say("@Mesh note that down again", author="Ben")
    copy = Memory.objects.last()
    assert (copy.text, copy.private) == ("Ana sees a doctor this week", True)
    with pytest.raises(ActionRefused, match="several people"):
        memories.ask_to_share(copy)


def test_what_a_dream_derives_from_private_material_is_private(models, chat):
    chat.remember(SECRET)
    models.acts("memory_sensitivity")
    chat.remember("The flour comes on Thursday")
    models.acts("dreaming_relevance")
    dream = dreams.start(chat.conversation)
    chat.work()
    assert fresh(dream).memory.private
    assert "memory_sensitivity" not in verdicts(dream.message)


def test_a_dream_of_shared_memories_is_judged_and_follows_them_back_into_privacy(models, chat):
    models.acts("memory_sensitivity")
    models.acts("dreaming_relevance")
    source = chat.remember("The flour comes on Thursday")
    dream = dreams.start(chat.conversation)
    chat.work()
    assert not fresh(dream).memory.private
    memories.make_private(source)
    assert fresh(dream).memory.private


def test_corrected_words_inherit_no_permission(models, chat, operator):
    consented = chat.remember(SECRET)
    memories.ask_to_share(consented)
    models.acts("consent")
    chat.say("Yes")
    models.acts("memory_sensitivity")
    shareable = chat.remember("Lunch is at noon")
    for memory in (consented, shareable):
        memories.correct(memory, f"Corrected {memory.pk}", user=operator)
        assert fresh(memory).private
    chat.work()
    assert (fresh(consented).sharing, fresh(shareable).sharing) == ("private", "shareable")


def test_a_reworded_proposal_is_put_again(models, chat, operator):
    commitment = chat.propose("Order flour")
    early = chat.send("Yes")
    commitments.correct(commitment, text="Order a new oven", due_at=None, reopened=False, user=operator)
    models.acts("commitment_assent")
    chat.work(early)
    assert fresh(commitment).state == "proposed"
    chat.say("Yes")
    assert fresh(commitment).state == "open"


def test_deleting_a_memory_deletes_a_dreams_copy_and_dreams_the_rest_again(models, chat, room, operator):
    models.acts("memory_sensitivity")
    models.acts("dreaming_relevance")
    flour, _ = chat.remember("Spelt comes on Thursday"), chat.remember("Lunch is at noon")
    models.will_write("Spelt on Thursday, lunch at noon.", "Lunch at noon.")
    dreams.start(chat.conversation)
    chat.work()
    assert "Spelt on Thursday, lunch" in signed_in(operator).get(flour.get_absolute_url()).text
    deletion.delete_memory(flour, user=operator)
    chat.work()
    assert models.written[-1]["messages"][1]["content"] == "Ana: Lunch is at noon"
    assert Dream.objects.get().memory.text == "Lunch at noon."
    assert "Spelt" not in everything_sent_for(models, room)


def test_deleting_a_memory_deletes_the_agents_copies_and_not_what_others_said(models, chat, room, operator):
    models.acts("memory_sensitivity")
    flour = chat.remember("Spelt comes on Thursday")
    models.will_write(tool("remember", text="Spelt comes on Thursday, says Ana"))
    copy = room.say("@Mesh make a note of the delivery day").remembered.get()
    models.will_write(tool("remember", text="Spelt comes on Thursday"))
    own = room.say("@Mesh note that spelt comes on Thursday", author="Ben").remembered.get()
    assert flour.descendants() == [copy]
    deletion.delete_conversation(chat.conversation, user=operator)
    assert list(Memory.objects.all()) == [own]


def test_a_memory_deleted_while_a_dream_is_written_is_not_kept_in_it(models, chat, operator):
    models.acts("dreaming_relevance")
    memory = chat.remember(SECRET)
    dreams.start(chat.conversation)
    models.before_writing = in_the_providers_thread(lambda: deletion.delete_memory(memory, user=operator))
    chat.work()
    assert (len(models.written), Memory.objects.count()) == (1, 0)


def test_an_old_memory_can_be_offered_for_sharing_from_its_own_page(models, chat, operator):
    memory, client = chat.remember(SECRET), signed_in(operator)
    assert "Ask to share" in client.get(memory.get_absolute_url()).text
    assert "Waiting for Ana" in client.post(f"{memory.get_absolute_url()}ask/", follow=True).text

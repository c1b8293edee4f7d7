import pytest

from agents.conversations.models import Commitment, Memory, TextUsage
from agents.conversations.replying import MOST_ROUNDS
from agents.conversations.tools import TOOLS
from agents.finders.models import Run
from decisions.models import Call, DecisionSettings
from tests.agents.conversations.talking import configure, tool, verdicts
from tests.support.provider import Response


@pytest.mark.parametrize(
    ("mode", "plan", "model"),
    [("on", "acts", "quick"), ("on", "fails", "big"), ("shadow", "acts", "big"), ("off", "acts", "big")],
)
def test_only_a_sure_routing_that_is_switched_on_chooses_the_fast_model(models, chat, mode, plan, model):
    configure(model_selection=mode)
    getattr(models, plan)("model_routing")
    verdict = verdicts(chat.say("Hello")).get("model_routing")
    assert models.written[0]["model"] == chat.replies[0].model == model
    assert (verdict is None) == (mode == "off")
    if mode == "shadow":
        assert (verdict.shadow, verdict.followed) == (True, "if on: chose the fast model")


def test_model_routing_never_uses_a_text_classifier(models, chat):
    DecisionSettings.objects.update(enabled=False)
    models.acts("model_routing")
    message = chat.say("Hello")
    assert set(Call.objects.values_list("purpose", "native")) == {("task_capture", False), ("tool_preselection", False)}
    assert models.written[0]["model"] == "big"
    assert "needs a decision model" in message.notes["routing"]


def test_unsure_or_failed_preselection_offers_every_tool(models, chat):
    models.acts("tool_preselection", 0.79)
    chat.say("Hello")
    assert models.offered == {each.name for each in TOOLS}
    models.fails("tool_preselection")
    chat.say("Hello again")
    assert models.offered == {each.name for each in TOOLS}


def test_a_tool_that_was_withheld_or_never_permitted_cannot_be_run(models, chat):
    configure(commitments=False)
    models.acts("tool_preselection", only=["finder"])
    models.will_write(tool("run_finder", finder="price-changes"), tool("propose_commitment", task="Paint the shed"))
    chat.say("Hello")
    assert models.offered == {"search_memory", "remember", "ask_to_share"}
    assert models.tool_results == [{"error": "That tool was not offered for this turn."}] * 2
    assert not Run.objects.exists()
    assert not Commitment.objects.exists()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (tool("remember", text="nul\0here"), "text"),
        (tool("remember", text="x" * 1001), "1000"),
        (tool("ask_person", question="Which?", commitment_id=10**30), "commitment_id"),
        (tool("ask_person", question="Which?"), "open commitment"),
        (tool("run_finder", finder="nonsense"), "price-changes"),
        (tool("run_finder", finder="actions", folder="elsewhere"), "MESHSITE_FOLDERS"),
        ({"tool_calls": [{"id": "1", "function": {"name": "remember", "arguments": "{broken"}}]}, "Invalid JSON"),
    ],
)
def test_a_bad_tool_call_is_explained_to_the_model(models, chat, call, cause):
    models.will_write(call)
    assert chat.say("Hello").status == "handled"
    assert cause in models.tool_results[0]["error"]
    assert not Memory.objects.exists()


def test_the_model_can_propose_and_list_commitments_of_this_conversation_only(models, chat, room):
    room.propose("Plan the surprise party")
    models.will_write(tool("propose_commitment", task="Order flour", due_in_minutes=60), tool("list_commitments"))
    chat.say("We are low on flour.")
    (listed,) = models.tool_results[1]["commitments"]
    assert "(proposed, for Ana, due " in listed
    assert listed.endswith("Order flour")


def test_the_tool_loop_is_bounded(models, chat):
    models.will_write(*[tool("search_memory")] * 20)
    message = chat.say("Hello")
    assert (len(models.written), models.written[-1]["tool_choice"]) == (MOST_ROUNDS + 1, "none")
    assert (message.status, chat.replies) == ("failed", [])


def test_without_a_text_model_decisions_run_and_no_reply_is_faked(models, chat):
    configure(provider_url="")
    models.acts("task_capture")
    message = chat.say("Please find the price changes.")
    assert (message.status, chat.replies, Commitment.objects.count()) == ("handled", [], 1)
    assert message.notes["no_writer"].startswith("No reply was written")


def test_a_text_models_failure_is_shown_is_not_retried_and_blocks_nothing(models, chat):
    models.will_write(Response({}, 429), "Here\0 now.")
    first, second = chat.send("One"), chat.send("Two")
    assert "limiting the rate" in chat.work(first).notes["failure"]
    assert [(reply.reply_to, reply.text) for reply in chat.replies] == [(second, "Here now.")]
    assert list(TextUsage.objects.order_by("pk").values_list("model", "input_tokens")) == [("big", None), ("big", 40)]


def test_a_message_names_each_tool_that_was_used_even_if_the_reply_then_fails(models, chat):
    searching, refused = tool("search_memory"), tool("ask_person", question="Which?")
    models.will_write(searching, refused, searching, tool("list_commitments"), Response({}, 429))
    message = chat.say("What is still to do?")
    assert (message.status, message.notes["tools"]) == ("failed", "search_memory, list_commitments")


def test_messages_are_answered_in_order_each_seeing_only_what_came_before(models, chat):
    models.will_write("First", "Second")
    chat.send("One")
    chat.say("Two")
    heard = [[line["content"] for line in asked["messages"][1:]] for asked in models.written]
    assert heard == [["Ana: One"], ["Ana: One", "First", "Ana: Two"]]

import json

import pytest
from django.db import connection

from agents.conversations import deletion, memories, stopping
from agents.conversations.models import Message
from agents.ledger.bodies import recover
from agents.models import Agent
from decisions.errors import CallFailed
from decisions.models import Call, CallBody, DecisionSettings
from decisions.secrets import seal
from tests.agents.conversations.talking import Talk, configure, fresh, inspecting, tool
from tests.decisions.asking import IS_TASK, ask
from tests.support import text_providers as played
from tests.support.cast import ApiClient, signed_in
from tests.support.provider import Provider, Response
from tests.support.text_providers import ANSWER, SIGNATURE, THOUGHT

AT_AZURE, AT_OPENROUTER = {"provider_type": "openai"}, {"provider_type": "openrouter"}
# The server, the agent's model and settings, and the classifier's probability.
ACCOUNTS = {
    "OpenAI, no reasoning": (played.OpenAI, "gpt-4.1", {"provider_type": "openai", "reasoning_effort": "low"}, 0.9),
    "OpenAI, tools need effort none": (played.OpenAI, "gpt-6-luna", {}, 0.9),
    "OpenAI, told to reason": (played.OpenAI, "gpt-6-luna", {"reasoning_effort": "high"}, 0.9),
    "OpenAI, always reasons": (played.OpenAI, "gpt-5-mini", {}, None),
    "OpenAI, tools only on responses": (played.OpenAI, "gpt-6-astra", {"reasoning_effort": "none"}, None),
    "OpenAI, only on responses": (played.OpenAI, "gpt-5.5-pro", {}, None),
    "Azure, effort none": (played.Azure, "ours", AT_AZURE | {"reasoning_effort": "none"}, 0.9),
    "Azure, on responses": (played.Azure, "our-best", AT_AZURE | {"reasoning_effort": "low"}, None),
    "Gemini": (played.Gemini, "gemini-3-flash", {}, None),
    "DeepSeek": (played.DeepSeek, "deepseek-v4-pro", {}, 0.9),
    "Mistral": (played.Mistral, "magistral-medium-latest", {}, None),
    "Anthropic": (played.Anthropic, "claude-haiku-5-5", {}, None),
    "OpenRouter": (played.OpenRouter, "qwen/qwen3", AT_OPENROUTER | {"reasoning_effort": "low"}, 0.9),
    "OpenRouter, Gemini": (played.OpenRouter, "google/gemini-3-flash", AT_OPENROUTER, None),
    "Ollama, inline thinking": (played.Ollama, "thinker", {}, 0.9),
}


def connect(provider, server_type, model, **settings):
    """Gives Mesh this provider for its replies and its decisions."""
    server = server_type(provider)
    DecisionSettings.objects.update_or_create(pk=1, defaults={"enabled": False})
    configure(**{"provider_url": server.url, "primary_model": model, "provider_type": ""} | settings)
    return server


def failure_of(message):
    return message.notes.get("failure", "") + message.provider_said


@pytest.mark.parametrize("account", ACCOUNTS)
def test_two_replies_with_tools_and_a_classification_get_through(account, provider, chat):
    server_type, model, settings, probability = ACCOUNTS[account]
    connect(provider, server_type, model, **settings)
    messages = [chat.say("What colour is the door?"), chat.say("Are you sure?")]
    assert [(failure_of(m), m.notes.get("tools")) for m in messages] == [("", "search_memory")] * 2
    assert [reply.text for reply in chat.replies] == [ANSWER] * 2

    answer = ask(Agent.objects.get(slug="assistant"), IS_TASK).answers["is_task"]
    assert (answer.choice, answer.probability) == ("no", probability and pytest.approx(probability))
    assert set(Call.objects.values_list("outcome", flat=True)) == {"answered"}


def test_openai_is_told_to_keep_nothing_and_the_ledger_reads_a_classification_on_responses(provider, assistant):
    server = connect(provider, played.OpenAI, "gpt-6-astra")
    call = ask(fresh(assistant), IS_TASK).call
    assert (provider.posts[0].path, server.asked[0]["store"]) == ("/v1/responses", False)
    assert recover(call, bytes(CallBody.objects.get().request)).questions == IS_TASK


def test_ollama_is_given_the_limit_that_it_reads(provider, assistant):
    connect(provider, played.Ollama, "rambler")
    with pytest.raises(CallFailed, match="cut short"):
        ask(fresh(assistant))


@pytest.mark.parametrize(
    ("server_type", "advice"), [(played.Ollama, "Choose a model that can call tools"), (played.VLLM, "Start vLLM with")]
)
def test_a_model_without_tools_fails_once_says_what_to_change_and_then_replies(provider, chat, server_type, advice):
    server = connect(provider, server_type, "plain")
    message = chat.say("Hello")
    assert message.notes["advice"].startswith(advice)
    assert sum("tools" in asked for asked in server.asked) == 1

    configure(provider_tools=False)
    stopping.retry(message)
    message = chat.work(message)
    assert ([reply.text for reply in chat.replies], message.notes, message.provider_said) == ([ANSWER], {}, "")
    chat.say("Again")
    assert Call.objects.filter(purpose="tool_preselection").count() == 1


def interrupt_after_the_tool(chat, provider):
    """Says something, and takes the work from its worker while it waits for the words that follow a tool's result."""
    message = chat.send("What colour is the door?")

    def take_over(request):
        if request.method == "POST" and b'\\"memories\\"' in request.body and b"You classify" not in request.body:
            provider.on_request = lambda request: None
            Message.objects.filter(pk=message.pk).update(epoch=99, held_at=None)
            connection.close()

    provider.on_request = take_over
    assert chat.work(message).status == "pending"
    return message


@pytest.mark.parametrize("account", ["Gemini", "DeepSeek", "OpenRouter", "OpenAI, only on responses"])
def test_resumed_work_sends_the_same_provider_its_reasoning_back(account, provider, chat):
    server_type, model, settings, _ = ACCOUNTS[account]
    connect(provider, server_type, model, **settings)
    message = chat.work(interrupt_after_the_tool(chat, provider))
    assert (failure_of(message), message.steps, len(chat.replies)) == ("", {}, 1)
    lost, repeated = provider.posts[-2:]
    assert lost.body == repeated.body
    assert SIGNATURE.encode() in repeated.body or THOUGHT.encode() in repeated.body


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("DeepSeek", "Mistral"),
        ("DeepSeek", "Gemini"),
        ("Gemini", "DeepSeek"),
        ("Gemini", "OpenAI, only on responses"),
        ("OpenAI, only on responses", "OpenRouter"),
    ],
)
def test_another_provider_finishes_the_reply_and_sees_none_of_the_firsts_reasoning(first, second, provider, chat):
    server_type, model, settings, _ = ACCOUNTS[first]
    connect(provider, server_type, model, **settings)
    message = interrupt_after_the_tool(chat, provider)
    server_type, model, settings, _ = ACCOUNTS[second]
    other = Provider()
    try:
        connect(other, server_type, model, **settings)
        assert (failure_of(chat.work(message)), [reply.text for reply in chat.replies]) == ("", [ANSWER])
    finally:
        other.close()
    [request] = other.posts
    assert b"search_memory with" in request.body
    assert SIGNATURE.encode() not in request.body
    assert THOUGHT.encode() not in request.body


@pytest.mark.parametrize(
    "change", [{"primary_model": "gemini-3-pro"}, {"sealed_provider_key": "another key"}, {"provider_tools": False}]
)
def test_a_signature_is_not_sent_after_a_change_of_model_account_or_tools(change, provider, chat):
    connect(provider, played.Gemini, "gemini-3-flash")
    message = interrupt_after_the_tool(chat, provider)
    configure(**{name: seal(value) if name.startswith("sealed") else value for name, value in change.items()})
    assert (failure_of(chat.work(message)), len(chat.replies)) == ("", 1)
    assert SIGNATURE.encode() not in provider.posts[-1].body
    assert b'\\"memories\\"' in provider.posts[-1].body


def test_reasoning_goes_back_whole_whatever_it_holds_and_what_json_forbids_fails_plainly(models, chat):
    models.will_write(tool("search_memory") | {"reasoning_content": "a\0b"}, "Done.")
    assert chat.say("Hello").status == "handled"
    assert models.written[-1]["messages"][-2]["reasoning_content"] == "a\0b"
    models.will_write(tool("search_memory") | {"reasoning_details": [float("nan")]})
    assert "JSON does not allow" in chat.say("Again").notes["failure"]


def test_an_id_too_large_for_the_database_is_still_refused(models, chat):
    models.will_write(tool("ask_to_share", memory_id=2**63))
    chat.say("Share it")
    assert "less than" in models.tool_results[0]["error"]


KEY = "sk-the-agents-own-key"
QUOTED = "Cannot take <b>the gate code is 4711</b>"


@pytest.fixture
def failed(models, member):
    """A member's message, whose reply failed with an explanation that quotes the request and the key."""
    configure(sealed_provider_key=seal(KEY))
    models.will_write(Response({"error": {"message": f"{QUOTED} with {KEY}. {'And more. ' * 500}"}}, 400))
    return Talk(member).say("Hello")


def test_the_providers_explanation_is_bounded_has_no_key_and_is_kept_only_with_the_message(failed, caplog):
    assert failed.provider_said.startswith(f"{QUOTED} with [key removed].")
    assert len(failed.provider_said) == 500
    assert "4711" not in json.dumps([failed.notes, failed.steps]) + caplog.text


def test_only_those_who_answer_for_the_agent_and_may_read_the_conversation_see_it(failed, member, operator):
    page = failed.conversation.get_absolute_url()
    api = f"/api/agents/assistant/conversations/{failed.conversation_id}/messages/{failed.pk}"
    members_page = signed_in(member).get(page).text
    assert "rejected the request" in members_page
    assert "4711" not in members_page + ApiClient(member).get(api).text + signed_in(operator).get(page).text
    assert "&lt;b&gt;the gate code is 4711" in inspecting(operator, failed.conversation_id).get(page).text
    assert ApiClient(operator).get(api).json()["provider_said"] == failed.provider_said


@pytest.mark.parametrize("withdraw", [deletion.delete_memory, lambda memory, user: memories.make_private(memory)])
def test_it_goes_when_a_memory_that_it_could_quote_is_withdrawn_elsewhere(failed, chat, operator, withdraw):
    memory = chat.conversation.memories.create(text="The gate code is 4711", sharing="consented")
    assert "4711" in fresh(failed).provider_said
    withdraw(memory, user=operator)
    assert fresh(failed).provider_said == ""

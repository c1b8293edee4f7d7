import pytest

from decisions.errors import CallFailed, Reason
from decisions.providers.chat import read_completion
from decisions.providers.dialects import dialect_for


@pytest.mark.parametrize(
    ("url", "model", "label"),
    [
        ("https://api.openai.com/v1", "gpt-4.1", "OpenAI or Azure"),
        ("https://eu.api.openai.com/v1", "gpt-4.1", "OpenAI or Azure"),
        ("https://ours.openai.azure.com/openai/v1", "ours", "OpenAI or Azure"),
        ("https://ours.services.ai.azure.com/openai/v1", "Mistral-Large-2411", "Mistral"),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "gemma-4", "Gemini"),
        ("https://api.deepseek.com/v1", "newest", "DeepSeek"),
        ("https://api.mistral.ai/v1", "newest", "Mistral"),
        ("https://api.anthropic.com/v1", "newest", "Anthropic"),
        ("https://openrouter.ai/api/v1", "gpt-6-luna", "OpenRouter"),
        ("https://proxy.example.org/v1", "gpt-6-luna", "OpenAI or Azure"),
        ("https://api.groq.com/openai/v1", "openai/gpt-oss-20b", "Other"),
        ("https://api.openai.com.example.org/v1", "llama", "Other"),
        *(
            ("http://localhost:11434/v1", model, "Ollama, llama.cpp or vLLM")
            for model in ("gpt-oss", "deepseek-r1", "mistral-small", "mistral:latest", "gemini-3-flash:cloud", "olmo2")
        ),
    ],
)
def test_a_provider_is_known_by_its_host_or_its_models_name_unless_the_agent_says(url, model, label):
    assert dialect_for(url, model).label == label
    assert dialect_for(url, model, provider_type="other").label == "Other"


@pytest.mark.parametrize(
    ("model", "path", "effort"),
    [
        ("gpt-4o-mini", "/chat/completions", ""),
        ("o3", "/chat/completions", ""),
        ("gpt-5.5", "/chat/completions", ""),
        ("gpt-5.6-terra", "/chat/completions", "none"),
        ("gpt-6-luna-production", "/chat/completions", "none"),
        ("gpt-5.3-codex", "/responses", ""),
        ("o3-pro", "/responses", ""),
        ("gpt-6.1-sol", "/responses", ""),
        ("gpt-7", "/responses", ""),
    ],
)
def test_each_of_openais_models_is_asked_where_it_takes_tools(model, path, effort):
    dialect = dialect_for("https://api.openai.com/v1", model)
    assert (dialect.path, dialect.effort) == (path, effort)


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("\n<think>Hm.</think>Yes.", "Yes."),
        ("<thought>Hm.</thought>Yes.", "Yes."),
        ("Hm.\n</think>\nYes.", "Yes."),
        ("<think>It never ends", ""),
        ("Close it with </think> always.", "Close it with </think> always."),
        ("Like so:\n<think>\nHm.\n</think>\nYes.", "Like so:\n<think>\nHm.\n</think>\nYes."),
        (
            [{"type": "thinking", "text": "Hm."}, {"type": "text", "text": "Y"}, 7, {"type": "text", "text": "es"}],
            "Yes",
        ),
        ([{"type": "text", "text": None}], ""),
    ],
)
def test_thinking_is_left_out_of_a_reply_and_talk_of_its_tags_is_not(content, text):
    assert read_completion({"choices": [{"message": {"content": content}}]}).text == text


def said(part):
    return [{"type": "message", "content": [part]}]


@pytest.mark.parametrize(
    ("reply", "words", "explanation"),
    [
        ({"choices": [{"message": {"refusal": "I will\nnot."}}]}, "refused", "I will not."),
        ({"choices": [{"message": {"content": "Ye"}, "finish_reason": "model_length"}]}, "cut short", ""),
        ({"choices": [{"message": {"content": "Ye"}, "finish_reason": "error"}]}, "in the middle", ""),
        ({"output": said({"type": "refusal", "refusal": "No."})}, "refused", "No."),
        ({"output": [], "status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "refused", ""),
        ({"output": said({"type": "output_text", "text": "Ye"}), "status": "incomplete"}, "cut short", ""),
        ({"output": [None, {"type": "message"}], "status": "failed"}, "in the middle", ""),
    ],
)
def test_a_refused_or_unfinished_answer_is_a_failure(reply, words, explanation):
    with pytest.raises(CallFailed, match=words) as failure:
        read_completion(reply)
    assert (failure.value.explanation, failure.value.reason is Reason.REFUSAL) == (explanation, words == "refused")

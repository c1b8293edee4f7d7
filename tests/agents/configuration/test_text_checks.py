import pytest

from agents.conversations.models import Memory, Message, TextUsage
from agents.models import Agent
from decisions.models import Call, DecisionSettings
from tests.support import text_providers as played
from tests.support.cast import ApiClient, signed_in
from tests.support.provider import Response

API = "/api/agents/assistant"


@pytest.fixture
def run_test(operator):
    """Saves these settings and presses Test. The agent's own provider is its classifier."""
    DecisionSettings(enabled=False).save()
    client = ApiClient(operator)

    def run(**settings):
        assert client.patch(API, settings).status_code == 200
        return client.post(f"{API}/test").json()

    return run


def statuses(result):
    return [check["status"] for check in result["checks"]]


def test_each_model_is_tried_and_only_its_usage_is_kept(run_test, provider):
    result = run_test(provider_url=played.OpenAI(provider).url, primary_model="gpt-6-astra", fast_model="gpt-6-luna")
    assert [(check["name"], check["model"], check["status"]) for check in result["checks"]] == [
        ("reply", "gpt-6-astra", "passed"),
        ("tool_call", "gpt-6-astra", "passed"),
        ("reply", "gpt-6-luna", "passed"),
        ("tool_call", "gpt-6-luna", "passed"),
        ("classification", "gpt-6-luna", "passed"),
    ]
    assert (result["ok"], result["provider"]) == (True, "OpenAI or Azure")
    assert [model.objects.count() for model in (Call, Message, Memory, TextUsage)] == [0, 0, 0, 6]


@pytest.mark.parametrize(
    ("server_type", "settings", "failing", "advice", "mended"),
    [
        (played.Ollama, {"primary_model": "plain"}, "tool_call", "Offer tools", {"provider_tools": False}),
        (played.VLLM, {"primary_model": "any"}, "tool_call", "--enable-auto-tool-choice", {"provider_tools": False}),
        (played.Ollama, {"primary_model": "thinkr"}, "reply", "model's name", {"primary_model": "thinker"}),
        (
            played.Ollama,
            {"primary_model": "plain", "provider_tools": False, "reasoning_effort": "high"},
            "reply",
            "“Reasoning effort” to Automatic",
            {"reasoning_effort": None},
        ),
        (
            played.Azure,
            {"primary_model": "ours", "provider_type": "openai"},
            "tool_call",
            "None turns its reasoning off",
            {"reasoning_effort": "none"},
        ),
        (
            played.Azure,
            {"primary_model": "our-best", "provider_type": "openai", "reasoning_effort": "none"},
            "reply",
            "a level that this model has",
            {"reasoning_effort": "low"},
        ),
        (
            played.Gemini,
            {"primary_model": "alias"},
            "classification",
            "log-probabilities",
            {"provider_logprobs": False},
        ),
        (played.DeepSeek, {"primary_model": "alias"}, "classification", "Provider type", {"provider_type": "deepseek"}),
        (
            played.OpenRouter,
            {"primary_model": "example/plain", "provider_type": "openrouter"},
            "classification",
            "log-probabilities",
            {"provider_logprobs": False},
        ),
    ],
)
def test_doing_what_it_advises_mends_the_failure(run_test, provider, server_type, settings, failing, advice, mended):
    result = run_test(provider_url=server_type(provider).url, **settings)
    first = next(check for check in result["checks"] if check["status"] == "failed")
    assert (result["ok"], first["name"]) == (False, failing)
    assert advice in first["advice"]
    assert first["provider_said"]
    assert run_test(**mended)["ok"]


@pytest.mark.parametrize(
    ("status", "error", "advice"),
    [
        (401, {"message": "Incorrect API key provided: sk-the-wrong-key", "code": "invalid_api_key"}, "Provider key"),
        (429, {"message": "You exceeded your current quota.", "code": "insufficient_quota"}, "Add credit"),
        (429, {"message": "Rate limit reached for tokens."}, "later"),
        (400, {"message": "Too long.", "code": "context_length_exceeded"}, "larger context"),
        (404, {"message": "Not found"}, "Provider URL"),
    ],
)
def test_key_quota_rate_context_and_url_each_get_their_own_advice(run_test, provider, status, error, advice):
    provider.routes["/v1/chat/completions"] = lambda request: Response({"error": error}, status)
    result = run_test(provider_url=provider.url, primary_model="any", provider_api_key="sk-the-wrong-key")
    assert (statuses(result), len(provider.posts)) == (["failed", "skipped", "failed"], 2)
    assert advice in result["checks"][0]["advice"]
    assert "sk-the-wrong-key" not in str(result)


def test_what_works_badly_is_a_warning(run_test, provider):
    wrong = Response({"choices": [{"message": {"content": '{"label": "A"}'}}]})
    provider.routes["/v1/chat/completions"] = lambda request: wrong
    result = run_test(provider_url=provider.url, primary_model="weak")
    assert (result["ok"], statuses(result)) == (True, ["passed", "warning", "warning"])
    uncalibrated = run_test(provider_url=played.Chat(provider).url, provider_logprobs=False)["checks"][-1]
    assert (uncalibrated["status"], uncalibrated["advice"][:4]) == ("warning", "Tick")


def test_a_classifier_that_is_not_in_use_does_not_fail_the_test(run_test, provider):
    DecisionSettings.objects.update(
        enabled=True, source="self_hosted", self_hosted_url=provider.url, self_hosted_model="ours"
    )
    result = run_test(provider_url=played.Gemini(provider).url, primary_model="alias")
    assert (result["ok"], statuses(result)) == (True, ["passed", "passed", "warning"])
    assert result["checks"][-1]["advice"].startswith("Nothing, while a decision model")


def test_an_agent_with_no_model_or_an_unreadable_key_is_told_so(run_test, operator, provider):
    assert ApiClient(operator).post(f"{API}/test").status_code == 409
    assert "Save a provider URL" in signed_in(operator).post("/settings/agents/assistant/test/").text
    Agent.objects.update(provider_url=f"{provider.url}/v1", primary_model="any", sealed_provider_key="damaged")
    assert "Provider key" in run_test()["checks"][0]["advice"]
    assert not provider.posts


@pytest.mark.parametrize("field", ["provider_type", "reasoning_effort"])
def test_an_unknown_type_or_effort_is_refused_by_name(operator, field):
    refusal = ApiClient(operator).patch(API, {field: "other kind"})
    assert (refusal.status_code, refusal.json()["detail"][0]["loc"][-1]) == (422, field)


def test_a_page_from_before_these_settings_leaves_them_as_they_are(operator):
    Agent.objects.update(provider_type="gemini", reasoning_effort="low")
    older_form = {"slug": "assistant", "name": "Renamed", "capture": "off", "model_selection": "off"}
    signed_in(operator).post("/settings/agents/assistant/", older_form)
    saved = Agent.objects.values_list("provider_type", "reasoning_effort", "provider_tools").get(name="Renamed")
    assert saved == ("gemini", "low", True)

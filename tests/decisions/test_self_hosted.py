"""The self-hosted source and its connection test, against servers that keep the real ones' rules."""

from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync

from decisions.errors import CallFailed, ErrorKind, NoRoute, Reason
from decisions.models import Call, DecisionSettings
from decisions.probe import probe
from decisions.secrets import seal
from tests.decisions.asking import IS_TASK, ask
from tests.support.cast import ApiClient, signed_in
from tests.support.provider import Response

API = "/api/settings/decision"


def probed():
    return async_to_sync(probe)(DecisionSettings.load())


@pytest.mark.parametrize(
    ("server", "limit", "said"), [("ollama", "2,048", "expected 1-2050"), ("llama_cpp", "512", "batch")]
)
def test_the_test_fails_where_a_run_would_and_names_the_limit(servers, provider, server, limit, said):
    getattr(servers, server)()
    provider.become_the_source()
    result = probed()
    assert (result.ok, result.reason) == (False, Reason.CONTEXT)
    assert f"a context of about {limit} tokens" in result.detail
    assert said in result.explanation
    provider.become_the_source(self_hosted_context_tokens=int(limit.replace(",", "")))
    assert probed().ok
    provider.become_the_source(self_hosted_server=server)
    assert probed().ok
    assert not Call.objects.exists()


def test_a_context_that_is_set_too_high_says_how_to_raise_the_servers(servers, provider, administrator):
    servers.llama_cpp()
    provider.become_the_source(self_hosted_server="llama_cpp", self_hosted_context_tokens=4096)
    page = signed_in(administrator).post("/settings/models/test/").text
    assert "about 512 tokens" in page
    assert "--ubatch-size" in page
    assert "increase the physical batch size" in page


def test_a_server_too_small_for_any_run_is_said_to_be(servers, provider):
    servers.llama_cpp(batch=128)
    provider.become_the_source()
    assert "under 512 tokens" in probed().detail


def test_a_rate_limit_in_the_test_is_not_taken_for_a_size(db, provider):
    provider.become_the_source()
    provider.on_request = lambda request: len(provider.posts) > 1 and Response({}, 429)
    result = probed()
    assert (result.reason, len(provider.posts)) == (Reason.RATE, 2)
    assert "context" not in result.detail


def test_ollamas_decision_model_is_found_and_brings_its_context(servers, provider, agent):
    servers.ollama()
    provider.become_the_source(self_hosted_model="")
    assert (probed().ok, ask(agent).call.requested_model) == (True, "tev1:latest")
    DecisionSettings.objects.update(source="automatic")
    agent.provider_url = f"{provider.url}/v1"
    assert ask(agent).call.requested_model == "tev1:latest"


@pytest.mark.parametrize("named", [{"self_hosted_server": "laya"}, {"self_hosted_model": "multilingual"}])
def test_laya_is_told_how_much_to_read(servers, provider, agent, named):
    servers.laya()
    provider.become_the_source()
    assert probed().reason is Reason.CONTEXT
    assert all("max_len" not in sent.json for sent in provider.posts)
    provider.become_the_source(self_hosted_context_tokens=4096, **named)
    assert probed().ok
    assert (provider.posts[-1].json["max_len"], servers.longest > 2048) == (4096, True)


def test_vllm_answers_with_its_model_typed_or_once_it_is_known_to_be_vllm(servers, provider, agent):
    servers.vllm("Qwen/Qwen3-0.6B")
    provider.become_the_source(self_hosted_model="")
    with pytest.raises(NoRoute, match="Enter the model's name"):
        ask(agent)
    provider.become_the_source(self_hosted_model="qwen")
    assert probed().reason is Reason.MODEL
    for chosen in ({"self_hosted_model": "Qwen/Qwen3-0.6B"}, {"self_hosted_model": "", "self_hosted_server": "vllm"}):
        provider.become_the_source(**chosen)
        assert ask(agent).call.requested_model == "Qwen/Qwen3-0.6B"


def test_a_named_decisions_long_text_is_read_from_its_start_within_the_context(servers, provider, agent):
    servers.llama_cpp()
    provider.become_the_source(self_hosted_server="llama_cpp")
    call = ask(agent, IS_TASK, {"message": "Please renew the certificate. " * 500}, read_start=True).call
    assert call.shortened
    assert 256 < servers.longest <= 512


def test_a_paid_host_under_its_own_path_is_priced_and_capped(administrator, agent, provider):
    url = f"{provider.url}/inference/v1/systemone"
    changes = {"source": "self_hosted", "self_hosted_url": url, "self_hosted_model": "rune", "self_hosted_price": 0.2}
    assert ApiClient(administrator).patch(API, changes).json()["self_hosted_price"] == 0.2
    call = ask(agent).call
    assert provider.posts[0].path == "/inference/v1/systemone"
    assert call.cost == Decimal("0.2") * call.input_tokens / 1_000_000
    assert call.payer == "The installation's account at 127.0.0.1"
    agent.daily_spend_cap = call.cost
    with pytest.raises(CallFailed) as raised:
        ask(agent)
    assert raised.value.kind is ErrorKind.SPEND_CAP


@pytest.mark.parametrize(("key", "header"), [("a-foundry-key", "api-key"), ("eyJ.a.token", "Authorization")])
def test_foundry_is_sent_a_key_in_its_own_header_and_a_token_as_a_bearer(db, agent, provider, key, header):
    provider.become_the_source(self_hosted_url=f"{provider.url}/providers/microsoft", sealed_self_hosted_key=seal(key))
    ask(agent)
    assert [name for name, value in provider.posts[0].headers.items() if key in value] == [header]


@pytest.mark.parametrize("ending", ["", "/", "/api/projects/shop", "/providers/microsoft/v1/systemone"])
def test_foundrys_address_may_be_pasted_as_its_portal_shows_it(administrator, ending):
    saved = ApiClient(administrator).patch(API, {"self_hosted_url": f"https://shop.services.ai.azure.com{ending}"})
    assert saved.json()["self_hosted_url"] == "https://shop.services.ai.azure.com/providers/microsoft"


@pytest.mark.parametrize(
    "change",
    [
        {"self_hosted_context_tokens": 511},
        {"self_hosted_context_tokens": 2**31},
        {"self_hosted_price": -1},
        {"self_hosted_server": "mainframe"},
    ],
)
def test_a_setting_out_of_range_is_refused_by_name(administrator, change):
    refused = ApiClient(administrator).patch(API, change)
    assert (refused.status_code, refused.json()["detail"][0]["loc"][-1]) == (422, *change)


def test_null_puts_the_new_settings_back_as_they_came(administrator):
    api, chosen = ApiClient(administrator), {"self_hosted_context_tokens": 512, "self_hosted_price": 1}
    chosen |= {"self_hosted_server": "kev"}
    assert api.patch(API, chosen).json().items() >= chosen.items()
    assert not any(api.patch(API, dict.fromkeys(chosen)).json()[name] for name in chosen)

import pytest
from django.core.exceptions import ValidationError

from agents.configuration.forms import BaseUrlField, RootUrlField


@pytest.mark.parametrize(
    "typed",
    [
        " https://kev.example/api\n",
        "https://kev.example/api/",
        "HTTPS://Kev.Example:443/api/v1",
        "https://kev.example//api/V1/",
        "https://kev.example/api/v1/systemone",
        "https://kev.example/api/v1/chat/completions",
        "https://kev.example/api/v1/models/",
    ],
)
def test_a_url_as_typed_is_stored_like_a_clean_one(typed):
    assert RootUrlField().clean(typed) == "https://kev.example/api"
    assert BaseUrlField().clean(typed) == "https://kev.example/api/v1"


@pytest.mark.parametrize(
    "host", ["acme.openai.azure.com", "acme.cognitiveservices.azure.com", "a-1.services.ai.azure.com"]
)
@pytest.mark.parametrize(
    "path",
    [
        "",
        "/",
        "/openai",
        "/openai/v1/",
        "/openai/v1/responses?api-version=preview",
        "/openai/responses?api-version=2025-04-01-preview",
        "/openai/deployments/gpt-4.1/chat/completions?api-version=2025-01-01-preview",
        "/models/chat/completions?api-version=2024-05-01-preview",
        "/api/projects/minutes",
    ],
)
def test_whatever_azure_shows_as_an_endpoint_leads_to_its_v1_api(host, path):
    assert BaseUrlField().clean(f"https://{host}{path}") == f"https://{host}/openai/v1"


@pytest.mark.parametrize(
    "path", ["", "/", "/v1", "/api", "/api/v1/chat/completions", "/models?q=free", "/acme/model-v2/api"]
)
def test_any_address_of_openrouters_leads_to_its_api(path):
    for origin in ("https://openrouter.ai", "http://www.OpenRouter.ai"):
        assert BaseUrlField().clean(origin + path) == "https://openrouter.ai/api/v1"


@pytest.mark.parametrize(
    "url",
    ["https://eu.openrouter.ai/api/v1", "https://openrouter.ai.example/v1", "https://a.services.ai.azure.com/other/v1"],
)
def test_addresses_that_only_look_like_those_are_kept(url):
    assert BaseUrlField().clean(url) == url


@pytest.mark.parametrize("url", ["http://[::1]:8080/v1", "http://my_llm:11434/v1", "https://a.example/v1beta/openai"])
def test_unusual_base_urls_are_kept(url):
    assert BaseUrlField().clean(url) == url


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("localhost:11434", "http://"),
        ("ftp://kev.example", "http://"),
        ("https://me:secret@kev.example", "password"),
        ("https://kev.example/?key=1", "query"),
        ("https://kev.example/#top", "fragment"),
        ("https://kev.example/my models", "spaces"),
        ("https://kev.example\u200b", "invisible"),
        ("https://", "host"),
        ("https://kev..example", "host"),
        ("https://[::1", "host"),
        ("https://xn--", "host"),
        ("https://kev.example:99999", "port"),
        ("https://kev.example:port", "port"),
    ],
)
def test_a_url_that_cannot_be_used_is_refused_with_the_cause(typed, cause):
    with pytest.raises(ValidationError, match=cause):
        RootUrlField().clean(typed)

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

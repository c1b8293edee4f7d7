"""On OpenRouter, limits and prices belong to the model."""

from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync

from decisions.errors import CallFailed
from decisions.models import DecisionSettings
from decisions.providers import listing
from decisions.questions import YesNo
from decisions.routing import route_for
from decisions.secrets import seal
from tests.decisions.asking import ask
from tests.support.provider import Response

LIST = "/v1/models?output_modalities=decisions"


def listed(name, context, price, **more):
    return {"id": name, "context_length": context, "pricing": {"prompt": price, "completion": "0"}, **more}


MODELS = [
    listed("~typesafe/jev-latest", 32_000, "0.00000005"),
    listed("cloudflare/clef-flash", 16_384, "0.00000009", canonical_slug="cloudflare/clef-flash-20261001"),
    listed("openai/gpt-6-luna-decisions", 400_000, "0.0000001"),
    listed("acme/early", 2048, "0", endpoints=["/api/alpha/decisions"]),
    listed("acme/router", None, "-1"),
    listed("acme/odd", "large", "NaN"),
]


@pytest.fixture
def use(db, provider, settings):
    settings.OPENROUTER_URL = provider.url
    provider.routes[LIST] = lambda request: Response({"data": MODELS})
    return lambda model: DecisionSettings(
        source="openrouter", openrouter_model=model, sealed_openrouter_key=seal("sk-or-key")
    ).save()


@pytest.mark.parametrize(
    ("model", "context", "price", "questions"),
    [
        ("", 32_000, "0.05", 1000),
        ("jev-latest", 32_000, "0.05", 1000),
        ("typesafe/jev-1.13", None, "0.042", 1000),
        ("cloudflare/clef-flash-20261001", 16_384, "0.09", 64),
        ("cloudflare/clef-flash:nitro", 16_384, "0.09", 64),
        ("openai/gpt-6-luna-decisions", 400_000, "0.1", 200),
        ("acme/early", 2048, "0", 64),
        ("acme/router", None, None, 64),
        ("acme/odd", None, None, 64),
    ],
)
def test_each_model_has_its_own_terms(agent, use, model, context, price, questions):
    use(model)
    route = async_to_sync(route_for)(agent.asker)
    limits = route.limits
    assert (limits.context_tokens, route.price) == (context, price and Decimal(price))
    assert (limits.split_questions or limits.questions) == questions


def test_a_cap_holds_on_a_model_whose_price_only_the_list_knows(agent, use):
    use("cloudflare/clef-flash")
    agent.daily_spend_cap = Decimal(1)
    call = ask(agent).call
    assert call.cost == Decimal("0.09") * call.input_tokens / 1_000_000


def test_more_questions_than_clef_takes_are_not_sent(agent, use, provider):
    use("cloudflare/clef-flash")
    with pytest.raises(CallFailed, match="65 questions; this route allows 64"):
        ask(agent, {f"q{n}": YesNo("Is it?") for n in range(65)})
    assert not provider.posts


def test_a_model_that_is_served_only_in_alpha_is_asked_there(agent, use, provider):
    use("acme/early")
    provider.routes["/alpha/decisions"] = provider.answer
    ask(agent)
    assert [sent.path for sent in provider.posts] == ["/alpha/decisions"]


def test_an_outage_of_the_list_stops_no_call_and_keeps_the_last_terms(agent, use, provider, monkeypatch):
    use("cloudflare/clef-flash")
    monkeypatch.setattr(listing, "REMEMBER_SECONDS", 0)
    before = ask(agent).call
    provider.routes[LIST] = lambda request: Response(b"down", 503)
    assert ask(agent).call.cost == before.cost > 0
    assert [sent.path for sent in provider.requests].count(LIST) == 2

"""A busy client's check is reused. These hold the clock still, so that only a change of rows can end the reuse."""

import asyncio
from datetime import timedelta
from types import SimpleNamespace
from unittest import mock

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.utils import timezone

from agents.gateway import callers
from agents.models import Agent, Identity, Membership, Token
from decisions.models import DecisionSettings
from tests.support.cast import ApiClient

MODELS = "/api/agents/assistant/v1/models"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = mock.Mock(return_value=0)
    monkeypatch.setattr(callers, "time", SimpleNamespace(monotonic=clock))
    return clock


@pytest.fixture
def busy(operator, decision_model):
    """A client whose check is being reused."""
    client = ApiClient(operator)
    assert client.get(MODELS).status_code == 200
    with mock.patch.object(Token, "find", return_value=None):
        assert client.get(MODELS).status_code == 200
    return client


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda: Token.objects.update(revoked_at=timezone.now()), 401),
        (lambda: Token.objects.all().delete(), 401),
        (lambda: Token.objects.update(ask_only=Agent.objects.exclude(slug="assistant").get()), 403),
        (lambda: User.objects.update(is_active=False), 401),
        (lambda: Membership.objects.update(role="auditor"), 403),
        (lambda: Membership.objects.all().delete(), 404),
        (lambda: Agent.objects.update(archived=True), 403),
        (lambda: DecisionSettings.objects.update(enabled=False), 409),
    ],
)
def test_a_change_to_any_row_behind_a_check_applies_to_the_very_next_call(busy, change, status):
    change()
    assert busy.get(MODELS).status_code == status


def test_a_rule_that_depends_on_the_time_applies_in_the_next_period(busy, clock):
    clock.return_value = callers.RECHECK_SECONDS
    with mock.patch.object(Token, "find", return_value=None):
        assert busy.get(MODELS).status_code == 401


@pytest.mark.parametrize("cause", ["expired", "lapsed"])
def test_a_check_is_not_reused_past_the_tokens_end(operator, decision_model, monkeypatch, cause):
    if cause == "lapsed":
        Identity.objects.create(user=operator, issuer="https://login.example", subject="1")
    client, later = ApiClient(operator, days=30 if cause == "expired" else None), timezone.now() + timedelta(days=30)
    assert client.get(MODELS).status_code == 200
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert (reply := client.get(MODELS)).status_code == 401
    assert cause in reply.text


def test_a_check_serves_only_its_own_token_and_agent(busy, outsider):
    assert ApiClient(outsider).get(MODELS).status_code == 404
    assert "through Mesh on" not in busy.get("/api/agents/price-change-finder/v1/models").text
    assert "through Mesh on" in busy.get(MODELS).text


def test_a_role_that_came_during_a_check_does_not_outlast_its_removal(outsider, assistant, decision_model):
    client, find = ApiClient(outsider), Token.find

    def grant_then_find(secret):
        Membership.objects.create(user=outsider, agent=assistant, role="operator")
        return find(secret)

    with mock.patch.object(Token, "find", grant_then_find):
        assert client.get(MODELS).status_code == 200
    Membership.objects.all().delete()
    assert client.get(MODELS).status_code == 404


def test_calls_that_arrive_together_share_one_check(operator, decision_model, rf):
    request = rf.get(MODELS, headers={"Authorization": f"Bearer {Token.issue(operator, name='tests')}"})

    @async_to_sync
    async def together():
        return await asyncio.gather(*(callers.caller_of(request, "assistant") for _ in range(8)))

    with mock.patch.object(Token, "find", wraps=Token.find) as find:
        assert {caller.asker.name for caller in together()} == {"Mesh"}
    assert find.call_count == 1

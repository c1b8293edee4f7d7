from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Event
from decisions.maintenance import prune_expired_bodies
from decisions.models import Call, DecisionSettings
from tests.agents.ledger.calls import row
from tests.decisions.asking import ask
from tests.support.cast import ApiClient
from tests.support.database import as_owner

CALLS = "/api/agents/price-change-finder/decision-calls"


def test_summaries_come_in_pages_newest_first_without_bodies(agent, assistant, auditor):
    calls = [row(agent) for _ in range(3)]
    failed = row(agent, purpose="api", outcome="failed", error_kind="timeout")
    row(assistant)
    client = ApiClient(auditor)
    first = client.get(f"{CALLS}?limit=2&cursor=&purpose=finder&outcome=").json()
    second = client.get(CALLS, {"limit": 2, "purpose": "finder", "cursor": first["next_cursor"]}).json()
    assert [item["id"] for item in first["items"] + second["items"]] == [call.pk for call in reversed(calls)]
    assert second["next_cursor"] is None
    (item,) = client.get(CALLS, {"outcome": "failed"}).json()["items"]
    assert (item["id"], item["error_kind"], item["cost"]) == (failed.pk, "timeout", None)
    assert "request_body" not in item
    assert not Event.objects.exists()


def test_a_call_gives_its_exact_bodies_and_keeps_the_rest_once_they_are_pruned(agent, auditor, decision_model):
    decision = ask(agent, state="Café \0", foreign_names=True)
    client, url = ApiClient(auditor), f"{CALLS}/{decision.call.pk}"
    kept = client.get(url).json()
    assert kept["request_body"].encode() == decision_model.posts[0].body
    assert kept["response_body"].encode() == decision.response
    assert kept["answers"][0]["probabilities"] == [["reply", 0.96], ["react", 0.02], ["ignore", 0.02]]
    assert kept["answers"][0]["lesson"] == ""
    assert Event.objects.get().detail == f"Call {decision.call.pk}, through the API"

    DecisionSettings.objects.update(body_retention_days=1)
    with as_owner():
        Call.objects.update(created_at=timezone.now() - timedelta(days=2))
    prune_expired_bodies()
    pruned = client.get(url).json()
    changed = {name for name in kept if kept[name] != pruned[name]}
    assert changed == {"request_body", "response_body", "pruned_at", "created_at", "answers"}
    assert pruned["request_body"] is pruned["response_body"] is None
    assert pruned["answers"][0]["probabilities"] == [["#1", 0.96], ["#2", 0.02], ["#3", 0.02]]


def test_bodies_are_for_the_agents_own_people(agent, assistant, operator, outsider, client):
    own, other = row(agent), row(assistant)
    for url in (CALLS, f"{CALLS}/{own.pk}"):
        assert ApiClient(operator).get(url).status_code == 200
        assert client.get(url).status_code == 401
        assert ApiClient(outsider).get(url).status_code == 404
        assert ApiClient(operator, ask_only=agent).get(url).status_code == 403
    for missing in (other.pk, 10**30):
        assert ApiClient(operator).get(f"{CALLS}/{missing}").status_code == 404


@pytest.mark.parametrize("query", ["limit=0", "limit=501", "cursor=x", "outcome=fine", "purpose=%00", "since=soon"])
def test_a_bad_parameter_is_named(auditor, query):
    reply = ApiClient(auditor).get(f"{CALLS}?{query}")
    assert (reply.status_code, reply.json()["detail"][0]["loc"][-1]) == (422, query.partition("=")[0])

"""Erasing one call's bodies, and an agent's own retention."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Event
from agents.sealing.sealer import seal_all
from decisions.maintenance import prune_expired_bodies
from decisions.models import CallBody, DecisionSettings
from tests.agents.ledger.calls import LEDGER, page_of
from tests.agents.sealing.ledger import call_with_bodies, problems
from tests.support.cast import ApiClient, signed_in

BUTTON = "Erase the bodies"


def erasures():
    return list(Event.objects.filter(action="erased a call's bodies").values_list("username", "agent", "detail"))


def test_an_operator_erases_one_calls_bodies_by_the_api_and_the_ledger_stays_whole(agent, assistant, operator, auditor):
    call, other = call_with_bodies(agent, "case-1"), call_with_bodies(agent)
    seal_all()
    api, address = ApiClient(operator), f"/api/agents/{agent.slug}/decision-calls/{call.pk}"
    assert ApiClient(auditor).delete(f"{address}/bodies").status_code == 403
    assert api.delete(f"/api/agents/{assistant.slug}/decision-calls/{call.pk}/bodies").status_code == 404
    assert api.get(address).json()["erased_at"] is None

    assert [api.delete(f"{address}/bodies").status_code for _ in "12"] == [204, 204]
    shown = api.get(address).json()
    assert (shown["request_body"], shown["response_body"], shown["reference"]) == (None, None, None)
    assert (bool(shown["erased_at"]), shown["request_sha256"]) == (True, call.request_sha256)
    assert CallBody.objects.get().call == other
    assert erasures() == [("otto", agent.pk, f"Call {call.pk}, through the API")]
    seal_all()
    assert problems() == []


def test_the_button_is_for_operators_and_an_older_page_is_told_that_it_is_done(agent, operator, auditor):
    call = call_with_bodies(agent)
    assert (BUTTON in page_of(call, operator).text, BUTTON in page_of(call, auditor).text) == (True, False)
    assert signed_in(operator).get(f"{LEDGER}{call.pk}/erase/").status_code == 405
    first, second = (signed_in(operator).post(f"{LEDGER}{call.pk}/erase/", follow=True).text for _ in "12")
    assert ("The bodies are erased." in first, "already been erased" in second) == (True, True)
    assert ("kettle" in first, BUTTON in first) == (False, False)
    assert erasures() == [("otto", agent.pk, f"Call {call.pk}, through the ledger")]


@pytest.mark.parametrize(
    ("installations", "own", "effective", "words"),
    [
        (0, None, 0, "for good</strong>, by the"),
        (0, 7, 7, "for 7 days</strong>, by its own"),
        (30, 7, 7, "for 7 days</strong>, by its own"),
        (30, 90, 30, "for 30 days</strong>, by the"),
    ],
)
def test_the_shorter_retention_applies_to_that_agent_alone(
    installations, own, effective, words, agent, assistant, operator
):
    DecisionSettings(body_retention_days=installations).save()
    ages = [6, 8, 31]
    for each in (agent, assistant):
        for age in ages:
            call_with_bodies(each, str(age), created_at=timezone.now() - timedelta(days=age))
    shown = ApiClient(operator).patch(f"/api/agents/{agent.slug}", {"body_retention_days": own}).json()
    assert (shown["body_retention_days"], shown["effective_body_retention_days"]) == (own, effective)
    assert words in signed_in(operator).get(f"/settings/agents/{agent.slug}/").text

    prune_expired_bodies()
    for each, days in [(agent, effective), (assistant, installations)]:
        kept = CallBody.objects.filter(call__agent=each).values_list("reference", flat=True)
        assert sorted(map(int, kept)) == [age for age in ages if not days or age < days]


def test_a_retention_is_checked_logged_and_can_be_lifted(agent, operator):
    api, address = ApiClient(operator), f"/api/agents/{agent.slug}"
    for wrong in (0, -1, 3651, 10**30, "7", 1.5):
        assert (
            api.patch(address, {"body_retention_days": wrong}).json()["detail"][0]["loc"][-1] == "body_retention_days"
        )
    shown = api.patch(address, {"body_retention_days": 7}).json()
    assert agent.events.get().detail == "body_retention_days: (blank) → 7"
    assert api.patch(address, shown | {"body_retention_days": None}).json()["effective_body_retention_days"] == 0

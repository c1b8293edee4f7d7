from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.db.models import F
from django.utils import timezone
from procrastinate.contrib.django import app

from agents.models import Event
from agents.monitoring import alerts, checks
from agents.monitoring.models import Alert, AlertRules, Delivery
from agents.named.models import ReportedOutcome
from agents.sealing import sealer
from agents.sealing.verifying import Verifier
from decisions.models import Call, Verdict
from tests.agents.monitoring.rows import calls, make_webhook, send_due
from tests.support.cast import ApiClient, signed_in
from tests.support.database import as_owner
from tests.support.named import make_decision


def still_open():
    alerts.check()
    return list(Alert.objects.filter(cleared_at=None).values_list("kind", flat=True))


def still_open_after_a_calm():
    alerts.check()
    Alert.objects.update(calm_since=F("calm_since") - alerts.CALM_FOR)
    return still_open()


def test_failures_fire_once_and_clear_once_and_the_receiver_hears_both(agent, receiver):
    make_webhook(receiver.address)
    calls(agent, 32), calls(agent, 8, outcome="failed")
    assert still_open() == [], "Exactly the set share is not above it."
    calls(agent, 1, outcome="failed")
    assert still_open() == still_open() == ["failures"]
    calls(agent, 20)
    assert still_open_after_a_calm() == ["failures"], "Just under the limit is not yet well."
    calls(agent, 40)
    assert still_open() == ["failures"], "One good reading is not enough."
    assert still_open_after_a_calm() == still_open() == []

    send_due()
    fired, cleared = (post.json for post in receiver.posts)
    assert (fired["type"], fired["data"]["cleared_at"]) == ("alert.fired", None)
    assert fired["data"]["summary"] == "9 of the last 41 calls of price-change-finder failed, over 20%."
    assert (cleared["type"], cleared["data"]["ending"]) == ("alert.cleared", "recovered")
    assert cleared["data"]["id"] == fired["data"]["id"]


def test_a_relapse_restarts_the_calm(agent):
    calls(agent, 20, outcome="failed"), still_open(), calls(agent, 200), still_open()
    Alert.objects.update(calm_since=F("calm_since") - alerts.CALM_FOR)
    calls(agent, 100, outcome="failed"), still_open(), calls(agent, 1000)
    assert still_open() == ["failures"]
    assert Alert.objects.count() == 1


@pytest.mark.parametrize(
    "failing",
    [
        {"count": 19},
        {"count": 50, "purpose": "replay"},
        {"count": 50, "outcome": "refused"},
        {"count": 50, "created_at": timezone.now() - timedelta(days=2)},
    ],
)
def test_a_handful_of_calls_or_trials_or_old_failures_fire_nothing(agent, failing):
    calls(agent, **{"outcome": "failed"} | failing)
    assert still_open() == []


def test_an_outage_is_not_hidden_by_earlier_good_calls_nor_missed_on_a_quiet_agent(agent, assistant):
    calls(agent, 500, created_at=timezone.now() - timedelta(hours=1)), calls(agent, 20, outcome="failed")
    for hours in range(20, 0, -1):
        calls(assistant, 1, outcome="failed", created_at=timezone.now() - timedelta(hours=hours))
    assert still_open() == ["failures", "failures"]


def test_several_workers_fire_and_clear_an_alert_once(agent, receiver):
    def check(_):
        alerts.check()
        connection.close()

    make_webhook(receiver.address)
    calls(agent, 30, outcome="failed")
    with ThreadPoolExecutor(6) as workers:
        list(workers.map(check, range(6)))
        AlertRules.objects.update(failure_percent=None)
        list(workers.map(check, range(6)))
    assert Alert.objects.get().ending == "turned_off"
    assert [delivery.type for delivery in Delivery.objects.all()] == ["alert.cleared", "alert.fired"]


def test_another_model_fires_until_it_is_accepted_or_the_usual_one_is_back(
    agent, assistant, administrator, monkeypatch
):
    calls(agent, 10), calls(agent, 10, requested_model="chosen", served_model="chosen-1")
    assert still_open() == [], "Asking for another model is no surprise."
    calls(agent, 4, served_model="two")
    assert still_open() == []
    calls(agent, 1, served_model="two")
    assert still_open() == ["model"]
    with monkeypatch.context() as patch:
        patch.setattr(checks, "IDLE", timedelta(0))
        calls(assistant, 1, requested_model="apart", created_at=timezone.now() + timedelta(hours=1))
        assert still_open_after_a_calm() == ["model"], "No calls, no news."

    client = signed_in(administrator)
    assert "two answered calls for latest, in place of one." in client.get("/settings/alerts/").text
    client.post(f"/settings/alerts/{Alert.objects.get().pk}/acknowledge/")
    assert (still_open(), Alert.objects.get().ending) == ([], "accepted")

    calls(agent, 5, served_model="three")
    assert still_open() == ["model"]
    calls(agent, 20, created_at=timezone.now() + checks.WINDOW)
    assert still_open_after_a_calm() == []


def test_accuracy_goes_by_each_calls_latest_outcome_and_keeps_no_name(agent, administrator):
    decision = make_decision(agent)

    def report(asked, option):
        ReportedOutcome.objects.bulk_create(ReportedOutcome(call=call, question="#1", option=option) for call in asked)

    asked = calls(agent, 40, purpose="tickets", version_id=decision.current.pk)
    said = {"question": "#1", "choice": "#1", "threshold": 0, "accepted": True}
    Verdict.objects.bulk_create(Verdict(call=call, **said) for call in asked)
    AlertRules.objects.create(accuracy_percent=80)
    report(asked[:29], "#2")
    assert still_open() == []
    report(asked[29:], "#1")
    assert still_open() == ["accuracy"]
    (alert,) = ApiClient(administrator).get("/api/alerts?open=true").json()["items"]
    assert "“tickets: queue” of price-change-finder was right on 11 of the last 40 outcomes" in alert["summary"]
    assert "queue" not in str(Alert.objects.values().get())
    report(asked[:21], "#1")
    assert still_open_after_a_calm() == ["accuracy"], "It is at the limit, but not clear of it."
    report(asked, "#1")
    assert still_open_after_a_calm() == []
    decision.delete()
    assert "A deleted decision" in signed_in(administrator).get("/settings/alerts/").text


def test_a_cap_fires_when_nearly_spent_and_clears_when_it_is_raised(agent):
    agent.daily_spend_cap = 1
    agent.save()
    calls(agent, 1, cost=5, created_at=timezone.now() - timedelta(days=1)), calls(agent, 1, cost=Decimal("0.89"))
    assert still_open() == []
    calls(agent, 1, cost=Decimal("0.01"))
    assert still_open() == ["cap"]
    agent.daily_spend_cap = 2
    agent.save()
    assert still_open_after_a_calm() == []


def test_a_tampered_ledger_fires_and_clears_once_it_verifies_again(agent, administrator):
    def verify_with(purpose):
        with as_owner():
            Call.objects.update(purpose=purpose)
        verifier = Verifier()
        list(verifier.pages())
        verifier.save()

    calls(agent, 1), sealer.seal_all(), verify_with("changed")
    assert still_open() == ["verification"]
    assert "Verifying the ledger found 1 problem." in signed_in(administrator).get("/settings/alerts/").text
    calls(agent, 1), sealer.seal_all(), verify_with("changed")
    assert still_open() == ["verification"]
    alerts.acknowledge(Alert.objects.get(), by=administrator)
    assert still_open() == still_open() == ["verification"] * 2, "The second problem is news to whoever saw the first."
    verify_with("gateway")
    assert still_open() == []


def test_only_administrators_see_an_alert_on_every_page_until_it_is_acknowledged(agent, administrator, operator):
    calls(agent, 20, outcome="failed"), still_open()
    client = signed_in(administrator)
    for path in ("/", "/runs/", "/admin/decisions/call/", "/conversations/"):
        assert "1 alert</strong><span>: Calls are failing" in client.get(path).text
        assert "1 alert" not in signed_in(operator).get(path).text
    api = ApiClient(administrator)
    (alert,) = api.get("/api/alerts").json()["items"]
    assert "failed" in client.get(alert["url"]).text
    for _ in "12":
        assert api.post(f"/api/alerts/{alert['id']}/acknowledge").json()["acknowledged_by"] == "ada"
    assert "1 alert" not in client.get("/").text
    assert still_open() == ["failures"]
    assert Event.objects.filter(action="acknowledged an alert").count() == 1


def test_a_change_of_rules_is_logged_and_keeps_the_rest(administrator):
    api = ApiClient(administrator)
    rules = api.patch("/api/settings/alerts", {"accuracy_percent": 85, "cap_percent": None}).json()
    assert rules == {"failure_percent": 20, "accuracy_percent": 85, "cap_percent": None, "other_model": True}
    assert Event.objects.first().detail == "accuracy_percent: (blank) → 85\ncap_percent: 90 → (blank)"
    assert api.patch("/api/settings/alerts", {"failure_percent": 0}).status_code == 422


def test_the_workers_periodic_jobs_check_send_and_prune(agent, receiver):
    make_webhook(receiver.address, checkpoints=True)
    Alert.objects.create(kind="cap", cleared_at=timezone.now() - alerts.KEPT_FOR)
    calls(agent, 20, outcome="failed"), sealer.seal_all()
    periodic = {name: each.task for (name, _), each in app.periodic_registry.periodic_tasks.items()}
    for name in ("check", "send", "prune"):
        async_to_sync(periodic[f"monitoring.{name}"].func)(timestamp=0)
    assert [post.json["type"] for post in receiver.posts] == ["alert.fired", "ledger.checkpoint"]
    assert Alert.objects.get().kind == "failures"

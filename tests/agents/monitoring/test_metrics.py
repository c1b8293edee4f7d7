import json
import os
import shutil
import subprocess
from datetime import timedelta
from decimal import Decimal
from io import StringIO

import httpx
import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from agents.models import Token
from agents.monitoring import metrics
from agents.sealing import sealer
from agents.sealing.verifying import Verifier
from decisions.models import Verdict
from tests.agents.finders.running import new_run, write
from tests.agents.monitoring.rows import calls, with_monitoring
from tests.support.cast import ApiClient, signed_in
from tests.support.installation import Process, free_port
from tests.support.named import make_decision

AGENT = "price-change-finder"


def scraped(client):
    """Returns each sample's value by its name and its labels' values, which are in the order of the labels' names."""
    samples = (
        sample for family in text_string_to_metric_families(client.get("/metrics").text) for sample in family.samples
    )
    return {(each.name.removeprefix("meshsite_"), *each.labels.values()): each.value for each in samples}


@pytest.fixture
def busy(agent, administrator, decision_model, tmp_path):
    """Gives every metric a sample."""
    make_decision(agent, thresholds={"queue": 0.9})
    api, ask = ApiClient(administrator), f"/api/agents/{AGENT}/decisions/tickets/ask"
    for sure in (0.96, 0.96, 0.96, 0.6):
        decision_model.judge = lambda *asked, sure=sure: {"billing": sure, "technical": 1 - sure, "sales": 0}
        assert api.post(ask, {"state": "Zanzibar", "reference": "Zanzibar"}).status_code == 200
    decision_model.will_send({"error": "Zanzibar"}, 500)
    api.post(ask, {"state": "Zanzibar"})
    agent.daily_spend_cap = 2
    agent.save()
    sealer.seal_all()
    verifier = Verifier()
    list(verifier.pages()), verifier.save()
    ago = timezone.now() - timedelta(minutes=2)
    calls(agent, 2, cost=Decimal("0.25"), latency_ms=100_000, created_at=ago, served_model="Zanzibar")
    calls(agent, 1, outcome="pending")
    new_run(agent, write(tmp_path / "Zanzibar")).job.enqueue()
    with_monitoring(agent)


def test_the_figures_are_the_ledgers_and_hold_no_text(busy, administrator):
    client = ApiClient(administrator, metrics_only=True)
    found = scraped(client)
    expected = {
        ("calls_total", AGENT, "answered", "tickets"): 4,
        ("calls_total", AGENT, "failed", "tickets"): 1,
        ("calls_total", AGENT, "answered", "gateway"): 2,
        ("calls_total", AGENT, "failed", "gateway"): 0,
        ("call_errors_total", AGENT, "provider"): 1,
        ("cost_dollars_total", AGENT, "gateway"): 0.5,
        ("call_duration_seconds_bucket", AGENT, "60.0"): 5,
        ("call_duration_seconds_bucket", AGENT, "300.0"): 7,
        ("call_duration_seconds_count", AGENT): 7,
        ("recent_answers", AGENT, "tickets"): 4,
        ("under_threshold_ratio", AGENT, "tickets"): 0.25,
        ("daily_cap_dollars", AGENT): 2,
        ("runs", "queued"): 1,
        ("worker_up",): 0,
        ("unsealed_rows", "backlog"): 0,
        ("verification_problems",): 0,
        ("open_alerts", "cap"): 1,
    }
    assert {key: found.get(key) for key in expected} == expected
    assert found["sealing_lag_seconds",] >= 120
    assert found["jobs", "waiting"] >= 1
    assert found["queue_lag_seconds",] > 0
    assert "Zanzibar" not in client.get("/metrics").text
    sealer.seal_all()
    assert scraped(client)["sealing_lag_seconds",] == 0


def test_purposes_past_the_limit_share_a_label_and_old_answers_leave_the_share(agent, administrator, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_PURPOSES", 2)
    for purpose in "zyba":
        (call,) = calls(agent, 1, purpose=purpose, created_at=timezone.now() - metrics.RECENT * (purpose == "z"))
        Verdict.objects.create(call=call, probability=0.1, threshold=0.5, accepted=False)
    found = scraped(ApiClient(administrator))
    answered = {key[3]: value for key, value in found.items() if key[:3] == ("calls_total", AGENT, "answered")}
    assert answered == {"z": 1, "y": 1, "(other)": 2}
    assert {key[2]: value for key, value in found.items() if key[0] == "recent_answers"} == {"y": 1, "(other)": 2}


def test_it_takes_an_administrators_token_or_one_limited_to_metrics(agent, administrator, operator):
    limited = ApiClient(administrator, metrics_only=True)
    clients = [Client(), signed_in(administrator), ApiClient(operator), ApiClient(administrator, ask_only=agent)]
    statuses = [client.get("/metrics").status_code for client in (*clients, ApiClient(administrator), limited)]
    assert statuses == [401, 401, 403, 403, 200, 200]
    administrator.is_superuser = False
    administrator.save()
    assert limited.get("/metrics").status_code == 403


def test_only_an_administrator_makes_a_token_for_metrics(administrator, operator):
    fields = {"name": "Prometheus", "metrics_only": "on"}
    assert "Only an administrator" in signed_in(operator).post("/settings/tokens/", fields).text
    assert "one limit" in signed_in(administrator).post("/settings/tokens/", fields | {"ask_only": AGENT}).text
    with pytest.raises(CommandError, match="Only an administrator"):
        call_command("token", "otto", "--metrics")
    assert "Only reads metrics" in signed_in(administrator).post("/settings/tokens/", fields).text
    call_command("token", "ada", "--metrics", stdout=StringIO())
    assert [token.metrics_only for token in Token.objects.all()] == [True, True]


def test_promtool_accepts_them_and_a_real_prometheus_scrapes_another_process(busy, administrator, site, tmp_path):
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No prometheus and promtool on PATH.")
    text = ApiClient(administrator).get("/metrics").text
    linted = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")

    job = {
        "job_name": "meshsite",
        "scrape_interval": "3s",
        "authorization": {"credentials": Token.issue(administrator, name="Prometheus", metrics_only=True)},
        "static_configs": [{"targets": [f"127.0.0.1:{site.port}"]}],
    }
    (config := tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    port = free_port()
    flags = [
        f"--config.file={config}",
        f"--storage.tsdb.path={tmp_path}/data",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    server = Process(["prometheus", *flags], os.environ, tmp_path / "log", port)
    try:
        server.wait_for_output("ready to receive")
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
            query = {"query": "sum(meshsite_calls_total)"}
            (total,) = server.wait_until(lambda: client.get("/api/v1/query", params=query).json()["data"]["result"])
    finally:
        server.stop()
    assert total["value"][1] == "7"

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from agents.conversations.models import TextUsage
from agents.models import Agent
from agents.web.charts import Point, column_chart
from tests.agents.ledger.calls import LEDGER, link, row
from tests.support.cast import signed_in

USAGE = f"{LEDGER}usage/"


def test_calls_failures_latency_and_cost_are_totalled_by_day_and_purpose(agent, auditor):
    earlier = timezone.now() - timedelta(days=3)
    for latency in (100, 200, 900):
        row(agent, latency_ms=latency, cost=Decimal("0.25"), created_at=earlier)
    row(agent, purpose="api", outcome="failed")
    row(agent, purpose="api", outcome="refused")
    row(agent, created_at=earlier - timedelta(days=40))
    row(Agent.objects.create(slug="private", name="Private"))

    page = signed_in(auditor).get(USAGE)
    overview = page.context["overview"]
    day, api = overview.by_day[earlier.date()], overview.by_purpose["api"]
    assert (overview.total.calls, len(overview.by_day)) == (5, 30)
    assert (day.calls, day.median_ms, day.slow_ms, day.cost) == (3, 200, 900, Decimal("0.75"))
    assert (api.failed, api.refused, api.cost) == (1, 1, None)
    assert '$0.75 <span class="help">+ 1 unknown' in page.text
    assert page.text.count('class="mark"') == 1


def test_text_model_usage_is_totalled_apart(assistant, auditor):
    row(assistant, input_tokens=400)
    TextUsage.objects.create(agent=assistant, model="writer", input_tokens=9000, output_tokens=50)
    overview = signed_in(auditor).get(USAGE, {"agent": "assistant", "days": 7}).context["overview"]
    writer = overview.text_by_model["writer"]
    assert (overview.total.tokens_in, writer.tokens_in, writer.cost) == (400, 9000, None)


def test_an_empty_overview_says_why(auditor):
    assert "No decision calls in the last 30 days" in signed_in(auditor).get(USAGE).text


def test_a_chart_has_a_round_scale_on_which_one_in_thousands_shows():
    chart = column_chart("Calls", [Point("a", 0), Point("b", 1), Point("c", 3000)])
    assert chart.ticks == {0: "4,000", 50: "2,000", 100: "0"}
    assert [column.solid.height for column in chart.columns] == [0, 1.5, 75]


def test_usage_keeps_the_lists_filters_and_hands_them_back(agent, assistant, auditor):
    day = timezone.now() - timedelta(days=100)
    wanted = {"outcome": "failed", "requested_model": "kev", "created_at": day}
    row(agent, **wanted)
    row(assistant, **wanted)
    for other in ({"outcome": "answered"}, {"requested_model": "jev"}, {"created_at": timezone.now()}):
        row(agent, **wanted | other)
    client = signed_in(auditor)
    filters = {"agent": agent.slug, "outcome": "failed", "model": "kev", "since": day.date(), "until": day.date()}
    usage = client.get(link(client.get(LEDGER, filters), "Usage"))
    assert usage.context["overview"].total.calls == 1
    for url in (link(usage, "Calls"), usage.context["form"].ledger_url(day.date())):
        assert len(client.get(url).context["rows"]) == 1


@pytest.mark.parametrize(
    ("query", "days"),
    [("days=30", 30), ("days=", 30), ("days=14", 14), ("since=2000-01-01", 366), ("until=0001-01-02", 2)],
)
def test_any_period_of_up_to_a_year_opens(auditor, query, days):
    assert len(signed_in(auditor).get(f"{USAGE}?{query}").context["overview"].by_day) == days

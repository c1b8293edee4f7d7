import itertools
import random
from datetime import UTC, date, datetime, timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from agents.ledger.listing import Selection, page_of
from agents.models import Agent
from decisions.models import Call
from tests.agents.ledger.calls import LEDGER, judge, row
from tests.support.cast import signed_in

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)


def listed(client, **filters):
    return [line.call for line in client.get(LEDGER, filters).context["rows"]]


def test_each_filter_and_the_search_narrow_the_list(agent, assistant, auditor):
    old = row(agent, created_at=NEW_YEAR + timedelta(hours=23, minutes=59), served_model="jev-1.14.0")
    failed = row(assistant, purpose="engagement", outcome="failed", requested_model="kev", request_id="req_7")
    client = signed_in(auditor)
    assert listed(client) == [failed, old]
    for filters in [{"agent": "assistant"}, {"purpose": "engagement"}, {"outcome": "failed"}, {"model": "kev"}]:
        assert listed(client, **filters) == [failed]
    assert listed(client, since="2026-01-02") == listed(client, q=" req_7 ") == [failed]
    assert listed(client, until="2026-01-01") == listed(client, model="jev-1.14.0") == [old]
    assert listed(client, q=f"call-{old.pk}") == [old]
    assert "No call matches these filters" in client.get(LEDGER, {"model": "kev", "outcome": "answered"}).text


def test_pages_give_every_matching_call_once_in_both_directions(agent, assistant):
    chance = random.Random(7)
    for _ in range(60):
        row(
            chance.choice([agent, assistant]),
            purpose=chance.choice(["finder", "api"]),
            outcome=chance.choice(["answered", "failed"]),
            served_model=chance.choice(["", "jev-1"]),
            request_id=chance.choice(["", "same"]),
            created_at=NEW_YEAR + timedelta(days=chance.randrange(4)),
        )
    filters = [["", "api"], ["", "failed"], ["", "jev-1"], [None, date(2026, 1, 2)], [date(2026, 1, 3)], ["", "same"]]
    for chosen in itertools.product(*filters):
        selection = Selection([agent.pk, assistant.pk], *chosen)
        pages = [page_of(selection, size=7)]
        while pages[-1].older:
            pages.append(page_of(selection, older_than=pages[-1].older, size=7))
        expected = selection.calls().order_by("-created_at", "-pk").values_list("pk", flat=True)
        assert [pk for page in pages for pk in page.ids] == list(expected)
        for newer, older in itertools.pairwise(pages):
            assert page_of(selection, newer_than=older.newer, size=7) == newer


def test_the_list_counts_nothing_loads_no_body_and_asks_no_more_for_more_calls(agent, auditor):
    client, counts = signed_in(auditor), []
    for _ in range(2):
        for _ in range(30):
            judge(row(agent))
        with CaptureQueriesContext(connection) as queries:
            page = client.get(LEDGER)
        counts.append(len(queries))
    said = " ".join(query["sql"] for query in queries)
    assert not [word for word in ("COUNT(", "OFFSET", "callbody") if word in said]
    assert counts[0] == counts[1]
    assert len(listed(client, before=page.context["page"].older.cursor)) == 10


def test_each_way_a_call_can_stand_looks_different(agent, auditor):
    row(agent, outcome="pending")
    row(agent, outcome="failed", error_kind="timeout")
    row(agent, outcome="failed", error_kind="interrupted")
    row(agent, outcome="refused", error_kind="spend_cap")
    row(agent, answers=[{"id": "a", "type": "noul", "choice": "yes", "probabilities": [["yes", 0.7], ["no", 0.3]]}])
    judge(row(agent))
    judge(row(agent), probability=0.4, accepted=False)
    page = signed_in(auditor).get(LEDGER)
    assert len({line.badge.style for line in page.context["rows"]}) == 7
    assert 'yes <span class="muted">0.70' in page.text


def test_another_agents_calls_and_filter_choices_are_not_shown(auditor):
    call = row(Agent.objects.create(slug="private", name="Private"), purpose="merger", request_id="req_1")
    client = signed_in(auditor)
    page = client.get(LEDGER).text
    assert "No decision has been asked for yet" in page
    assert "merger" not in page
    assert listed(client, q="req_1") == listed(client, q=call.pk) == []
    assert client.get(LEDGER, {"agent": "private"}).status_code == 400


@pytest.mark.parametrize(
    "query", ["since=soon", "before=9", "cause=replay", "q=%00", "since=2026-02-01&until=2026-01-01"]
)
def test_a_bad_filter_is_named(auditor, query):
    page = signed_in(auditor).get(f"{LEDGER}?{query}")
    assert page.status_code == 400
    assert 'class="notice error"' in page.text


def test_the_admin_takes_a_role_and_sends_others_to_sign_in(auditor, outsider):
    for url in ("/admin/", LEDGER, f"{LEDGER}usage/", f"{LEDGER}export.csv", f"{LEDGER}1/change/"):
        assert Client().get(url).url == f"/sign-in/?next={url}"
        assert signed_in(outsider).get(url).status_code == 403
    assert signed_in(auditor).get("/admin/").url == LEDGER


def test_not_even_an_administrator_can_change_anything_there(agent, administrator):
    call, client = row(agent), signed_in(administrator)
    for url in (
        "/admin/auth/user/",
        "/admin/procrastinate/procrastinatejob/",
        f"{LEDGER}add/",
        f"{LEDGER}{call.pk}/delete/",
    ):
        assert client.get(url).status_code == 404
    assert client.post(f"{LEDGER}{call.pk}/change/", {"purpose": "other"}).status_code == 405
    assert client.post(LEDGER, {"action": "delete_selected", "_selected_action": call.pk}).status_code == 405
    assert Call.objects.get().purpose == "finder"


def test_the_outcome_filter_selects_by_each_badge_that_the_list_shows(agent, auditor):
    first = [{"id": "next", "type": "noul", "choice": "yes", "probabilities": [["yes", 0.7], ["no", 0.3]]}]
    short, despite_another, by_another, without_figure = (row(agent, answers=first) for _ in range(4))
    judge(short, probability=0.4, accepted=False)
    judge(despite_another, question="s1")
    judge(despite_another, probability=0.4, accepted=False)
    judge(by_another, question="s1", probability=0.4, accepted=False)
    judge(by_another, question="s2")
    judge(without_figure, probability=None, accepted=False)
    interrupted = row(agent, outcome="failed", error_kind="interrupted")
    judge(interrupted, probability=None, accepted=False)
    row(agent)
    expected = {
        "accepted": [by_another],
        "below threshold": [despite_another, short],
        "not accepted": [without_figure],
        "interrupted": [interrupted],
    }
    for words, calls in expected.items():
        rows = signed_in(auditor).get(LEDGER, {"outcome": words}).context["rows"]
        assert [(line.call, line.badge.words) for line in rows] == [(call, words) for call in calls]


def test_a_near_miss_and_a_small_cost_keep_their_digits(agent, auditor):
    judge(row(agent, cost="0.0149"), probability=0.6496, threshold=0.65, accepted=False)
    page = signed_in(auditor).get(LEDGER).text
    assert ">0.6496<" in page
    assert "$0.0149" in page

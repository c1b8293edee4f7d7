"""The event log's filters, pages, exports and API route."""

import csv
import io
import json
import random
from datetime import UTC, date, datetime, timedelta
from itertools import product
from unittest.mock import patch

import pytest

from agents.configuration import events
from agents.configuration.event_listing import OWN_ACCOUNT, EventSelection
from agents.models import Event
from tests.agents.ledger.test_exports import pieces_of
from tests.support.cast import ApiClient, signed_in
from tests.support.crawl import parse

PAGE = "/settings/events/"
MARCH = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture
def history(agent, assistant, auditor):
    """130 events, many at the same moment and not in the order of their ids. The auditor reads only the assistant."""
    auditor.memberships.filter(agent=agent).delete()
    pick = random.Random(1).choice
    moments = [MARCH + timedelta(days=days, microseconds=by) for days in range(4) for by in (-1, 0, 0, 5)]
    made = [
        Event(
            username=pick(["", "ada", "audrey", "mia"]),
            agent=pick([None, agent, assistant]),
            action=pick(["signed in", "changed a role", "downloaded a file"]),
            detail=f"={number}",
        )
        for number in range(130)
    ]
    with patch("django.utils.timezone.now", lambda: pick(moments)):
        Event.objects.bulk_create(made)
    return sorted(made, key=lambda event: (event.created_at, event.pk), reverse=True)


def may_see(user, event):
    own = event.agent is None and event.username == user.username
    if user.username == "audrey":
        return own or (event.agent and event.agent.slug == "assistant")
    return user.is_superuser or (own and event.action in OWN_ACCOUNT)


def test_every_mix_of_filters_gives_each_person_what_they_may_see(history, administrator, auditor, member, agent):
    periods = [(None, None), (date(2026, 3, 2), date(2026, 3, 3))]
    mixes = product([None, agent], ["", "signed in", "changed a role"], ["", "ada", "audrey", "mia"], periods)
    for user, (of, action, username, (since, until)) in product([administrator, auditor, member], mixes):
        expected = [
            event.pk
            for event in history
            if may_see(user, event)
            and (of in (None, event.agent) and action in ("", event.action) and username in ("", event.username))
            and (not since or since <= event.created_at.date() <= until)
        ]
        selection = EventSelection(user, of, action, username, since=since, until=until)
        assert selection.page(size=200).ids == expected
        assert [event.pk for event in selection.events()] == sorted(expected, reverse=True)


def test_the_api_pages_by_cursor_while_events_are_added(history, auditor):
    api, query, found = ApiClient(auditor), {"limit": 7, "cursor": ""}, []
    while query["cursor"] is not None:
        page = api.get("/api/events", query).json()
        found, query["cursor"] = found + page["items"], page["next_cursor"]
        Event.log(auditor, "signed in")
    expected = [event for event in history if may_see(auditor, event)]
    assert [(item["id"], item["username"], item["agent"], item["action"], item["detail"]) for item in found] == [
        (event.pk, event.username, event.agent and event.agent.slug, event.action, event.detail) for event in expected
    ]

    filters = {"agent": "assistant", "action": "signed in", "username": "ada", "since": "2026-03-02"}
    narrowed = [item["id"] for item in api.get("/api/events", filters | {"until": "2026-03-03"}).json()["items"]]
    assert narrowed
    assert narrowed == [
        item["id"]
        for item in found
        if (item["agent"], item["action"], item["username"]) == ("assistant", "signed in", "ada")
        and "2026-03-02" <= item["created_at"] < "2026-03-04"
    ]
    assert api.get("/api/events?agent=price-change-finder").status_code == 404
    for name, value in [("cursor", "x"), ("limit", 501), ("since", "soon"), ("username", "a\0")]:
        assert api.get("/api/events", {name: value}).json()["detail"][0]["loc"][-1] == name


def test_the_page_leads_older_and_newer_and_keeps_numbered_addresses(history, administrator):
    browser = signed_in(administrator)

    def follow(page, way):
        return browser.get(PAGE + parse(page).xpath(f"//a[@rel='{way}']/@href")[0])

    first = browser.get(PAGE)
    second = follow(first, "next")
    third = follow(second, "next")
    assert [event for page in (first, second, third) for event in page.context["events"]] == history
    assert "Older" not in third.text
    assert list(follow(third, "prev").context["events"]) == history[50:100]
    for number, start in [(1, 0), (2, 50), (99, 100)]:
        assert list(browser.get(PAGE, {"page": number}).context["events"]) == history[start : start + 50]
    assert list(follow(browser.get(PAGE, {"page": 2}), "prev").context["events"]) == history[:50]


def test_the_page_offers_only_actions_that_the_person_may_see_and_explains_a_bad_filter(history, member):
    browser = signed_in(member)
    assert parse(browser.get(PAGE)).xpath("//select[@name='action']/option/@value") == ["", "signed in"]
    assert "No event matches" in browser.get(PAGE, {"action": "changed a role", "page": 2}).text
    assert "before the first" in browser.get(PAGE, {"since": "2026-03-02", "until": "2026-03-01"}).text
    assert "not a cursor" in browser.get(PAGE, {"before": "x"}).text
    assert browser.get(f"{PAGE}export.csv", {"since": "soon"}).status_code == 400


def test_an_export_streams_what_the_filters_select_and_is_itself_logged(history, auditor, assistant, monkeypatch):
    monkeypatch.setattr(events, "BATCH", 4)
    browser, query = signed_in(auditor), {"action": "signed in", "until": "2026-03-03"}
    expected = [
        event
        for event in sorted(history, key=lambda event: -event.pk)
        if may_see(auditor, event) and event.action == "signed in" and event.created_at < MARCH + timedelta(days=3)
    ]
    pieces = pieces_of(browser.get(f"{PAGE}export.jsonl", query))
    records = [json.loads(line) for line in b"".join(pieces).splitlines()]
    assert len(pieces) > 2
    assert [(record["id"], record["created_at"], record["detail"]) for record in records] == [
        (event.pk, event.created_at.isoformat(), event.detail) for event in expected
    ]

    text = b"".join(pieces_of(browser.get(f"{PAGE}export.csv", query))).decode("utf-8-sig")
    assert [row["detail"] for row in csv.DictReader(io.StringIO(text))] == [f"'{event.detail}" for event in expected]
    assert assistant.events.first().detail == "Filtered events to 2026-03-03, as CSV"

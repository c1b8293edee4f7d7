"""A release's backup restores, migrates, and reads back as that release read it."""

import json
import re

import pytest

from agents.finders.migrations._shipped import PRICES_IN_CONTEXT, VERSIONS
from tests.release.outside import Visitor, all_rows, differences, lost_rows
from tests.release.records import read, read_rows

# A later release may ship more of these.
LISTS_THAT_MAY_GROW = ("/api/agents", "/api/finders")
PRINT_KEYS = """
import asyncio, json
from decisions.models import DecisionSettings
from decisions.routing import explicit_route
settings, keys = DecisionSettings.load(), {}
for settings.source in ("self_hosted", "typesafe", "openrouter"):
    keys[settings.source] = asyncio.run(explicit_route(settings)).key
print(json.dumps(keys))
"""
COMPARE_TOTALS = """
from decisions import totals
from decisions.models import Call, CallTotal
kind = ("agent", "day", "purpose", "served_model", "outcome", "error_kind")
kept = totals.add_up(CallTotal.objects.all(), *kind)
print(bool(kept) and kept == totals.count(Call.objects.all(), *kind))
"""
SEAL_AND_VERIFY = """
from django.core.management import call_command
from agents.sealing import sealer
sealer.BATCH = 20
call_command("ledger", "checkpoint")
call_command("ledger", "verify")
"""


@pytest.fixture(scope="module")
def rows(restored):
    return all_rows(restored)


@pytest.fixture(scope="module")
def web(restored, rows):
    """Starts after the rows are read, since a visit writes some."""
    return restored.web()


@pytest.fixture(scope="module")
def ada(web, sample):
    with Visitor(web, sample["token"]) as visitor:
        assert visitor.sign_in(sample["username"], sample["password"])
        yield visitor


def with_keys_masked(tables):
    """A restore seals each key afresh, so only whether there is one can be compared."""
    return {
        table: [
            {name: bool(value) if name.startswith("sealed_") else value for name, value in row.items()} for row in rows
        ]
        for table, rows in tables.items()
    }


def as_upgraded(record):
    """Returns a release's record with the one change that an upgrade makes: to the price finder, which is unedited."""
    text = json.dumps(record, ensure_ascii=False)
    for was, now in zip(VERSIONS["price-changes"][0]["conditions"], PRICES_IN_CONTEXT["conditions"], strict=True):
        text = text.replace(was, now)
    return json.loads(text, object_hook=with_new_threshold)


def with_new_threshold(row):
    if row.get("slug") != "price-changes":
        return row
    # A dump holds a number as text.
    return row | {"threshold": type(row["threshold"])(PRICES_IN_CONTEXT["threshold"])}


def test_the_backup_has_a_row_in_every_table_and_a_job_for_every_task(release):
    stored = read_rows(release)
    assert [line for line in read(release, "tables").values() if not stored[line.partition(":")[0]]] == []
    waiting = {job["task_name"] for job in stored["procrastinate_jobs"] if job["status"] == "todo"}
    assert waiting == set(read(release, "tasks"))


def test_every_stored_value_is_still_there(release, rows):
    assert list(lost_rows(with_keys_masked(as_upgraded(read_rows(release))), with_keys_masked(rows))) == []


def test_stored_conversations_and_typed_names_go_to_the_person_who_posted_them(sample, rows):
    """The other account is an auditor, who could not write."""
    (ada,) = (user["id"] for user in rows["auth_user"] if user["username"] == sample["username"])
    members = [(row["conversation_id"], row["user_id"]) for row in rows["conversations_conversation_members"]]
    assert sorted(members) == sorted((row["id"], ada) for row in rows["conversations_conversation"])
    for table in ("conversations_memory", "conversations_commitment", "conversations_ask"):
        assert {row["account_id"] for row in rows[table] if row["person"]} == {ada}
    dreamed = {dream["memory_id"] for dream in rows["conversations_dream"] if dream["memory_id"]}
    assert {link["from_memory_id"] for link in rows["conversations_memory_made_from"]} >= dreamed != set()


def test_a_purpose_whose_threshold_was_changed_keeps_it_and_takes_no_shipped_lesson(rows, ada):
    (settings,) = rows["decisions_decisionsettings"]
    assert json.loads(settings["thresholds"]) == {"engagement": 0.75}
    assert json.loads(settings["lessons"]) == {"engagement": {"shipped": False}}
    page = ada.get("/settings/thresholds/").text
    assert re.findall(r"/settings/thresholds/(\w+)/shipped/", page) == ["engagement"]
    assert "has a threshold of 0.75" in page


def test_a_restore_leaves_nothing_to_migrate(restored):
    assert restored.command("migrate", "--check", check=False).returncode == 0


def test_sealed_keys_open(restored, sample):
    opened = json.loads(restored.command("shell", "-v0", "-c", PRINT_KEYS).stdout)
    assert opened == {source: key for source, key in sample["keys"].items() if source != "provider"}


def test_the_releases_ledger_is_sealed_in_batches_that_are_marked_as_backlog(release, restored, rows):
    assert "The ledger is whole." in restored.command("shell", "-v0", "-c", SEAL_AND_VERIFY).stdout
    with restored.connect() as database:
        batches = database.execute("SELECT names FROM sealing_seal WHERE kind = 'backlog'").fetchall()
    stored = read_rows(release)
    calls = [call for call in stored["decisions_call"] if call["outcome"] != "pending"]
    expected = {"call": calls, "pruning": [call for call in calls if call["pruned_at"]]}
    expected |= {
        "verdict": stored["decisions_verdict"],
        "label": stored["audit_label"],
        "event": stored["agents_event"],
    }
    assert (len(batches) > 1, all(expected.values())) == (True, True)
    assert sorted(name for (names,) in batches for name in names.splitlines()) == sorted(
        f"{kind} {row['id']}" for kind, of_kind in expected.items() for row in of_kind
    )


def test_a_stored_token_works_and_a_revoked_one_does_not(web, sample):
    for token, status in ((sample["token"], 200), (sample["revoked_token"], 401)):
        with Visitor(web, token) as program:
            assert program.get("/api/agents").status_code == status


def test_the_api_and_the_exports_give_the_same_answers(release, ada):
    found = []
    for path, was in as_upgraded(read(release, "answers")).items():
        now = ada.data_at(path)
        found += differences(was, now[: len(was)] if path in LISTS_THAT_MAY_GROW else now, path)
    assert found == []


def test_exports_keep_their_columns_in_order(release, ada):
    for path, columns in read(release, "columns").items():
        assert [column for column in ada.data_at(path)[0] if column in columns] == columns, path


def test_pages_open_and_their_filters_work(release, ada):
    assert [problem for visit in read(release, "visits") for problem in ada.problems_with(visit)] == []


def test_an_audience_link_still_needs_no_account(release, web):
    visits = [visit for visit in read(release, "visits") if visit["path"].startswith("/watch/")]
    assert visits
    with Visitor(web) as stranger:
        assert [problem for visit in visits for problem in stranger.problems_with(visit)] == []


def test_sockets_keep_their_addresses(release, ada):
    assert [path for path in read(release, "sockets") if not ada.opens_socket(path)] == []
    assert not ada.opens_socket("/no/such/socket/")


def test_the_running_totals_take_in_its_calls(restored):
    assert restored.command("shell", "--command", COMPARE_TOTALS).stdout.splitlines()[-1] == "True"

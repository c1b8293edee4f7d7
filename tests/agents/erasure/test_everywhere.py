"""A name that was put in every kind of place is in none of them after an erasure, and the rest still works."""

import json
from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest
from django.core.management import call_command

from agents.erasure.places import PLACES
from agents.erasure.receipts import Receipt
from agents.finders.models import SavedFile
from agents.models import Event, Submission
from agents.review.lessons.models import Teaching
from agents.sealing import sealer
from decisions.models import Call, CallBody
from tests.agents.conversations.talking import fresh
from tests.agents.erasure.dumps import columns_holding, holds
from tests.agents.erasure.planting import BYSTANDER, NAME, SURNAME, A, erased, files_naming, ok, plant, searched
from tests.agents.named.examples import downloaded
from tests.support.cast import ApiClient, signed_in
from tests.support.crawl import pages_from

# They are searched in case, but today nothing that a person can do puts their text there.
NEVER_PLANTED = {"failure", "visit", "measurement", "measured", "replay", "replayed", "teaching"}


@pytest.fixture
def planted(administrator, decision_model, monkeypatch, without_a_reading_process):
    return plant(administrator, decision_model, monkeypatch)


def test_the_check_of_a_dump_sees_through_every_encoding():
    assert [name for name, data in files_naming().items() if not holds(data, SURNAME)] == []
    assert [name for name, data in files_naming(last="Someoneelse").items() if holds(data, SURNAME)] == []
    assert holds(b"\\\\x" + json.dumps(json.dumps("Quill")).replace("Q", "\\\\u0051").encode().hex().encode(), "quill")


def test_after_an_erasure_a_dump_holds_the_name_in_no_encoding(planted, administrator, tmp_path, caplog):
    before, calls = columns_holding(SURNAME, tmp_path), Call.objects.count()
    tables = {table for table, _ in before}
    for place in (PLACES[name] for name in PLACES.keys() - NEVER_PLANTED):
        assert {source.model._meta.db_table for source in place.sources} <= tables
    assert {("django_session", "session_data"), ("finders_blob", "data"), ("finders_runstatement", "cells")} <= before
    assert tables.isdisjoint({"agents_event", "decisions_call", "decisions_verdict", "audit_label"})

    erasure = searched("zoe QUILLFEATHER", by=administrator)
    assert set(erasure.matches.values_list("place", flat=True)) == PLACES.keys() - NEVER_PLANTED
    assert columns_holding(SURNAME, tmp_path) == before, "The search itself left the name somewhere."
    browser = signed_in(administrator)
    with ZipFile(BytesIO(downloaded(browser.get(f"{erasure.get_absolute_url()}export.zip")))) as export:
        lines = [json.loads(line) for line in export.read("matches.jsonl").splitlines()]
        assert {line["match"] for line in lines} == {str(match) for match in erasure.matches.filter(ticked=True)}
        files = {line["fields"]["name"]: export.read(line["file"]) for line in lines if line["file"]}
    assert files["wrapped.txt"] == files_naming()["wrapped.txt"]
    assert "others.txt" not in files
    for place in PLACES.keys() - NEVER_PLANTED:
        assert SURNAME in browser.get(erasure.get_absolute_url(), {"place": place}).text.lower().partition("<mark>")[2]

    checkpoint = tmp_path / "checkpoint"
    checkpoint.write_text(str(sealer.seal_all().checkpoint))
    assert erased(erasure, by=administrator).stage == "erased"
    # Before the erasure itself is sealed, and after.
    for _ in "12":
        call_command("ledger", "verify", "--checkpoint", checkpoint, stdout=(output := StringIO()))
        assert "The ledger is whole." in output.getvalue()
        sealer.seal_all()
    assert columns_holding(SURNAME, tmp_path) == set()
    assert columns_holding("milllane", tmp_path) == set()
    assert (erasure.sealed_text, erasure.matches.count()) == ("", 0)
    assert {bytes(reply) for reply in Submission.objects.values_list("reply", flat=True)} == {b""}
    assert SURNAME not in caplog.text.lower()

    receipt = Receipt.of(erasure)
    assert (receipt.erased["file"], receipt.unread, receipt.left) == (len(files_naming()) + 2, 1, 0)
    assert receipt.calls == Call.objects.exclude(erased_at=None).count() == Call.objects.exclude(pruned_at=None).count()
    assert Call.objects.count() >= calls
    assert receipt.lessons == [planted.finder_lesson.pk, planted.thinker_lesson.pk, planted.lesson.pk]
    assert list(Event.objects.filter(detail__icontains=f"search {erasure.pk}", agent=None).values_list("action")) == [
        ("erased a text",),
        ("began an erasure",),
        ("searched for a text",),
    ]
    check_what_is_left(planted, administrator)


def check_what_is_left(planted, administrator):
    api, browser = ApiClient(administrator), signed_in(administrator)
    assert CallBody.objects.filter(call=planted.other_call).exists()
    assert not fresh(planted.other_run).abridged
    assert not Call.objects.filter(cause_kind="run", cause_id=planted.other_run.pk).exclude(pruned_at=None).exists()
    assert {file.name for file in SavedFile.objects.filter(folder=planted.folder)} == {"others.txt", "photo.png"}
    (row,) = ok(api.get(f"{A}/runs/{planted.run.pk}/table"))["rows"]
    assert (BYSTANDER in row["text"], row["columns"]["for_erased"]["picked"]) == (True, "[erased]")
    assert [item["text"] for item in ok(api.get(f"{A}/runs/{planted.thought.pk}"))["answer"]] == [
        "[erased]",
        f"I will cancel. {BYSTANDER}",
    ]
    assert [fresh(row).text for row in (planted.other_message, planted.other_memory, planted.message)] == [
        f"{BYSTANDER} is here.",
        f"{BYSTANDER} likes tea.",
        "[erased]",
    ]
    assert (fresh(planted.waiting).status, fresh(planted.waiting).text) == ("failed", "@Mesh one more thing")

    asked = ok(api.post(f"{A}/decisions/owner/ask", {"state": "Hello"}))["answers"]["ask [erased]"]
    assert list(asked["probabilities"]) == ["[erased]", "[erased] 2", BYSTANDER]
    labels = [example.labels["ask [erased]"] for example in planted.owner.examples.order_by("pk")]
    assert (labels, planted.owner.current.thresholds) == (list(asked["probabilities"]), {"ask [erased]": 0.8})
    assert not Teaching.objects.filter(key=planted.owner.lesson_key).exists()
    assert [example.text for example in planted.urgent.examples.all()] == [f"From {BYSTANDER}"]
    assert ok(api.get(f"{A}/decisions/urgent/lessons/{planted.lesson.pk}"))["teach_again"] is True
    outcome = {"reference": NAME, "labels": {"urgent": "no"}}
    assert api.post(f"{A}/decisions/urgent/outcomes", outcome).status_code == 404
    again = api.post(
        f"{A}/decisions/urgent/ask", {"state": "Hello", "reference": NAME}, headers={"Idempotency-Key": "x"}
    )
    assert again.status_code == 200

    call = Call.objects.exclude(erased_at=None).earliest("pk")
    saying_so = [f"/runs/{run.pk}/{page}" for run in (planted.run, planted.thought) for page in ("", "result/")]
    saying_so += [f"/runs/{planted.run.pk}/report/", f"/admin/decisions/call/{call.pk}/change/"]
    chat = f"/conversations/{planted.talk.id}/"
    # The walk fails on any page that breaks.
    pages = pages_from(browser, *saying_so, chat)
    assert [address for address in saying_so if "erased on request" not in pages[address].text.lower()] == []
    assert "[erased]" in pages[chat].text

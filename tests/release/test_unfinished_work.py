"""Today's worker finishes the work that a release's worker was killed in, and the jobs that it left in the queue."""

import pytest

from tests.release.outside import Visitor, all_rows, differences, is_at_rest, lost_rows, reading_of, sql
from tests.release.records import read, read_rows
from tests.release.scripted import REPLY

RUNS = "/agents/price-change-finder/runs"
MARK = "(as it was stored)"


@pytest.fixture(scope="module")
def before(release):
    return read_rows(release)


@pytest.fixture(scope="module")
def program(restored, sample):
    with Visitor(restored.web(), sample["token"]) as visitor:
        yield visitor


@pytest.fixture(scope="module")
def after(restored, sample, before, program):
    """Every row, once the work is done."""
    make_reading_again_visible(restored, sample["interrupted_run"])
    worker = restored.start("worker")
    program.api("POST", f"{RUNS}/{sample['failed_run']}/resume")
    jobs = [int(job["id"]) for job in before["procrastinate_jobs"]]
    still_to_do = "SELECT id FROM procrastinate_jobs WHERE id = ANY(%s) AND status IN ('todo', 'doing')"
    worker.wait_until(lambda: is_at_rest(restored) and not sql(restored, still_to_do, jobs))
    return all_rows(restored)


def make_reading_again_visible(installation, run_id):
    """
    Today's readers may give just what the release's did, which would hide a second reading. So the bytes of the files
    that were read are replaced, and the wording that the model sees of each unjudged statement gets a mark.
    """
    read_files = "SELECT blob_id FROM finders_runfile WHERE run_id = %s AND state = 'read'"
    sql(installation, f"UPDATE finders_blob SET data = 'It was read again.' WHERE sha256 IN ({read_files})", run_id)
    mark = "UPDATE finders_runstatement SET plain = plain || %s WHERE run_id = %s AND probability IS NULL"
    sql(installation, mark, f" {MARK}", run_id)


def where(rows, **values):
    return [row for row in rows if all(row[name] == str(value) for name, value in values.items())]


def now(after, table, rows):
    """What has become of these rows of `table`."""
    assert rows, f"The backup has no such row in {table}."
    return [row for row in after[table] if row["id"] in {one["id"] for one in rows}]


def test_every_queued_job_succeeds(after):
    assert {job["status"] for job in after["procrastinate_jobs"]} <= {"todo", "doing", "succeeded"}


def test_interrupted_queued_and_failed_runs_all_finish(before, after):
    assert {run["status"] for run in before["finders_run"]} == {"finished", "running", "queued", "failed"}
    assert {run["status"] for run in now(after, "finders_run", before["finders_run"])} == {"finished"}


def test_the_interrupted_run_ends_as_it_would_have_in_the_release(release, restored, sample, after, program):
    """Its finder has been edited since it began. Its files include one that was read and not yet split."""
    run = sample["interrupted_run"]
    today = {"run": program.api("GET", f"{RUNS}/{run}"), "files": reading_of(restored, run)}
    assert list(differences(read(release, "finished"), today, "finished")) == []


def test_a_resumed_run_keeps_its_stored_documents_statements_and_turns(sample, before, after):
    files = where(before["finders_runfile"], run_id=sample["interrupted_run"])
    assert {(file["state"], bool(file["split_turn"])) for file in files} == {
        ("read", True),
        ("read", False),
        ("unopened", False),
    }
    place = ("id", "run_id", "file_id", "number", "text", "start", "end", "line", "heading")
    kept = {
        "finders_rundocument": before["finders_rundocument"],
        "finders_runstatement": [{name: row[name] for name in place} for row in before["finders_runstatement"]],
        "finders_turn": where(before["finders_turn"], done="true"),
    }
    assert list(lost_rows(kept, after)) == []


def test_a_resumed_run_asks_about_what_it_stored_in_the_way_that_it_began(sample, before, after, models):
    statements = where(before["finders_runstatement"], run_id=sample["interrupted_run"])
    unjudged = [statement["plain"] for statement in statements if statement["probability"] is None]
    sent = "\n".join(str(request.json) for request in models.posts)
    assert unjudged
    assert [text for text in unjudged if f"{text} {MARK}" not in sent] == []
    assert "It was read again" not in sent
    assert "read_pdf" not in sent, "It began with PDFs switched off."


def test_pending_messages_are_handled_and_no_step_is_done_twice(sample, before, after):
    pending = where(before["conversations_message"], status="pending")
    assert {message["kind"] for message in pending} == {"said", "remember", "evidence", "dream"}
    assert {message["status"] for message in now(after, "conversations_message", pending)} == {"handled"}
    for said in where(pending, kind="said"):
        assert [reply["text"] for reply in where(after["conversations_message"], reply_to_id=said["id"])] == [REPLY]
    for rows in (before, after):
        assert len(where(rows["conversations_memory"], text=sample["remembered_before_the_kill"])) == 1


def test_the_waiting_dream_and_evidence_take_effect(before, after):
    assert not all(dream["memory_id"] for dream in before["conversations_dream"])
    assert all(dream["memory_id"] for dream in now(after, "conversations_dream", before["conversations_dream"]))
    still_open = where(before["conversations_commitment"], state="open")
    assert {commitment["state"] for commitment in now(after, "conversations_commitment", still_open)} == {"done"}


def test_replays_finish_and_keep_the_answers_that_they_had(before, after):
    assert {replay["status"] for replay in before["audit_replay"]} == {"finished", "running", "queued"}
    assert {replay["status"] for replay in after["audit_replay"]} == {"finished"}
    assert {item["state"] for item in after["audit_replayitem"]} == {"answered"}
    assert list(lost_rows({"audit_replayitem": where(before["audit_replayitem"], state="answered")}, after)) == []


def test_calls_that_were_cut_off_are_closed_and_the_rest_of_the_ledger_stays(before, after):
    cut_off = where(before["decisions_call"], outcome="pending")
    closed = now(after, "decisions_call", cut_off)
    assert {(call["outcome"], call["error_kind"]) for call in closed} == {("failed", "interrupted")}
    kept = {table: before[table] for table in ("decisions_verdict", "decisions_callbody", "audit_label")}
    kept["decisions_call"] = [call for call in before["decisions_call"] if call not in cut_off]
    assert list(lost_rows(kept, after)) == []


def test_the_providers_are_sent_the_keys_that_were_sealed(sample, after, models):
    sent = {(request.path.rpartition("/")[2], request.headers["Authorization"]) for request in models.posts}
    keys = sample["keys"]
    assert sent == {("systemone", f"Bearer {keys['self_hosted']}"), ("completions", f"Bearer {keys['provider']}")}

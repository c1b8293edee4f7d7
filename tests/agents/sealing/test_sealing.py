"""Rows are sealed once they are closed, in a form that lasts, and the database refuses to change them."""

import hashlib
import hmac
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import psycopg
import pytest
from asgiref.sync import async_to_sync
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from django.db import IntegrityError, connection, transaction

from agents.models import Agent, Event
from agents.review.models import Label
from agents.sealing import chain, rows, sealer, tasks
from agents.sealing.models import Entry, Name, Seal
from decisions import maintenance
from decisions.models import Call, CallBody, Unsealed, Verdict
from meshsite.postgres.database import connection_parameters
from tests.agents.ledger.calls import judge
from tests.agents.sealing.ledger import ANSWERS, call_with_bodies, fill, named, problems, sql
from tests.decisions.asking import ask
from tests.support.database import as_owner


def sealed():
    return {str(name) for seal in Seal.objects.all() for name in seal.listed}


def text_of(kind, id):
    with rows.snapshot():
        return next(rows.read_rows([Name(kind, id)])).text


def test_a_call_is_sealed_once_it_is_closed_and_not_before(agent, decision_model):
    answered, pending = ask(agent).call, call_with_bodies(agent, "ticket 7", outcome="pending")
    maintenance.erase_bodies(Call.objects.filter(pk=pending.pk))
    sealer.seal_all()
    assert (sealed(), problems()) == ({f"call {answered.pk}"}, [])

    maintenance.fail_abandoned_calls()
    sealer.seal_all()
    assert sealed() == {f"call {answered.pk}", *(f"{kind} {pending.pk}" for kind in ("call", "pruning", "erasure"))}
    assert (problems(), Unsealed.objects.count()) == ([], 0)


def test_a_row_that_commits_after_a_later_one_is_still_sealed(db):
    with psycopg.connect(**connection_parameters()) as slow:
        insert = "INSERT INTO agents_event (created_at, username, action, detail) VALUES (now(), '', 'slow', '')"
        (early,) = slow.execute(f"{insert} RETURNING id").fetchone()
        Event.log(None, "quick")
        sealer.seal_all()
        assert (sealed(), problems()) == ({f"event {early + 1}"}, [])
    sealer.seal_all()
    assert (sealed(), problems()) == ({f"event {early}", f"event {early + 1}"}, [])


def test_sealers_that_race_make_one_chain_and_verifying_beside_them_finds_nothing(agent, monkeypatch):
    monkeypatch.setattr(sealer, "BATCH", 3)

    def work(job):
        try:
            return job()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        writers = [threads.submit(work, lambda: fill(agent, rounds=4)) for _ in range(3)]
        while not all(writer.done() for writer in writers):
            assert problems() == []
        for writer in writers:
            writer.result()
    listed = [name for seal in Seal.objects.all() for name in seal.listed]
    assert len(listed) == len(set(listed)) == 3 * 4 * 12
    assert problems() == []


def test_one_job_works_off_a_backlog_although_new_rows_keep_coming(agent, monkeypatch):
    monkeypatch.setattr(sealer, "BATCH", 2)
    old = {f"call {call_with_bodies(agent).pk}" for _ in range(5)}
    Unsealed.objects.update(lane=1)
    seal_a_batch = tasks.seal_a_batch
    monkeypatch.setattr(tasks, "seal_a_batch", lambda: Event.log(None, "new") or seal_a_batch())
    async_to_sync(tasks.seal.func)(0)
    assert [seal.kind for seal in Seal.objects.order_by("number")] == ["start", *["rows", "backlog"] * 3]
    assert {str(name) for seal in Seal.objects.filter(kind="backlog") for name in seal.listed} == old


def test_the_canonical_form_never_changes(agent):
    """Every ledger in use was sealed in this form. If this fails, mend the code."""
    moment = datetime(2026, 3, 1, 9, 30, 0, 120000, tzinfo=UTC)
    call = call_with_bodies(agent, "Zoë", id=7, created_at=moment, error="naïve", lessons=["ab"], latency_ms=90)
    verdict = judge(call, id=8, probability=0.1 + 0.2, threshold=1.0)
    Label.objects.create(id=9, verdict=verdict, case="c", subject="s", option="reply", via="picked", author="ada")
    Event.objects.create(id=10, username="ada", action="signed in")
    with as_owner():
        Call.objects.update(abandoned_after=moment, pruned_at=moment, erased_at=moment)
        CallBody.objects.update(salt=uuid.UUID(int=1))
        Label.objects.update(created_at=moment)
        Event.objects.update(created_at=moment)
    at = '"2026-03-01T09:30:00.120000Z"'
    answers = json.dumps(ANSWERS, sort_keys=True, separators=(",", ":"))
    expected = {
        ("call", 7): f'{{"abandoned_after":{at},"agent":"{agent.slug}","agent_id":{agent.pk},"answers":{answers},'
        f'"cause_id":null,"cause_kind":"","cost":"0.00002","created_at":{at},"error":"na\\u00efve","error_kind":"",'
        '"id":7,"input_tokens":null,"latency_ms":90,"lessons":["ab"],"native":true,"outcome":"answered",'
        '"output_tokens":null,"passes":null,"payer":"","provider":"TypeSafe","purpose":"finder","record":"call",'
        f'"request_id":"","request_sha256":"{call.request_sha256}","requested_model":"jev-latest","reserved":"0",'
        f'"response_sha256":"{call.response_sha256}","served_model":"","shortened":false,"version_id":null,'
        f'"wire":"{call.wire}"}}',
        ("reference", 7): f'{{"id":7,"record":"reference","reference":"Zo\\u00eb","salt":"{uuid.UUID(int=1)}"}}',
        ("pruning", 7): f'{{"id":7,"pruned_at":{at},"record":"pruning"}}',
        ("erasure", 7): f'{{"erased_at":{at},"id":7,"record":"erasure"}}',
        ("verdict", 8): '{"accepted":true,"call_id":7,"choice":"reply","followed":"replied","id":8,'
        '"probability":0.30000000000000004,"question":"next","record":"verdict","screened":false,"shadow":false,'
        '"threshold":1.0}',
        ("label", 9): f'{{"author":"ada","case":"c","created_at":{at},"id":9,"option":"reply","record":"label",'
        '"subject":"s","verdict_id":8,"via":"picked","wording":""}',
        ("event", 10): f'{{"action":"signed in","agent":null,"agent_id":null,"created_at":{at},"detail":"","id":10,'
        '"record":"event","username":"ada"}',
    }
    assert {name: text_of(*name) for name in expected} == expected

    sql("SET TimeZone = 'Asia/Kathmandu'; SET DateStyle = 'German'; SET extra_float_digits = -3")
    try:
        assert {name: text_of(*name) for name in expected} == expected
    finally:
        sql("SET TimeZone = 'UTC'; RESET DateStyle; RESET extra_float_digits")


def test_every_column_of_a_sealed_table_is_covered_or_left_out_on_purpose(db):
    """A new column goes in its kind's `added`, or in LEFT_OUT, in agents/sealing/rows.py."""
    kinds = rows.KINDS.values()
    covered = {f"{kind.table}.{name}" for kind in kinds for name in (kind.id[2:], *kind.columns, *kind.added)}
    columns = sql(
        "SELECT table_name || '.' || column_name FROM information_schema.columns "
        "WHERE table_schema = 'public' AND table_name = ANY(%s)",
        [kind.table for kind in kinds],
    )
    assert {name for (name,) in columns} == covered | set(rows.LEFT_OUT)


def test_a_column_that_is_added_later_breaks_no_seal_and_is_covered_on_old_rows_too(agent, monkeypatch):
    fill(agent, rounds=1)
    sql("ALTER TABLE agents_event ADD origin text NOT NULL DEFAULT ''")
    try:
        monkeypatch.setitem(rows.KINDS, "event", replace(rows.KINDS["event"], added={"origin": (rows.PLAIN, "")}))
        assert problems() == []
        with as_owner() as owner:
            owner.execute("UPDATE agents_event SET origin = 'forged'")
        assert named() == {f"event {Event.objects.get().pk}"}
    finally:
        sql("ALTER TABLE agents_event DROP origin")


def test_a_row_can_be_checked_as_the_docs_say_and_not_guessed_from_its_seal(agent):
    other = Agent.objects.exclude(pk=agent.pk).first()
    verdict, _ = judge(call_with_bodies(agent)), judge(call_with_bodies(other))
    seal, name = sealer.seal_all(), Name("verdict", verdict.pk)
    header, text = json.loads(seal.header), text_of(*name)

    _, number, time, digest, key, signature = str(seal.checkpoint).split()
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
    public.verify(bytes.fromhex(signature), f"meshsite-checkpoint {number} {time} {digest}".encode())
    assert digest == hashlib.sha256(seal.header.encode()).hexdigest()
    assert header["digests"] == hashlib.sha256(seal.digests.encode()).hexdigest()
    marks = dict(line.split() for line in seal.digests.splitlines())
    assert hmac.new(seal.salt_of(name).encode(), text.encode(), "sha256").hexdigest() in marks

    assert hashlib.sha256(text.encode()).hexdigest() not in marks
    assert len({seal.salt_of(name) for name in seal.listed}) == len(set(marks.values())) == 4
    assert seal.secret not in seal.header + seal.digests
    agent_key = chain.agent_key(Seal.objects.get(number=1), agent.slug).encode()
    own = {d for d, mark in marks.items() if hmac.new(agent_key, d.encode(), "sha256").hexdigest()[:16] == mark}
    assert own == {seal.listed[name], seal.listed["call", verdict.call_id]}


def test_the_database_refuses_to_change_or_delete_what_is_closed(agent):
    fill(agent, rounds=1)
    waiting = judge(call_with_bodies(agent))
    refused = [
        lambda: Call.objects.update(error="edited"),
        lambda: Call.objects.update(outcome="pending"),
        lambda: Call.objects.exclude(pruned_at=None).update(pruned_at=None),
        lambda: Call.objects.exclude(erased_at=None).update(erased_at=datetime(2020, 1, 1, tzinfo=UTC)),
        lambda: CallBody.objects.update(request=b"edited"),
        lambda: CallBody.objects.update(response=b"edited"),
        lambda: CallBody.objects.update(reference="edited"),
        lambda: Verdict.objects.filter(pk=waiting.pk).update(accepted=False),
        lambda: Verdict.objects.exclude(pk=waiting.pk).update(accepted=False),
        lambda: Label.objects.update(option="edited"),
        lambda: Event.objects.update(detail="edited"),
        lambda: Seal.objects.update(time=""),
        lambda: Entry.objects.update(seal_number=0),
    ]
    for model in (Call, CallBody, Verdict, Label, Event, Seal, Entry):
        table = model._meta.db_table
        refused += [lambda t=table: sql(f"DELETE FROM {t}"), lambda t=table: sql(f"TRUNCATE {t} CASCADE")]
    for change in refused:
        with pytest.raises(IntegrityError, match="append-only"):
            change()
    assert problems() == []


def test_the_transaction_that_writes_a_verdict_may_still_say_what_followed(agent):
    with transaction.atomic():
        verdict = judge(call_with_bodies(agent))
        Verdict.objects.update(followed="nothing")
    sealer.seal_all()
    assert (json.loads(text_of("verdict", verdict.pk))["followed"], problems()) == ("nothing", [])

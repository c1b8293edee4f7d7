"""Whatever the database's owner does to sealed rows, verifying names it."""

from datetime import timedelta
from decimal import Decimal
from random import Random

import pytest
from django.db import connection
from django.utils import timezone

from agents.models import Event
from agents.sealing import chain, keys, sealer, verifying
from agents.sealing.models import Entry, Seal, SealKind
from agents.sealing.status import check_call
from decisions import maintenance
from decisions.models import Call, Unsealed
from tests.agents.ledger.calls import judge, row
from tests.agents.sealing.ledger import call_with_bodies, cut_back_to, fill, forge_pruning, named, problems, sql
from tests.support.database import as_owner, snapshot

# Each table, with what verifying calls its rows, its id, and the id of the call whose page shows the row.
TABLES = {
    "decisions_call": ("call", "id", "id"),
    "decisions_callbody": ("call", "call_id", "call_id"),
    "decisions_verdict": ("verdict", "id", "call_id"),
    "audit_label": ("label", "id", "(SELECT call_id FROM decisions_verdict v WHERE v.id = verdict_id)"),
    "agents_event": ("event", "id", "NULL"),
}
COLUMNS = """
    SELECT column_name, udt_name, is_nullable = 'YES' FROM information_schema.columns
    WHERE table_schema = 'public' AND table_name = %s AND column_name <> %s ORDER BY 1
"""
# The smallest changes, and values that Python cannot read. Each differs from {0}, also where that is null.
EDITS = {
    "varchar": ["{0} || ' '", "{0} || '\u200b'", "'x' || {0}"],
    "text": ["{0} || E'\\n'", "'x' || {0}"],
    "bool": ["NOT {0}"],
    "int4": ["coalesce({0} + 1, 0)"],
    "int8": ["coalesce({0} + 1, 0)"],
    "float8": ["{0} * (1 + 3e-16::float8)", "'NaN'", "-{0}"],
    "numeric": ["coalesce({0} + 1e-12, 0)", "'NaN'"],
    "timestamptz": [
        "coalesce({0} + '1 microsecond', now())",
        "'infinity'",
        "coalesce({0}, now()) - interval '4051 years'",  # The same day and time, BC.
    ],
    "jsonb": ["replace({0}::text, '0.96', '0.9600001')::jsonb", "{0} || '[]' || '1'", "'[1e5000]'"],
    "_varchar": ["{0} || ARRAY['']::varchar[]", "{0} || ARRAY[NULL]::varchar[]"],
    "bytea": ["{0} || '\\x00'::bytea", "''", "set_bit({0}, 9, 1 - get_bit({0}, 9))"],
    "uuid": ["gen_random_uuid()"],
}


def every_edit():
    """Yields a table, and a statement for one of its rows: each edit of each column, and deletion."""
    for table, (_, id, _) in TABLES.items():
        yield table, f"DELETE FROM {table} WHERE {id} = %s"
        for column, kind, nullable in sql(COLUMNS, table, id):
            for edit in (edit.format(f'"{column}"') for edit in EDITS[kind]):
                yield table, f'UPDATE {table} SET "{column}" = {edit} WHERE {id} = %s'
            if nullable:
                yield table, f'UPDATE {table} SET "{column}" = NULL WHERE {id} = %s AND "{column}" IS NOT NULL'


def test_verifying_names_exactly_the_rows_that_were_edited_or_deleted_at_random(agent, monkeypatch):
    monkeypatch.setattr(verifying, "ROWS_IN_A_PAGE", 40)
    monkeypatch.setattr(verifying, "IDS_IN_A_PAGE", 25)
    fill(agent, rounds=12)
    random, undo, edits = Random(17), snapshot("untouched"), list(every_edit())
    random.shuffle(edits)
    rows = {t: sql(f"SELECT {id}, {call} FROM {t} ORDER BY 1") for t, (_, id, call) in TABLES.items()}
    assert len(edits) > 100
    while edits:
        touched = {}
        with as_owner() as owner:
            for table, statement in (edits.pop() for _ in range(min(len(edits), random.randint(1, 12)))):
                kind = TABLES[table][0]
                for id, call_id in random.sample(rows[table], len(rows[table])):
                    if f"{kind} {id}" not in touched and owner.execute(statement, [id]) and owner.rowcount:
                        touched[f"{kind} {id}"] = call_id, statement
                        break
        assert named() == set(touched), touched
        sql(undo)
    assert problems() == []


@pytest.fixture
def call(agent):
    """A sealed call with bodies, a verdict and a label, and with later seals after its own."""
    fill(agent, rounds=2)
    return Call.objects.earliest("pk")


def on_its_page(call):
    return [str(problem) for problem in check_call(call.pk).problems]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("UPDATE decisions_call SET cost = 0 WHERE id = %s", "was changed after it was sealed"),
        ("UPDATE decisions_call SET outcome = 'pending' WHERE id = %s", "was changed after it was sealed"),
        ("UPDATE decisions_call SET erased_at = now() WHERE id = %s", "no record of erasing it"),
        ("UPDATE decisions_callbody SET request = 'new' WHERE call_id = %s", "a request that does not match"),
        ("UPDATE decisions_callbody SET response = NULL WHERE call_id = %s", "a response that does not match"),
        ("UPDATE decisions_callbody SET reference = '' WHERE call_id = %s", "a reference that was changed"),
        ("DELETE FROM decisions_callbody WHERE call_id = %s", "has lost its bodies"),
        ("DELETE FROM decisions_verdict WHERE call_id = %s", "is missing. It was in seal 2"),
        ("UPDATE audit_label SET option = '' WHERE id = (SELECT min(id) FROM audit_label WHERE %s > 0)", "was changed"),
    ],
)
def test_a_calls_own_check_says_what_verifying_says(call, statement, words):
    assert on_its_page(call) == []
    with as_owner() as owner:
        owner.execute(statement, [call.pk])
    (problem,) = problems()
    assert words in problem
    assert on_its_page(call) == [problem]


def test_a_pruning_that_meshsite_did_not_make_is_never_sealed(call):
    expected = [f"call {call.pk} is marked as pruned, but Meshsite has no record of pruning it."]
    with connection.cursor() as cursor:
        forge_pruning(cursor, call)
    assert problems() == on_its_page(call) == expected

    another_calls_proof = Unsealed(kind="pruning", row_id=call.pk + 1).prove(Call.objects.get(pk=call.pk).pruned_at)
    for lane in (0, 1):
        Unsealed.objects.create(lane=lane, kind="pruning", row_id=call.pk, proof=another_calls_proof.proof)
        Unsealed.objects.create(lane=lane, kind="call", row_id=call.pk)
        assert problems() == expected
        sealer.seal_all()
        assert (problems(), sealer.lanes_with_rows()) == (expected, [])
    maintenance.remove_bodies(Call.objects.filter(pk=call.pk))
    sealer.seal_all()
    assert problems() == expected


def test_rows_that_got_around_sealing_and_a_swapped_agent_are_named(call):
    with as_owner():
        added = row(call.agent)
        verdict = judge(call)
    assert named() == {f"call {added.pk}", f"verdict {verdict.pk}"}
    assert "got around sealing" in on_its_page(call)[0]
    sql("UPDATE agents_agent SET slug = 'another' WHERE id = %s", call.agent_id)
    assert f"call {call.pk}" in named()


def test_a_row_is_named_though_its_index_entry_goes_too_or_it_is_sealed_again(call):
    event = Event.objects.earliest("pk")
    with as_owner() as owner:
        owner.execute("DELETE FROM agents_event WHERE id = %s", [event.pk])
        Entry.objects.filter(kind="event", row_id=event.pk).delete()
        Call.objects.filter(pk=call.pk).update(cost=Decimal(0))
        Entry.objects.filter(kind__in=["call", "reference"], row_id=call.pk).delete()
    Unsealed.objects.create(kind="call", row_id=call.pk)
    sealer.seal_all()
    assert {
        f"event {event.pk} is missing. It was in seal 2.",
        f"call {call.pk} was changed after it was sealed.",
    } <= set(problems())
    verifier = verifying.Verifier()
    list(verifier.pages())
    verifier.save()
    assert f"call {call.pk} was changed after it was sealed." in on_its_page(call)


def test_any_change_to_any_column_of_any_seal_is_noticed(agent, settings):
    fill(agent, rounds=1)
    settings.SIGNING_KEYS = ["new" * 11, *settings.SIGNING_KEYS]
    sealer.rotate_key()
    newest, undo = sealer.seal_all(), snapshot("untouched")
    for column, kind, _ in sql(COLUMNS, "sealing_seal", ""):
        for number in (1, 2, newest.number - 1, newest.number):
            with as_owner() as owner:
                edit = f"{column} + 100" if kind.startswith("int") else f"{column} || '0'"
                owner.execute(f"UPDATE sealing_seal SET {column} = {edit} WHERE number = %s", [number])
            assert f"seal {number}" in named(), column
            sql(undo)


def test_a_deleted_seal_is_named_with_its_rows(call):
    with as_owner():
        Seal.objects.filter(number=2).delete()
    unproved = f"call {call.pk} cannot be checked, because seal 2 is changed or missing."
    assert {"seal 2 is missing.", unproved} <= set(problems())
    assert unproved in on_its_page(call)


@pytest.mark.parametrize("kept", [0, 1])
def test_a_worker_will_not_sign_forged_rows_in_place_of_seals_that_were_cut_off(call, kept):
    checkpoint = chain.newest_seal().checkpoint
    cut_back_to(kept)
    with as_owner():
        Call.objects.filter(pk=call.pk).update(cost=Decimal(0))
    with pytest.raises(sealer.CannotSeal, match="was signed on this machine"):
        sealer.seal_all()
    lost, failed = problems(checkpoint)
    assert "cut off" in lost
    assert f"the ledger ends at seal {kept}" in failed
    assert on_its_page(call) == [lost]


@pytest.mark.parametrize("kind", [SealKind.START, SealKind.ROTATION, SealKind.RESTORE])
def test_a_chain_that_was_signed_anew_with_another_key_is_refused(call, kind, settings, tmp_path):
    """The home is new, so only the key can tell."""
    ours, settings.SIGNING_KEYS = settings.SIGNING_KEYS, ["theirs" * 6]
    settings.LAST_SEALS_FOLDER = tmp_path / "theirs"
    cut_back_to(0 if kind == SealKind.START else 1)
    if kind != SealKind.START:
        sealer._append(kind, chain.newest_seal(), keys.preferred_key())
    sealer.seal_all()

    settings.SIGNING_KEYS, settings.LAST_SEALS_FOLDER = ours, tmp_path / "ours"
    assert any("no key on this machine vouches" in problem for problem in problems())
    assert "no key on this machine vouches" in on_its_page(call)[-1]
    with pytest.raises(sealer.CannotSeal, match="which this machine does not have"):
        sealer.seal_all()


def test_only_a_checkpoint_shows_that_someone_with_the_key_rewrote_everything(agent, settings, tmp_path):
    call_with_bodies(agent)
    checkpoint = sealer.seal_all().checkpoint
    settings.LAST_SEALS_FOLDER = tmp_path
    cut_back_to(0)
    with as_owner():
        Call.objects.update(answers=[], created_at=timezone.now() - timedelta(days=3))
    sealer.seal_all()
    assert problems() == []
    (problem,) = problems(checkpoint)
    assert "Either it was rewritten" in problem
    assert check_call(Call.objects.get().pk).is_late

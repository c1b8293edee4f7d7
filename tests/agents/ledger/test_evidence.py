"""Evidence bundles: what they hold, what they give away, and what their script says of each kind of tampering."""

import hashlib
import io
import json
import random
import stat
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command

from agents.ledger.evidence import bundle, check
from agents.ledger.evidence.bundle import Bundle, Contents
from agents.models import Event
from agents.sealing import sealer
from agents.sealing.keys import SigningKey, fingerprint
from agents.sealing.models import Seal, SealKind
from decisions import maintenance
from decisions.maintenance import erase_bodies
from decisions.models import Call, CallBody
from decisions.models.unsealed import Lane, Unsealed
from tests.agents.ledger.calls import judge, row
from tests.agents.ledger.test_exports import pieces_of
from tests.agents.sealing.ledger import call_with_bodies, fill, forge_pruning, label
from tests.support.cast import ApiClient, signed_in
from tests.support.database import as_owner

INTACT, COMPLETE = "Every row in the bundle is as it was sealed.", "Nothing is left out"
MARCH = datetime(2026, 3, 1, 12, tzinfo=UTC)
SECOND = {"since": date(2026, 3, 2), "until": date(2026, 3, 2)}
THEIRS = "Zanzibar"


def lines_of(*agents, **options):
    return list(Bundle(Contents(agents, **options)).lines())


def rows_in(lines, record):
    """Returns the lines of one kind of row, by id."""
    rows = ((json.loads(line["text"]), line) for line in lines if line["type"] == "row")
    return {form["id"]: line for form, line in rows if form["record"] == record}


def seal_number(line):
    return json.loads(line["header"])["number"] if line["type"] == "seal" else None


def up_to_seal(lines, number):
    return [*lines[: [seal_number(line) for line in lines].index(number + 1)], lines[-1]]


def our_fingerprint():
    return Seal.objects.latest("number").fingerprint


@pytest.fixture
def checked(tmp_path, capsys):
    """Runs the script on these lines, and returns what it said. Its exit status must agree."""

    def run(lines, *flags, key=None, checkpoints=()):
        (tmp_path / "ledger.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        (tmp_path / "kept").write_text("".join(f"{checkpoint}\r\n" for checkpoint in checkpoints))
        flags += ("--checkpoint", str(tmp_path / "kept")) if checkpoints else ()
        status = check.main([str(tmp_path / "ledger.jsonl"), "--fingerprint", key or our_fingerprint(), *flags])
        said = capsys.readouterr().out
        assert (status, INTACT in said) == ((1, False) if "PROBLEM" in said else (0, True))
        return said

    return run


@pytest.fixture
def days(agent, assistant):
    """Four days, each with a seal of two calls, a verdict, an event and the assistant's rows. Gives the first calls."""
    calls = []
    for moment in (MARCH + timedelta(days=day) for day in range(4)):
        with patch("django.utils.timezone.now", return_value=moment):
            calls.append(call_with_bodies(agent, created_at=moment))
            call_with_bodies(agent, created_at=moment)
            judge(calls[-1])
            Event.log(None, "changed an agent", agent=agent)
            theirs = row(assistant, purpose=THEIRS, created_at=moment)
            CallBody.objects.create(call=theirs, request=THEIRS.encode(), reference=THEIRS)
            label(judge(theirs, followed=THEIRS))
            for owner in (assistant, None):
                Event.log(None, "changed", THEIRS, agent=owner)
            sealer.seal_all()
    return calls


def test_the_enclosed_script_checks_a_download_where_meshsite_cannot_be_imported(days, agent, auditor, tmp_path):
    response = signed_in(auditor).get("/admin/evidence/bundle.zip", {"agent": agent.slug, "bodies": "on"})
    (tmp_path / "bundle.zip").write_bytes(b"".join(pieces_of(response)))
    with ZipFile(tmp_path / "bundle.zip") as archive:
        archive.extractall(outside := tmp_path / "outside")
    for origin in (Path(find_spec("cryptography").origin).parent, Path(find_spec("_cffi_backend").origin)):
        (outside / origin.name).symlink_to(origin)
    (outside / "kept").write_text(f"{Seal.objects.latest('number').checkpoint}\n")

    def python(*arguments):
        command = [sys.executable, "-S", "-E", *arguments]
        return subprocess.run(command, cwd=outside, env={}, capture_output=True, text=True, check=False)

    importable = "import importlib.util as u; print([*filter(u.find_spec, ['meshsite', 'agents', 'django'])])"
    assert python("-c", importable).stdout == "[]\n"
    good = python("check.py", "../bundle.zip", "--fingerprint", our_fingerprint(), "--checkpoint", "kept")
    assert (good.returncode, good.stderr, "Limit" in good.stdout) == (0, "", False)
    assert all(words in good.stdout for words in (COMPLETE, "Rows: 8 call, 4 event, 4 verdict", "with bodies: 8"))

    file = outside / "ledger.jsonl"
    file.write_text(file.read_text().replace("kettle", "oven", 1))
    bad = python("check.py", "ledger.jsonl", "--fingerprint", our_fingerprint())
    assert (bad.returncode, f"the request of call {days[0].pk} is not" in bad.stdout) == (1, True)


@pytest.mark.parametrize("options", [{}, SECOND, {"partial": True}])
def test_a_bundle_gives_away_nothing_of_another_agent(options, days, agent, assistant):
    text = json.dumps(lines_of(agent, bodies=True, **options))
    theirs = lines_of(assistant, bodies=True)
    assert THEIRS in json.dumps(theirs)
    hidden = [THEIRS, assistant.slug, theirs[0]["agents"][assistant.slug]]
    hidden += [line["salt"] for line in theirs if line["type"] == "row"]
    hidden += Seal.objects.values_list("secret", flat=True)
    assert [word for word in hidden if word in text] == []


def test_bodies_and_references_are_there_only_when_asked_for(agent, checked):
    odd = b"\xff\x00 not text \xe2\x80\xa8"
    call = call_with_bodies(agent, "case-7")
    failed = row(agent, outcome="failed", request_sha256=hashlib.sha256(odd).hexdigest())
    CallBody.objects.create(call=failed, request=odd)
    row(agent, outcome="refused")
    sealer.seal_all()
    without, whole = lines_of(agent), lines_of(agent, bodies=True)
    assert ("kettle" in str(without), "case-7" in str(without)) == (False, False)
    assert ("kettle" in str(rows_in(whole, "call")[call.pk]), "case-7" in str(whole)) == (True, True)
    assert all(words in checked(whole) for words in ("Calls with bodies: 2", COMPLETE))
    assert COMPLETE in checked(without)
    erase_bodies(Call.objects.filter(pk=call.pk))
    sealer.seal_all()
    assert COMPLETE in checked(lines_of(agent, bodies=True))


def test_an_edited_call_verdict_or_body_is_named(days, agent, checked):
    call = days[1]
    for record, id, old, new, words in [
        ("call", call.pk, "0.96", "0.69", f"call {call.pk} is not as seal 3 lists it"),
        ("verdict", call.verdicts.get().pk, "replied", "ignored", f"verdict {call.verdicts.get().pk} is not as"),
        ("call", call.pk, "kettle", "oven", f"the request of call {call.pk} is not"),
        ("call", call.pk, '{\\"answers\\": {}}', "{}", f"the response of call {call.pk} is not"),
    ]:
        lines = lines_of(agent, bodies=True)
        line = rows_in(lines, record)[id]
        line.update(json.loads(json.dumps(line).replace(old, new)))
        assert words in checked(lines)
    lines = lines_of(agent, bodies=True)
    del rows_in(lines, "call")[call.pk]["bodies"]
    assert f"call {call.pk} lacks its bodies" in checked(lines)


def test_no_line_can_be_dropped_or_repeated_unnoticed(days, agent, checked):
    label(days[1].verdicts.get())
    lines = lines_of(agent, bodies=True, since=SECOND["since"])
    # The first seal is only there to begin the keys, and the second to show where the period begins.
    for position in set(range(len(lines))) - {1, 2}:
        assert "PROBLEM" in checked(lines[:position] + lines[position + 1 :]), lines[position]
        assert "PROBLEM" in checked(lines[: position + 1] + lines[position:]), lines[position]
    assert "seals are missing between seal 1 and seal 3" in checked(lines[:2] + lines[3:])


def test_a_dropped_call_cannot_be_hidden(days, agent, checked):
    def without_a_call():
        lines = lines_of(agent)
        dropped = rows_in(lines, "call")[days[1].pk]
        seal = next(line for line in lines if seal_number(line) == 3)
        return [line for line in lines if line is not dropped], seal, check.keyed(dropped["salt"], dropped["text"])

    lines, seal, digest = without_a_call()
    assert f"seal 3 lists 1 more row(s) of {agent.slug} than the bundle shows" in checked(lines)
    seal["list"] = "".join(line for line in seal["list"].splitlines(keepends=True) if digest not in line)
    assert "the list of seal 3 was changed" in checked(lines)
    del seal["list"]
    assert "the list of seal 3 was changed or left out" in checked(lines)

    for forged, words in [
        ({"agents": {agent.slug: "0" * 64}}, "does not fit the agent key"),
        ({"agents": {agent.slug: None}}, "the bundle is partial"),
        ({"agents": {}}, "the bundle is partial"),
        ({"since": "2026-3-1"}, "line 1 is damaged"),
    ]:
        first, *rest = without_a_call()[0]
        assert words in checked([first | forged, *rest])
    emptied = [line for line in without_a_call()[0] if line["type"] != "row"]
    emptied[0]["agents"][agent.slug] = "0" * 64
    assert COMPLETE not in checked(emptied)


def test_seals_that_are_cut_out_fail_and_those_cut_off_fail_a_checkpoint(days, agent, checked):
    lines, newest = lines_of(agent), Seal.objects.latest("number").checkpoint
    numbers = [seal_number(line) for line in lines]
    assert "missing between seal 2 and seal 4" in checked(lines[: numbers.index(3)] + lines[numbers.index(4) :])
    assert "missing between seal 0 and seal 3" in checked(lines[:1] + lines[numbers.index(3) :])
    assert "up to 2026-03-03" in checked(up_to_seal(lines, 4))
    assert "ends before the period does" in checked(up_to_seal(lines_of(agent, **SECOND), 3))
    assert "checkpoint 5 is past the last seal" in checked(up_to_seal(lines, 4), checkpoints=[newest])
    lines[numbers.index(3)]["header"] = lines[numbers.index(3)]["header"].replace("T12", "T11")
    assert "seal 3 was changed after it was signed" in checked(lines)


def test_a_ledger_signed_anew_fails_the_fingerprint_or_a_checkpoint(days, agent, checked, settings):
    def signed_anew(key):
        lines, previous = lines_of(agent), ""
        for line in (line for line in lines if line["type"] == "seal"):
            header = json.loads(line["header"]) | {"key": key.public, "previous": previous}
            line["header"] = json.dumps(header)
            previous = check.sha256(line["header"].encode())
            line["signature"] = key.sign(f"meshsite-checkpoint {header['number']} {header['time']} {previous}")
        return lines

    stranger, kept = SigningKey("a stranger's"), [Seal.objects.get(number=3).checkpoint]
    assert f"signed by key {fingerprint(stranger.public)}, which is not your key" in checked(signed_anew(stranger))
    grafted = up_to_seal(lines_of(agent), 4)[:-1] + signed_anew(stranger)[len(up_to_seal(lines_of(agent), 4)) - 1 :]
    assert "which is not your key" in checked(grafted)
    by_the_holder = signed_anew(SigningKey(settings.SIGNING_KEYS[0]))
    assert "No checkpoint was matched" in checked(by_the_holder)
    assert "checkpoint 3 does not fit" in checked(by_the_holder, checkpoints=kept)
    assert "Checkpoints: 1" in checked(lines_of(agent), checkpoints=kept)


def test_either_key_of_a_rotation_is_accepted_but_not_one_from_before_a_lost_key(days, agent, checked, settings):
    old = our_fingerprint()
    settings.SIGNING_KEYS = ["the second key " * 3, *settings.SIGNING_KEYS]
    sealer.rotate_key()
    with patch("django.utils.timezone.now", return_value=(later := datetime.now(UTC) + timedelta(days=2))):
        call_with_bodies(agent, created_at=later)
        new = sealer.seal_all().fingerprint
    for lines in (lines_of(agent), lines_of(agent, **SECOND), lines_of(agent, since=later.date())):
        assert [COMPLETE in checked(lines, key=key) for key in (old, new)] == [True, True]
        del next(line for line in lines if "handover" in line)["handover"]
        assert "which is not your key" in checked(lines, key=old)

    settings.SIGNING_KEYS = ["the third key " * 3]
    sealer.restart(SealKind.RESTART)
    assert "which is not your key" in checked(lines_of(agent), key=new)
    assert all(words in checked(lines_of(agent)) for words in (INTACT, "records a restart"))


def test_a_period_has_its_calls_with_what_became_of_them_later(days, agent, checked):
    later = label(days[1].verdicts.get())
    label(days[0].verdicts.get())
    maintenance.erase_bodies(Call.objects.filter(pk=days[1].pk))
    sealer.seal_all()
    period = {days[1].pk, days[1].pk + 1}

    lines = lines_of(agent, bodies=True, **SECOND)
    assert (set(rows_in(lines, "label")), set(rows_in(lines, "erasure"))) == ({later.pk}, {days[1].pk})
    # The first seal after the period might have held one of its calls, so its rows are shown too, but no bodies.
    assert set(rows_in(lines, "call")) == period | {days[2].pk, days[2].pk + 1}
    assert {id for id, line in rows_in(lines, "call").items() if "bodies" in line} == period
    said = checked(lines, checkpoints=[seal.checkpoint for seal in Seal.objects.all()])
    assert (COMPLETE in said, "Calls in the period: 2" in said, "Limit" in said) == (True, True, False)

    partial = lines_of(agent, bodies=True, partial=True, **SECOND)
    assert (set(rows_in(partial, "call")), rows_in(partial, "event")) == (period, {})
    assert "add --partial" in checked(partial)
    said = checked(partial, "--partial")
    assert (INTACT in said, COMPLETE in said) == (True, False)


def test_calls_from_before_sealing_and_calls_that_were_sealed_late_are_pointed_out(agent, checked):
    old = [call_with_bodies(agent, created_at=MARCH + timedelta(days=1)) for _ in "12"]
    Unsealed.objects.update(lane=Lane.BACKLOG)
    sealer.seal_all()
    lines = lines_of(agent, **SECOND)
    assert all(words in checked(lines) for words in (COMPLETE, "2 call(s) are older than sealing"))
    assert "PROBLEM" in checked([line for line in lines if line is not rows_in(lines, "call")[old[0].pk]])

    call_with_bodies(agent, created_at=MARCH + timedelta(days=1))
    sealer.seal_all()
    said = checked(lines_of(agent, **SECOND))
    assert ("1 call(s) were sealed well after" in said, COMPLETE in said) == (True, False)


def test_pruned_erased_and_unsealed_rows_raise_no_false_alarm(agent, assistant, checked, monkeypatch):
    monkeypatch.setattr(bundle, "SEALS_AT_ONCE", 2)
    monkeypatch.setattr(bundle, "BODIES_AT_ONCE", 2)
    fill(agent)
    fill(assistant, rounds=1)
    said = checked(lines_of(agent, assistant, bodies=True))
    assert all(words in said for words in (INTACT, "12 call, 4 erasure", "8 pruning", "Calls with bodies: 4"))
    assert "No seal here records" not in said

    kept = agent.calls.filter(pruned_at=None).earliest("pk")
    maintenance.erase_bodies(Call.objects.filter(pk=kept.pk))
    waiting = [call_with_bodies(agent), call_with_bodies(agent, outcome="pending")]
    lines = lines_of(agent, bodies=True)
    assert rows_in(lines, "call").keys().isdisjoint(call.pk for call in waiting)
    assert all(words in checked(lines) for words in (INTACT, "2 call(s) were left out", f"removed: [{kept.pk}]"))


def test_what_was_changed_in_the_database_fails_in_the_bundle(days, agent, checked):
    edited, deleted, emptied, forged = (call.pk + 1 for call in days)
    with as_owner() as owner:
        owner.execute("UPDATE decisions_call SET cost = 0 WHERE id = %s", [edited])
        owner.execute("DELETE FROM decisions_callbody WHERE call_id = ANY(%s)", [[deleted, emptied]])
        owner.execute("DELETE FROM decisions_call WHERE id = %s", [deleted])
        forge_pruning(owner, Call(pk=forged))
    said = checked(lines_of(agent, bodies=True))
    for words in (f"call {edited} is not as", "seal 3 lists 1 more", f"call {emptied} lacks", f"removed: [{forged}]"):
        assert words in said


def test_a_damaged_file_gets_a_plain_answer_and_cannot_print_its_own(days, agent, tmp_path, capsys, checked):
    whole, chance = b"".join(Bundle(Contents([agent], bodies=True)).pieces()), random.Random(3)
    middle = whole.index(b"ledger.jsonl") + 40
    damaged = [b"", b"hello", whole[:-200]]
    damaged += [
        whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in chance.sample(range(middle, middle + 3000), 20)
    ]
    for content in damaged:
        (tmp_path / "bundle.zip").write_bytes(content)
        assert check.main([str(tmp_path / "bundle.zip"), "--fingerprint", our_fingerprint()]) == 1
    capsys.readouterr()
    lines = lines_of(agent)
    lines[0]["agents"]["x\n\x1b[8m"] = "0" * 64
    assert "\x1b" not in checked(lines)


def test_the_page_and_the_api_keep_to_the_persons_agents_and_log_it(agent, assistant, auditor, monkeypatch):
    auditor.memberships.filter(agent=assistant).delete()
    browser, api = signed_in(auditor), ApiClient(auditor)
    page, route = "/admin/evidence/bundle.zip", "/api/ledger/bundle.zip"
    assert (browser.get(page).status_code, api.get(route).status_code) == (409, 409)
    for each in (agent, assistant):
        for _ in range(150):
            row(each)
    sealer.seal_all()
    for query, statuses in [
        ({"agent": assistant.slug}, (400, 404)),
        ({"since": "2026-03-02", "until": "2026-03-01"}, (400, 422)),
    ]:
        assert (browser.get(page, query).status_code, api.get(route, query).status_code) == statuses
    assert our_fingerprint() in browser.get("/admin/evidence/").text
    assert not Event.objects.exists()

    monkeypatch.setattr(bundle, "PIECE_BYTES", 1000)
    pieces = pieces_of(api.get(route, {"bodies": True, "since": "0001-01-01", "until": "9999-12-31"}))
    assert len(pieces) > 2
    for sent in (pieces, pieces_of(browser.get(page))):
        lines = [json.loads(line) for line in ZipFile(io.BytesIO(b"".join(sent))).read("ledger.jsonl").splitlines()]
        assert set(rows_in(lines, "call")) == set(agent.calls.values_list("pk", flat=True))
    assert list(agent.events.values_list("action", "detail")) == [
        ("downloaded a file", "An evidence bundle, without bodies"),
        ("downloaded a file", "An evidence bundle from 0001-01-01 to 9999-12-31, with bodies, through the API"),
        ("read a call's bodies", "All calls from 0001-01-01 to 9999-12-31, through an evidence bundle"),
    ]


def test_the_command_seals_what_waits_and_writes_a_private_file(agent, assistant, tmp_path, capsys):
    call_with_bodies(agent)
    call_with_bodies(assistant)
    file = tmp_path / "bundle.zip"
    call_command("ledger", "bundle", str(file), "--agent", agent.slug, "--bodies")
    assert our_fingerprint() in capsys.readouterr().out
    assert check.main([str(file), "--fingerprint", our_fingerprint().upper()]) == 0
    assert "Calls with bodies: 1" in capsys.readouterr().out
    assert (stat.S_IMODE(file.stat().st_mode), list(tmp_path.iterdir())) == (0o600, [file])
    assert agent.events.values_list("username", "detail")[0] == ("", "An evidence bundle, with bodies")
    for arguments, words in [
        ([file], "already exists"),
        ([tmp_path / "no" / "b.zip"], "no folder"),
        ([tmp_path / "b.zip", "--agent", "nobody"], "no agent nobody"),
        ([tmp_path / "b.zip", "--since", "2026-03-02", "--until", "2026-03-01"], "is before"),
    ]:
        with pytest.raises(CommandError, match=words):
            call_command("ledger", "bundle", *map(str, arguments))
    with pytest.raises(SystemExit, match="2"):
        call_command("ledger", "bundle", "b.zip", "--since", "soon")
    assert "invalid day value: 'soon'" in capsys.readouterr().err

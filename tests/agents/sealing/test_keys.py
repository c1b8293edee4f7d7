"""Keys change and secrets rotate without a false alarm, and never without a record."""

import io
import stat
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError, call_command
from django.utils import timezone

from agents.ledger.evidence import check
from agents.models import Event
from agents.sealing import chain, keys, sealer, tasks
from agents.sealing.models import Obstacle, Seal, Verification
from agents.sealing.status import Status
from decisions import maintenance
from decisions.models import Call, DecisionSettings
from meshsite.home import InstallationError, signing_keys
from tests.agents.sealing.ledger import call_with_bodies, cut_back_to, fill, problems
from tests.support.database import as_owner

NEW_KEY, NEW_SECRET = "a new signing key".replace(" ", "-") * 2, "a new secret key " * 4


def ledger(*arguments, output=None):
    output = output or io.StringIO()
    call_command("ledger", *map(str, arguments), stdout=output)
    return output.getvalue()


def failing(*arguments):
    output = io.StringIO()
    with pytest.raises(CommandError) as failure:
        ledger(*arguments, output=output)
    return f"{output.getvalue()}{failure.value}"


@pytest.fixture
def machine(settings, tmp_path):
    """Returns a function that moves the test to the machine with this name, and these keys in its environment."""

    def move(name, *given):
        settings.SIGNING_KEYS = list(given)
        settings.SIGNING_KEY_FILE, settings.LAST_SEALS_FOLDER = tmp_path / name / "key", tmp_path / name / "seals"
        return settings.SIGNING_KEY_FILE

    return move


def test_a_key_in_the_home_is_rotated_and_earlier_checkpoints_still_hold(agent, machine, tmp_path):
    file, kept = machine("only"), tmp_path / "checkpoints"
    lines = [ledger("checkpoint")]
    first = file.read_text()
    for _ in range(2):
        fill(agent, rounds=1)
        said = ledger("rotate-key")
        lines.append(ledger("checkpoint"))
    (secret,) = file.read_text().split()
    assert (secret != first.strip(), stat.S_IMODE(file.stat().st_mode)) == (True, 0o600)
    assert said.split()[-1] == keys.fingerprint(keys.SigningKey(secret).public)
    assert Event.objects.filter(action="rotated the signing key").count() == 2
    kept.write_text("\r\n".join(lines), encoding="utf-16")  # As PowerShell saves it.
    assert "and 3 checkpoints." in ledger("verify", "--checkpoint", kept)

    machine("with only the first key", first.strip())
    assert problems() == []


def test_a_rotation_that_dies_before_it_commits_loses_no_key(agent, machine):
    machine("only")
    fill(agent, rounds=1)
    keys.generate_key()
    fill(agent, rounds=1)
    assert (problems(), len({seal.key for seal in Seal.objects.all()})) == ([], 1)


def test_a_given_key_is_rotated_by_putting_the_new_one_in_front(agent, machine, settings):
    (old,) = settings.SIGNING_KEYS
    fill(agent, rounds=1)
    assert "Put a new key in front" in failing("rotate-key")
    machine("second", NEW_KEY, old)
    fill(agent, rounds=1)
    assert chain.newest_seal().key == keys.SigningKey(old).public
    ledger("rotate-key")
    machine("second", old, NEW_KEY)
    assert "has signed this ledger already" in failing("rotate-key")
    machine("second", NEW_KEY)
    assert (fill(agent, rounds=1).key, problems()) == (keys.SigningKey(NEW_KEY).public, [])


def test_a_machine_without_the_key_seals_nothing_and_says_so_once(agent, machine, caplog):
    first = machine("first")
    fill(agent, rounds=1)
    second = machine("second")
    call_with_bodies(agent)
    assert (tasks.seal_a_batch(), tasks.seal_a_batch(), second.exists()) == (0, 0, False)
    assert "the same MESHSITE_SIGNING_KEY" in Obstacle.objects.get().reason
    assert len(caplog.records) == 1
    assert "This machine has no signing key" in ledger("verify")

    machine("second", first.read_text().strip())
    assert (tasks.seal_a_batch(), Obstacle.objects.count(), problems()) == (1, 0, [])


def test_a_lost_key_is_replaced_only_on_the_record_and_that_mends_no_row(agent, machine):
    machine("first")
    checkpoint = fill(agent, rounds=1).checkpoint
    machine("second")
    assert "which this machine does not have" in failing("checkpoint")
    ledger("restart")
    fill(agent, rounds=1)
    assert problems(checkpoint) == []
    assert f"took over without key {chain.short_name(checkpoint.key)}" in ledger("verify")
    assert keys.fingerprint(checkpoint.key) in Event.objects.get(action="restarted sealing").detail

    with as_owner():
        Call.objects.filter(pk=(call := Call.objects.earliest("pk")).pk).update(error="edited")
    ledger("restart")
    assert f"call {call.pk} was changed" in failing("verify")


def test_a_restart_on_one_machine_lets_the_others_go_on_after_seals_were_lost(agent, machine):
    machine("first", NEW_KEY)
    fill(agent, rounds=1)
    cut_back_to(2)
    assert "no longer in the ledger" in failing("checkpoint")
    machine("second", NEW_KEY)
    ledger("restart")
    machine("first", NEW_KEY)
    assert problems() == []
    fill(agent, rounds=1)


@pytest.mark.parametrize("sealer_came_first", [False, True])
def test_the_secret_key_rotates_while_a_pruning_waits(agent, settings, sealer_came_first):
    call_with_bodies(agent, created_at=timezone.now() - timedelta(days=2))
    sealer.seal_all()
    DecisionSettings(body_retention_days=1).save()
    assert (maintenance.prune_expired_bodies(), problems()) == (1, [])
    old, settings.SECRET_KEY = settings.SECRET_KEY, NEW_SECRET
    if sealer_came_first:
        sealer.seal_all()
    settings.SECRET_KEY_FALLBACKS = [old]
    call_command("reseal", stdout=io.StringIO())
    settings.SECRET_KEY_FALLBACKS = []
    assert problems() == []
    assert ("pruning", Call.objects.get().pk) in sealer.seal_all().listed


def test_a_pruning_that_waits_in_a_backup_is_sealed_by_a_restore_without_the_secret_key(agent, settings):
    call = call_with_bodies(agent)
    sealer.seal_all()
    maintenance.remove_bodies(Call.objects.all())
    old, settings.SECRET_KEY = settings.SECRET_KEY, NEW_SECRET
    sealer.restart("restore")
    settings.SECRET_KEY = old
    assert (("pruning", call.pk) in chain.newest_seal().listed, problems()) == (True, [])


def test_a_file_that_is_no_checkpoint_is_refused_and_a_forged_one_fails(db, tmp_path):
    line, file = ledger("checkpoint"), tmp_path / "kept"
    for content, words in {
        b"": "holds no checkpoint",
        b" " * 20_000_001: "larger than 20 MB",
        b"\xff" * 5000: "Line 1 of",
        line.encode() + line[:-9].encode(): "Line 2 of",
        line.replace(" 1 ", " 2 ").encode(): "has a signature that does not fit it",
    }.items():
        file.write_bytes(content)
        assert words in failing("verify", "--checkpoint", file)
        with pytest.raises(ValueError, match=f"(?i){words.replace('larger than 20 MB', 'holds no checkpoint')}"):
            check.checkpoints_in(file)
    assert [subject for subject, _ in Status().verification.problems] == ["the checkpoint of seal 2"]


def test_verifying_and_a_bundles_script_read_the_same_files_of_checkpoints(db, tmp_path):
    line, file = ledger("checkpoint").strip(), tmp_path / "kept"
    saved = [f"{line}\r\n".encode(encoding) for encoding in ("ascii", "utf-8-sig", "utf-16", "utf-16-be")]
    saved += [f"\n {line.replace(' ', chr(0xA0))}\n".encode(encoding) for encoding in ("utf-8", "cp1252", "utf-16")]
    file.write_bytes(b"".join(saved * 2))
    assert "and 14 checkpoints." in ledger("verify", "--checkpoint", file)
    assert len(check.checkpoints_in(file)) == 14


def test_a_short_signing_key_is_refused_without_being_repeated(monkeypatch):
    monkeypatch.setenv("MESHSITE_SIGNING_KEY", f"{NEW_KEY} hunter2")
    with pytest.raises(InstallationError, match="at least 32") as refusal:
        signing_keys()
    assert "hunter2" not in str(refusal.value)


def test_maintenance_verifies_when_it_is_due_and_keeps_the_latest_result(agent, caplog):
    def maintain(*, last_took):
        Verification.objects.update(started_at=timezone.now() - last_took, finished_at=timezone.now())
        async_to_sync(tasks.verify.func)(0)
        return Verification.objects.values_list("rows", "problem_count").get()

    fill(agent, rounds=1)
    assert maintain(last_took=timedelta(0)) == (12, 0)
    with as_owner():
        Event.objects.update(detail="edited")
    assert maintain(last_took=timedelta(minutes=1)) == (12, 0)
    assert maintain(last_took=timedelta(0)) == (12, 1)
    assert "The ledger is not whole" in caplog.text

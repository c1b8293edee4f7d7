import json
import re
import stat

import pytest
from django.conf import settings
from psycopg.conninfo import make_conninfo

from agents.finders.results import run_object
from agents.models import Event
from agents.named.teaching import teachable_of
from agents.sealing import sealer
from agents.sealing.keys import fingerprint
from agents.teaching import Applied, set_applied
from decisions.maintenance import remove_bodies
from decisions.models import Call, CallBody, DecisionSettings
from decisions.secrets import seal
from meshsite.postgres.backups import back_up
from meshsite.postgres.database import connection_parameters
from tests.faults.traps import sql
from tests.support.browser import installation_on_test_database
from tests.support.installation import Installation
from tests.support.lessons import make_teaching
from tests.support.named import make_decision

READ_BACK = """
import json
from agents.finders.results import run_object
from agents.review.lessons.state import lessons_in_use
from agents.review.subjects import find_teachable
from decisions.lessons import load
from decisions.secrets import unseal
in_use = lessons_in_use(find_teachable(NamedDecision.objects.get().lesson_key))["queue"]
lesson = [load(in_use.digest).digest, in_use.stale]
body, key = CallBody.objects.latest("pk"), DecisionSettings.load().sealed_self_hosted_key
print(json.dumps([run_object(Run.objects.get()), body.request.hex(), body.response.hex(), unseal(key), lesson]))
"""


@pytest.fixture
def empty_database(db):
    """The URL of a database whose owner is no superuser, as on a shared server."""
    sql("CREATE ROLE tenant LOGIN")
    sql("CREATE DATABASE rented OWNER tenant")
    yield make_conninfo(**connection_parameters() | {"user": "tenant", "dbname": "rented"})
    sql("DROP DATABASE rented (FORCE)")
    sql("DROP ROLE tenant")


@pytest.fixture
def extensions(db):
    """One that only a superuser may add, and one that any owner may."""
    sql("CREATE EXTENSION pg_stat_statements; CREATE EXTENSION citext; CREATE TABLE own_notes (note citext)")
    yield
    sql("DROP EXTENSION pg_stat_statements; DROP TABLE own_notes; DROP EXTENSION citext")


def read_back(installation):
    return json.loads(installation.command("shell", "-v0", "-c", READ_BACK).stdout)


def refusal(installation, *arguments):
    done = installation.command(*arguments, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return done.stderr


def test_a_backup_moves_everything_between_both_kinds_of_database(undisturbed, empty_database, tmp_path):
    DecisionSettings.objects.update(sealed_self_hosted_key=seal("a provider's key"))
    body = CallBody.objects.latest("pk")
    teachable = teachable_of(make_decision(undisturbed.agent))
    taught = make_teaching(teachable).questions.get()
    set_applied(teachable.key, Applied({taught.fingerprint: taught.digest}))
    expected = [
        run_object(undisturbed),
        body.request.hex(),
        body.response.hex(),
        "a provider's key",
        [taught.digest, ""],
    ]
    first, second, cut = tmp_path / "first backup", tmp_path / "second", tmp_path / "cut"
    checkpoints = tmp_path / "checkpoints"
    older = sealer.seal_all().checkpoint
    # It is still waiting for its seal in the backup.
    remove_bodies(Call.objects.filter(pk=Call.objects.earliest("pk").pk))

    with installation_on_test_database() as original:
        assert "Keep MESHSITE_SIGNING_KEY" in original.command("backup", first).stdout
    newer = sealer.seal_all().checkpoint
    assert Event.objects.values_list("username", "detail")[0] == ("", "A backup of the whole database")
    assert stat.S_IMODE(first.stat().st_mode) == 0o600
    assert [file.name for file in tmp_path.iterdir() if file.name.startswith(".")] == []

    with Installation() as private, private.cluster.lease():
        restoring = private.command("restore", first, env={"MESHSITE_OLD_SECRET_KEYS": settings.SECRET_KEY})
        assert f"Until now: {fingerprint(older.key)}" in restoring.stdout
        checkpoints.write_text(f"{older}\n{newer}\n")
        failed = private.command("ledger", "verify", "--checkpoint", checkpoints, check=False)
        assert (failed.returncode, "not whole: 1 problem." in failed.stderr) == (1, True), failed.stdout
        assert re.match(f"the checkpoint of seal {newer.number} .* restored from a backup", failed.stdout)
        assert read_back(private) == expected
        assert "not empty" in refusal(private, "restore", first)
        assert "already exists" in refusal(private, "backup", first)
        assert str(private.home / "secret_key") in private.command("backup", second).stdout
        key = (private.home / "secret_key").read_text()
        same_signer = {"MESHSITE_SIGNING_KEY": (private.home / "signing_key").read_text()}

    with Installation(database_url=empty_database, env=same_signer) as rented:
        cut.write_bytes(second.read_bytes()[:-1000])
        assert "pg_restore" in refusal(rented, "restore", cut)
        assert "No known secret key opens" in refusal(rented, "restore", second)
        rented.env["MESHSITE_SECRET_KEY"] = key
        assert read_back(rented) == expected
        checkpoints.write_text(f"{older}\n")
        said = rented.command("ledger", "verify", "--checkpoint", checkpoints).stdout
        assert (said.count("restored from a backup"), said.count("took over without key")) == (2, 1)


def test_a_plain_owner_restores_all_but_the_extensions_that_need_a_superuser(
    agent, extensions, empty_database, tmp_path
):
    back_up(tmp_path / "backup")
    with Installation(database_url=empty_database) as rented:
        assert "does not use: pg_stat_statements.\n" in rented.command("restore", tmp_path / "backup").stdout
        with rented.connect() as restored:
            assert (agent.name,) in restored.execute(f"SELECT name FROM {agent._meta.db_table}").fetchall()
            assert restored.execute("SELECT count(*) FROM own_notes").fetchone() == (0,)

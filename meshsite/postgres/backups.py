"""The whole database as one file in pg_dump's custom format. The secret key and the signing key are never in it."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from django.db import connection
from psycopg.conninfo import make_conninfo

from meshsite.home import InstallationError
from meshsite.postgres.database import connection_parameters, migration_lock, private_cluster

SIGNATURE = b"PGDMP"
# An extension's line in what `pg_restore --list` prints.
EXTENSION = re.compile(r"^\d+; \d+ \d+ EXTENSION - (\S+).*", re.MULTILINE)


def back_up(file: Path) -> None:
    """Writes a backup as a draft and then renames it, so that an interruption leaves nothing that looks whole."""
    if os.path.lexists(file):
        raise InstallationError(f"{file} already exists. Choose another name.")
    if not file.parent.is_dir():
        raise InstallationError(f"There is no folder {file.parent}.")
    if not connection.introspection.table_names():
        raise InstallationError("The database is empty. Check MESHSITE_HOME or DATABASE_URL.")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as aside:
        draft = Path(aside) / "draft"
        draft.touch(mode=0o600)
        _run("pg_dump", "--format=custom", f"--file={draft}")
        draft.rename(file)


def check_backup(file: Path) -> None:
    with file.open("rb") as content:
        if content.read(len(SIGNATURE)) != SIGNATURE:
            raise InstallationError(f"{file} was not made by `meshsite backup`. If it is packed, unpack it first.")


def restore(file: Path) -> list[str]:
    """Fills an empty database from a backup, in one transaction. Returns the extensions that it had to leave out."""
    with migration_lock(), tempfile.NamedTemporaryFile("w", encoding="utf-8") as chosen:
        if connection.introspection.table_names():
            raise InstallationError(
                "The database is not empty. Restore into a new MESHSITE_HOME, or point DATABASE_URL at an empty one."
            )
        contents = _run("pg_restore", "--list", str(file.absolute()))
        left_out = set(EXTENSION.findall(contents)) - _extensions_within_reach()
        chosen.write(EXTENSION.sub(lambda entry: "" if entry[1] in left_out else entry[0], contents))
        chosen.flush()
        # Only its owner may comment on an extension or a schema, and Meshsite keeps nothing in comments.
        without = ["--no-owner", "--no-privileges", "--no-comments"]
        _run("pg_restore", "--single-transaction", *without, f"--use-list={chosen.name}", str(file.absolute()))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")  # A dump holds no statistics, and the ledger's queries are slow without them.
    return sorted(left_out)


def _extensions_within_reach() -> set[str]:
    """Returns the extensions that this database has or this role may add. Meshsite itself needs none."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT name FROM pg_available_extensions JOIN pg_available_extension_versions USING (name) "
            "WHERE installed "
            "OR version = default_version AND (trusted OR NOT superuser OR current_setting('is_superuser')::boolean)"
        )
        return {name for (name,) in cursor.fetchall()}


def _run(name: str, *arguments: str) -> str:
    parameters = connection_parameters()
    # Any account can read a command line.
    password = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    done = subprocess.run(
        [_program(name), "--no-password", f"--dbname={make_conninfo(**parameters)}", *arguments],
        env={**os.environ, **password},
        capture_output=True,
        errors="replace",
    )
    if done.returncode:
        # Later lines can quote a row.
        raise InstallationError(done.stderr.partition("\n")[0] or f"{name} ended with status {done.returncode}.")
    return done.stdout


def _program(name: str) -> str:
    cluster = private_cluster()
    if found := shutil.which(name, path=cluster.programs if cluster else os.environ.get("MESHSITE_POSTGRES_BIN")):
        return found
    raise InstallationError(
        f"{name} was not found. Install PostgreSQL's client programs, or name their folder in MESHSITE_POSTGRES_BIN."
    )

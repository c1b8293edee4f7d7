"""Migrates once for all workers, and for later runs on the same day until a migration or a model changes."""

import hashlib
from importlib.metadata import version
from pathlib import Path

from django.core.management import call_command
from django.db import connection
from django.utils import timezone
from filelock import FileLock

from meshsite.postgres import backups

CHECKOUT = Path(__file__).parents[2]
PACKAGES = ["meshsite", "agents", "decisions"]
# Migrations take some of their defaults from the models' modules.
SOURCES = ["migrations/*.py", "models.py", "models/*.py"]
LIBRARIES = ["django", "django-axes", "procrastinate"]


def migrate(cache):
    """Fills the empty database. `cache` is pytest's, so `--cache-clear` makes the migrations run again."""
    folder, digest = cache.mkdir("migrated"), _digest()
    with FileLock(folder / "lock"):
        if (kept := folder / f"{digest}.dump").exists():
            backups.restore(kept)
        else:
            call_command("migrate", verbosity=0)
            for older in folder.glob("*.dump"):
                older.unlink()
            backups.back_up(kept)


def _digest():
    files = sorted(file for package in PACKAGES for name in SOURCES for file in (CHECKOUT / package).rglob(name))
    inputs = [timezone.localdate(), connection.pg_version, *map(version, LIBRARIES), *files]
    return hashlib.sha256(repr(inputs).encode() + b"".join(map(Path.read_bytes, files))).hexdigest()

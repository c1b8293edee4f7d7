import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import DatabaseError

from agents.web.downloads import log_download
from meshsite.home import home
from meshsite.postgres.backups import back_up


class Command(BaseCommand):
    help = "Write the whole database to a new file, as it stands at one moment. Meshsite may keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        back_up(file)
        try:
            log_download(None, "A backup of the whole database")
        except DatabaseError:  # A standby, or a database whose disk is full, must still give a backup.
            self.stderr.write("The database took no write, so this backup is not on the event log.")
        key = "MESHSITE_SECRET_KEY" if os.environ.get("MESHSITE_SECRET_KEY") else home() / "secret_key"
        self.stdout.write(f"Wrote {file} ({file.stat().st_size:,} bytes).")
        self.stdout.write(f"It does not hold the secret key, which opens the provider keys in it. Keep {key} too.")
        if settings.SIGNING_KEYS or settings.SIGNING_KEY_FILE.exists():
            signing_key = "MESHSITE_SIGNING_KEY" if settings.SIGNING_KEYS else settings.SIGNING_KEY_FILE
            self.stdout.write(f"Nor does it hold the key that signs the ledger. Keep {signing_key} apart from it.")

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError

from meshsite.postgres.backups import check_backup, restore
from meshsite.postgres.database import database_ready, migrate_if_behind


class Command(BaseCommand):
    help = "Fill an empty database from a backup. If the secret key is new, put the old in MESHSITE_OLD_SECRET_KEYS."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        check_backup(file)
        with database_ready(migrate=False):
            restore(file)
            migrate_if_behind()
            self.stdout.write(f"Restored {file}.")
            try:
                call_command("reseal", stdout=self.stdout)
            except CommandError as error:
                raise CommandError(f"{error} Everything else is restored; `meshsite reseal` tries again.") from None

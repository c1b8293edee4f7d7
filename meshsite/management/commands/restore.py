from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError

from agents.sealing import chain, sealer
from agents.sealing.keys import fingerprint
from agents.sealing.models import SealKind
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
            left_out = restore(file)
            migrate_if_behind()
            self.stdout.write(f"Restored {file}.")
            if left_out:
                names = ", ".join(left_out)
                self.stdout.write(f"Left out extensions that this role cannot add, and Meshsite does not use: {names}.")
            self._record_the_restore()
            try:
                call_command("reseal", stdout=self.stdout)
            except CommandError as error:
                raise CommandError(f"{error} Everything else is restored; `meshsite reseal` tries again.") from None

    def _record_the_restore(self) -> None:
        earlier = chain.newest_seal()
        seal = sealer.restart(SealKind.RESTORE)
        if seal and earlier and seal.key != earlier.key:
            self.stdout.write(
                f"The ledger's signing key is not on this machine, so {seal} starts another, on the record.\n"
                f"  Until now: {fingerprint(earlier.key)}\n"
                f"  From now:  {fingerprint(seal.key)}\n"
                "To show that the backup is genuine, run `meshsite ledger verify --checkpoint FILE`."
            )

from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError
from django.template.defaultfilters import pluralize

from agents.ledger.evidence.check import checkpoint_lines
from agents.sealing import sealer
from agents.sealing.checkpoints import Checkpoint
from agents.sealing.keys import fingerprint
from agents.sealing.models import Seal, SealKind
from agents.sealing.verifying import Verifier
from meshsite.management import bundling

LARGEST_FILE_MB = 20


class Command(BaseCommand):
    help = "Verify the sealed ledger, or give a checkpoint or an evidence bundle of it. It also looks after its key."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        for name, words in {
            "checkpoint": "Seal what is closed, and print one line to keep elsewhere.",
            "verify": "Check every sealed row and body. Exit with 1, and name the rows, if the ledger is not whole.",
            "bundle": "Write sealed calls and their seals to a new zip file, with a script that checks them anywhere.",
            "rotate-key": "Hand over to a new signing key: the first in MESHSITE_SIGNING_KEY, or else a generated one.",
            "restart": "Go on sealing, on the record, after the signing key or the newest seals were lost.",
        }.items():
            # Without the last argument, Django answers a mistyped option with a traceback.
            actions.add_parser(name, help=words, description=words, called_from_command_line=True)
        actions.choices["verify"].add_argument(
            "--checkpoint", type=Path, metavar="FILE", help="a file of checkpoints, one a line, that must all hold"
        )
        bundling.add_arguments(actions.choices["bundle"])

    def handle(self, *, action: str, checkpoint: Path | None = None, **options: Any) -> None:
        try:
            if action == "verify":
                self._verify(checkpoint)
            elif action == "checkpoint":
                self.stdout.write(str(sealer.seal_all().checkpoint))
            elif action == "bundle":
                bundling.write_bundle(self, **options)
            elif action == "rotate-key":
                self._rotate_key()
            else:
                self._say_who_signs(sealer.restart(SealKind.RESTART) or sealer.seal_all())
        except sealer.CannotSeal as error:
            raise CommandError(error) from None

    def _rotate_key(self) -> None:
        seal = sealer.rotate_key()
        self.stdout.write("Keep a copy of the new key. Keep your copy of the old one for as long as older backups.")
        self._say_who_signs(seal)

    def _say_who_signs(self, seal: Seal) -> None:
        self.stdout.write(f"From {seal} on, the signing key's fingerprint is {fingerprint(seal.key)}")

    def _verify(self, file: Path | None) -> None:
        checkpoints = list(_checkpoints_in(file)) if file else []
        if file and not checkpoints:
            raise CommandError(f"{file} holds no checkpoint. `meshsite ledger checkpoint` prints one.")
        verifier = Verifier()
        for problems in chain(verifier.pages(), map(verifier.against, checkpoints)):
            for problem in problems:
                self.stdout.write(str(problem))
        try:
            verifier.save()
        except DatabaseError:  # A standby, or an auditor's account that may only read, must still get its answer.
            self.stderr.write("The database took no write, so the ledger's pages will not show this result.")
        result = verifier.result
        for note in verifier.notes:
            self.stdout.write(note)
        summary = f"Checked {_count(result.rows, 'row')} in {_count(result.last_seal, 'seal')}"
        self.stdout.write(summary + (f", and {_count(len(checkpoints), 'checkpoint')}." if checkpoints else "."))
        if verifier.waiting:
            self.stdout.write(f"Not yet sealed, and so not checked: {_count(verifier.waiting, 'row')}.")
        if verifier.key:
            self.stdout.write(f"The signing key's fingerprint is {fingerprint(verifier.key)}")
        if result.problem_count:
            raise CommandError(f"The ledger is not whole: {_count(result.problem_count, 'problem')}.")
        self.stdout.write("The ledger is whole.")


def _checkpoints_in(file: Path) -> Iterator[Checkpoint]:
    with file.open("rb") as stream:
        content = stream.read(LARGEST_FILE_MB * 1_000_000 + 1)
    if len(content) > LARGEST_FILE_MB * 1_000_000:
        raise CommandError(f"{file} is larger than {LARGEST_FILE_MB} MB. Verify its checkpoints a part at a time.")
    for number, line in checkpoint_lines(content):
        if not (checkpoint := Checkpoint.parse(line)):
            raise CommandError(f"Line {number} of {file} is not a checkpoint as `ledger checkpoint` prints it.")
        yield checkpoint


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"

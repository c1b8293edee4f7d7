import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from agents.documents import (
    MAX_FILE_BYTES,
    FileKind,
    UnreadableFile,
    kind_of,
    read_document,
    read_pdf,
    split_statements,
)

_PRINTED = ("text", "start", "end", "line", "page", "slide")


class Command(BaseCommand):
    help = "Print a file's statements as JSON, or say why it cannot be read."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="a text, mail, Office or PDF file")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            with file.open("rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
            reading = read_pdf(data) if kind_of(data) is FileKind.PDF else read_document(data, file.name)
        except OSError as error:
            raise CommandError(f"Cannot open {file}: {error.strerror}.") from error
        except UnreadableFile as refusal:
            raise CommandError(str(refusal)) from refusal
        for remark in reading.unread:
            self.stderr.write(remark)
        found = [
            {name: value for name in _PRINTED if (value := getattr(statement, name)) is not None}
            for statement in split_statements(reading)
        ]
        self.stdout.write(json.dumps(found, ensure_ascii=sys.stdout.encoding != "utf-8", indent=2))

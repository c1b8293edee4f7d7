"""`meshsite ledger bundle`: writes an evidence bundle to a file."""

import os
import tempfile
from argparse import ArgumentParser
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from agents.ledger.evidence.bundle import Bundle, Contents, NothingSealed
from agents.models import Agent
from agents.sealing import sealer
from agents.sealing.status import Status
from agents.web.downloads import log_download


def day(text: str) -> date:
    return date.fromisoformat(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--agent", metavar="SLUG", help="only this agent's calls; every agent's by default")
    parser.add_argument("--since", type=day, metavar="DAY", help="the first day, such as 2026-03-01, in UTC")
    parser.add_argument("--until", type=day, metavar="DAY", help="the last day")
    parser.add_argument("--bodies", action="store_true", help="include requests, responses and references")
    parser.add_argument("--partial", action="store_true", help="only these calls' rows, with no proof that it has all")


def write_bundle(command: BaseCommand, *, file: Path, agent: str | None, **options: Any) -> None:
    """Seals what waits, and writes the bundle as a draft first, so that an interruption leaves no file."""
    agents = list(Agent.objects.all() if agent is None else Agent.objects.filter(slug=agent))
    contents = Contents(agents, **{name: options[name] for name in ("since", "until", "bodies", "partial")})
    if not agents:
        raise CommandError(f"There is no agent {agent}.")
    if contents.end < contents.start:
        raise CommandError("--until is before --since.")
    if os.path.lexists(file):
        raise CommandError(f"{file} already exists. Choose another name.")
    if not file.parent.is_dir():
        raise CommandError(f"There is no folder {file.parent}.")
    try:
        sealer.seal_all()
    except sealer.CannotSeal as error:
        command.stderr.write(f"Rows that wait for a seal are left out. {error}")
    try:
        bundle = Bundle(contents)
    except NothingSealed as error:
        raise CommandError(error) from None
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".bundle-") as aside:
        contents.log_reading(None)
        log_download(None, contents.in_words, agents)
        draft = Path(aside) / "draft"
        draft.touch(mode=0o600)
        with draft.open("wb") as written:
            written.writelines(bundle.pieces())
        draft.rename(file)
    command.stdout.write(f"Wrote {file} ({file.stat().st_size:,} bytes), up to seal {bundle.last}.")
    command.stdout.write(f"Pass on the signing key's fingerprint by another way: {Status().fingerprint}")

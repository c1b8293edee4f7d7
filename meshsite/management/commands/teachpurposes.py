"""The `teachpurposes` command, for people who work on Meshsite itself."""

import asyncio
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from agents.conversations.accuracy import BadCases
from agents.conversations.purposes import PURPOSES
from agents.conversations.shipping import TaughtPurpose, ship, teach_purpose
from decisions.errors import CallFailed, NoRoute
from decisions.features import builtin_model
from decisions.teaching import FeatureSource
from decisions.teaching.kept import KeptFeatures
from meshsite.processes.model import builtin_model_running


class Command(BaseCommand):
    help = "Teach the purposes from their tuning cases, and write the lessons and thresholds into the source code."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("purposes", nargs="*", metavar="PURPOSE", help=f"Default: all of {', '.join(PURPOSES)}.")
        parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Keep the model's work here, for the next run.")

    def handle(self, *, purposes: list[str], keep: Path | None, **options: Any) -> None:
        if unknown := [name for name in purposes if name not in PURPOSES]:
            raise CommandError(f"There is no purpose {unknown[0]!r}. There are: {', '.join(PURPOSES)}.")
        try:
            with builtin_model_running():
                asyncio.run(self._teach(purposes or list(PURPOSES), keep))
        except (BadCases, CallFailed, NoRoute) as error:
            raise CommandError(str(error)) from None

    async def _teach(self, names: list[str], keep: Path | None) -> None:
        client = await builtin_model(wait=True)
        model: FeatureSource = KeptFeatures(client, keep) if keep else client
        for name in names:
            taught = await teach_purpose(PURPOSES[name], model)
            ship(taught)
            self.stdout.write(_summary(taught))
            self.stdout.flush()


def _summary(taught: TaughtPurpose) -> str:
    wrong, fired = taught.actions
    kinds = ", ".join(lesson.kind for lesson in taught.lessons.values())
    return (
        f"{taught.purpose.name} ({kinds}): threshold {taught.threshold:g}. Out of fold, "
        f"{wrong.part}/{wrong.whole} wrong actions and {fired.part}/{fired.whole} fired."
        + ("" if taught.actions.room >= 0 else " That falls short.")
    )

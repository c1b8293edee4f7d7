import asyncio
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from rich.console import Console
from rich.progress import Progress

from agents.background.models import WrongStatus
from agents.erasure import actions, exporting, showing
from agents.erasure.forms import CERTAINTIES
from agents.erasure.matching import Certainty, UnfitText
from agents.erasure.models import Erasure, Match
from agents.erasure.receipts import NEVER_REACHED, Receipt
from agents.erasure.work import carry_out_erasure
from agents.web.downloads import log_download
from decisions.database import in_db_thread

# Each round erases what has arrived during the last.
MOST_ROUNDS = 3
AT_ONCE = 200
SECONDS_BETWEEN_LOOKS = 0.2


class Command(BaseCommand):
    help = "Find a person's name, address or reference everywhere, and erase it. Without --yes, it only lists."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("text", help="What to search for. With -, it is read from standard input.")
        parser.add_argument("--yes", action="store_true", help="Erase the matches, and print a receipt.")
        parser.add_argument("--show", action="store_true", help="List each match's excerpts too, which is logged.")
        parser.add_argument(
            "--leave", action="append", default=[], metavar="MATCH", help="Leave a namesake, such as message-12."
        )
        parser.add_argument("--partial", action="store_true", help="Take in the matches within longer words too.")
        parser.add_argument("--export", type=Path, metavar="FILE", help="First write the matches to this new zip.")

    def handle(self, *, text: str, **options: Any) -> None:
        try:
            erasure = actions.create(sys.stdin.readline() if text == "-" else text, by=None)
        except UnfitText as error:
            raise CommandError(str(error)) from None
        try:
            self._carry_out(erasure)
            self._choose(erasure, leave=options["leave"], partial=options["partial"])
            if options["export"]:
                self._export(erasure, options["export"])
            if options["yes"]:
                self._erase(erasure)
            else:
                self._list(erasure, show=options["show"])
        finally:
            # An erasure that was interrupted is left for a worker to finish.
            with suppress(WrongStatus):
                actions.discard(erasure, by=None)

    def _carry_out(self, erasure: Erasure) -> None:
        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
            asyncio.run(_work_on(erasure, progress))
        if erasure.status == Erasure.Status.FAILED:
            raise CommandError(f"{erasure} failed. {erasure.error}")
        if erasure.stage == Erasure.Stage.DISCARDED:
            raise CommandError(f"Someone discarded {str(erasure).lower()}.")

    def _choose(self, erasure: Erasure, *, leave: list[str], partial: bool) -> None:
        if partial:
            actions.tick(erasure, actions.selected(erasure, certainty=Certainty.PARTIAL), ticked=True, unsure_too=True)
        for name in leave:
            place, _, key = name.partition("-")
            if not (match := erasure.matches.filter(place=place, key=key)).exists():
                raise CommandError(f"{name} is not among the matches, so nothing was erased.")
            actions.tick(erasure, match, ticked=False)

    def _export(self, erasure: Erasure, path: Path) -> None:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            agents, pieces = exporting.export(erasure, by=None)
            log_download(None, exporting.description_of(erasure), agents)
            file.writelines(pieces)

    def _list(self, erasure: Erasure, *, show: bool) -> None:
        tallies = showing.tallies(erasure)
        for tally in tallies:
            self.stdout.write(f"{tally.place.title}: {tally.found:,}. {tally.place.effect}")
            for batch in _batches(erasure, tally.place.name):
                if show:
                    shown = showing.shown_to(None, batch, through="the command", inspect=True)
                else:
                    shown = [showing.Shown(match, location, None) for match, location in showing.located(batch)]
                self.stdout.write("\n".join(line for each in shown for line in _lines(each)))
        self._write_out_of_reach(erasure)
        found, ticked = sum(each.found for each in tallies), sum(each.ticked for each in tallies)
        holding = showing.count_holding(erasure)
        next_step = f"With --yes, {ticked:,} of these {found:,} would be." if holding else "No match was found."
        self.stdout.write(f"Nothing was erased. {next_step}")

    def _erase(self, erasure: Erasure) -> None:
        while not erasure.closed and erasure.round < MOST_ROUNDS:
            actions.confirm(erasure, by=None)
            self._carry_out(erasure)
        still_coming = not erasure.closed
        actions.discard(erasure, by=None)
        receipt = Receipt(**erasure.counts)
        self.stdout.write(f"Receipt for {str(erasure).lower()}, {erasure.closed_at:%Y-%m-%d %H:%M} UTC")
        first, *totals = receipt.totals
        for title, count in [first, *((f"  {title}", count) for title, count in receipt.by_place), *totals]:
            self.stdout.write(f"{title}: {count:,}")
        if receipt.left or receipt.unread:
            self.stdout.write("Run it without --yes to list what is left. --partial takes in longer words too.")
        self._write_out_of_reach(erasure)
        self.stdout.write("\n  ".join(["Erasure does not reach:", *NEVER_REACHED]))
        if still_coming:
            raise CommandError(f"The text was found again after each of {MOST_ROUNDS} rounds. Is it still being sent?")

    def _write_out_of_reach(self, erasure: Erasure) -> None:
        if lines := [f"{title}: {count:,}" for title, count in erasure.out_of_reach.items()]:
            self.stdout.write("\n  ".join(["It is also in these, which cannot be erased:", *lines]))


async def _work_on(erasure: Erasure, progress: Progress) -> None:
    """Carries out the stage here, or waits for a worker that has taken it over."""
    bar = progress.add_task("")
    working = asyncio.create_task(carry_out_erasure(erasure.pk))
    while erasure.active:
        if working.done():
            working.result()
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            working = asyncio.create_task(carry_out_erasure(erasure.pk))
        await asyncio.wait([working], timeout=SECONDS_BETWEEN_LOOKS)
        await in_db_thread(erasure.refresh_from_db)()
        stage = erasure.get_stage_display()
        progress.update(bar, description=stage, completed=erasure.done, total=erasure.total or None)
    await working


def _batches(erasure: Erasure, place: str) -> Iterator[list[Match]]:
    last = 0
    while batch := list(actions.selected(erasure, place=place, pk__gt=last)[:AT_ONCE]):
        last = batch[-1].pk
        yield batch


def _lines(shown: showing.Shown) -> Iterator[str]:
    match = shown.match
    unsure = "" if match.certainty == Certainty.WHOLE else CERTAINTIES[match.certainty_name].lower()
    label = shown.location.label if shown.location else "deleted since"
    where = ", ".join(dict.fromkeys(filter(None, [label, match.within, unsure])))
    # A file's name can hold what a terminal would take for a command.
    yield f"  [{'x' if match.ticked else ' '}] {match}  {''.join(filter(str.isprintable, where))}"
    yield from (f"        {before}«{found}»{after}" for before, found, after in shown.excerpts or ())
    if others := shown.goes_with:
        yield f"        With it: {'; '.join(others)}."

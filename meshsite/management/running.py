"""What `find`, `evaluate` and `run` share: their options, and one run in this process with progress on stderr."""

import asyncio
import sys
import time
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError

from agents.background.models import WrongStatus
from agents.finders.folders import FolderError, demo_folder, local_folder
from agents.finders.models import Finder, Run
from agents.finders.models.finder import DEFAULT_FINDER
from agents.finders.starting import create_run
from agents.models import Agent
from agents.runs import rate_limits
from agents.runs.page import step_of
from agents.runs.turns import carry_out_run
from agents.web.figures import roughly
from decisions.database import in_db_thread
from meshsite.processes.model import builtin_model_running

DEFAULT_AGENT = "price-change-finder"
POLL_SECONDS = 0.25
SECONDS_BETWEEN_REMINDERS = 15


def add_run_options(parser: ArgumentParser) -> None:
    parser.add_argument("--agent", default=DEFAULT_AGENT, metavar="SLUG")
    parser.add_argument("--finder", metavar="SLUG", help=f"A saved finder (default: {DEFAULT_FINDER}).")
    parser.add_argument("--objective", metavar="TEXT", help="What to look for, in place of a saved finder.")
    parser.add_argument("--threshold", type=float, metavar="P", help="The probability that a statement must reach.")
    parser.add_argument("--finish-threshold", type=float, metavar="P", help="0 lets the model stop when it likes.")
    parser.add_argument("--pdf", action="store_true", default=None, help="Read PDFs (default, except for the demo).")
    parser.add_argument("--no-pdf", action="store_false", dest="pdf")
    parser.add_argument("--no-screen", action="store_false", dest="screen", help="Ask about every statement.")
    add_wait_option(parser)
    parser.add_argument("--json", action="store_true", help="Print JSON.")


def add_wait_option(parser: ArgumentParser) -> None:
    parser.add_argument("--wait-for-rate-limit", action="store_true", help=rate_limits.HELP)


def agent_named(slug: str) -> Agent:
    if agent := Agent.objects.filter(slug=slug, archived=False).first():
        return agent
    raise CommandError(f"There is no agent {slug!r}, or it is archived.")


def run_here(folder: Path | None, options: dict[str, Any]) -> Run:
    """Carries out a finder's run in this process, and returns it once it has ended."""
    agent, finder = agent_named(options["agent"]), _finder(options)
    try:
        files = local_folder(folder.expanduser()) if folder else demo_folder()
    except FolderError as error:
        raise CommandError(str(error)) from None
    chosen = {name: options[name] for name in ("pdf", "screen", "wait_for_rate_limit")}
    run = create_run(agent=agent, finder=finder, folder=files, **chosen)
    say(f"Run {run.pk}: {len(files.entries):,} files, {roughly(run.seconds_left)} at a guess.")
    return carry_out_here(run)


def carry_out_here(run: Run) -> Run:
    """Carries out a run in this process, and reads it afresh once it has ended. Ctrl-C cancels it."""
    try:
        with builtin_model_running():
            asyncio.run(_carry_out_with_progress(run))
    except BaseException:
        with suppress(WrongStatus):
            run.cancel()
        raise
    run.refresh_from_db()
    return run


def say(line: str) -> None:
    print(printable_line(line), file=sys.stderr, flush=True)


def printable_line(text: str) -> str:
    """Returns the text on one line, without the characters that a terminal would obey."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _finder(options: dict[str, Any]) -> Finder:
    if options["objective"] is not None and not options["finder"]:
        finder = Finder()
    elif saved := Finder.objects.filter(slug=options["finder"] or DEFAULT_FINDER).first():
        finder = saved
    else:
        known = ", ".join(Finder.objects.values_list("slug", flat=True))
        raise CommandError(f"There is no finder {options['finder'] or DEFAULT_FINDER!r}. There are: {known}.")
    if options["objective"] is not None:
        finder.objective = printable_line(options["objective"])
    for name in ("threshold", "finish_threshold"):
        if options[name] is not None:
            setattr(finder, name, options[name])
    try:
        finder.clean_fields(exclude=["slug"])
    except ValidationError as error:
        raise CommandError(" ".join(f"{name}: {why[0]}" for name, why in error.message_dict.items())) from None
    return finder


async def _carry_out_with_progress(run: Run) -> None:
    work = asyncio.create_task(carry_out_run(run.pk))
    last_reported, reminded = 0, time.monotonic()
    while run.active:
        # A worker takes the run over if this process is suspended for long, and then this loop only watches.
        if work.done():
            work.result()
            work = asyncio.create_task(carry_out_run(run.pk))
        await asyncio.sleep(POLL_SECONDS)
        last_reported = await in_db_thread(_report_turns)(run, after=last_reported)
        if run.status == Run.Status.RUNNING and time.monotonic() > reminded + SECONDS_BETWEEN_REMINDERS:
            reminded = time.monotonic()
            left = "still at work" if run.seconds_left is None else f"{roughly(run.seconds_left)} left"
            left = "waiting out the provider's rate limit" if run.waiting_until else left
            say(f"Turn {run.turn_count}: {left}.")
    await work


def _report_turns(run: Run, *, after: int) -> int:
    """Reads the run afresh, prints the turns that have ended after this one, and returns the number of the last."""
    run.refresh_from_db()
    for turn in run.turns.filter(done=True, number__gt=after):
        step, after = step_of(turn), turn.number
        if found := turn.record["accepted"]:
            say(f"Found {run.kind.answer_type.count(found)}.")
        say(f"{turn.number}. {step.verb} {step.subject}")
    return after

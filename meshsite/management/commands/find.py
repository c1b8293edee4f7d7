import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from agents.finders.models import Run, RunFile
from agents.finders.results import run_object
from meshsite.management.running import add_run_options, printable_line, run_here, say


class Command(BaseCommand):
    help = "Run a finder on a folder or a zip, record the run, and print what it found."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", nargs="?", type=Path, help="Leave it out for the demo.")
        add_run_options(parser)

    def handle(self, *, folder: Path | None, **options: Any) -> None:
        run = run_here(folder, options)
        result = run_object(run)
        if options["json"]:
            self.stdout.write(json.dumps(result, indent=2))
        else:
            for found in result["answer"]:
                page = "".join(f" ({unit} {found[unit]})" for unit in ("page", "slide") if found[unit])
                place = printable_line(f"{found['file']}:{found['line']}{page}")
                self.stdout.write(f"{found['probability']:.2f}  {place}\n      {printable_line(found['text'])}")
                for row in (found["columns"], *found["further_rows"]):
                    if cells := [f"{key}: {cell['text']}" for key, cell in row.items() if cell]:
                        self.stdout.write(f"      {printable_line(' · '.join(cells))}")
        self.stdout.flush()
        _summarise(run, result)
        if run.status != Run.Status.FINISHED:
            raise CommandError(run.error or run.get_ended_by_display())


def _summarise(run: Run, result: dict[str, Any]) -> None:
    for file in run.files.exclude(refusal="", state=RunFile.State.READ):
        say(f"Not read: {file.name}: {file.refusal or 'It was never opened.'}")
    for one in result["not_judged"]:
        say(f"Not judged: {one['file']}:{one['line']}: {one['text']}")
    for warning in result["warnings"]:
        say(f"Warning: {warning}")
    coverage, statements = result["coverage"], result["statements"]
    passes = f", {run.passes:,} reader passes" if run.builtin else ""
    say(
        f"Found {len(result['answer']):,} of {statements['statements']:,} statements "
        f"({statements['screened']:,} screened out) in {coverage['read']:,} of {coverage['files']:,} files; "
        f"{run.turn_count} turns{passes}, {run.seconds:.0f} s. {run.get_ended_by_display()}"
    )

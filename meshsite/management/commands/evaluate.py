import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from agents.finders.evaluation import AnswerKey, score
from agents.finders.models import Finder, Run
from agents.finders.results import run_object
from meshsite.management.running import add_run_options, printable_line, run_here, say


class Command(BaseCommand):
    help = "Run a finder on a folder and score its answer against a key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path)
        parser.add_argument("answers", type=Path, help="JSON with `required` and `optional` lists of {file, contains}.")
        add_run_options(parser)

    def handle(self, *, folder: Path, answers: Path, **options: Any) -> None:
        try:
            key = AnswerKey.read(answers)
        except ValueError:
            raise CommandError(f"{answers} is not JSON with a `required` list of {{file, contains}}.") from None
        if key.objective and not options["finder"] and options["objective"] is None:
            saved = Finder.objects.filter(objective=key.objective).first()
            options |= {"finder": saved.slug} if saved else {"objective": key.objective}
        run = run_here(folder, options)
        if run.status != Run.Status.FINISHED:
            raise CommandError(run.error or run.get_ended_by_display())

        described = run_object(run)
        result = score(described["answer"], key)
        if options["json"]:
            figures = {name: getattr(result, name) for name in ("precision", "recall", "f1", "found", "required")}
            lists = {"missed": [expected.model_dump() for expected in result.missed], "wrong": result.wrong}
            self.stdout.write(json.dumps(figures | lists | {"run": described}, indent=2))
            return
        for expected in result.missed:
            self.stdout.write(printable_line(f"Missed: {expected.file}: {expected.contains}"))
        for warning in described["warnings"]:
            say(f"Warning: {warning}")
        for found in result.wrong:
            self.stdout.write(printable_line(f"Wrong ({found['probability']:.2f}): {found['file']}: {found['text']}"))
        self.stdout.write(
            f"Precision {result.precision:.2f} ({len(result.wrong)} wrong)\n"
            f"Recall {result.recall:.2f} ({result.found} of {result.required})\n"
            f"F1 {result.f1:.2f}\n"
            f"{run.turn_count} turns, {run.passes:,} reader passes, {run.seconds:.0f} s"
        )

import json
import sys
from argparse import ArgumentParser
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.template.defaultfilters import pluralize

from agents.authoring.errors import ThinkerError
from agents.background.models import WrongStatus
from agents.runs.models import Run
from agents.runs.unjudged import WORDS
from agents.thinker.tools import Refused
from agents.thinkers import registry
from agents.thinkers.kind import ThinkerRun
from agents.thinkers.registry import Loaded
from agents.thinkers.starting import create_run
from meshsite.management.running import DEFAULT_AGENT, add_wait_option, agent_named, carry_out_here, printable_line, say
from meshsite.postgres.database import database_ready
from meshsite.processes.address import USUAL_URL, served_url


class Command(BaseCommand):
    help = "Run the thinker in a Python file, record the run, and print its answer."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="A file that defines `thinker`, or an installed thinker's name.")
        parser.add_argument("--input", metavar="TEXT", help="What the thinker's `start` is called with.")
        parser.add_argument(
            "--agent", metavar="SLUG", help=f"Whose route and ledger to use (default: {DEFAULT_AGENT})."
        )
        parser.add_argument("--json", action="store_true", help="Print the run as JSON.")
        add_wait_option(parser)
        parser.add_argument("--resume", type=int, metavar="ID", help="Go on with this run, from where it stopped.")

    def handle(self, *, file: Path, input: str | None, agent: str | None, resume: int | None, **options: Any) -> None:
        # What the author's code prints must not get mixed into the answer.
        with redirect_stdout(sys.stderr):
            try:
                # A mistake is reported before any database starts.
                loaded = _load(file.expanduser())
                first = loaded.thinker.compiled.start_from(input or "") if resume is None else None
                with database_ready():
                    if first:
                        owner = agent_named(agent or DEFAULT_AGENT)
                        run = create_run(agent=owner, loaded=loaded, text=input or "", first=first)
                    else:
                        run = _reopen(resume or 0, loaded, text=input, agent=agent)
                    if options["wait_for_rate_limit"]:
                        Run.objects.filter(pk=run.pk).update(wait_for_rate_limit=True)
                    self._carry_out(run, loaded, as_json=options["json"])
            except Refused as refusal:
                raise CommandError(f"The thinker could not start on this --input. {refusal}") from None
            except ThinkerError as error:
                raise CommandError(printable_line(str(error))) from error

    def _carry_out(self, run: Run, loaded: Loaded, *, as_json: bool) -> None:
        url = served_url()
        out = self.stderr if as_json else self.stdout
        out.write(f"{url or USUAL_URL}{run.get_absolute_url()}", style_func=str)
        out.flush()
        if not url:
            say("That page opens while `meshsite serve` is running, during the run or after it.")
        if run.threshold != loaded.thinker.threshold:
            say(f"The run's threshold is {run.threshold:g}, not the code's {loaded.thinker.threshold:g}.")
        try:
            carry_out_here(run)
        except KeyboardInterrupt:
            _say_how_to_resume(run)
            raise
        self._print(run, as_json=as_json)
        if run.status != Run.Status.FINISHED:
            _say_how_to_resume(run)
            raise CommandError(run.error or run.ending)

    def _print(self, run: Run, *, as_json: bool) -> None:
        result = run.kind.as_object()
        if as_json:
            self.stdout.write(json.dumps(result, indent=2))
        else:
            for found in result["answer"]:
                self.stdout.write(f"{found['probability']:.2f}  {printable_line(found['text'])}")
        self.stdout.flush()
        for refusal in result["refusals"]:
            say(f"Refused: {refusal['tool']} on {refusal['input']}: {refusal['reason']}")
        for one in result["not_judged"]:
            say(f"Not judged: {one['text']} ({WORDS[one['reason']]}.)")
        untried = f", with {result['untried']:,} move{pluralize(result['untried'])} untried" * bool(result["untried"])
        passes = f", {run.passes:,} reader passes" if run.builtin else ""
        say(
            f"Found {len(result['answer']) or 'none'} of {run.kind.answer_type.count(result['judged'])}{untried}; "
            f"{run.turn_count} turns{passes}, {run.seconds:.0f} s. {run.ending}"
        )


def _load(file: Path) -> Loaded:
    if not file.is_file():
        with suppress(registry.NotInstalled):
            return registry.installed(str(file))
    return registry.load_file(file)


def _reopen(run_id: int, loaded: Loaded, *, text: str | None, agent: str | None) -> Run:
    """Makes a run ready to go on with this code. One that is finished stays so, and is only printed."""
    run = Run.objects.filter(pk=run_id).first()
    if run is None or not isinstance(kind := run.kind, ThinkerRun) or kind.slug != loaded.slug:
        raise CommandError(f"There is no run {run_id} of {loaded.slug}.")
    if text not in (None, run.input) or agent not in (None, run.agent.slug):
        raise CommandError("A run keeps its input and its agent. Leave out --input and --agent, or --resume.")
    agent_named(run.agent.slug)
    kind.require_fit(loaded.thinker)
    # The file may have moved.
    Run.objects.filter(pk=run.pk).update(source_file=loaded.file)
    with suppress(WrongStatus):
        run.reopen()
    if run.active and not Run.available().filter(pk=run.pk).exists():
        say("Another process had this run a moment ago. It is taken over once that one has been silent for 15 s.")
    return run


def _say_how_to_resume(run: Run) -> None:
    if run.resume_command:
        say(f"To go on: {run.resume_command}")

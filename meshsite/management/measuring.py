"""The part of the `accuracy` command that measures a named decision, in this process, and prints the figures."""

import asyncio
import json
import time
from pathlib import Path

from django.core.management.base import CommandError

from agents.documents import MAX_FILE_BYTES, UnreadableFile
from agents.documents.sheets import read_sheets
from agents.named.asking import ask
from agents.named.examples.files import likeliest_table
from agents.named.examples.labels import quoted
from agents.named.measuring import runner
from agents.named.measuring.planning import CannotMeasure, Plan, plan_for
from agents.named.measuring.report import Report, as_json, reports_of, reports_on
from agents.named.models import Example, MeasuredExample, Measurement, NamedDecision, Version
from agents.web.figures import dollars, exact
from decisions.database import in_db_thread
from decisions.errors import DecisionError
from decisions.routing import route_for
from meshsite.management.running import POLL_SECONDS, SECONDS_BETWEEN_REMINDERS, printable_line, say
from meshsite.processes.model import builtin_model_running

MOST_LINES = 10


def find_decision(name: str, slug: str | None) -> NamedDecision | None:
    """Returns the decision of this name, on the given agent or else on the only one that has it."""
    decisions = NamedDecision.objects.filter(name=name, agent__archived=False).select_related("agent")
    found = list(decisions.filter(agent__slug=slug) if slug else decisions)
    if len(found) > 1:
        agents = ", ".join(each.agent.slug for each in found)
        raise CommandError(f"Several agents have a decision {name!r}: {agents}. Choose one with --agent.")
    return found[0] if found else None


def measure(decision: NamedDecision, *, file: Path | None, count: int | None) -> tuple[Plan, list[Report], list[str]]:
    """Asks about the decision's examples, or those in `file`. Also returns what went wrong, a line each."""
    version = decision.current
    examples = _examples_in(file, version) if file else None
    try:
        with builtin_model_running():
            route = asyncio.run(route_for(decision.agent.asker, patient=True, wait=True))
            plan = plan_for(version, route, count, examples)
            say(f"Asking {route.provider} about {len(plan.chosen):,} examples. Likely cost: {dollars(plan.costs[0])}.")
            if file:
                return plan, reports_on(asyncio.run(_ask_unsaved(plan)), version.questions), []
            measurement = _measure_here(plan)
    except (CannotMeasure, DecisionError) as error:
        raise CommandError(str(error)) from None
    problems = [f"{each['count']:,} {each['state']}: {each['reason']}" for each in measurement.unanswered()]
    if measurement.status != Measurement.Status.FINISHED:
        problems.append(f"{measurement} is {measurement.status}. {measurement.error}".strip())
    return plan, reports_of(measurement), problems


def as_object(plan: Plan, reports: list[Report]) -> str:
    version = plan.version
    questions = {each.question: as_json(each, version.threshold(each.question)) for each in reports}
    described = {"version": version.number, "model": plan.route.model, "lessons": plan.lessons, "fitted": plan.fitted}
    return json.dumps({version.decision.name: described | {"questions": questions}}, indent=2)


def as_text(plan: Plan, reports: list[Report]) -> str:
    """Writes the figures, and none of the examples' text, since a CI job's log is read by many."""
    lines = [f"{plan.version}, on {plan.route.model}{' with a lesson' if plan.lessons else ''}"]
    for report in reports:
        accuracy, threshold = report.accuracy, plan.version.threshold(report.question)
        right = f"{accuracy.count - len(report.mistakes):,}/{accuracy.count:,}"
        lines.append(f"{report.question}: accuracy {accuracy.value:.1%} ({right}; {accuracy.in_percent})")
        details = [f"At the threshold of {exact(threshold)}: {_point(report, threshold)}"] if threshold else []
        details += [
            f"To be right {target:.0%} of the time, use {exact(point.threshold)}: {_point(report, point.threshold)}"
            for target, point, _ in report.suggestions
            if point
        ]
        details += [f"{label} taken for {answer}: {n:,}" for (label, answer), n in report.confusions[:MOST_LINES]]
        lines += [f"  {printable_line(line)}" for line in details]
    lines += [f"Left out of {name}, as its lesson was fitted on them: {n:,}" for name, n in plan.fitted.items()]
    return "\n".join(lines)


def _point(report: Report, threshold: float) -> str:
    point = report.at(threshold)
    return (
        f"{point.coverage.value:.0%} accepted, {point.precision.value:.0%} of them right" if point else "none accepted"
    )


def _measure_here(plan: Plan) -> Measurement:
    """Returns the measurement once it has ended. Ctrl-C cancels it."""
    measurement = runner.create(plan, by=None)
    try:
        asyncio.run(_carry_out_with_progress(measurement))
    except BaseException:
        runner.cancel(measurement, by=None)
        raise
    return measurement


async def _carry_out_with_progress(measurement: Measurement) -> None:
    reminded = time.monotonic()
    while measurement.active:
        # If a worker has taken it over, this returns at once and the loop only watches.
        work = asyncio.create_task(runner.carry_out_measurement(measurement.pk))
        while True:
            await asyncio.wait([work], timeout=POLL_SECONDS)
            if time.monotonic() > reminded + SECONDS_BETWEEN_REMINDERS:
                reminded, tally = time.monotonic(), await in_db_thread(measurement.tally)()
                say(f"{tally['done']:,} of {tally['all']:,} done.")
            if work.done():
                break
        work.result()
        await in_db_thread(measurement.refresh_from_db)()
        await asyncio.sleep(POLL_SECONDS * measurement.active)


def _examples_in(file: Path, version: Version) -> list[Example]:
    try:
        with file.open("rb") as opened:
            table = likeliest_table(read_sheets(opened.read(MAX_FILE_BYTES + 1)), version.questions)
    except OSError as error:
        raise CommandError(f"{file}: {error.strerror}.") from None
    except UnreadableFile as error:
        raise CommandError(f"{file}: {error}") from None
    if not (table.guess.text and table.guess.labels):
        wanted = ", ".join(map(quoted, version.questions))
        raise CommandError(f"{file}: Name the column of texts “text”, and each of labels after its question: {wanted}.")
    contents = table.read(table.guess)
    if contents.bad or not contents.drafts:
        lines = [f"{file}: {len(contents.bad):,} of {len(table.rows):,} rows cannot be used.", *map(str, contents.bad)]
        raise CommandError("\n".join(map(printable_line, lines)))
    return [Example.of(state, labels=labels) for state, labels in contents.drafts.values()]


async def _ask_unsaved(plan: Plan) -> list[MeasuredExample]:
    """Asks about examples that are not stored. With no record to resume from, the first failure ends it."""
    asker, answered = plan.version.decision.agent.asker, []
    for example, labels in plan.chosen:
        decision = await ask(asker, plan.version, example.state, route=plan.route, purpose=runner.LEDGER_PURPOSE)
        answered.append(MeasuredExample(labels=labels, answers=runner.answers_of(decision), call=decision.call))
    return answered

"""The `accuracy` command."""

import asyncio
import json
from argparse import ArgumentParser
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from agents.conversations.accuracy import (
    HELD_OUT,
    TUNING,
    BadCases,
    Case,
    CaseResult,
    Proportion,
    figures,
    read_cases,
    shipped_cases,
    try_case,
)
from agents.conversations.purposes import PURPOSES
from agents.conversations.purposes.thresholds import Thresholds
from agents.models import Agent
from agents.named.models import NamedDecision
from agents.web.figures import probability
from decisions.askers import Asker
from decisions.errors import AuditError, NoRoute
from decisions.models import DecisionSettings
from meshsite.management import measuring
from meshsite.processes.model import builtin_model_running


class Unchosen(str):
    """An option's default, told apart from the same text when someone types it."""


@dataclass
class PurposeTrial:
    """One purpose's cases and what came of them. `skipped` says why nothing could be asked."""

    purpose: str
    thresholds: Thresholds
    cases: list[Case]
    results: list[CaseResult] = field(default_factory=list)
    skipped: str = ""

    @property
    def threshold(self) -> float:
        """The threshold that the answers faced, which depends on whether a lesson gave them."""
        faced = (result.threshold for result in self.results if result.threshold is not None)
        return next(faced, self.thresholds.untaught)

    @property
    def models(self) -> list[str]:
        return sorted({result.model for result in self.results if result.model})


class Command(BaseCommand):
    help = "Ask an agent's current route about labelled cases, and report how well it decides them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        names = f"Purposes, or one named decision. Default: all of {', '.join(PURPOSES)}."
        parser.add_argument("purposes", nargs="*", metavar="NAME", help=names)
        parser.add_argument(
            "--agent", default=Unchosen("assistant"), metavar="SLUG", help="Default: assistant, or a decision's own."
        )
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--set", choices=[HELD_OUT, TUNING], help=f"The shipped cases (default: {HELD_OUT}).")
        cases = "Lines of JSON: {purpose, inputs, expected}. For a named decision, a CSV or Excel file."
        source.add_argument("--cases", type=Path, metavar="FILE", help=cases)
        parser.add_argument(
            "--min", type=float, metavar="SHARE", help="Exit with 1 if an accuracy is lower, as in 0.8."
        )
        parser.add_argument("--count", type=int, metavar="N", help="Ask about so many of a named decision's examples.")
        parser.add_argument("--json", action="store_true", help="Print JSON, with every case's result.")

    def handle(self, *, purposes: list[str], cases: Path | None, **options: Any) -> None:
        if options["min"] is not None and not 0 <= options["min"] <= 1:
            raise CommandError("--min must be from 0 to 1, such as 0.8.")
        slug = options["agent"]
        for name in purposes:
            if decision := measuring.find_decision(name, None if isinstance(slug, Unchosen) else slug):
                if len(purposes) > 1:
                    raise CommandError(f"{name} is a named decision, so it must be measured by itself.")
                return self._measure(decision, cases, options)
        if options["count"] is not None:
            raise CommandError("--count needs the name of one of an agent's decisions.")
        agent = Agent.objects.filter(slug=slug, archived=False).first()
        if agent is None:
            raise CommandError(f"There is no agent {slug!r}, or it is archived.")
        try:
            trials = _trials(purposes, read_cases(cases) if cases else shipped_cases(options["set"] or HELD_OUT))
            with builtin_model_running():
                asyncio.run(self._run(trials, agent.asker, foreign_names=cases is not None))
        except (BadCases, AuditError) as error:
            raise CommandError(str(error)) from None
        if not any(trial.results for trial in trials):
            raise CommandError(trials[0].skipped)

        if options["json"]:
            self.stdout.write(json.dumps({trial.purpose: _trial_object(trial) for trial in trials}, indent=2))
        else:
            self.stdout.write(_table(trials))
        if errors := Counter(result.error for trial in trials for result in trial.results if result.error):
            raise CommandError("\n".join(f"{count} failed: {error}" for error, count in errors.most_common()))
        return _require(options["min"], {trial.purpose: figures(trial.results)["accuracy"].ratio for trial in trials})

    def _measure(self, decision: NamedDecision, file: Path | None, options: dict[str, Any]) -> None:
        if options["set"]:
            raise CommandError("--set is for the twelve purposes. A named decision has its own examples.")
        if options["count"] is not None and options["count"] < 1:
            raise CommandError("--count must be at least 1.")
        plan, reports, problems = measuring.measure(decision, file=file, count=options["count"])
        if reports:
            self.stdout.write((measuring.as_object if options["json"] else measuring.as_text)(plan, reports))
        if problems:
            raise CommandError("\n".join(problems))
        # A question whose every example was fitted on has no accuracy, and must not pass unseen.
        _require(options["min"], dict.fromkeys(plan.fitted) | {each.question: each.accuracy.value for each in reports})

    async def _run(self, trials: list[PurposeTrial], asker: Asker, *, foreign_names: bool) -> None:
        for trial in trials:
            self.stderr.write(f"Asking about {trial.purpose} ({len(trial.cases):,})", style_func=str)
            try:
                for case in trial.cases:
                    trial.results += await try_case(case, asker, trial.thresholds, foreign_names=foreign_names)
            except NoRoute as error:
                trial.skipped = str(error)


def _require(least: float | None, accuracies: dict[str, float | None]) -> None:
    """Fails the command if an accuracy is under `least`, or could not be measured."""
    short = [
        f"{name} could not be measured."
        if value is None
        else f"{name}: accuracy {probability(value, least)} is under {least:g}."
        for name, value in accuracies.items()
        if least is not None and (value is None or value < least)
    ]
    if short:
        raise CommandError("\n".join(short))


def _trials(wanted: list[str], cases: list[Case]) -> list[PurposeTrial]:
    if not cases:
        raise CommandError("The file holds no cases.")
    trials = []
    for name in dict.fromkeys(wanted or (case.purpose.name for case in cases)):
        if name not in PURPOSES:
            named = NamedDecision.objects.filter(agent__archived=False).values_list("name", "agent__slug")
            known = [*PURPOSES, *(f"{decision} (on {slug})" for decision, slug in named)]
            raise CommandError(f"There is no purpose {name!r}. There are: {', '.join(known)}.")
        if not (its_cases := [case for case in cases if case.purpose.name == name]):
            raise CommandError(f"The file holds no cases for {name}.")
        trials.append(PurposeTrial(name, Thresholds.of(PURPOSES[name], DecisionSettings.load()), its_cases))
    return trials


def _table(trials: list[PurposeTrial]) -> str:
    rows = [["Purpose", "Threshold", *(name.replace("_", " ").capitalize() for name in figures([]))]]
    rows += [
        [trial.purpose, f"{trial.threshold:g}", *map(_cell, figures(trial.results).values())]
        for trial in trials
        if trial.results
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += [f"Skipped {trial.purpose}: {trial.skipped}" for trial in trials if trial.skipped]
    lines += [f"Answered by {model!r}" for model in sorted({model for trial in trials for model in trial.models})]
    return "\n".join(lines)


def _cell(proportion: Proportion) -> str:
    return "-" if proportion.ratio is None else f"{proportion.ratio:.0%} ({proportion.part}/{proportion.whole})"


def _trial_object(trial: PurposeTrial) -> dict[str, Any]:
    return {
        "threshold": trial.threshold,
        "models": trial.models,
        "skipped": trial.skipped or None,
        **{
            name: proportion._asdict() | {"ratio": proportion.ratio}
            for name, proportion in figures(trial.results).items()
        },
        "results": [_result_object(result) for result in trial.results],
    }


def _result_object(result: CaseResult) -> dict[str, Any]:
    return {
        "line": result.case.line,
        "inputs": result.case.inputs,
        "questions": result.expectation.questions,
        "expected": result.expectation.expected,
        "choice": result.choice,
        "probability": result.probability,
        "action": result.action,
        "call": result.call_id,
        "error": result.error or None,
    }

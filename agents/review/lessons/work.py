"""Carries out a teaching. It stores its results in one step at the end, so one that is interrupted starts again."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from django.utils import timezone

from agents.background.lease import Lease
from agents.review.lessons.figures import AFTER, AGAINST_IN_USE, BEFORE, IN_USE, stored_trial
from agents.review.lessons.models import TaughtQuestion, Teaching
from agents.review.lessons.state import InUse, labels_by_source, lessons_in_use
from agents.review.lessons.teachables import examples_of
from agents.review.subjects import find_teachable
from agents.subjects import Example, Teachable
from agents.teaching import fingerprint
from decisions import lessons, teaching
from decisions.database import in_db_thread
from decisions.features import builtin_model
from decisions.limits import passes_for
from decisions.questions import Answer
from decisions.teaching import FeatureSource, Taught, Trial

SECONDS_BETWEEN_REPORTS = 0.5
# Each may cost a pass.
MOST_COMPARED, COMPARED_AT_ONCE = 200, 8
ONLY_SHIPPED = "It has only the examples that come with Meshsite. Label some of its decisions in Review first."
NO_EXAMPLES = "It has no examples yet."


@dataclass
class Reporter:
    """Writes progress to the teaching's row, and raises Superseded once it has been cancelled."""

    lease: Lease[Teaching]
    stage: str = ""
    written_at: float = 0

    async def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        if stage != self.stage or time.monotonic() - self.written_at >= SECONDS_BETWEEN_REPORTS:
            await in_db_thread(self.lease.set)(status=Teaching.Status.RUNNING, stage=stage, done=done, total=total)
            self.stage, self.written_at = stage, time.monotonic()


async def teach_from_examples(lease: Lease[Teaching]) -> None:
    report = Reporter(lease)
    await report("Gathering the examples")
    if (teachable := await in_db_thread(find_teachable)(lease.row.key)) is None:
        return await in_db_thread(lease.fail)("Its decision has been deleted.")
    examples = await in_db_thread(examples_of)(teachable)
    results = {
        name: Taught("too_few", ONLY_SHIPPED if labels_by_source(examples, name) else NO_EXAMPLES, 0)
        for name in teachable.questions
    }
    trials: dict[str, dict[str, Any]] = {}
    if own := {example.name for example in examples if not example.shipped}:
        await report("Waiting for the built-in model")
        model, states = await builtin_model(wait=True), _by_source(examples)
        results |= await teaching.teach(
            {name: question for name, question in teachable.questions.items() if name in own},
            [_as_one(each) for each in states],
            model,
            report,
            any_wording=teachable.any_wording,
            any_options=teachable.any_options,
        )
        for name, in_use in (await in_db_thread(lessons_in_use)(teachable)).items():
            if results[name].lesson and (after := results[name].after) and not in_use.stale:
                answered = {position: states[position][name] for position in after.answers}
                trials[name] = await _against(in_use, after, answered, model, report)
    return await in_db_thread(_save)(lease, teachable, examples, results, trials)


def _by_source(examples: Sequence[Example]) -> list[dict[str, Example]]:
    """Groups the examples that are about one state, each group by question id."""
    groups: dict[str, dict[str, Example]] = {}
    for example in examples:
        groups.setdefault(example.source, {})[example.name] = example
    return list(groups.values())


def _as_one(group: dict[str, Example]) -> teaching.Example:
    labels = {name: example.option for name, example in group.items()}
    questions = {name: example.question for name, example in group.items()}
    return teaching.Example(next(iter(group.values())).state, labels, questions)


async def _against(
    in_use: InUse, after: Trial, answered: dict[int, Example], model: FeatureSource, report: Reporter
) -> dict[str, Any]:
    """Tries the lesson in use on examples that are new to it, and returns that beside `after` on the same ones."""
    seen = in_use.taught.fitted if in_use.taught else {}
    new = [position for position, each in answered.items() if not each.shipped and each.source not in seen]
    if not new or (old := await in_db_thread(lessons.load)(in_use.digest)) is None:
        return {}
    # A lesson's weights fit only the model that it was taught on, and the database may not yet know which one runs.
    if old.why_stale(answered[new[0]].question, await model.identity()):
        return {}
    count = min(len(new), MOST_COMPARED)
    chosen = [new[index * len(new) // count] for index in range(count)]
    answers, seconds = {}, []
    passes = {"embedding": 0, "hidden": 1}.get(old.kind, passes_for(answered[chosen[0]].question))
    for start in range(0, count, COMPARED_AT_ONCE):
        await report("Trying the lesson that is in use", start, count)
        batch = {position: answered[position] for position in chosen[start : start + COMPARED_AT_ONCE]}
        cases = [(each.state, each.question) for each in batch.values()]
        found = await model.features(cases, untaught=old.uses_untaught, hidden=old.kind == "hidden")
        for (position, each), features in zip(batch.items(), found, strict=True):
            answers[position] = Answer.likeliest(old.probabilities(features, each.question.option_names))
            seconds.append(features.seconds_to_embed + passes * features.seconds_a_pass)
    trial = Trial(old.kind, answers, after.labels, passes, median(seconds))
    return {IN_USE: stored_trial(trial), AGAINST_IN_USE: stored_trial(after, chosen)}


def _save(
    lease: Lease[Teaching],
    teachable: Teachable,
    examples: Sequence[Example],
    results: dict[str, Taught],
    against_in_use: dict[str, dict[str, Any]],
) -> None:
    with lease.commit() as row:
        for name, result in results.items():
            used = [example for example in examples if example.name == name]
            trials = {BEFORE: result.before, AFTER: result.after}
            TaughtQuestion.objects.create(
                teaching=row,
                name=name,
                fingerprint=fingerprint(name, teachable.questions[name]),
                outcome=result.outcome,
                note=result.note,
                digest=lessons.save(result.lesson) if result.lesson else "",
                examples=len(used),
                shipped_examples=sum(example.shipped for example in used),
                accuracy_before=result.before.accuracy if result.before else None,
                accuracy_after=result.after.accuracy if result.after else None,
                fitted=labels_by_source(used, name),
                calls=sorted({example.call_id for example in used if example.call_id}),
                trials={key: stored_trial(each) for key, each in trials.items() if each} | against_in_use.get(name, {}),
            )
        row.set_status(Teaching.Status.FINISHED)
        row.stage, row.finished_at = "", timezone.now()

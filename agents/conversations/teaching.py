"""Offers each purpose to Teach. Its examples are its tuning cases, and then the labels that people gave in Review."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from django.urls import reverse

from agents.conversations.purposes import Purpose
from agents.conversations.purposes.shipped import shipped_lessons
from agents.conversations.purposes.thresholds import threshold_of
from agents.conversations.tuning import tuning_examples
from agents.subjects import Example, Labelled, Teachable


def teachable_of(purpose: Purpose) -> Teachable:
    return Teachable(
        key=purpose.name,
        title=purpose.title,
        url=reverse("review-calibration", args=[purpose.name]),
        questions=purpose.standard_questions,
        examples=partial(_examples, purpose),
        examples_url=reverse("review-queue", args=[purpose.name], query={"lane": "teach"}),
        thresholds=dict.fromkeys(purpose.standard_questions, threshold_of(purpose.name)),
        shipped=shipped_lessons(purpose.name),
        any_wording=purpose.any_wording,
        any_options=purpose.any_options,
    )


def _examples(purpose: Purpose, labels: Iterable[Labelled]) -> Iterator[Example]:
    for number, case in enumerate(tuning_examples(purpose), 1):
        yield Example(f"shipped {number}", case.name, case.state, case.question, case.option, shipped=True)
    for label in labels:
        if example := _from_label(purpose, label):
            yield example


def _from_label(purpose: Purpose, label: Labelled) -> Example | None:
    """Returns None if the call's text is gone, or if an upgrade has taken away its question or the chosen option."""
    asked, verdict = label.asked(), label.verdict
    name = purpose.taught_as(verdict.question)
    if not (asked and verdict.question in asked.questions and name in purpose.standard_questions):
        return None
    varies = purpose.any_wording or purpose.any_options
    question = replace(asked.questions[verdict.question], lesson="") if varies else purpose.standard_questions[name]
    if label.option not in question.option_names:
        return None
    source = f"call {verdict.call_id} {verdict.question}"
    return Example(source, name, asked.state, question, label.option, call_id=verdict.call_id)

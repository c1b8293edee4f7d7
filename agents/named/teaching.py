"""Offers a named decision to Teach: its current questions, and its examples."""

import re
from collections.abc import Iterator

from django.urls import reverse

from agents.named.examples.store import usable_labels
from agents.named.models import NamedDecision
from agents.subjects import Example, Teachable
from decisions.questions import Questions

KEY = re.compile(r"decision-([1-9][0-9]{0,17})")


def teachable_with_key(key: str) -> Teachable | None:
    match = KEY.fullmatch(key)
    decision = NamedDecision.objects.filter(pk=match[1]).select_related("agent").first() if match else None
    return teachable_of(decision) if decision else None


def teachable_of(decision: NamedDecision) -> Teachable:
    version, address = decision.current, [decision.agent.slug, decision.name]
    return Teachable(
        key=decision.lesson_key,
        title=decision.name,
        url=decision.get_absolute_url(),
        questions=version.questions,
        # Review's labels are among its examples already.
        examples=lambda labelled: _examples(decision, version.questions),
        examples_url=reverse("named:examples", args=address),
        thresholds=version.thresholds,
        agent=decision.agent,
        teach_url=reverse("teach-decision", args=address),
    )


def _examples(decision: NamedDecision, questions: Questions) -> Iterator[Example]:
    for example in decision.examples.order_by("pk").only("decision", "text", "structured", "digest", "labels"):
        state = example.state
        for name, option in usable_labels(example.labels, questions).items():
            yield Example(example.digest, name, state, questions[name], option)

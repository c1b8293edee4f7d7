"""Chooses the examples that a measurement will ask about, and forecasts what that will take."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from agents.finders.estimates import SECONDS_PER_PASS
from agents.named.examples.store import usable_labels
from agents.named.measuring.fitted import fitted_texts, gist
from agents.named.models import Example, NamedDecision, Version
from agents.teaching import lessons_for
from decisions import spending
from decisions.attempt import encode_for
from decisions.database import wait_for
from decisions.limits import passes_for
from decisions.routing import Route, destination_of, route_for

MAX_EXAMPLES = 20_000


class CannotMeasure(Exception):
    """There is nothing to ask, or the route would refuse it. The message says which."""


class Chosen(NamedTuple):
    """An example, and those of its labels that will count."""

    example: Example
    labels: dict[str, str]


@dataclass(frozen=True)
class Plan:
    """What a measurement would ask. `fitted` counts, by question, the examples that its lesson keeps out."""

    version: Version
    route: Route
    lessons: dict[str, str]
    chosen: list[Chosen]
    available: int
    fitted: dict[str, int]

    @cached_property
    def costs(self) -> tuple[Decimal, Decimal] | tuple[None, None]:
        """The likely cost, and the highest."""
        questions = len(encode_for(self.route, "", self.version.questions))
        size = sum(questions + len(each.example.text.encode()) for each in self.chosen)
        return spending.likely_and_highest_cost(self.route, len(self.chosen), size)

    @property
    def passes(self) -> int:
        """The most that the built-in model can need. A lesson may need none."""
        return len(self.chosen) * sum(map(passes_for, self.version.questions.values())) if self.route.builtin else 0

    @property
    def seconds(self) -> float:
        return self.passes * SECONDS_PER_PASS

    @property
    def digest(self) -> str:
        """Changes with anything that a person agrees to when they start it."""
        agreed = [destination_of(self.route), self.version.wording, self.lessons, len(self.chosen)]
        return hashlib.sha256(repr(agreed).encode()).hexdigest()


def current_route(decision: NamedDecision) -> Route:
    """Returns the route of the decision's agent, for a view. Raises DecisionError."""
    asker = decision.agent.asker
    return wait_for(lambda: route_for(asker, patient=True))


def applied_lessons(version: Version, route: Route) -> dict[str, str]:
    return lessons_for(route, version.decision.lesson_key, version.questions)


def plan_for(version: Version, route: Route, count: int | None = None, examples: list[Example] | None = None) -> Plan:
    """
    Plans to ask about `count` of the decision's examples, or of the unsaved `examples`. Raises CannotMeasure.

    They go in the order of their digests, so that a part, or a measurement that was stopped, is a fair sample.
    """
    questions, lessons = version.questions, applied_lessons(version, route)
    if objection := route.limits.objection(questions, len(encode_for(route, "", questions))):
        raise CannotMeasure(objection)
    seen, fitted, fair = fitted_texts(version.decision, lessons), Counter[str](), []
    for example in version.decision.examples.all() if examples is None else examples:
        labels = usable_labels(example.labels, questions)
        taught = [name for name in seen if name in labels and gist(example.text) in seen[name]]
        fitted.update(taught)
        if counting := {name: option for name, option in labels.items() if name not in taught}:
            fair.append(Chosen(example, counting))
    if fitted and not fair:
        raise CannotMeasure(
            "The applied lesson was fitted on every example, so none is a fair test of it. The lesson's own page has "
            "figures from examples that were held out. Examples that you add from now on can be measured."
        )
    if not fair:
        raise CannotMeasure(f"No example has a label that version {version.number} can be measured on. Add some.")
    fair.sort(key=lambda each: each.example.digest)
    return Plan(version, route, lessons, fair[: min(count or MAX_EXAMPLES, MAX_EXAMPLES)], len(fair), dict(fitted))

"""Adds, corrects and deletes examples. The caller checks access."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.models import Event
from agents.named.examples.files import Draft
from agents.named.models import Example, ExampleSource, MeasuredExample, Measurement, NamedDecision
from decisions.maintenance import remove_bodies
from decisions.models import Call
from decisions.questions import Questions, Readable

BATCH = 2000

Examples = QuerySet[Example]


class Labelled(NamedTuple):
    """An example's label for one question."""

    id: int
    digest: str
    state: Readable
    option: str


class Added(NamedTuple):
    """What came of some drafts. One whose state was there already changed that example's labels, or nothing."""

    added: int
    updated: int
    unchanged: int


@dataclass(frozen=True)
class Tally:
    """How many examples have each label. `stranded` labels name a question or option that the questions lack."""

    usable: dict[str, dict[str, int]]
    stranded: dict[tuple[str, str], int]


def labelled(decision: NamedDecision, question: str) -> list[Labelled]:
    """Returns the examples that are labelled with one of the question's current options, oldest first."""
    asked = decision.current.questions.get(question)
    options = set(asked.option_names if asked else ())
    examples = decision.examples.filter(labels__has_key=question).order_by("pk")
    return [
        Labelled(each.pk, each.digest, each.state, each.labels[question])
        for each in examples
        if each.labels[question] in options
    ]


def usable_labels(labels: Mapping[str, str], questions: Questions) -> dict[str, str]:
    return {name: labels[name] for name, question in questions.items() if labels.get(name) in question.option_names}


def tally(decision: NamedDecision, questions: Questions) -> Tally:
    counts = Counter(pair for labels in decision.examples.values_list("labels", flat=True) for pair in labels.items())
    usable = {
        name: {option: counts.pop((name, option), 0) for option in question.option_names}
        for name, question in questions.items()
    }
    return Tally(usable, dict(sorted(counts.items())))


def matching(
    decision: NamedDecision, *, search: str = "", question: str = "", option: str = "", source: str = ""
) -> Examples:
    """Returns the examples that pass every filter that is given, newest first."""
    examples = decision.examples.order_by("-pk")
    if search:
        in_json = json.dumps(search, ensure_ascii=False)[1:-1]
        examples = examples.filter(Q(text__icontains=search) | Q(structured=True, text__icontains=in_json))
    if question:
        examples = examples.filter(Q(labels__contains={question: option}) if option else Q(labels__has_key=question))
    return examples.filter(source=source) if source else examples


def log_reading(decision: NamedDecision, examples: Iterable[Example], *, by: User, through: str) -> None:
    """Logs that someone was shown examples which were taken from calls, as reading those calls' bodies would be."""
    from_calls = decision.examples.filter(pk__in=[each.pk for each in examples], calls__isnull=False).distinct()
    if count := from_calls.count():
        detail = f"{decision}: {count:,} taken from calls, through {through}"
        Event.log(by, "read examples", detail, agent=decision.agent)


@transaction.atomic
def add(decision: NamedDecision, drafts: Sequence[Draft], *, source: ExampleSource, by: User | None) -> Added:
    """Stores examples, and logs that. A state that the decision has already keeps its labels for other questions."""
    added = put(decision, drafts, source=source, author=by.get_username() if by else "")
    if added.added or added.updated:
        detail = f"{decision}: {added.added:,} new and {added.updated:,} relabelled, from {source.label.lower()}"
        Event.log(by, "added examples", detail, agent=decision.agent)
    return added


@transaction.atomic
def put(decision: NamedDecision, drafts: Sequence[Draft], *, source: ExampleSource, author: str) -> Added:
    """Like `add`, and logs nothing."""
    lock(decision)
    given: dict[str, Example] = {}
    for state, labels in drafts:
        example = Example.of(state, decision=decision, labels={}, source=source, updated_by=author)
        given.setdefault(example.digest, example).labels.update(labels)
    stored = dict(decision.examples.filter(digest__in=given).values_list("digest", "labels"))
    for digest, labels in stored.items():
        given[digest].labels = labels | given[digest].labels
    changed = [example for digest, example in given.items() if example.labels != stored.get(digest)]
    Example.objects.bulk_create(
        changed,
        batch_size=BATCH,
        update_conflicts=True,
        unique_fields=["decision", "digest"],
        update_fields=["labels", "source", "updated_by", "updated_at"],
    )
    added = len(given) - len(stored)
    return Added(added, len(changed) - added, len(drafts) - len(changed))


def locked(decision: NamedDecision, **filters: Any) -> Examples:
    """Returns examples that nobody else can change until the caller's transaction ends."""
    lock(decision)
    return decision.examples.filter(**filters)


@transaction.atomic
def correct(example: Example, labels: Mapping[str, str | None], *, by: User) -> None:
    """Changes the labels of an example from `locked`, and logs that. None takes a label off."""
    wanted = {name: option for name, option in (example.labels | labels).items() if option is not None}
    if wanted != example.labels:
        example.labels, example.source, example.updated_by = wanted, ExampleSource.CORRECTION, by.get_username()
        example.save(update_fields=["labels", "source", "updated_by", "updated_at"])
        Event.log(by, "corrected an example", f"{example.decision}: example {example.pk}", agent=example.decision.agent)


@transaction.atomic
def relabel(decision: NamedDecision, moves: Mapping[tuple[str, str], tuple[str, str]], *, by: User) -> int:
    """
    Replaces each label, a question and an option, with another on every example, and returns how many changed.
    An example that has a label for the new question already keeps that one.
    """
    questions, changed = decision.current.questions, []
    for example in locked(decision).defer("text"):
        moving = [label for label in example.labels.items() if label in moves]
        staying = {name: option for name, option in example.labels.items() if (name, option) not in moves}
        if moving:
            example.labels = staying | dict(moves[label] for label in moving) | usable_labels(staying, questions)
            changed.append(example)
    # One statement for each set of labels, of which there are few.
    groups: dict[str, list[int]] = {}
    for example in changed:
        groups.setdefault(json.dumps(example.labels), []).append(example.pk)
    for labels, ids in groups.items():
        Example.objects.filter(pk__in=ids).update(labels=json.loads(labels))
    if changed:
        Event.log(by, "relabelled examples", f"{decision}: {len(changed):,}", agent=decision.agent)
    return len(changed)


@transaction.atomic
def delete(decision: NamedDecision, examples: Examples, *, by: User) -> int:
    """Deletes examples, logs that, and returns how many there were."""
    lock(decision)
    if count := erase(examples):
        Event.log(by, "deleted examples", f"{decision}: {count:,}", agent=decision.agent)
    return count


@transaction.atomic
def erase(examples: Examples) -> int:
    """Deletes examples, with the copies of their text that Measure put on the ledger. Returns how many there were."""
    ids = list(examples.values_list("pk", flat=True))
    measured = MeasuredExample.objects.filter(example__in=ids)
    measurements = list(measured.values_list("measurement", flat=True).distinct())
    Example.objects.filter(pk__in=ids).only("pk").delete()
    remove_spare_bodies(measurements)
    return len(ids)


def remove_spare_bodies(measurements: Iterable[int]) -> None:
    """Removes the bodies of these measurements' calls, except the latest about each example that still exists."""
    wanted = MeasuredExample.objects.filter(call=OuterRef("pk"), example__isnull=False)
    calls = Call.objects.filter(cause_kind=Measurement.CAUSE_KIND, cause_id__in=measurements, pruned_at=None)
    remove_bodies(calls.filter(~Exists(wanted)))


def erase_with_calls(call_ids: Sequence[int], **signal: Any) -> None:
    """Deletes the examples that were taken from these calls, whose text someone has deleted."""
    examples = Example.objects.filter(calls__in=call_ids).distinct()
    for decision in NamedDecision.objects.filter(pk__in=examples.values("decision")).order_by("pk"):
        lock(decision)
        erase(examples.filter(decision=decision))


def remove_measured_bodies(instance: Measurement, **signal: Any) -> None:
    """Removes the copies of examples that a measurement made, as it is deleted with its decision."""
    remove_bodies(instance.calls())


def lock(decision: NamedDecision) -> None:
    """Makes others wait to change the decision or its examples, until the caller's transaction ends."""
    list(NamedDecision.objects.select_for_update(no_key=True).filter(pk=decision.pk).values("pk"))

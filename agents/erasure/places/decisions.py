"""Named decisions with their examples, and the lessons that have been taught."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse

from agents.background.models import WrongStatus
from agents.erasure.matching import Hit, Needle
from agents.erasure.places.base import Location, RowPlace, Source, counted
from agents.erasure.redacting import Eraser
from agents.finders.reading_process import ReadingProcess
from agents.named.examples import store
from agents.named.models import Example, MeasuredExample, Measurement, NamedDecision, Version
from agents.review.lessons import deleting
from agents.review.lessons.models import TaughtQuestion, Teaching
from decisions.builtin.lesson import Lesson
from decisions.models import StoredLesson
from decisions.providers.strict_json import encode
from decisions.questions import Choice


def within_decision(decision_id: int) -> str:
    return f"Decision {decision_id}"


class Examples(RowPlace[Example]):
    name = "example"
    title = "Examples"
    effect = "The example is deleted, and a lesson that was taught from it asks to be taught again."
    model, related = Example, ("decision__agent",)
    sources = (Source(Example, ("text",), at_once=100),)

    def location(self, row: Example) -> Location:
        label, within = f"{row} of {row.decision}", within_decision(row.decision_id)
        return Location(label, row.get_absolute_url(), within, row.decision.agent, row.updated_at)

    def goes_with(self, key: str) -> list[str]:
        copies = MeasuredExample.objects.filter(example=int(key), call__isnull=False, call__pruned_at=None)
        return [f"the bodies of {some} that measured it" for some in counted(copies.count(), "call")]

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for decision in NamedDecision.objects.filter(pk__in=self.rows(keys).values("decision")).order_by("pk"):
            store.erase(store.locked(decision, pk__in=keys))


class Decisions(RowPlace[NamedDecision]):
    name = "decision"
    title = "Named decisions’ questions and options"
    effect = (
        "The searched text is replaced in every version and in the examples’ labels, and an option named with it "
        "loses its description. Programs get the new name from then on, and the decision’s lessons go stale."
    )
    model, related = NamedDecision, ("agent",)
    sources = (
        Source(Version, ("questions_json",), "decision", at_once=20),
        Source(Example, ("labels",), "decision"),
        Source(MeasuredExample, ("labels",), "measurement__version__decision"),
    )
    copies = {Version: ("thresholds",), Measurement: ("lessons", "fitted"), MeasuredExample: ("answers",)}

    def location(self, row: NamedDecision) -> Location:
        return Location(row.name, row.get_absolute_url(), within_decision(row.pk), row.agent, row.created_at)

    def goes_with(self, key: str) -> list[str]:
        return [
            f"the rest of {str(work).lower()}, which is under way" for one in self.rows([key]) for work in _work(one)
        ]

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for decision in self.locked(keys):
            # They hold the old names in memory, and would store them again.
            for work in _work(decision):
                with suppress(WrongStatus):
                    work.cancel()
            _rename(decision, eraser)


def _work(decision: NamedDecision) -> list[Measurement | Teaching]:
    measuring = Measurement.objects.filter(Measurement.UNFINISHED, version__decision=decision)
    return [*measuring, *Teaching.objects.filter(Teaching.UNFINISHED, key=decision.lesson_key)]


def _rename(decision: NamedDecision, eraser: Eraser) -> None:
    """Gives each question and option the same new name everywhere. Their positions, which the ledger holds, stay."""
    versions = list(decision.versions.order_by("number"))
    measurements = Measurement.objects.filter(version__decision=decision)
    items = MeasuredExample.objects.filter(measurement__in=measurements)
    labels = [each for rows in (decision.examples.all(), items) for each in _different(rows, "labels")]
    asked = [question for version in versions for question in version.questions.values()]
    ids = eraser.new_names(name for version in versions for name in version.questions)
    options = eraser.new_names(
        [
            *(option for question in asked if isinstance(question, Choice) for option in question.options),
            *(option for each in labels for option in each.values()),
        ]
    )

    def by_id(values: Mapping[str, Any]) -> dict[str, Any]:
        return {ids.get(name, name): value for name, value in values.items()}

    for version in versions:
        document = {name: _redacted(question, options, eraser) for name, question in version.document.items()}
        version.questions_json, version.thresholds = encode(by_id(document)).decode(), by_id(version.thresholds)
        version.save(update_fields=["questions_json", "thresholds"])
    for old in labels:
        if (new := by_id({name: options.get(option, option) for name, option in old.items()})) != old:
            decision.examples.filter(labels=old).update(labels=new)
            items.filter(labels=old).update(labels=new)
    for item in items.exclude(answers={}).only("answers").iterator(store.BATCH):
        answers = by_id({name: [options.get(choice, choice), p] for name, (choice, p) in item.answers.items()})
        if answers != item.answers:
            items.filter(pk=item.pk).update(answers=answers)
    for pk, lessons, fitted in measurements.values_list("pk", "lessons", "fitted"):
        measurements.filter(pk=pk).update(lessons=by_id(lessons), fitted=by_id(fitted))


def _different(rows: QuerySet[Any], column: str) -> list[Any]:
    return sorted(rows.order_by().values_list(column, flat=True).distinct(), key=json.dumps)


def _redacted(question: dict[str, Any], options: Mapping[str, str], eraser: Eraser) -> dict[str, Any]:
    """Redacts a question in System One's format, and leaves that format's own words."""
    redacted = {part: eraser.redact(value, keys=True) for part, value in question.items()} | {"type": question["type"]}
    if isinstance(criteria := question.get("criteria"), dict):
        renamed = options if question["type"] == Choice.kind else {}
        redacted["criteria"] = {
            renamed.get(name, name): None if name in renamed else eraser.redact(meaning, keys=True)
            for name, meaning in criteria.items()
        }
    return redacted


class LessonContents(Source):
    """Stored lessons, which are numbers and the names of options."""

    def find(self, needle: Needle, values: Sequence[Any], process: ReadingProcess | None = None) -> Hit | None:
        return super().find(needle, [list(Lesson.from_bytes(bytes(values[0])).options)])

    def keys_of(self, pks: Iterable[Any]) -> Iterable[tuple[Any, Any]]:
        return TaughtQuestion.objects.filter(digest__in=pks).values_list("digest", "teaching")


class Lessons(RowPlace[Teaching]):
    name = "lesson"
    title = "Lessons that name an option"
    effect = "The lesson is deleted, even if it is in use. Its decision is answered untaught until it is taught again."
    model, related = Teaching, ("agent",)
    taught = Source(TaughtQuestion, ("name", "note", "fitted", "trials"), "teaching", at_once=10)
    sources = (taught, LessonContents(StoredLesson, ("content",), None, at_once=10))

    def location(self, row: Teaching) -> Location:
        return Location(str(row), reverse("lesson", args=[row.pk]), "", row.agent, row.created_at)

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        for teaching in self.rows(keys):
            deleting.erase(teaching)

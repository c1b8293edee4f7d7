"""
Puts lessons on the calls that a replay asks of the built-in model: the one on trial, or else those that are applied.

A lesson has seen the answers to what it was fitted on, so such calls are passed over and count in no figure.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import Exists, OuterRef, QuerySet
from django.http import Http404

from agents.models import Agent
from agents.named.measuring.fitted import gist
from agents.named.models import Example
from agents.review.copies import asked_in
from agents.review.lessons.models import TaughtQuestion, Teaching
from agents.review.lessons.state import lessons_in_use, question_is_stale, why_stale
from agents.review.lessons.teachables import examples_of
from agents.review.replays.sources import lesson_id
from agents.review.subjects import KINDS, all_subjects, kind_or_404, texts_of
from agents.subjects import Subject, Teachable
from decisions.errors import NoRoute
from decisions.ledger import recorded_answers
from decisions.models import Call, Verdict
from decisions.questions import Asked, Readable

MOST_OFFERED = 20


def teachable_to_try(key: str) -> Teachable | None:
    """Returns the teachable with this key, unless its lessons cannot be put on a recorded call."""
    return next(filter(None, (kind.teachable(key) for kind in KINDS if kind.replays_with_lessons)), None)


def lessons_to_try(agents: QuerySet[Agent], wanted: str = "") -> dict[str, str]:
    """Returns the label of each of the latest lessons that these agents could use, and of the `wanted`, by source."""
    made = TaughtQuestion.objects.filter(teaching=OuterRef("pk")).exclude(digest="")
    finished = Teaching.objects.filter(Exists(made), status=Teaching.Status.FINISHED)
    visible = finished.filter(agent__in=agents) | finished.filter(agent=None)
    offered = [*visible[:MOST_OFFERED], *visible.filter(pk=lesson_id(wanted) or 0)]
    teachables = {key: teachable_to_try(key) for key in {teaching.key for teaching in offered}}
    return {
        f"lesson-{teaching.pk}": f"Built-in model with lesson {teaching.pk}, of {teachable.title}"
        for teaching in offered
        if (teachable := teachables[teaching.key])
    }


@dataclass
class _Taught:
    """The lessons for one decision's questions, with the rows that say what they were fitted on."""

    teachable: Teachable
    digests: dict[str, str]
    rows: list[TaughtQuestion]

    @cached_property
    def calls(self) -> set[int]:
        return {call for row in self.rows for call in row.calls}

    @cached_property
    def sources(self) -> set[str]:
        return {source for row in self.rows for source in row.fitted}

    @cached_property
    def texts(self) -> set[str]:
        """The gist of each example's state, and of the text that each label among them was about."""
        if not self.rows:
            return set()
        states = {_gist(example.state) for example in examples_of(self.teachable) if example.source in self.sources}
        labelled = Verdict.objects.filter(call__in=self.calls, labels__subject=self.teachable.key).distinct()
        return states | set(map(gist, texts_of(list(labelled.select_related("call"))).values()))


class Lessons:
    """Says, for recorded calls, which lessons the built-in model should use. It remembers what it has looked up."""

    def __init__(self, on_trial: Teaching | None = None) -> None:
        self.on_trial = on_trial
        self._filed: dict[tuple[object, ...], tuple[str, str]] = {}
        self._names: dict[tuple[object, ...], str] = {}
        self._taught: dict[str, _Taught | None] = {}

    @cached_property
    def _subjects(self) -> dict[str, Subject]:
        return all_subjects()

    def calls_for_trial(self, calls: QuerySet[Call], agent: Agent) -> QuerySet[Call]:
        """Narrows calls to those that asked the questions of the lesson on trial, as they are worded now."""
        agents = Agent.objects.filter(pk=agent.pk)
        for subject in self._subjects.values():
            if self.on_trial and _teach_key(subject) == self.on_trial.key and not subject.retired:
                calls = calls.filter(Exists(subject.verdicts(agents).filter(call=OuterRef("pk"))))
        return calls

    @classmethod
    def for_source(cls, source: str) -> "Lessons":
        """Raises NoRoute if the source is a lesson that could not answer now."""
        if (pk := lesson_id(source)) is None:
            return cls()
        teaching = Teaching.objects.filter(pk=pk).first()
        if problem := why_stale(teaching) if teaching else "The lesson has been deleted.":
            raise NoRoute(problem)
        return cls(teaching)

    def put_on(self, call: Call, asked: Asked) -> Asked:
        """Returns a call's request with these lessons in place of any that it had."""
        names, questions = dict(zip(recorded_answers(call), asked.questions, strict=False)), dict(asked.questions)
        for verdict, taught in self._taught_verdicts(call):
            for question in kind_or_404(verdict).questions_behind(verdict):
                digest = taught.digests.get(self._taught_as(verdict, question), "")
                questions[names[question]] = replace(questions[names[question]], lesson=digest)
        return Asked(asked.state, questions)

    def have_seen(self, call: Call) -> bool:
        """Says whether a lesson for the call was fitted on it, or on the same text but for case and punctuation."""
        fitted = [(verdict, taught) for verdict, taught in self._taught_verdicts(call) if taught.rows]
        if not fitted or (asked := asked_in(call)) is None:
            return False
        taught = fitted[0][1]
        if call.pk in taught.calls:
            return True
        texts = {_gist(asked.state), *map(gist, texts_of([verdict for verdict, _ in fitted]).values())}
        # The digest still finds an example that has been deleted since.
        return not texts.isdisjoint(taught.texts) or Example.of(asked.state).digest in taught.sources

    def _taught_verdicts(self, call: Call) -> Iterator[tuple[Verdict, _Taught]]:
        for verdict in call.verdicts.all():
            key, wording = self._filed_under(verdict)
            subject = self._subjects.get(key)
            if subject and subject.wording == wording and (taught := self._taught_under(_teach_key(subject))):
                yield verdict, taught

    def _filed_under(self, verdict: Verdict) -> tuple[str, str]:
        call = verdict.call
        alike = (call.purpose, call.version_id, call.cause_kind, call.cause_id, verdict.question)
        if alike not in self._filed:
            self._filed[alike] = "", ""
            with suppress(Http404):
                self._filed[alike] = kind_or_404(verdict).filed_under(verdict)
        return self._filed[alike]

    def _taught_as(self, verdict: Verdict, question: str) -> str:
        alike = (verdict.call.purpose, verdict.call.version_id, verdict.call.cause_id, question)
        if alike not in self._names:
            self._names[alike] = kind_or_404(verdict).taught_as(verdict.call, question)
        return self._names[alike]

    def _taught_under(self, key: str) -> _Taught | None:
        if key not in self._taught:
            teachable = teachable_to_try(key)
            self._taught[key] = self._look_up(teachable) if teachable else None
        return self._taught[key]

    def _look_up(self, teachable: Teachable) -> _Taught:
        """A question that the lesson on trial left alone keeps the lesson that it has."""
        in_use = {name: each for name, each in lessons_in_use(teachable).items() if not each.stale}
        digests = {name: each.digest for name, each in in_use.items()}
        rows = {name: each.taught for name, each in in_use.items() if each.taught}
        if self.on_trial and self.on_trial.key == teachable.key:
            for row in self.on_trial.questions.exclude(digest="").defer("trials"):
                if not question_is_stale(row, teachable):
                    digests[row.name], rows[row.name] = row.digest, row
        return _Taught(teachable, digests, list(rows.values()))


def _teach_key(subject: Subject) -> str:
    return subject.teach_key or subject.key


def _gist(state: Readable) -> str:
    return gist(state if isinstance(state, str) else json.dumps(state, ensure_ascii=False))

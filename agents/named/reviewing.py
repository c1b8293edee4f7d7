"""Offers named decisions to Review. Each question is a subject, and a label on it becomes an example."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce
from operator import or_

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import Http404
from django.utils.text import Truncator

from agents.named.definitions import set_threshold
from agents.named.models import NamedDecision, ReportedOutcome, Version
from agents.named.outcomes import current_outcomes, reviewed
from agents.named.teaching import teachable_with_key
from agents.subjects import Card, Conclusion, DecisionKind, Subject, Teachable, Wording
from decisions.models import Call, Verdict
from decisions.questions import Answer, least_probability

KEY = re.compile(r"decision-([0-9]{1,18})-[0-9]+")
LONGEST_SUMMARY = 200


class NamedDecisions(DecisionKind):
    def subjects(self) -> list[Subject]:
        decisions = NamedDecision.objects.select_related("agent").prefetch_related("versions")
        return [subject for decision in decisions for subject in subjects_by_question(decision).values()]

    def subject(self, key: str) -> Subject | None:
        match = KEY.fullmatch(key)
        decision = NamedDecision.objects.filter(pk=match[1]).first() if match else None
        subjects = subjects_by_question(decision).values() if decision else ()
        return next((subject for subject in subjects if subject.key == key), None)

    def teachable(self, key: str) -> Teachable | None:
        return teachable_with_key(key)

    def reviews(self, call: Call, question: str) -> bool:
        return call.version_id is not None

    def card(self, call: Call, question: str, as_asked: Card | None) -> Card | None:
        return as_asked

    def compare(self, verdict: Verdict, replayed: list[Answer]) -> tuple[Conclusion, Conclusion]:
        (new,) = replayed
        recorded = Conclusion(verdict.choice or None, verdict.probability, verdict.accepted)
        return recorded, Conclusion(new.choice, new.probability, new.reaches(verdict.threshold))

    def filed_under(self, verdict: Verdict) -> tuple[str, str]:
        version = _version_of(verdict.call)
        question = version.names.question(verdict.question)
        return subjects_by_question(version.decision)[question].key, _digest(version, question)

    def taught_as(self, call: Call, question: str) -> str:
        return _version_of(call).names.question(question)

    def labelled(self, verdict: Verdict, option: str, by: User) -> None:
        names = _version_of(verdict.call).names
        reviewed(verdict.call, names.question(verdict.question), names.option(verdict.question, option) or None, by=by)


def subjects_by_question(decision: NamedDecision) -> dict[str, Subject]:
    """
    Returns a subject for each question that any version has asked. Its key holds the question's place in the order in
    which they first appeared, since labels are kept for good and the question's id is someone's word.
    """
    versions = sorted(decision.versions.all(), key=lambda version: version.number)
    asking = defaultdict[str, list[Version]](list)
    for version in versions:
        for question in version.questions:
            asking[question].append(version)
    return {
        question: _subject(decision, f"decision-{decision.pk}-{place}", question, asked_by, versions[-1])
        for place, (question, asked_by) in enumerate(asking.items(), 1)
    }


def _subject(decision: NamedDecision, key: str, question: str, asked_by: list[Version], current: Version) -> Subject:
    last, alike = asked_by[-1], defaultdict[str, list[Version]](list)
    for version in reversed(asked_by):
        alike[_digest(version, question)].append(version)
    wordings = tuple(_wording(digest, question, versions) for digest, versions in alike.items())
    asked = last.questions[question]
    return Subject(
        key=key,
        title=f"{decision.name}: {question}",
        decides=_summary(asked.instructions),
        threshold=last.threshold(question),
        set_threshold=partial(_set_threshold, decision, question),
        cautious_path="left for a person",
        purpose=decision.name,
        acting=~Q(choice=""),
        only=wordings[0].only,
        wording=wordings[0].digest,
        wordings=wordings,
        badge=decision.agent.name if last is current else f"{decision.agent.name}, no longer asked",
        applies_to="new calls",
        lowest_threshold=least_probability(len(asked.option_names)),
        agent=decision.agent,
        url=decision.get_absolute_url(),
        teach_key=decision.lesson_key,
        waits=True,
        retired=last is not current,
        outcomes=_outcomes,
        has_outcome=Q(Exists(_outcomes_of_verdict(ReportedOutcome.objects.all()))),
    )


def _wording(digest: str, question: str, versions: Sequence[Version]) -> Wording:
    """`versions` all put the question alike, though not always in the same place among their questions."""
    by_place = defaultdict[str, list[int]](list)
    for version in versions:
        by_place[version.position(question)].append(version.pk)
    options = versions[0].questions[question].option_names
    return Wording(
        digest=digest,
        title=_numbered(sorted(version.number for version in versions)),
        calls=Q(version_id__in=[version.pk for version in versions]),
        only=reduce(or_, (Q(question=place, call__version_id__in=ids) for place, ids in by_place.items())),
        names={versions[0].position(question, option): option for option in options},
    )


def _numbered(numbers: Sequence[int]) -> str:
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"Versions {numbers[0]} to {numbers[-1]}"
    return f"Version{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _digest(version: Version, question: str) -> str:
    return hashlib.sha256(json.dumps(version.document[question]).encode()).hexdigest()[:16]


def _summary(instructions: object) -> str:
    words = instructions if isinstance(instructions, str) else json.dumps(instructions, ensure_ascii=False)
    return Truncator(words.replace("`", "")).chars(LONGEST_SUMMARY) if instructions else ""


def _set_threshold(decision: NamedDecision, question: str, user: User, threshold: float) -> None:
    set_threshold(decision, question, threshold, by=user)


def _version_of(call: Call) -> Version:
    if version := Version.objects.filter(pk=call.version_id or 0).select_related("decision__agent").first():
        return version
    raise Http404("The decision has been deleted.")


def _outcomes_of_verdict(outcomes: QuerySet[ReportedOutcome]) -> QuerySet[ReportedOutcome]:
    return outcomes.filter(call=OuterRef("call"), question=OuterRef("question"))


def _outcomes(verdicts: QuerySet[Verdict]) -> dict[int, str]:
    latest = Subquery(_outcomes_of_verdict(current_outcomes()).values("option")[:1])
    return dict(verdicts.annotate(outcome=latest).exclude(outcome=None).values_list("pk", "outcome"))

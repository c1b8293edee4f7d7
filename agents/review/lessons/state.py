"""Says which lessons a decision uses now, and whether a lesson is stale or should be taught again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agents.named.models import NamedDecision
from agents.named.teaching import teachable_of
from agents.review.lessons.models import TaughtQuestion, Teaching
from agents.review.subjects import find_teachable
from agents.subjects import Example, Teachable
from agents.teaching import Applied, fingerprint
from decisions import lessons
from decisions.models import DecisionSettings


class Changes(NamedTuple):
    """How a question's examples differ from those that a lesson was taught from."""

    deleted: int
    relabelled: int
    added: int

    @classmethod
    def since(cls, taught: TaughtQuestion, examples: Sequence[Example]) -> "Changes":
        then, now = taught.fitted, labels_by_source(examples, taught.name)
        relabelled = sum(then[source] != now[source] for source in then.keys() & now.keys())
        return cls(len(then.keys() - now.keys()), relabelled, len(now.keys() - then.keys()))

    @property
    def teach_again(self) -> bool:
        """Whether the lesson holds something that has since been taken back."""
        return bool(self.deleted or self.relabelled)


@dataclass(frozen=True)
class InUse:
    """The lesson that is applied to a question. It does not answer if it is `stale`, which then says why."""

    digest: str
    taught: TaughtQuestion | None  # None for one that comes with Meshsite.
    stale: str


def labels_by_source(examples: Sequence[Example], name: str) -> dict[str, str]:
    return {example.source: example.option for example in examples if example.name == name}


def applied_to(key: str) -> Applied:
    return Applied.under(key, DecisionSettings.load().lessons)


def lessons_in_use(teachable: Teachable) -> dict[str, InUse]:
    """Returns the applied lesson of each question that has one, also if the question has been reworded since."""
    applied, found = applied_to(teachable.key), {}
    current = applied.digests(teachable.questions, teachable.shipped)
    own = TaughtQuestion.objects.filter(teaching__key=teachable.key, digest__in=applied.lessons.values())
    # The same examples give the same lesson again, so it is credited to the teaching that was applied, or the newest.
    rows = sorted(own.defer("trials", "calls"), key=lambda row: (row.teaching_id != applied.teaching, -row.pk))
    for name, question in teachable.questions.items():
        candidates = [row for row in rows if row.name == name and current.get(name) in (row.digest, None)]
        if candidates:
            found[name] = InUse(candidates[0].digest, candidates[0], question_is_stale(candidates[0], teachable))
        elif name in current:
            found[name] = InUse(current[name], None, lessons.why_stale(current[name], question))
    return found


def question_is_stale(taught: TaughtQuestion, teachable: Teachable) -> str:
    """Returns a sentence on why a question's lesson could not answer now, or "" if it could or there is none."""
    if not taught.digest:
        return ""
    if (question := teachable.questions.get(taught.name)) is None:
        return "The question has been removed or renamed since the lesson was taught."
    reworded = fingerprint(taught.name, question) != taught.fingerprint
    return lessons.why_stale(taught.digest, question) or (
        "The question's wording has changed since the lesson was taught." if reworded else ""
    )


def stale_questions(teaching: Teaching, teachable: Teachable) -> Mapping[str, str]:
    """Returns, for each question that was given a lesson, why that is stale, or ""."""
    rows = teaching.questions.exclude(digest="").defer(*TaughtQuestion.BULKY)
    return {row.name: question_is_stale(row, teachable) for row in rows}


def why_stale(teaching: Teaching) -> str:
    """Returns a sentence on why none of a teaching's lessons could answer now, or "" if one could."""
    if (teachable := find_teachable(teaching.key)) is None:
        return "Its decision has been deleted."
    reasons = list(stale_questions(teaching, teachable).values())
    return reasons[0] if reasons and all(reasons) else ""


def fitted_on(decision: NamedDecision, question: str) -> set[str]:
    """Returns the digests of the examples that a question's applied lesson was taught from."""
    in_use = lessons_in_use(teachable_of(decision)).get(question)
    return set(in_use.taught.fitted) if in_use and in_use.taught and not in_use.stale else set()

"""
Stores labels, and says which decisions wait for one in each lane of the queue.

A label is about a case: one verdict or, where a decision is made again and again, all of its verdicts.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Case, CharField, Exists, F, OuterRef, Q, QuerySet, Value
from django.db.models.functions import MD5, Abs, Cast, Concat
from django.dispatch import Signal

from agents.models import Agent
from agents.review.models import Label, Via
from agents.review.served import answered_by
from agents.review.subjects import KINDS, kind_or_404
from agents.subjects import Subject
from decisions.models import Verdict

if TYPE_CHECKING:
    from django_stubs_ext import WithAnnotations

CANNOT_TELL = ""
# A lane is one way of choosing which decisions to put before a reviewer.
LANES = (Via.WAITING, Via.SAMPLE, Via.TEACH, Via.SHADOW, Via.CLOSE)
# In odds, since 0.85 is as near to a threshold of 0.95 as 0.25 is to one of 0.50.
CLOSE_WITHIN_ODDS = 3
MOST_COUNTED = 99

# Sent with `label`, in the transaction that stores it.
label_added = Signal()

CASE_OF_VERDICT = Case(
    *(kind.shared_case for kind in KINDS if kind.shared_case),
    default=Concat(Value("verdict "), Cast("id", CharField())),
    output_field=CharField(),
)


class Sampled(TypedDict):
    sampled: bool


class AlreadyAnswered(Exception):
    """A decision that waited for a person has been given another answer, which a program may have acted on."""


@transaction.atomic
def add_label(verdict: Verdict, option: str, *, by: User, via: Via, tell_kind: bool = True) -> Label:
    """
    Stores a label. The caller has checked that the person may, and that `option` is one of `options_of`.
    In the lane of waiting decisions it raises AlreadyAnswered rather than replace another answer.
    """
    kind = kind_or_404(verdict)
    subject, wording = kind.filed_under(verdict)
    case = cases_of([verdict.pk])[verdict.pk]
    # Labels commit one at a time, and so in the order of their ids: a program that follows them by id misses none.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext('review.labels'))")
    if via == Via.WAITING and current_labels(case=case).exclude(option__in=[option, CANNOT_TELL]).exists():
        raise AlreadyAnswered
    label = Label.objects.create(
        verdict=verdict, case=case, subject=subject, wording=wording, option=option, via=via, author=by.get_username()
    )
    if tell_kind:
        kind.labelled(verdict, option, by)
    label_added.send(Label, label=label)
    return label


def label_from_a_run(*, verdict: Verdict, option: str, by: User, **signal: object) -> None:
    """Stores a Right or a Wrong from a run's result page, which has marked that statement and must mark no other."""
    add_label(verdict, option, by=by, via=Via.RUN, tell_kind=False)


def cases_of(verdict_ids: Iterable[int]) -> dict[int, str]:
    return dict(Verdict.objects.filter(pk__in=list(verdict_ids)).values_list("pk", CASE_OF_VERDICT))


def current_labels(*conditions: Q, **filters: object) -> "QuerySet[WithAnnotations[Label, Sampled]]":
    """Returns the latest label on each case. `sampled` says whether the random sample has come to the case."""
    on_the_case = Label.objects.filter(case=OuterRef("case"))
    latest = Label.objects.filter(~Exists(on_the_case.filter(pk__gt=OuterRef("pk"))), *conditions, **filters)
    return latest.annotate(sampled=Exists(on_the_case.filter(via=Via.SAMPLE)))


def lanes_of(subject: Subject) -> list[Via]:
    """A subject whose unsure answers wait for a person has no shadow mode."""
    return [lane for lane in LANES if lane != (Via.SHADOW if subject.waits else Via.WAITING)]


def waiting(subject: Subject, agents: QuerySet[Agent], lane: Via, model: str | None = None) -> QuerySet[Verdict]:
    """
    Returns the decisions in a lane, in the order of review. With `model`, only those that it answered.

    The random sample goes by a hash of each case's name. It passes over none, not even one that was labelled in
    another lane, so wherever a reviewer stops, and whatever else they reviewed first, it is a fair draw.
    A decision that waits for a person needs its answer whichever model and wording left it open, the oldest first.
    The lane that teaches is only put in order of doubt here; `agents.review.informative` chooses from it.
    """
    labels = Label.objects.filter(case=OuterRef("case"))
    if lane == Via.WAITING:
        unsure = subject.verdicts(agents, every_wording=True).filter(call__pruned_at=None, accepted=False)
        return unsure.alias(case=CASE_OF_VERDICT).filter(~Exists(labels), ~subject.has_outcome).order_by("id")
    # Without its body a decision cannot be judged, and a screened one was never read by the model.
    readable = subject.verdicts(agents).filter(call__pruned_at=None, screened=False).alias(case=CASE_OF_VERDICT)
    if model is not None:
        readable = readable.filter(answered_by(model, "call__"))
    if lane == Via.SAMPLE:
        return readable.filter(~Exists(labels.filter(via=Via.SAMPLE))).order_by(MD5("case"))
    if lane == Via.TEACH:
        unknown = readable.filter(~Exists(labels), ~subject.has_outcome)
        return unknown.order_by(Abs(F("probability") - (subject.cut_off or 0)).asc(nulls_last=True), "-id")
    hard = _differs_from_what_happened(subject) if lane == Via.SHADOW else _is_close(subject)
    return readable.filter(hard, ~Exists(labels)).order_by("-id")


def backlog(subject: Subject, agents: QuerySet[Agent], model: str) -> dict[Via, str]:
    """
    Counts the decisions in each lane, no further than anyone would review in a sitting. All that wait for a person
    are counted. The lane that teaches has no count, since each label changes what is worth asking next.
    """

    def count(lane: Via) -> str:
        in_lane = waiting(subject, agents, lane, model).order_by()
        if lane == Via.WAITING:
            return f"{in_lane.count():,}"
        found = in_lane[: MOST_COUNTED + 1].count()
        return f"{MOST_COUNTED}+" if found > MOST_COUNTED else str(found)

    return {lane: "" if lane == Via.TEACH else count(lane) for lane in lanes_of(subject)}


def _differs_from_what_happened(subject: Subject) -> Q:
    would_act, acted = subject.acting & Q(accepted=True), subject.acted_anyway
    return Q(shadow=True) & ((would_act & ~acted) | (~would_act & acted))


def _is_close(subject: Subject) -> Q:
    bar, odds = F("threshold"), CLOSE_WITHIN_ODDS
    near = Q(probability__gte=bar / (bar + odds * (1 - bar)), probability__lte=odds * bar / (odds * bar + 1 - bar))
    return (subject.acting & near) | Q(probability__lt=subject.narrow_win)

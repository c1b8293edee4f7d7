"""The one store of labels, for the queue and for a run's page."""

import re
from typing import TYPE_CHECKING, TypedDict

from django.contrib.auth.models import User
from django.db.models import Case, CharField, Exists, OuterRef, QuerySet, Value, When
from django.db.models.functions import Cast, Concat
from django.http import Http404

from agents.access import Need, agent_for, agents_for
from agents.conversations.purposes import PURPOSES
from agents.finders.models import Run
from agents.review.models import Label, Via
from agents.review.subjects import FINDER, finder_key, wording_of
from decisions.models import Outcome, Verdict

if TYPE_CHECKING:
    from django_stubs_ext import WithAnnotations

    CurrentLabels = QuerySet[WithAnnotations[Label, "Drawn"]]

STATEMENT_ID = re.compile(r"s\d+")
CANNOT_TELL = ""

# A run may ask about a statement again in every turn. It stays one case, with one label that counts.
CASE_OF_VERDICT = Case(
    When(call__purpose=FINDER, then=Concat(Value("run "), Cast("call__cause_id", CharField()), Value(" "), "question")),
    default=Concat(Value("verdict "), Cast("id", CharField())),
    output_field=CharField(),
)


class Drawn(TypedDict):
    sampled: bool


def case_of(verdict: Verdict) -> str:
    return f"run {verdict.call.cause_id} {verdict.question}" if is_statement(verdict) else f"verdict {verdict.pk}"


def is_statement(verdict: Verdict) -> bool:
    return verdict.call.purpose == FINDER and STATEMENT_ID.fullmatch(verdict.question) is not None


def verdict_for(user: User, pk: int, need: Need = Need.READ) -> Verdict:
    """Raises Http404 for a verdict that the person may not see or that is not for review, such as a finder's move."""
    visible = Verdict.objects.filter(call__agent__in=agents_for(user), call__outcome=Outcome.ANSWERED)
    verdict = visible.select_related("call__agent").filter(pk=pk).first()
    if verdict is None or not (is_statement(verdict) or verdict.call.purpose in PURPOSES):
        raise Http404("No such decision.")
    agent_for(user, verdict.call.agent.slug, need)
    return verdict


def add_label(verdict: Verdict, option: str, *, by: User, via: Via) -> Label:
    """The caller has checked that the person may, and that `option` is one of the question's."""
    subject, wording = verdict.call.purpose, ""
    if is_statement(verdict):
        run = Run.objects.filter(pk=verdict.call.cause_id or 0).first()
        if run is None:
            raise Http404("The run has been deleted.")
        subject, wording = finder_key(run.finder_id), wording_of(run)
    return Label.objects.create(
        verdict=verdict,
        case=case_of(verdict),
        subject=subject,
        wording=wording,
        option=option,
        via=via,
        author=by.get_username(),
    )


def current_labels() -> "CurrentLabels":
    """The latest label on each case. `sampled` says whether the random sample has come to the case."""
    on_the_case = Label.objects.filter(case=OuterRef("case"))
    latest = Label.objects.filter(~Exists(on_the_case.filter(pk__gt=OuterRef("pk"))))
    return latest.annotate(sampled=Exists(on_the_case.filter(via=Via.SAMPLE)))

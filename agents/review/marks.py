"""Statements marked right or wrong on a run's page, with the template `review/mark.html`."""

from collections.abc import Iterable

from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from agents.access import Need, SignedInRequest
from agents.review.labels import (
    CANNOT_TELL,
    CASE_OF_VERDICT,
    add_label,
    current_labels,
    is_statement,
    verdict_for,
)
from agents.review.models import Via
from decisions.models import Verdict
from decisions.questions import NO, YES

OPTIONS = {"right": YES, "wrong": NO, "withdrawn": CANNOT_TELL}


def marks_of(verdict_ids: Iterable[int]) -> dict[int, bool]:
    """Whether each marked statement belongs in the answer. A mark holds when its run asks about the statement again."""
    cases = dict(Verdict.objects.filter(pk__in=list(verdict_ids)).values_list("pk", CASE_OF_VERDICT))
    labels = current_labels().filter(case__in=cases.values()).exclude(option=CANNOT_TELL)
    options = dict(labels.values_list("case", "option"))
    return {pk: options[case] == YES for pk, case in cases.items() if case in options}


@require_POST
def mark(request: SignedInRequest, id: int) -> HttpResponse:
    verdict = verdict_for(request.user, id, Need.OPERATE)
    if not is_statement(verdict):
        raise Http404("No such statement.")
    option = OPTIONS.get(request.POST.get("mark", ""))
    if option is None:
        raise BadRequest("A mark is right, wrong or withdrawn.")
    add_label(verdict, option, by=request.user, via=Via.RUN)
    return render(request, "review/mark.html", {"verdict_id": id, "mark": marks_of([id]).get(id)})

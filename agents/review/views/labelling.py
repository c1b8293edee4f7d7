"""The queue, the record of labels, and a decision's text on request."""

from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents.access import Need, SignedInRequest, agents_for, may
from agents.review.calibration import labels_on
from agents.review.cards import card_for, options_of
from agents.review.labels import CANNOT_TELL, add_label, case_of, current_labels, verdict_for
from agents.review.models import Label, Via
from agents.review.queue import LANES, backlog, waiting
from agents.review.views.scope import Scope, checked, id_field
from decisions.models import Call, Verdict

LABELS_A_PAGE = 50


class Place(forms.Form):
    lane = forms.TypedChoiceField(
        choices=[(lane, lane) for lane in LANES], coerce=Via, required=False, empty_value=Via.SAMPLE
    )
    verdict = id_field()
    previous = id_field()


class Labelling(forms.Form):
    verdict = id_field(required=True)
    option = forms.CharField(required=False, strip=False)


class Question(forms.Form):
    question = forms.CharField()


def queue(request: SignedInRequest, key: str) -> HttpResponse:
    """`?verdict=` opens one decision by hand, which never adds it to the random sample."""
    scope, place = Scope.of(request, key), checked(Place, request.GET)
    if request.method == "POST":
        return _label(request, Via.PICKED if place["verdict"] else place["lane"])
    # An auditor looks on. Anyone else is shown only what they can label.
    agents = scope.agents.filter(pk__in=agents_for(request.user, Need.OPERATE)) or scope.agents
    if place["verdict"]:
        verdict: Verdict | None = verdict_for(request.user, place["verdict"])
    else:
        verdict = waiting(scope.subject, agents, place["lane"]).select_related("call__agent").first()
    context = scope.context("queue") | {
        "lane": place["lane"],
        "picked": bool(place["verdict"]),
        "backlog": backlog(scope.subject, agents),
        "sampled": labels_on(scope.subject, scope.agents).filter(sampled=True).count(),
        "previous": place["previous"] and _label_on(verdict_for(request.user, place["previous"])),
    }
    return render(request, "review/queue.html", context | (_showing(request, verdict) if verdict else {}))


def labels(request: SignedInRequest, key: str) -> HttpResponse:
    scope = Scope.of(request, key)
    every = Label.objects.filter(subject=key, verdict__call__agent__in=scope.agents).select_related("verdict")
    page = Paginator(every.order_by("-id"), LABELS_A_PAGE).get_page(request.GET.get("page"))
    counting = set(current_labels().filter(pk__in=[label.pk for label in page]).values_list("pk", flat=True))
    return render(request, "review/labels.html", scope.context("labels") | {"page": page, "counting": counting})


def text(request: SignedInRequest, id: int) -> HttpResponse:
    call = get_object_or_404(Call, pk=id, agent__in=agents_for(request.user))
    card = card_for(call, checked(Question, request.GET)["question"], by=request.user, through="a review page")
    return render(request, "review/passages.html", {"card": card, "with_question": True})


def _label(request: SignedInRequest, via: Via) -> HttpResponse:
    given = checked(Labelling, request.POST)
    verdict = verdict_for(request.user, given["verdict"], Need.OPERATE)
    if given["option"] != CANNOT_TELL and given["option"] not in options_of(verdict):
        raise BadRequest("That is none of the question's options.")
    add_label(verdict, given["option"], by=request.user, via=via)
    onward = request.GET.copy()
    onward.pop("verdict", None)
    onward["previous"] = str(verdict.pk)
    return redirect(f"{request.path}?{onward.urlencode()}")


def _showing(request: SignedInRequest, verdict: Verdict) -> dict[str, Any]:
    return {
        "verdict": verdict,
        "card": card_for(verdict.call, verdict.question, by=request.user, through="the review queue"),
        "earlier": _label_on(verdict),
        "may_label": may(request.user, verdict.call.agent, Need.OPERATE),
    }


def _label_on(verdict: Verdict) -> Label | None:
    return current_labels().filter(case=case_of(verdict)).select_related("verdict").first()

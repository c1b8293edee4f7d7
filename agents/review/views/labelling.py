"""Review's front page, the queue, the record of labels, and the marks on a run's result."""

from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from agents.access import Need, SignedInRequest, agent_for, agents_for, may
from agents.models import Agent
from agents.review.exports import LABEL_COLUMNS, label_rows
from agents.review.informative import most_informative
from agents.review.labels import (
    CANNOT_TELL,
    LANES,
    AlreadyAnswered,
    add_label,
    backlog,
    cases_of,
    current_labels,
    lanes_of,
    waiting,
)
from agents.review.models import Label, Via
from agents.review.subjects import card_for, kind_or_404, options_of, subjects_of
from agents.review.views.scope import Scope, checked, id_field
from agents.subjects import Card, Subject
from agents.web.downloads import csv_download
from decisions.ledger import recorded_answers
from decisions.models import Call, CallBody, Outcome, Verdict
from decisions.questions import NO, YES

LABELS_A_PAGE = 50
# With more options than there are digit keys, the reviewer types a name instead.
MOST_NUMBERED = 9
MARKS = {"right": YES, "wrong": NO, "withdrawn": CANNOT_TELL}
LANE_FIELD = forms.TypedChoiceField(
    choices=[(lane, lane) for lane in LANES], coerce=Via, required=False, empty_value=Via.SAMPLE
)


def overview(request: SignedInRequest) -> HttpResponse:
    agents = agents_for(request.user)
    rows, unused = [], []
    for subject in subjects_of(agents):
        scope = Scope(request, subject, agents)
        counts = vars(scope.label_counts)
        if any(counts.values()) or subject.verdicts(agents, every_wording=True).exists():
            rows.append({"subject": subject, "waiting": backlog(subject, agents, scope.model), **counts})
        else:
            unused.append(subject)
    context = {"rows": rows, "unused": unused, "any_waits": any(row["subject"].waits for row in rows)}
    return render(request, "review/overview.html", context | {"tab": "decisions"})


def queue(request: SignedInRequest, key: str) -> HttpResponse:
    """Shows the next decision of a lane. `?verdict=` opens one by hand, which never adds it to the random sample."""
    scope = Scope.of(request, key)
    place = checked(request.GET, lane=LANE_FIELD, verdict=id_field(), previous=id_field(), after=id_field())
    if place["lane"] not in lanes_of(scope.subject):
        raise BadRequest("This decision has no such lane.")
    if request.method == "POST":
        return _save_label(request, Via.PICKED if place["verdict"] else place["lane"])
    # An auditor looks on. Anyone else is shown only what they can label.
    agents = scope.agents.filter(pk__in=agents_for(request.user, Need.OPERATE)) or scope.agents
    verdict = _reviewable(request, place["verdict"]) if place["verdict"] else _next_in_lane(scope, agents, place)
    previous = _label_on(_reviewable(request, place["previous"])) if place["previous"] else None
    context = scope.context("queue") | {
        "lane": place["lane"],
        "picked": bool(place["verdict"]),
        "backlog": backlog(scope.subject, agents, scope.model),
        "previous": previous and _named(scope.subject, previous),
        "after": place["after"],
    }
    if verdict:
        card = card_for(verdict.call, verdict.question, by=request.user, through="the review queue")
        earlier = _label_on(verdict)
        shows_model = bool(place["verdict"]) or place["lane"] != Via.SAMPLE
        context |= {
            "verdict": verdict,
            "card": card,
            **(_choices(card, verdict, likeliest_first=shows_model) if card else {}),
            "shows_model": shows_model,
            "reference": CallBody.objects.filter(call=verdict.call).values_list("reference", flat=True).first(),
            "said": scope.subject.option_name(verdict.choice, _wording_of(scope.subject, verdict)),
            "earlier": earlier and _named(scope.subject, earlier),
            "clash": "clash" in request.GET,
            "may_label": may(request.user, verdict.call.agent, Need.OPERATE),
        }
    elif place["lane"] == Via.WAITING:
        counts = ((other, waiting(other, agents, Via.WAITING).count()) for other in scope.siblings)
        context["also_waiting"] = [(other, count) for other, count in counts if count]
    return render(request, "review/queue.html", context)


def labels(request: SignedInRequest, key: str) -> HttpResponse:
    scope = Scope.of(request, key)
    every = Label.objects.filter(subject=key, verdict__call__agent__in=scope.agents)
    every = every.select_related("verdict").annotate(
        pruned_at=F("verdict__call__pruned_at"), erased_at=F("verdict__call__erased_at")
    )
    page = Paginator(every.order_by("-id"), LABELS_A_PAGE).get_page(request.GET.get("page"))
    counting = set(current_labels(pk__in=[label.pk for label in page]).values_list("pk", flat=True))
    context = {"page": page, "rows": [_named(scope.subject, label) for label in page], "counting": counting}
    return render(request, "review/labels.html", scope.context("labels") | context)


def export_labels(request: SignedInRequest, key: str) -> StreamingHttpResponse:
    scope = Scope.of(request, key)
    rows, what = label_rows(scope.subject, scope.agents), f"Labels of {scope.subject.key}"
    return csv_download(request, f"labels-{key}.csv", LABEL_COLUMNS, rows, what=what, agents=scope.agents)


def text(request: SignedInRequest, id: int) -> HttpResponse:
    """Answers a "Show the text" button."""
    call = get_object_or_404(Call, pk=id, agent__in=agents_for(request.user))
    question = checked(request.GET, question=forms.CharField())["question"]
    card = card_for(call, question, by=request.user, through="a review page")
    return render(request, "review/passages.html", {"card": card, "call": call, "with_question": True})


@require_POST
def mark(request: SignedInRequest, id: int) -> HttpResponse:
    """Labels a decision whose labels are always yes or no. Result pages from an earlier release post here."""
    verdict = _reviewable(request, id, Need.OPERATE)
    if kind_or_404(verdict).options != (YES, NO):
        raise Http404("No such statement.")
    option = MARKS.get(request.POST.get("mark", ""))
    if option is None:
        raise BadRequest("A mark is right, wrong or withdrawn.")
    add_label(verdict, option, by=request.user, via=Via.RUN)
    return HttpResponseClientRefresh()


def _save_label(request: SignedInRequest, via: Via) -> HttpResponse:
    given = checked(request.POST, verdict=id_field(required=True), option=forms.CharField(required=False, strip=False))
    verdict = _reviewable(request, given["verdict"], Need.OPERATE)
    onward = request.GET.copy()
    onward.pop("clash", None)
    if verdict.call.pruned_at:
        # Nobody could read the text again to put a mistake right, so the label stays as it is. The page says so.
        onward["verdict"] = str(verdict.pk)
        return redirect(f"{request.path}?{onward.urlencode()}")
    if given["option"] != CANNOT_TELL and given["option"] not in options_of(verdict):
        raise BadRequest("That is none of the question's options.")
    try:
        add_label(verdict, given["option"], by=request.user, via=via)
    except AlreadyAnswered:
        onward["verdict"], onward["clash"] = str(verdict.pk), "1"
    else:
        onward.pop("verdict", None)
        onward["previous"] = str(verdict.pk)
    return redirect(f"{request.path}?{onward.urlencode()}")


def _next_in_lane(scope: Scope, agents: QuerySet[Agent], place: dict[str, Any]) -> Verdict | None:
    """Only a decision that waits for a person can be skipped, with `after`: skipping would bias the sample."""
    if place["lane"] == Via.TEACH:
        return most_informative(scope.subject, agents, scope.model)
    in_lane = waiting(scope.subject, agents, place["lane"], scope.model).select_related("call__agent")
    if place["lane"] == Via.WAITING and place["after"]:
        in_lane = in_lane.filter(pk__gt=place["after"])
    return in_lane.first()


def _choices(card: Card, verdict: Verdict, *, likeliest_first: bool) -> dict[str, Any]:
    """Returns the options to offer. Numbered ones keep their order, so that a key always means the same."""
    choices, typed = card.choices, len(card.options) > MOST_NUMBERED
    if typed and likeliest_first:
        probabilities = recorded_answers(verdict.call)[verdict.question].probabilities
        choices.sort(key=lambda choice: -probabilities.get(choice[0], 0))
    return {"choices": choices, "typed": typed}


def _wording_of(subject: Subject, verdict: Verdict) -> str:
    return kind_or_404(verdict).filed_under(verdict)[1] if subject.wordings else ""


def _named(subject: Subject, label: Label) -> dict[str, Any]:
    """Returns a label with the names of its option and of the model's choice."""
    option, choice = (subject.option_name(each, label.wording) for each in (label.option, label.verdict.choice))
    return {"label": label, "option": option or "cannot tell", "choice": choice or "unsure"}


def _reviewable(request: SignedInRequest, pk: int, need: Need = Need.READ) -> Verdict:
    """Returns a verdict, or raises Http404 if the person may not see it or it is not one to label."""
    visible = Verdict.objects.filter(call__agent__in=agents_for(request.user), call__outcome=Outcome.ANSWERED)
    verdict = get_object_or_404(visible.select_related("call__agent"), pk=pk)
    kind_or_404(verdict)
    agent_for(request.user, verdict.call.agent.slug, need)
    return verdict


def _label_on(verdict: Verdict) -> Label | None:
    return current_labels(case=cases_of([verdict.pk])[verdict.pk]).select_related("verdict").first()

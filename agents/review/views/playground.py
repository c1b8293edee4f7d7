"""The playground's page."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from agents.access import Need, SignedInRequest, active_agent_for, agents_for
from agents.ledger.bodies import read_body
from agents.ledger.distributions import distributions_of
from agents.ledger.names import version_of
from agents.named.rows import QUESTION_TYPES, QuestionRow
from agents.named.views.editing import new_decision_page
from agents.review import playground
from agents.review.borrowing import borrows_from, lender_of
from agents.review.copies import read_request
from agents.review.playground import Draft, FormDraft, ask_draft, reordered, shift_between
from agents.review.views.scope import checked, id_field
from decisions.database import wait_for
from decisions.errors import DecisionError
from decisions.models import Call
from decisions.providers.strict_json import InvalidRequest
from decisions.questions import Asked, Choice


def playground_page(request: SignedInRequest) -> HttpResponse:
    """Shows an example or, with `?call=`, a recorded call and its answers. Asking redirects to the latter."""
    ids = checked(request.GET, call=id_field(), reordered=id_field())
    opened = _visible(request, ids["call"]) if ids["call"] else None
    second = _visible(request, ids["reordered"]) if ids["reordered"] else None
    recorded = _read(request, opened) if opened else None
    shown: dict[str, Any] = {"pruned": opened}
    if opened and recorded:
        shown = {"opened": opened, "lender": lender_of(opened, request.user)}
        shown |= _answers(request, opened, recorded, second)
    if request.method == "POST":
        return _submit(request, shown)
    draft = (playground.as_form(recorded) or playground.as_json(recorded)) if recorded else playground.EXAMPLE
    return _page(request, draft, shown)


def _submit(request: SignedInRequest, shown: dict[str, Any]) -> HttpResponse:
    """Carries out the button that was pressed. `shown` is what the page holds beside the request, and keeps."""
    draft, action = playground.posted(request.POST), request.POST.get("action")
    if shown.get("pruned"):
        return _page(request, draft, shown, pruned_since_opened=True)
    if action == "add" and isinstance(draft, FormDraft):
        return _page(request, replace(draft, rows=[*draft.rows, QuestionRow()]), shown)
    try:
        asked = draft.read()
    except InvalidRequest as error:
        return _page(request, draft, shown, problem=str(error))
    if action == "json":
        return _page(request, playground.as_json(asked), shown)
    if action == "save":
        return _save_as_a_decision(request, asked, shown.get("opened"))
    if action == "form":
        form = playground.as_form(asked)
        return _page(request, form or draft, shown, too_rich_for_the_form=form is None)
    try:
        calls = _ask(request, asked, shown.get("opened"), shown.get("lender"), both_orders=action == "reorder")
    except DecisionError as error:
        return _page(request, draft, shown, problem=str(error), failed_call=error.call_id, answers=None)
    query = dict(zip(("call", "reordered"), (call.pk for call in calls), strict=False))
    return redirect(reverse("playground", query=query, fragment="answers"))


def _save_as_a_decision(request: SignedInRequest, asked: Asked, opened: Call | None) -> HttpResponse:
    """Opens the form of a new decision with these questions, and with the rest of the one that `opened` asked."""
    initial: dict[str, Any] = {"agent": active_agent_for(request.user, request.POST.get("agent", "")).slug}
    if version := version_of(opened) if opened else None:
        initial |= {"name": version.decision.name, "read_start": version.read_start}
    thresholds = {name: at for name, at in (version.thresholds if version else {}).items() if name in asked.questions}
    return new_decision_page(request, asked.questions, thresholds=thresholds, initial=initial)


def _ask(
    request: SignedInRequest, asked: Asked, opened: Call | None, lender: Call | None, *, both_orders: bool
) -> list[Call]:
    chosen = request.POST.get("agent") or (opened.agent.slug if opened else "")
    if lender and not borrows_from(lender, asked):
        lender = None
    # A call's text stays with its agent, whose people alone may read it.
    agent = active_agent_for(request.user, lender.agent.slug if lender else chosen)
    if lender and agent.slug != chosen:
        messages.info(request, f"This repeats text of call {lender.pk}, so it went to that call's agent, {agent.name}.")
    return wait_for(
        lambda: ask_draft(request.user, agent, asked, opened=opened, lender=lender, both_orders=both_orders)
    )


def _answers(request: SignedInRequest, call: Call, asked: Asked, second: Call | None) -> dict[str, Any]:
    """Returns the answers to draw, each with how far it moved if `second` asked the same with reversed options."""
    first = distributions_of(call, asked, list(call.verdicts.all()))
    again = _read(request, second) if second else None
    if not (second and again == reordered(asked)):
        return {"answers": [(one, None) for one in first]}
    return {
        "answers": [
            (one, shift_between(one, other))
            for one, other in zip(first, distributions_of(second, again, []), strict=True)
        ],
        "second": second,
        "recast": not all(isinstance(question, Choice) for question in asked.questions.values()),
    }


def _page(request: SignedInRequest, draft: Draft, shown: dict[str, Any], **context: Any) -> HttpResponse:
    agents = agents_for(request.user, Need.OPERATE).filter(archived=False)
    context |= {"agents": agents, "kinds": QUESTION_TYPES, "draft": draft}
    return render(request, "review/playground.html", shown | context)


def _visible(request: SignedInRequest, pk: int) -> Call:
    return get_object_or_404(Call.objects.select_related("agent"), pk=pk, agent__in=agents_for(request.user))


def _read(request: SignedInRequest, call: Call) -> Asked | None:
    body = read_body(call, by=request.user, through="the playground")
    return read_request(call, bytes(body.request)) if body else None

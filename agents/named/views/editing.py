"""Defining a decision, changing it, going back to an earlier version, and deleting it."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from agents.access import Need, SignedInRequest, active_agent_for, agent_for, require_role
from agents.models import Agent
from agents.named import definitions
from agents.named.forms import EXAMPLE, DefinitionForm, JsonForm, RowsForm, fit_in_rows, form_for
from agents.named.models import NamedDecision
from decisions.questions import Questions


@require_http_methods(["GET", "HEAD", "POST"])
@transaction.atomic
def new(request: SignedInRequest) -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    if request.method != "POST":
        return new_decision_page(request, EXAMPLE, initial={"agent": request.GET.get("agent")})
    if slug := request.POST.get("agent"):
        # The lock keeps two people from each finding a name free.
        Agent.objects.select_for_update(no_key=True).get(pk=active_agent_for(request.user, slug).pk)
    return _submit(request, _posted_form(request)(request.POST, user=request.user))


def new_decision_page(
    request: SignedInRequest,
    questions: Questions,
    *,
    thresholds: Mapping[str, float] | None = None,
    initial: dict[str, Any],
) -> HttpResponse:
    """Draws the form for a new decision, filled in with these questions."""
    form = form_for(questions, json_wanted="json" in request.GET)
    filled = form(None, user=request.user, questions=questions, thresholds=thresholds, initial=initial)
    return _form_page(request, filled, may_switch=questions is EXAMPLE)


@require_http_methods(["GET", "HEAD", "POST"])
@transaction.atomic
def edit(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    agent = active_agent_for(request.user, slug)
    if request.method != "POST":
        version = get_object_or_404(agent.decisions, name=name).current
        form = form_for(version.questions, json_wanted="json" in request.GET)(None, user=request.user, version=version)
        return _form_page(request, form, may_switch=fit_in_rows(version.questions))
    if decision := _locked(agent, name):
        return _submit(request, _posted_form(request)(request.POST, user=request.user, version=decision.current))
    messages.error(request, "Someone deleted this decision after you opened the page. Save again to make it anew.")
    typed = request.POST.copy()
    typed["agent"], typed["name"] = slug, name
    return _form_page(request, _posted_form(request)(typed, user=request.user))


@require_POST
@transaction.atomic
def restore(request: SignedInRequest, slug: str, name: str, number: int) -> HttpResponse:
    """Makes a new version that is a copy of an earlier one."""
    agent = active_agent_for(request.user, slug)
    decision = get_object_or_404(agent.decisions.select_for_update(), name=name)
    old = get_object_or_404(decision.versions, number=number)
    if request.POST.get("current") != str(decision.current.pk):
        messages.error(request, "Someone changed this decision after you opened the page, so nothing was restored.")
        return redirect("named:history", slug, name)
    settings: dict[str, Any] = {"thresholds": old.thresholds, "read_start": old.read_start}
    version = definitions.define(agent, name, questions=old.questions, by=request.user, **settings)
    messages.success(request, f"Version {version.number} is asked from now on. It is the same as version {number}.")
    return redirect(decision)


@require_POST
@transaction.atomic
def delete(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    decision = _locked(agent_for(request.user, slug, Need.OPERATE), name)
    # The page names the decision by its id, because the name may since have gone to another.
    if decision and request.POST.get("id") != str(decision.pk):
        messages.error(request, "Someone made this decision anew after you opened the page, so nothing was deleted.")
        return redirect(decision)
    if decision:
        definitions.delete(decision, by=request.user)
    messages.success(request, f"“{name}” is deleted. Its calls stay on the ledger.")
    return redirect("named:list")


def _locked(agent: Agent, name: str) -> NamedDecision | None:
    return agent.decisions.select_for_update().filter(name=name).first()


def _posted_form(request: SignedInRequest) -> type[DefinitionForm]:
    return JsonForm if "questions" in request.POST else RowsForm


def _submit(request: SignedInRequest, form: DefinitionForm) -> HttpResponse:
    if not form.is_valid():
        return _form_page(request, form)
    version = form.save()
    if version == form.version:
        messages.info(request, "Nothing was changed, so there is no new version.")
    else:
        messages.success(request, f"Saved as version {version.number}. Asks use it from now on.")
    return redirect(version.decision)


def _form_page(request: SignedInRequest, form: DefinitionForm, *, may_switch: bool = False) -> HttpResponse:
    decision = form.version.decision if form.version else None
    return render(request, "named/edit.html", {"form": form, "decision": decision, "may_switch": may_switch})

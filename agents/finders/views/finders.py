"""Creating, editing and trying finders."""

from dataclasses import replace

from asgiref.sync import async_to_sync
from django.conf import settings
from django.contrib import messages
from django.db import connection, transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from agents import documents
from agents.access import Need, SignedInRequest, has_role, require_role
from agents.finders.artifacts import Statement, in_context
from agents.finders.forms import FinderForm, TrialForm
from agents.finders.kind import FinderRun
from agents.finders.models import Finder
from agents.finders.table.columns import Column, columns_from
from agents.finders.table.filling import ask_picks, picks_about, route_of
from agents.finders.table.picks import settle
from agents.models import Agent, Event
from agents.thinker.artifacts import Artifact
from agents.thinker.asks import Ask, pack
from agents.thinker.goal import Goal
from agents.thinker.history import Judgement
from agents.thinker.judging import conditions_on, conditions_that_fit, judgements_in
from decisions.askers import Cause
from decisions.door import decide
from decisions.errors import DecisionError
from decisions.routing import route_for

MAX_TRIED = 20
TRIAL = "finder_trial"


@require_safe
def finder_list(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    context = {"finders": Finder.objects.all(), "may_edit": has_role(request.user, Need.OPERATE)}
    return render(request, "finders/list.html", context)


@transaction.atomic
def edit(request: SignedInRequest, slug: str = "") -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    if request.method != "POST":
        return _edit_page(request, FinderForm(instance=get_object_or_404(Finder, slug=slug) if slug else None))
    finder = _locked_finder(request, slug) if slug else None
    if slug and finder is None:
        messages.error(request, "Someone deleted this finder after you opened the page. Save again to make it anew.")
        typed = request.POST.dict()
        return _edit_page(request, FinderForm(typed))
    form = FinderForm(request.POST, instance=finder)
    if not form.is_valid():
        return _edit_page(request, form)
    messages.success(request, f"Saved “{form.save_and_log(by=request.user)}”.")
    return redirect("finders")


@require_POST
@transaction.atomic
def delete(request: SignedInRequest, slug: str) -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    if finder := _locked_finder(request, slug):
        if finder.is_default:
            raise Http404("The demo's finder cannot be deleted.")
        Event.log(request.user, "deleted a finder", finder.key)
        finder.delete()
    messages.success(request, "The finder is deleted. Its runs keep their own copy of it.")
    return redirect("finders")


def _locked_finder(request: SignedInRequest, slug: str) -> Finder | None:
    """
    Locks the finder that the posted page showed, or returns None if it has been deleted since. The page gives its id,
    because the slug in the address may have changed, or gone to another finder.
    """
    finders, shown = Finder.objects.select_for_update(), request.POST.get("id", "")
    return finders.filter(pk=int(shown[:18])).first() if shown.isdecimal() else get_object_or_404(finders, slug=slug)


def _edit_page(request: SignedInRequest, form: FinderForm) -> HttpResponse:
    # Read again, because a form that fails leaves the typed values on its instance.
    stored = Finder.objects.filter(pk=form.instance.pk).first()
    return render(request, "finders/edit.html", {"form": form, "finder": stored, "trial": TrialForm(request.user)})


@require_POST
def try_finder(request: SignedInRequest) -> HttpResponse:
    """Tries the finder in the form on a few pasted sentences, with the very questions that a run would ask."""
    require_role(request.user, Need.OPERATE)
    form = TrialForm(request.user, request.POST)
    if not form.is_valid():
        return render(request, "finders/trial.html", {"form": form})
    goal, columns = form.instance.goal, columns_from(form.instance.columns)
    agent, cause = form.cleaned_data["agent"], Cause("user", request.user.pk)
    try:
        statements = _statements_in(form.cleaned_data["sentences"])
        # The model may take a while, and the pool has few connections.
        connection.close()
        judgements = async_to_sync(_judge)(statements, goal, agent=agent, cause=cause)
        cells = [
            _try_cells(Artifact(number, statement), columns, agent=agent, cause=cause)
            if columns and judgement.probability >= goal.threshold
            else []
            for number, (statement, judgement) in enumerate(zip(statements, judgements, strict=True), 1)
        ]
    except (documents.UnreadableFile, DecisionError) as error:
        return render(request, "finders/trial.html", {"error": error})
    conditions = goal.conditions_in_words
    rows = [
        (statement.digest, judgement, list(zip(conditions, judgement.conditions, strict=True)), its_cells)
        for statement, judgement, its_cells in zip(statements, judgements, cells, strict=True)
    ]
    return render(request, "finders/trial.html", {"rows": rows, "threshold": goal.threshold})


def _statements_in(text: str) -> list[Statement]:
    """Splits pasted text into statements. Each line is a paragraph, since people paste one example to a line."""
    reading = documents.read_document("\n\n".join(text.splitlines()).encode(errors="replace"), "pasted.txt")
    statements = in_context(documents.split_statements(reading))
    if not 0 < len(statements) <= MAX_TRIED:
        raise documents.UnreadableFile(f"A trial takes 1 to {MAX_TRIED} statements, and this is {len(statements)}.")
    return statements


def _try_cells(
    artifact: Artifact[Statement], columns: list[Column], *, agent: Agent, cause: Cause
) -> list[list[tuple[str, str]]]:
    """Returns the rows that a statement would make, as each column's name and its cell."""
    picks = picks_about(artifact, columns)
    decisions = ask_picks(picks, agent.asker, route_of(agent.asker), purpose=TRIAL, cause=cause)
    rows = settle(picks, {name: answer for decision in decisions for name, answer in decision.answers.items()})
    return [[(one.name, row[one.key][1].text if one.key in row else "") for one in columns] for row in rows]


async def _judge(statements: list[Statement], goal: Goal, *, agent: Agent, cause: Cause) -> list[Judgement]:
    route = await route_for(agent.asker, native_for=FinderRun.title, patient=True)
    goal = replace(goal, builtin=route.builtin)
    limits = replace(route.limits, passes=settings.PASSES_PER_CALL) if route.builtin else route.limits
    artifacts = [Artifact(number, statement) for number, statement in enumerate(statements, 1)]
    pieces = [conditions_that_fit(one, goal, limits) or conditions_on(one, goal) for one in artifacts]
    judgements: list[Judgement] = []
    for ask in pack(pieces, shared=Ask({"objective": goal.objective}), limits=limits):
        decision = await decide(
            agent.asker, purpose=TRIAL, state=ask.state, questions=ask.questions, cause=cause, route=route
        )
        judgements += judgements_in(ask, decision.answers, goal).values()
    return judgements

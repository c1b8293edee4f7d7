"""The pages that list, import, correct, move, export and delete a decision's examples."""

from itertools import islice
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Max
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from agents.access import Need, SignedInRequest, active_agent_for, require_role
from agents.documents import MAX_FILE_BYTES, UnreadableFile
from agents.documents.sheets import MAX_ROWS
from agents.named.examples import sample, store, transfer
from agents.named.examples.files import Contents
from agents.named.examples.forms import ColumnsForm, FilterForm, LabelsForm, MoveForm, in_words, label_value
from agents.named.models import Example, ExampleSource, NamedDecision
from agents.named.pages import active_decision, decision_or_404, render_tab
from agents.web.downloads import BYTE_ORDER_MARK, whole_download
from decisions.questions import Questions

ROWS_A_PAGE = 50
ROWS_PREVIEWED = 5
MOST_ROWS_NAMED = 1000

form_page = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
def example_list(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    decision = decision_or_404(request, slug, name)
    questions = decision.current.questions
    tally, filters = store.tally(decision, questions), FilterForm(request.GET)
    filters.offer(tally, questions)
    page = Paginator(filters.examples(decision), ROWS_A_PAGE).get_page(request.GET.get("page"))
    store.log_reading(decision, page, by=request.user, through="the list")
    counts = {
        question: [
            (in_words(questions[question], option), label_value((question, option)), count)
            for option, count in options.items()
        ]
        for question, options in tally.usable.items()
    }
    context = {
        "filters": filters,
        "page": page,
        "rows": [(example, _labels_shown(example.labels, questions)) for example in page],
        "counts": list(counts.items()),
        "stranded": sum(tally.stranded.values()),
        **decision.examples.aggregate(newest=Max("pk")),
        "total": decision.examples.count(),
    }
    return render_tab(request, decision, "named/examples.html", context)


@require_safe
def export(request: SignedInRequest, slug: str, name: str) -> HttpResponseBase:
    decision = decision_or_404(request, slug, name)
    return transfer.export(request, decision, FilterForm(request.GET).examples(decision))


@require_POST
def delete_matching(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    """Deletes the examples that a list showed. If others have come to match since, it deletes none."""
    decision = decision_or_404(request, slug, name, Need.OPERATE)
    with transaction.atomic():
        examples = store.locked(decision) & FilterForm(request.POST).examples(decision)
        now = {"count": examples.count(), **decision.examples.aggregate(newest=Max("pk"))}
        if all(request.POST.get(key) == str(value) for key, value in now.items()):
            count = store.delete(decision, examples, by=request.user)
            messages.success(request, f"Deleted {count:,} example{pluralize(count)}.")
        else:
            messages.error(request, "The examples changed after you opened the page, so none was deleted.")
    return redirect(_list_url(decision))


@form_page
def example_page(request: SignedInRequest, slug: str, name: str, id: int) -> HttpResponse:
    posted = request.method == "POST"
    decision = active_decision(request, slug, name) if posted else decision_or_404(request, slug, name)
    questions, back = decision.current.questions, _way_back(request, decision)
    with transaction.atomic():
        example = get_object_or_404(store.locked(decision) if posted else decision.examples, pk=id)
        form = LabelsForm(example, questions, request.POST if posted else None)
        if form.is_valid():
            store.correct(example, form.labels, by=request.user)
            messages.success(request, f"Saved example {example.pk}.")
            return redirect(back)
    store.log_reading(decision, [example], by=request.user, through="its page")
    context = {
        "example": example,
        "labels": _labels_shown(example.labels, questions),
        "calls": example.calls.order_by("-pk").values_list("pk", flat=True)[:10],
        "form": form,
        "back": back,
    }
    return render_tab(request, decision, "named/example.html", context)


@require_POST
def delete_example(request: SignedInRequest, slug: str, name: str, id: int) -> HttpResponse:
    decision = decision_or_404(request, slug, name, Need.OPERATE)
    store.delete(decision, decision.examples.filter(pk=id), by=request.user)
    messages.success(request, f"Deleted example {id}.")
    return redirect(_way_back(request, decision))


@form_page
def move_labels(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    decision = active_decision(request, slug, name)
    questions = decision.current.questions
    tally = store.tally(decision, questions)
    form = MoveForm(tally, questions, request.POST if request.method == "POST" else None)
    if form.is_valid():
        count = store.relabel(decision, form.moves, by=request.user)
        messages.success(request, f"Relabelled {count:,} example{pluralize(count)}.")
        return redirect(_list_url(decision))
    context = {"form": form, "more": len(tally.stranded) - len(form.labels)}
    return render_tab(request, decision, "named/examples_move.html", context)


@form_page
def import_page(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    """
    Shows what a file would give and, once the person agrees, adds it. The browser sends the file with every change of
    columns, so the server never holds a file that is not imported.
    """
    decision = active_decision(request, slug, name)
    context: dict[str, Any] = {"max_rows": MAX_ROWS, "max_bytes": MAX_FILE_BYTES}
    if uploads := request.FILES.getlist("file"):
        questions, data = decision.current.questions, transfer.bytes_of(uploads[0])
        try:
            context["form"] = form = ColumnsForm(request.POST, data, transfer.sheets_in(data), questions)
        except UnreadableFile as error:
            context["problem"] = str(error)
        else:
            contents = form.table.read(form.columns) if form.is_valid() else None
            # The button carries the number that it showed, which a new version of the decision can change.
            if contents and form.was_shown and request.POST.get("add") == str(len(contents.drafts)):
                return _add(request, decision, contents)
            context |= _preview(contents, questions) if contents else {}
    elif request.method == "POST":
        context["problem"] = "Choose a file."
    return render_tab(request, decision, "named/examples_import.html", context)


@require_POST
def load_sample(request: SignedInRequest) -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    decision = sample.load(active_agent_for(request.user, request.POST.get("agent", "")), by=request.user)
    messages.success(request, "These are the sample tickets. Next, measure how well the model sorts them.")
    return redirect(_list_url(decision))


@require_safe
def download_sample(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    text = BYTE_ORDER_MARK + sample.FILE.read_text(encoding="utf-8")
    return whole_download(
        request, f"{sample.NAME}.csv", "text/csv; charset=utf-8", text, what="The sample tickets", agents=[]
    )


def _add(request: SignedInRequest, decision: NamedDecision, contents: Contents) -> HttpResponse:
    added = store.add(decision, list(contents.drafts.values()), source=ExampleSource.FILE, by=request.user)
    others = {"Relabelled": added.updated, "There already": added.unchanged, "Rows left out": len(contents.bad)}
    said = [f"Added {added.added:,} example{pluralize(added.added)}."]
    messages.success(request, " ".join(said + [f"{what}: {count:,}." for what, count in others.items() if count]))
    url = _list_url(decision)
    return HttpResponseClientRedirect(url) if request.headers.get("HX-Request") else redirect(url)


def _preview(contents: Contents, questions: Questions) -> dict[str, Any]:
    first = islice(contents.drafts.items(), ROWS_PREVIEWED)
    return {
        "contents": contents,
        "count": len(contents.drafts),
        "first": [(row, Example.of(state).text, _labels_shown(labels, questions)) for row, (state, labels) in first],
        "bad": contents.bad[:MOST_ROWS_NAMED],
        "conflicts": contents.conflicts[:MOST_ROWS_NAMED],
    }


def _labels_shown(labels: dict[str, str], questions: Questions) -> list[tuple[str, bool]]:
    """Returns each label in words, in the questions' order, and whether the current version has it."""
    usable = store.usable_labels(labels, questions)
    shown = []
    for name, option in (usable | labels).items():
        words = in_words(questions.get(name), option)
        shown.append((words if list(questions) == [name] else f"{name}: {words}", name in usable))
    return shown


def _list_url(decision: NamedDecision) -> str:
    return reverse("named:examples", args=[decision.agent.slug, decision.name])


def _way_back(request: SignedInRequest, decision: NamedDecision) -> str:
    """Returns the page of this decision that the person came from, with its filters."""
    back = request.GET.get("back", "")
    ours = back.startswith(decision.get_absolute_url()) and url_has_allowed_host_and_scheme(back, None)
    return back if ours else _list_url(decision)

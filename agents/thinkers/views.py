"""Starting a thinker's run, and its result: the page, the marks on it, and its downloads."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agents.access import Need, SignedInRequest, require_role
from agents.authoring.errors import ThinkerError
from agents.runs.exports import answer_download, record_download, rows_as_json
from agents.runs.reviewing import LABELS, MARKED_SINCE, MARKS
from agents.runs.unjudged import WORDS, left_unjudged
from agents.runs.viewers import run_for, viewer_of
from agents.subjects import label_given
from agents.thinker.tools import Refused
from agents.thinkers import results
from agents.thinkers.forms import StartForm
from agents.thinkers.models import RunArtifact, thinker_key
from agents.thinkers.registry import NotInstalled, installed
from agents.thinkers.starting import start_run
from decisions.routing import builtin_status

ANSWERS_A_PAGE = 50
NEAR_MISSES = 5
MARK_NAMES = {belongs: name for name, belongs in MARKS.items()}


@require_http_methods(["GET", "HEAD", "POST"])
def new_run(request: SignedInRequest, slug: str) -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    try:
        loaded = installed(slug)
    except NotInstalled:
        raise Http404("No such thinker is installed.") from None
    except ThinkerError as error:
        messages.error(request, f"The thinker {slug} cannot be loaded. {error}")
        return redirect("new-run")
    data = request.POST if request.method == "POST" else None
    form = StartForm(request.user, loaded.thinker, data, initial={"input": request.GET.get("input", "")})
    if form.is_valid():
        agent, text = form.cleaned_data["agent"], form.cleaned_data.get("input", "")
        wait = form.cleaned_data["wait_for_rate_limit"]
        try:
            return redirect(
                start_run(agent=agent, slug=slug, text=text, started_by=request.user, wait=wait).playing_url
            )
        except (Refused, ThinkerError) as error:
            form.add_error("input" if "input" in form.fields else None, str(error))
    return render(request, "thinkers/new_run.html", {"form": form, "loaded": loaded, "model": builtin_status()})


@require_safe
@never_cache
def result(request: HttpRequest, **which: Any) -> HttpResponse:
    viewer = viewer_of(request.user, **which)
    run = viewer.run
    page = Paginator(results.answer_of(run), ANSWERS_A_PAGE).get_page(request.GET.get("page"))
    missed = (
        [] if page.has_next() else list(results.candidates_of(run).filter(probability__lt=run.threshold)[:NEAR_MISSES])
    )
    paths, conditions = results.paths_to(run, [*page, *missed]), run.goal.conditions_in_words

    def shown(artifact: RunArtifact) -> dict[str, Any]:
        asked = list(zip(conditions, artifact.conditions, strict=False))
        return {
            "artifact": artifact,
            "path": paths[artifact.name],
            "conditions": asked,
            "mark": MARK_NAMES[artifact.belongs],
        }

    context = {
        "page": page,
        "found": list(map(shown, page)),
        "missed": list(map(shown, missed)),
        "unjudged": [
            {"text": one.text, "why": WORDS[why]} for one, why in left_unjudged(run, results.candidates_of(run))
        ],
        "tally": results.tally_of(run),
        "key": thinker_key((run.thinker or {})["id"]),
    }
    return viewer.render(request, "thinkers/result.html", context)


@require_POST
@transaction.atomic
def mark(request: SignedInRequest, run_id: int) -> HttpResponse:
    """Marks an artifact. `shown` is the mark that the page showed, so that an older page undoes nothing."""
    run, name = run_for(request.user, run_id, Need.OPERATE), request.POST.get("artifact", "")
    if request.POST.get("mark") not in MARKS or not name.isalnum():
        raise BadRequest("A mark is right, wrong or withdrawn, and names its artifact.")
    artifact = get_object_or_404(run.artifacts.exclude(verdict=None).select_for_update(no_key=True), name=name)
    belongs, now = MARKS[request.POST["mark"]], MARK_NAMES[artifact.belongs]
    if artifact.belongs not in (None, belongs) and request.POST.get("shown", now) != now:
        messages.error(request, MARKED_SINCE.format(by=artifact.marked_by, mark=now))
        name = ""
    else:
        label_given.send(RunArtifact, verdict=artifact.verdict, option=LABELS[belongs], by=request.user)
        artifact.mark(belongs, by=request.user)
    return redirect(reverse("run-result", args=[run.pk], query=request.GET, fragment=name or None))


@require_safe
def answer_csv(request: SignedInRequest, run_id: int) -> StreamingHttpResponse:
    """Gives a line for each value of the answer, with a column for each of its fields."""
    run = run_for(request.user, run_id)
    found = [(one, dict(one.field_texts)) for one in results.answer_of(run)]
    names = list(dict.fromkeys(name for _, fields in found for name in fields))
    header = ["id", "probability", "text", *(f"value.{name}" for name in names), "mark"]
    marks = {True: "right", False: "wrong", None: ""}
    lines = [
        [one.name, one.probability, one.text, *map(fields.get, names), marks[one.belongs]] for one, fields in found
    ]
    return answer_download(request, run, header, lines)


@require_safe
def record_json(request: SignedInRequest, run_id: int) -> StreamingHttpResponse:
    run = run_for(request.user, run_id)
    head = {"run": results.run_object(run), "search": run.search_fields(), "at": run.created_at}
    artifacts = rows_as_json(
        run.artifacts.annotate(call=F("verdict__call")),
        "name noun parent tool turn text value probability conditions taught screened call belongs marked_by",
        batch=50,
    )
    return record_download(request, run, head, {"artifacts": artifacts})

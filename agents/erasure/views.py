"""Settings, Erasure: searching for a person's text, going through the matches, and erasing them."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from agents.access import SignedInRequest, require_administrator
from agents.background.models import WrongStatus
from agents.conversations.access import INSPECTION_MINUTES
from agents.erasure import actions, exporting, showing
from agents.erasure.forms import FilterForm, SearchForm
from agents.erasure.models import Erasure
from agents.erasure.receipts import NEVER_REACHED, Receipt
from agents.erasure.searching import PARTS
from agents.web.downloads import download
from decisions.database import in_db_thread

A_PAGE = 25


@sensitive_post_parameters("text")
@require_http_methods(["GET", "HEAD", "POST"])
def search_list(request: SignedInRequest) -> HttpResponse:
    require_administrator(request.user)
    form = SearchForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        return redirect(actions.start(form.cleaned_data["text"], by=request.user))
    page = Paginator(Erasure.objects.all(), A_PAGE).get_page(request.GET.get("page"))
    context = {"form": form, "page": page, "never_reached": NEVER_REACHED}
    # With an error's status, the reply is not kept for a repeat, and it quotes the text.
    return render(request, "erasure/list.html", context, status=422 if form.errors else 200)


@require_safe
def search_page(request: SignedInRequest, id: int) -> HttpResponse:
    erasure = actions.erasure_for(request.user, id)
    context: dict[str, Any] = {"erasure": erasure, "receipt": Receipt.of(erasure), "never_reached": NEVER_REACHED}
    if erasure.stage == Erasure.Stage.REVIEW:
        filters = FilterForm(request.GET, erasure)
        page = Paginator(filters.matches(), A_PAGE).get_page(request.GET.get("page"))
        context |= {"filters": filters, "page": page, "minutes": INSPECTION_MINUTES, **_summary(erasure)}
        context["shown"] = showing.shown_to(request.user, list(page), through=str(erasure).lower())
        context["withheld"] = showing.withheld_from(request.user, erasure).count()
        context["unsure"] = showing.unticked_at_first(erasure)
        context["holding"] = showing.count_holding(erasure)
    elif erasure.position and (part := PARTS.get(erasure.position[0])):
        context["part"] = part.title
    return render(request, "erasure/search.html", context)


@require_POST
def tick(request: SignedInRequest, id: int) -> HttpResponse:
    """Ticks or unticks the one `match`, or else all that pass the filters in the address."""
    erasure, one = actions.erasure_for(request.user, id), request.POST.get("match")
    if request.POST.get("ticked") not in ("yes", "no") or not (one is None or (one.isdecimal() and len(one) < 19)):
        raise BadRequest("Say whether to tick, and which match.")
    matches = FilterForm(request.GET, erasure).matches() if one is None else erasure.matches.filter(pk=one)
    with _reporting_refusal(request):
        chosen = bool(one or request.GET.get("certainty"))
        changed = actions.tick(erasure, matches, ticked=request.POST["ticked"] == "yes", unsure_too=chosen)
        # Unless the page has missed another change, only this tick and the totals need drawing again.
        seen_all = request.POST.get("revision") == str(erasure.revision - bool(changed))
        if one and seen_all and "HX-Request" in request.headers and (match := matches.first()):
            return render(request, "erasure/ticked.html", {"erasure": erasure, "match": match, **_summary(erasure)})
    return HttpResponseClientRefresh() if "HX-Request" in request.headers else _back(request, erasure)


@require_POST
def inspect(request: SignedInRequest, id: int) -> HttpResponse:
    erasure = actions.erasure_for(request.user, id)
    showing.inspect_all(request.user, erasure)
    return _back(request, erasure)


@require_safe
def export(request: SignedInRequest, id: int) -> HttpResponseBase:
    erasure = actions.erasure_for(request.user, id)
    with _reporting_refusal(request):
        return export_download(request, erasure)
    return redirect(erasure)


def export_download(request: SignedInRequest, erasure: Erasure) -> HttpResponseBase:
    """Raises WrongStatus."""
    agents, pieces = exporting.export(erasure, by=request.user)

    async def streamed() -> AsyncIterator[bytes]:
        while piece := await in_db_thread(lambda: next(pieces, b""))():
            yield piece

    what = exporting.description_of(erasure)
    return download(request, f"search-{erasure.pk}.zip", "application/zip", streamed(), what=what, agents=agents)


@require_POST
def erase(request: SignedInRequest, id: int) -> HttpResponse:
    erasure, revision = actions.erasure_for(request.user, id), request.POST.get("revision", "")
    with _reporting_refusal(request):
        actions.erase(erasure, by=request.user, revision=int(revision[:18]) if revision.isdecimal() else -1)
    return redirect(erasure)


@require_POST
def resume(request: SignedInRequest, id: int) -> HttpResponse:
    erasure = actions.erasure_for(request.user, id)
    with suppress(WrongStatus):
        erasure.resume()
    return redirect(erasure)


@require_POST
def discard(request: SignedInRequest, id: int) -> HttpResponse:
    erasure = actions.erasure_for(request.user, id)
    with _reporting_refusal(request):
        actions.discard(erasure, by=request.user)
    return redirect(erasure)


def _summary(erasure: Erasure) -> dict[str, Any]:
    tallies = showing.tallies(erasure)
    return {
        "tallies": tallies,
        "found": sum(each.found for each in tallies),
        "ticked": sum(each.ticked for each in tallies),
    }


def _back(request: SignedInRequest, erasure: Erasure) -> HttpResponse:
    """Returns to the same page of matches, under the same filters."""
    return redirect(erasure.get_absolute_url() + f"?{request.GET.urlencode()}".rstrip("?") + "#matches")


@contextmanager
def _reporting_refusal(request: SignedInRequest) -> Iterator[None]:
    try:
        yield
    except WrongStatus as refusal:
        messages.error(request, str(refusal))

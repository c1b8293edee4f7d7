"""The API of erasure, for administrators. No reply repeats the searched text, except within an excerpt."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal

from django.http import HttpResponseBase
from ninja import Field, Query, Router, Schema, Status
from ninja.errors import HttpError
from pydantic import StrictBool

from agents.access import require_administrator
from agents.background.models import WrongStatus
from agents.erasure import actions, showing
from agents.erasure.forms import certainty_named
from agents.erasure.matching import MAX_CHARACTERS, UnfitText
from agents.erasure.models import Erasure
from agents.erasure.receipts import Receipt
from agents.erasure.views import export_download
from agents.web.api import Input, Problem, TokenRequest, invalid
from agents.web.paging import LARGEST_ID

router = Router(tags=["Erasure"])

MOST_LISTED = 100
CertaintyName = Literal["whole", "partial", "unread"]
NO_NUL = r"^[^\x00]*$"


class NewSearch(Input):
    text: str = Field(max_length=MAX_CHARACTERS, description="A name, an address or a reference.")


class MatchFilters(Schema):
    place: str = Field("", pattern=NO_NUL)
    within: str = Field("", pattern=NO_NUL, description='Such as "Run 3".')
    certainty: CertaintyName | None = None


class MatchQuery(MatchFilters):
    inspect: bool = Field(False, description="Also gives excerpts of other people's conversations, which is logged.")
    cursor: int = Field(0, ge=0, le=LARGEST_ID)
    limit: int = Field(50, ge=1, le=MOST_LISTED)


class Ticks(Input, MatchFilters):
    """Applies to the matches that pass every filter given, or to all. Only `ids` or `certainty` ticks an unsure one."""

    ticked: StrictBool
    ids: list[int] | None = Field(None, max_length=1000)


class Confirmation(Input):
    revision: int | None = Field(None, description="Refuses with 409 if the search is no longer at this revision.")


class PlaceTally(Schema):
    place: str
    title: str
    effect: str
    found: int
    ticked: int


class ErasureReceipt(Schema):
    erased: dict[str, int] = Field(description="Matches, by place.")
    calls: int = Field(description="Calls that lost their bodies, whether they matched or went with a match.")
    replies: int
    models_cleared: int
    models_missed: int
    left: int
    unread: int
    lessons: list[int] = Field(description="Lessons in use that should be taught again.")


class Search(Schema):
    id: int
    stage: Erasure.Stage
    status: Erasure.Status = Field(description="Of the worker's part in this stage.")
    error: str | None
    done: int
    total: int
    revision: int
    started_by: str | None
    created_at: datetime
    closed_at: datetime | None
    places: list[PlaceTally]
    out_of_reach: dict[str, int] = Field(description="Rows that hold the text and cannot be erased.")
    receipt: ErasureReceipt | None


class MatchExcerpt(Schema):
    before: str
    found: str
    after: str


class SearchMatch(Schema):
    id: int
    place: str
    key: str
    certainty: CertaintyName
    ticked: bool
    within: str | None
    label: str | None = Field(description="Null if it has been deleted since the search.")
    url: str | None
    excerpts: list[MatchExcerpt] | None = Field(description="Null in other people's conversations, unless `inspect`.")
    goes_with: list[str]


class MatchPage(Schema):
    items: list[SearchMatch]
    next_cursor: str | None


@router.post("/erasures", response={202: Search}, summary="Search everywhere for a person's text")
def start_search(request: TokenRequest, data: NewSearch) -> Status[dict[str, Any]]:
    require_administrator(request.user)
    try:
        return Status(202, _search(actions.start(data.text, by=request.user)))
    except UnfitText as error:
        raise invalid({"text": str(error)}) from None


@router.get("/erasures", response=list[Search], summary="List the latest searches and receipts")
def list_searches(request: TokenRequest) -> list[dict[str, Any]]:
    require_administrator(request.user)
    return [_search(erasure) for erasure in Erasure.objects.all()[:MOST_LISTED]]


@router.get("/erasures/{id}", response=Search, summary="Read a search's progress, totals and receipt")
def read_search(request: TokenRequest, id: int) -> dict[str, Any]:
    return _search(actions.erasure_for(request.user, id))


@router.get("/erasures/{id}/matches", response={200: MatchPage, 409: Problem}, summary="List a search's matches")
def list_matches(request: TokenRequest, id: int, query: Query[MatchQuery]) -> dict[str, Any]:
    erasure = actions.erasure_for(request.user, id)
    with _refusing():
        actions.require_review(erasure)
    matches = list(actions.selected(erasure, **_filters(query), pk__gt=query.cursor)[: query.limit + 1])
    shown = showing.shown_to(request.user, matches[: query.limit], through="the API", inspect=query.inspect)
    more = len(matches) > query.limit
    return {"items": list(map(_match, shown)), "next_cursor": str(shown[-1].match.pk) if more else None}


@router.patch("/erasures/{id}/matches", response={200: Search, 409: Problem}, summary="Tick or untick matches")
def tick_matches(request: TokenRequest, id: int, data: Ticks) -> dict[str, Any]:
    erasure = actions.erasure_for(request.user, id)
    matches = actions.selected(erasure, **_filters(data), pk__in=data.ids)
    with _refusing():
        actions.require_review(erasure)
        # A mistyped id would otherwise leave a namesake ticked, with nothing said.
        if data.ids and matches.count() < len(set(data.ids)):
            raise invalid({"ids": "One of these is not among the search's matches."})
        actions.tick(erasure, matches, ticked=data.ticked, unsure_too=bool(data.ids or data.certainty))
    return _search(erasure)


@router.get("/erasures/{id}/export.zip", response={200: None, 409: Problem}, summary="Download the ticked matches")
def export_matches(request: TokenRequest, id: int) -> HttpResponseBase:
    with _refusing():
        return export_download(request, actions.erasure_for(request.user, id))


@router.post("/erasures/{id}/erase", response={202: Search, 409: Problem}, summary="Erase the ticked matches")
def erase_matches(request: TokenRequest, id: int, data: Confirmation) -> Status[dict[str, Any]]:
    erasure = actions.erasure_for(request.user, id)
    with _refusing():
        actions.erase(erasure, by=request.user, revision=data.revision)
    return Status(202, _search(erasure))


@router.post("/erasures/{id}/resume", response={202: Search, 409: Problem}, summary="Go on with a search that failed")
def resume_search(request: TokenRequest, id: int) -> Status[dict[str, Any]]:
    erasure = actions.erasure_for(request.user, id)
    with _refusing():
        erasure.resume()
    return Status(202, _search(erasure))


@router.delete("/erasures/{id}", response={204: None, 409: Problem}, summary="Discard a search's text and matches")
def discard_search(request: TokenRequest, id: int) -> Status[None]:
    with _refusing():
        actions.discard(actions.erasure_for(request.user, id), by=request.user)
    return Status(204, None)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except WrongStatus as refusal:
        raise HttpError(409, str(refusal)) from None


def _filters(given: MatchFilters) -> dict[str, Any]:
    return {"place": given.place, "within": given.within, "certainty": certainty_named(given.certainty)}


def _search(erasure: Erasure) -> dict[str, Any]:
    receipt = Receipt.of(erasure)
    places = [
        vars(each) | {"place": each.place.name, "title": each.place.title, "effect": each.place.effect}
        for each in showing.tallies(erasure)
    ]
    optional = {"error": erasure.error or None, "started_by": erasure.started_by or None}
    return vars(erasure) | optional | {"places": places, "receipt": asdict(receipt) if receipt else None}


def _match(shown: showing.Shown) -> dict[str, Any]:
    match, location = shown.match, shown.location
    excerpts = None if shown.excerpts is None else [excerpt._asdict() for excerpt in shown.excerpts]
    return vars(match) | {
        "certainty": match.certainty_name,
        "within": match.within or None,
        "label": location and location.label,
        "url": (location and location.url) or None,
        "excerpts": excerpts,
        "goes_with": shown.goes_with,
    }

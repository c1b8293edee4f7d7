"""Settings, Event log: who did what, and when. The page, and its exports."""

import json
from collections.abc import AsyncIterator
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agents.access import SignedInRequest, agents_for
from agents.configuration.event_listing import COLUMNS, EventSelection, actions_for, events_on, records_of
from agents.web.downloads import csv_download, download
from agents.web.forms import AgentField, CursorField, PeriodForm
from agents.web.paging import LARGEST_ID, PAGE_SIZE, Position
from decisions.database import in_db_thread

BATCH = 2000


class EventFilterForm(PeriodForm):
    action = forms.CharField(required=False, widget=forms.Select)
    username = forms.CharField(label="Who", required=False)
    before = CursorField(label="Page", required=False, widget=forms.HiddenInput)
    after = CursorField(label="Page", required=False, widget=forms.HiddenInput)

    def __init__(self, query: QueryDict, user: User) -> None:
        super().__init__(query)
        self.user = user
        self.fields["agent"] = AgentField(agents_for(user), required=False, empty_label="Any")
        # An action that no event has is no error: it selects nothing.
        actions = sorted((actions_for(user) | {query.get("action", "")}) - {""})
        self.fields["action"].widget.choices = [("", "Any"), *((action, action) for action in actions)]
        self.order_fields(["agent", "action", "username"])

    def selection(self) -> EventSelection:
        filters = {name: self.cleaned_data[name] for name in ("agent", "action", "username", "since", "until")}
        return EventSelection(self.user, **filters)


@require_safe
def event_log(request: SignedInRequest) -> HttpResponse:
    form = EventFilterForm(request.GET, request.user)
    if not form.is_valid():
        return render(request, "settings/events.html", {"form": form})
    selection = form.selection()
    before = form.cleaned_data["before"] or _before_numbered_page(selection, request.GET.get("page"))
    page = selection.page(older_than=before, newer_than=form.cleaned_data["after"])
    context = {"form": form, "page": page, "events": events_on(page).select_related("agent")}
    return render(request, "settings/events.html", context)


@require_safe
def export(request: SignedInRequest, extension: str) -> HttpResponseBase:
    if extension not in ("csv", "jsonl"):
        raise Http404("No such format.")
    form = EventFilterForm(request.GET, request.user)
    if not form.is_valid():
        return render(request, "settings/events.html", {"form": form}, status=400)
    selection = form.selection()
    what = f"{'Filtered' if selection.action or selection.username else 'All'} events{selection.days_in_words}"
    agents = [selection.agent] if selection.agent else agents_for(request.user)
    if extension == "csv":
        rows = ([list(record.values()) for record in batch] async for batch in _batches(selection))
        return csv_download(request, "events.csv", COLUMNS, rows, what=what, agents=agents)
    lines = ("".join(map(_line, batch)) async for batch in _batches(selection))
    return download(request, "events.jsonl", "application/jsonl", lines, what=f"{what}, as JSON Lines", agents=agents)


def _before_numbered_page(selection: EventSelection, number: str | None) -> Position | None:
    """Finds where a bookmarked `?page=3` begins. It counts rows to get there, so the page's own links use cursors."""
    if not number:
        return None
    positions = selection.events().order_by("-created_at", "-pk").values_list("created_at", "pk")
    skipped = Paginator(positions, PAGE_SIZE).get_page(number).start_index() - 1
    return Position(*positions[skipped - 1]) if skipped > 0 else None


async def _batches(selection: EventSelection) -> AsyncIterator[list[dict[str, Any]]]:
    """Yields the events, newest first. Each batch is its own query, so a slow download holds no transaction open."""

    def fetch(below: int) -> list[dict[str, Any]]:
        return records_of(selection.events().filter(pk__lt=below)[:BATCH])

    last = LARGEST_ID
    while batch := await in_db_thread(fetch)(last):
        yield batch
        last = batch[-1]["id"]


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record | {"created_at": record["created_at"].isoformat()}) + "\n"

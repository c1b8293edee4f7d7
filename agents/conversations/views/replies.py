"""How these pages answer when a person must first choose to inspect, and when a button's action is refused."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import escape
from django_htmx.http import trigger_client_event

from agents.access import SignedInRequest, has_role
from agents.conversations.access import INSPECTION_MINUTES, NotInspecting
from agents.conversations.thread import ActionRefused

ROWS_A_PAGE = 50

View = Callable[..., HttpResponse]


def offers_inspection(view: View) -> View:
    """Shows the Inspect button, in place of a bare refusal, to someone who may read the page only by pressing it."""

    @wraps(view)
    def offering(request: SignedInRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except NotInspecting as refusal:
            context = {"conversation": refusal.conversation, "minutes": INSPECTION_MINUTES}
            return render(request, "conversations/inspect.html", context, status=403)

    return offering


def act(request: SignedInRequest, action: Callable[[], object], *, then: str) -> HttpResponse:
    """
    Carries out a button's action. A live page is told only what is wrong, since its socket brings the result. Any
    other is sent to the address `then`.
    """
    live = "HX-Request" in request.headers
    try:
        action()
    except ActionRefused as refusal:
        if live:
            return HttpResponse(escape(refusal))
        messages.error(request, str(refusal))
    return trigger_client_event(HttpResponse(), "posted") if live else redirect(then)


def list_page(request: SignedInRequest, name: str, rows: QuerySet[Any], **context: Any) -> HttpResponse:
    page: Page[Any] = Paginator(rows, ROWS_A_PAGE).get_page(request.GET.get("page"))
    context |= {"page": page, "may_inspect": has_role(request.user)}
    return render(request, f"conversations/{name}.html", context)

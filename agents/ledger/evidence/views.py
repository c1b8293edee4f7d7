"""The page that offers an evidence bundle, and the download itself, which the API shares."""

from collections.abc import AsyncIterator
from typing import cast

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict, StreamingHttpResponse
from django.shortcuts import render

from agents.access import SignedInRequest, agents_for
from agents.ledger.evidence.bundle import Bundle, Contents, NothingSealed
from agents.models import Agent
from agents.sealing.status import Status
from agents.web.downloads import download
from agents.web.forms import AgentField, PeriodForm
from decisions.database import in_db_thread

CONTENT_TYPE = "application/zip"


class BundleForm(PeriodForm):
    bodies = forms.BooleanField(
        label="Include requests, responses and references",
        required=False,
        help_text="They can quote people, and erasing them here later cannot reach a bundle.",
    )
    partial = forms.BooleanField(
        label="Leave out all but these calls",
        required=False,
        help_text="A bundle also holds the agent's events from the period, and rows about its other calls that were "
        "sealed meanwhile. Without them it cannot show that no call was left out.",
    )

    def __init__(self, query: QueryDict, agents: QuerySet[Agent]) -> None:
        super().__init__(query)
        self.agents = agents
        self.fields["agent"] = AgentField(agents, required=False, empty_label="All of mine")

    def contents(self) -> Contents:
        given = dict(self.cleaned_data)
        agent = given.pop("agent")
        return Contents([agent] if agent else list(self.agents), **given)


def evidence_page(request: HttpRequest, refusal: str = "") -> HttpResponse:
    form = BundleForm(request.GET, agents_for(request.user))
    status = 409 if refusal else 200 if form.is_valid() else 400
    context = {"form": form, "sealing": Status(), "refusal": refusal}
    return render(request, "admin/ledger/evidence.html", context, status=status)


def bundle_file(request: HttpRequest) -> HttpResponseBase:
    form = BundleForm(request.GET, agents_for(request.user))
    try:
        return (
            bundle_download(cast(SignedInRequest, request), form.contents())
            if form.is_valid()
            else evidence_page(request)
        )
    except NothingSealed as error:
        return evidence_page(request, str(error))


def bundle_download(request: SignedInRequest, contents: Contents) -> StreamingHttpResponse:
    """Raises NothingSealed. The caller checks that the person may read the agents."""
    bundle = Bundle(contents)
    contents.log_reading(request.user)

    async def pieces() -> AsyncIterator[bytes]:
        written = bundle.pieces()
        while piece := await in_db_thread(lambda: next(written, b""))():
            yield piece

    return download(request, bundle.filename, CONTENT_TYPE, pieces(), what=contents.in_words, agents=contents.agents)

"""Review's addresses. All are for auditors and operators, and each view checks the agent that it concerns."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpResponseBase
from django.urls import path

from agents.access import SignedInRequest, require_role
from agents.review.replays import views as replays
from agents.review.views import labelling, playground, thresholds


def _for_readers(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def guarded(request: SignedInRequest, **arguments: Any) -> HttpResponseBase:
        require_role(request.user)
        return view(request, **arguments)

    return guarded


PAGES: list[tuple[str, Callable[..., HttpResponseBase], str]] = [
    ("playground/", playground.playground_page, "playground"),
    ("review/", labelling.overview, "review"),
    ("review/decisions/<int:id>/mark/", labelling.mark, "review-mark"),
    ("review/calls/<int:id>/text/", labelling.text, "review-text"),
    ("review/replays/", replays.replays, "replays"),
    ("review/replays/<int:id>/", replays.replay_page, "replay"),
    ("review/replays/<int:id>/cancel/", replays.cancel, "replay-cancel"),
    ("review/replays/<int:id>/resume/", replays.resume, "replay-resume"),
    ("review/<slug:key>/", thresholds.calibration, "review-calibration"),
    ("review/<slug:key>/queue/", labelling.queue, "review-queue"),
    ("review/<slug:key>/labels/", labelling.labels, "review-labels"),
    ("review/<slug:key>/labels.csv", labelling.export_labels, "review-labels-csv"),
    ("review/<slug:key>/what-if/", thresholds.try_threshold, "review-what-if"),
    ("review/<slug:key>/threshold/", thresholds.apply_threshold, "review-apply"),
]
urlpatterns = [path(route, _for_readers(view), name=name) for route, view, name in PAGES]

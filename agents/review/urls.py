from django.urls import path

from agents.review import marks
from agents.review.views import labelling, overview, playground, replays, thresholds

urlpatterns = [
    path("playground/", playground.playground, name="playground"),
    path("review/", overview.overview, name="review"),
    path("review/decisions/<int:id>/mark/", marks.mark, name="review-mark"),
    path("review/calls/<int:id>/text/", labelling.text, name="review-text"),
    path("review/replays/", replays.replays, name="replays"),
    path("review/replays/<int:id>/", replays.replay_page, name="replay"),
    path("review/replays/<int:id>/cancel/", replays.cancel, name="replay-cancel"),
    path("review/replays/<int:id>/resume/", replays.resume, name="replay-resume"),
    path("review/<slug:key>/", thresholds.calibration, name="review-calibration"),
    path("review/<slug:key>/queue/", labelling.queue, name="review-queue"),
    path("review/<slug:key>/labels/", labelling.labels, name="review-labels"),
    path("review/<slug:key>/what-if/", thresholds.trying, name="review-what-if"),
    path("review/<slug:key>/threshold/", thresholds.apply, name="review-apply"),
]

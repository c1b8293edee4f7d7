from django.urls import path

from agents.review.views import labelling, playground, replays, thresholds

urlpatterns = [
    path("playground/", playground.playground_page, name="playground"),
    path("review/", labelling.overview, name="review"),
    path("review/decisions/<int:id>/mark/", labelling.mark, name="review-mark"),
    path("review/calls/<int:id>/text/", labelling.text, name="review-text"),
    path("review/replays/", replays.replays, name="replays"),
    path("review/replays/<int:id>/", replays.replay_page, name="replay"),
    path("review/replays/<int:id>/cancel/", replays.cancel, name="replay-cancel"),
    path("review/replays/<int:id>/resume/", replays.resume, name="replay-resume"),
    path("review/<slug:key>/", thresholds.calibration, name="review-calibration"),
    path("review/<slug:key>/queue/", labelling.queue, name="review-queue"),
    path("review/<slug:key>/labels/", labelling.labels, name="review-labels"),
    path("review/<slug:key>/what-if/", thresholds.try_threshold, name="review-what-if"),
    path("review/<slug:key>/threshold/", thresholds.apply_threshold, name="review-apply"),
]

from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, path
from django.views.decorators.http import require_safe

from agents.live import RevisionConsumer
from agents.runs import views
from agents.runs.page import RunAccessFeed, RunFeed


def shared_page(tail: str, view: views.View, suffix: str = "") -> list[URLPattern]:
    """Routes a page twice: under the run for people with a role, and under an audience link for anyone."""
    return [
        path(f"runs/<int:run_id>/{tail}", view, name=f"run{suffix}"),
        # login_not_required marks the function that it is given, so it gets a wrapper and not the shared view.
        path(f"watch/<slug:secret>/{tail}", login_not_required(require_safe(view)), name=f"watch{suffix}"),
    ]


urlpatterns = [
    *shared_page("", views.run_page),
    *shared_page("turns/<int:number>/", views.turn_panels, "-turn"),
    path("runs/<int:run_id>/cancel/", views.cancel, name="run-cancel"),
    path("runs/<int:run_id>/resume/", views.resume, name="run-resume"),
    path("runs/<int:run_id>/keep-reading/", views.keep_reading, name="run-keep-reading"),
    path("runs/<int:run_id>/share/", views.share, name="run-share"),
    path("runs/<int:run_id>/share/<int:link_id>/revoke/", views.revoke, name="run-revoke"),
]

_socket = RevisionConsumer.as_asgi(feed=RunFeed())
_access_socket = RevisionConsumer.as_asgi(feed=RunAccessFeed())
socket_urlpatterns = [
    path("runs/<int:run_id>/live/<int:since>", _socket),
    path("watch/<slug:secret>/live/<int:since>", _socket),
    path("runs/<int:run_id>/live/access", _access_socket),
    path("watch/<slug:secret>/live/access", _access_socket),
]

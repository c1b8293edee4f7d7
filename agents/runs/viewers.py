"""Who is looking at a run: someone with a role on its agent, or an audience that holds a link."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from agents.access import Need, Person, agent_for, may
from agents.live import announce
from agents.models import Event
from agents.models.credentials import digest_of, new_secret
from agents.runs.models import AudienceLink, Run


@dataclass(frozen=True)
class Viewer:
    """Someone who may see a run. Its pages all lie under `base_url`, so the same templates serve an audience."""

    run: Run
    base_url: str
    audience: bool
    may_operate: bool = False

    def render(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        return render(request, template, context | {"viewer": self, "run": self.run})


def run_for(person: Person, run_id: int, need: Need = Need.READ) -> Run:
    """Returns the run if the person has the needed role on its agent. Raises Http404 or PermissionDenied."""
    run = get_object_or_404(Run.objects.select_related("agent", "finder"), pk=run_id)
    agent_for(person, run.agent.slug, need)
    return run


def viewer_of(person: Person, *, run_id: int = 0, secret: str = "") -> Viewer:
    if secret:
        return audience_of(secret)
    run = run_for(person, run_id)
    return Viewer(run, run.get_absolute_url(), audience=False, may_operate=may(person, run.agent, Need.OPERATE))


def audience_of(secret: str) -> Viewer:
    run = get_object_or_404(Run.objects.select_related("agent", "finder"), links__digest=digest_of(secret))
    return Viewer(run, reverse("watch", args=[secret]), audience=True)


@transaction.atomic
def make_link(run: Run, *, by: User, name: str = "") -> str:
    """Makes an audience link and returns its path, which cannot be shown again."""
    secret = new_secret()
    AudienceLink.objects.create(run=run, name=name, digest=digest_of(secret), created_by=by.get_username())
    Event.log(by, "made an audience link", str(run), agent=run.agent)
    return reverse("watch", args=[secret])


@transaction.atomic
def revoke_link(run: Run, link_id: int, *, by: User) -> None:
    get_object_or_404(run.links, pk=link_id).delete()
    Event.log(by, "revoked an audience link", str(run), agent=run.agent)
    # Each socket checks its access when it wakes, so this closes the link's.
    announce(run.live_topic)

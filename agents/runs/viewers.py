"""Who is looking at a run: someone with a role on its agent, or an audience that holds a link."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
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
    return Viewer(link_for(secret, AudienceLink.Opens.RUN).run, reverse("watch", args=[secret]), audience=True)


def link_for(secret: str, opens: AudienceLink.Opens) -> AudienceLink:
    """Returns the link with this secret. Raises Http404 if there is none, it has expired or it opens something else."""
    links = AudienceLink.objects.select_related("run__agent", "run__finder")
    link = get_object_or_404(links, digest=digest_of(secret), opens=opens)
    if link.expired:
        raise Http404
    return link


@transaction.atomic
def add_link(run: Run, *, by: User, **fields: Any) -> tuple[AudienceLink, str]:
    """Saves a link with the given fields. Returns it and its secret, which cannot be had again."""
    secret = new_secret()
    link = run.links.create(digest=digest_of(secret), created_by=by.get_username(), **fields)
    Event.log(by, f"made {link.get_opens_display()}", str(run), agent=run.agent)
    return link, secret


def make_link(run: Run, *, by: User, name: str = "") -> str:
    """Makes a link to watch the run by, and returns its path."""
    return reverse("watch", args=[add_link(run, by=by, name=name)[1]])


@transaction.atomic
def revoke_link(run: Run, link_id: int, *, by: User, opens: AudienceLink.Opens = AudienceLink.Opens.RUN) -> None:
    get_object_or_404(run.links, pk=link_id, opens=opens).delete()
    Event.log(by, f"revoked {opens.label}", str(run), agent=run.agent)
    # Each socket checks its access when it wakes, so this closes the link's.
    announce(run.live_topic)

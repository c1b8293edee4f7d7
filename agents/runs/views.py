"""The live page of a run, and what an operator can do from it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from agents.access import Need, SignedInRequest, active_agent_for
from agents.background.models import WrongStatus
from agents.models.credentials import digest_of
from agents.runs.forms import LinkForm
from agents.runs.models import AudienceLink, Run
from agents.runs.page import page_context, render_panels, steps_of
from agents.runs.viewers import make_link, revoke_link, run_for, viewer_of
from decisions.routing import builtin_status

View = Callable[..., HttpResponseBase]


def by_kind(**views: View) -> View:
    """Returns a view of a run that calls the one named after the run's kind. For any other kind it gives 404."""

    def view(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        secret = arguments.get("secret")
        runs = Run.objects.filter(Q(links__digest=digest_of(secret)) if secret else Q(pk=arguments["run_id"]))
        # Where there is no such run, any of the views says so in its own way.
        kind = runs.values_list("kind_name", flat=True).first() or next(iter(views))
        if kind not in views:
            raise Http404
        return views[kind](request, **arguments)

    return view


@require_safe
@never_cache
def run_page(request: HttpRequest, **which: Any) -> HttpResponse:
    viewer = viewer_of(request.user, **which)
    context = page_context(viewer.run, audience=viewer.audience) | {"model": builtin_status()}
    return viewer.render(request, viewer.run.kind.template, context)


@require_safe
@never_cache
def turn_panels(request: HttpRequest, number: int, **which: Any) -> HttpResponse:
    """Gives one turn's panels, for the run's page to swap in."""
    viewer = viewer_of(request.user, **which)
    if not (steps := steps_of(viewer.run, viewer.run.turns.filter(number=number))):
        raise Http404
    return HttpResponse(render_panels(steps[0], audience=viewer.audience))


@require_POST
def cancel(request: SignedInRequest, run_id: int) -> HttpResponse:
    return act_and_redirect(request, run_for(request.user, run_id, Need.OPERATE), Run.cancel)


@require_POST
def resume(request: SignedInRequest, run_id: int) -> HttpResponse:
    run = run_for(request.user, run_id)
    active_agent_for(request.user, run.agent.slug)
    return act_and_redirect(request, run, partial(Run.resume, wait_for_rate_limit="wait" in request.POST))


@require_POST
def keep_reading(request: SignedInRequest, run_id: int) -> HttpResponse:
    run = run_for(request.user, run_id)
    active_agent_for(request.user, run.agent.slug)
    return act_and_redirect(request, run, partial(Run.keep_reading, everything="everything" in request.POST))


@never_cache
def share(request: SignedInRequest, run_id: int) -> HttpResponse:
    run = run_for(request.user, run_id, Need.OPERATE)
    form = LinkForm(request.POST if request.method == "POST" else None)
    links = run.links.filter(opens=AudienceLink.Opens.RUN).order_by("pk")
    context: dict[str, Any] = {"form": form, "links": links}
    if form.is_valid():
        path = make_link(run, by=request.user, name=form.cleaned_data["name"])
        made = links.filter(created_by=request.user.get_username()).latest("pk")
        context |= {"address": request.build_absolute_uri(path), "made": made}
    return viewer_of(request.user, run_id=run_id).render(request, "runs/share.html", context)


@require_POST
def revoke(request: SignedInRequest, run_id: int, link_id: int) -> HttpResponse:
    revoke_link(run_for(request.user, run_id, Need.OPERATE), link_id, by=request.user)
    messages.success(request, "The link is revoked, and the pages that were open on it are now empty.")
    return redirect("run-share", run_id)


def act_and_redirect(request: HttpRequest, run: Run, action: Callable[[Run], None], *, to: str = "") -> HttpResponse:
    """Applies an action to a run. If the run's status forbids it, goes back to the run's page and says so."""
    try:
        action(run)
    except WrongStatus as error:
        messages.error(request, str(error))
        return redirect(run)
    return redirect(to or run)

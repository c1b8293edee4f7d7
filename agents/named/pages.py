"""The frame that all the pages of one decision share: finding it, and drawing its heading and tabs."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from agents.access import Need, SignedInRequest, active_agent_for, agent_for, may
from agents.named.models import NamedDecision

# A title, and the name of a URL that takes the agent's slug and the decision's name.
TABS = [
    ("Overview", "named:decision"),
    ("Examples", "named:examples"),
    ("Measure", "named:measure"),
    ("Teach", "teach-decision"),
    ("Versions", "named:history"),
]


def decision_or_404(request: SignedInRequest, slug: str, name: str, need: Need = Need.READ) -> NamedDecision:
    """Returns the decision that an address names. Raises PermissionDenied if the person's role is too low."""
    return get_object_or_404(agent_for(request.user, slug, need).decisions, name=name)


def active_decision(request: SignedInRequest, slug: str, name: str) -> NamedDecision:
    """Like `decision_or_404`, for an operator who gives it new work, which an archived agent does not take."""
    return get_object_or_404(active_agent_for(request.user, slug).decisions, name=name)


def render_tab(
    request: SignedInRequest, decision: NamedDecision, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    """Draws a template that extends `named/base.html`. The current tab is the one whose address is nearest."""
    agent = decision.agent
    urls = {title: reverse(url_name, args=[agent.slug, decision.name]) for title, url_name in TABS}
    current = max((url for url in urls.values() if request.path.startswith(url)), key=len, default="")
    frame = {
        "decision": decision,
        "version": decision.current,
        "agent": agent,
        "may_delete": (operates := may(request.user, agent, Need.OPERATE)),
        "may_operate": operates and not agent.archived,
        "tabs": [{"label": title, "url": url, "current": url == current} for title, url in urls.items()],
    }
    return render(request, template, frame | context, status=status)

"""The home page, and the notice about the built-in model that pages poll for."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agents.access import Need, SignedInRequest, agents_for, has_role
from agents.finders.views.runs import RECENT_RUNS, listed_runs
from agents.named.models import NamedDecision
from decisions.routing import builtin_status

LISTED_DECISIONS = 4
# For the second demo. The handbook has no answer to the last.
SUGGESTIONS = (
    "What's the cat called?",
    "How fast does the buggy go?",
    "How long can I stay in the shower?",
    "Is there a church?",
)


@require_safe
def home(request: SignedInRequest) -> HttpResponse:
    if not has_role(request.user):
        return render(request, "member_home.html", {"agents": agents_for(request.user, Need.TALK)})
    context = {
        "model": builtin_status(),
        "runs": listed_runs(request.user)[:RECENT_RUNS],
        "decisions": NamedDecision.objects.filter(agent__in=agents_for(request.user)).select_related("agent")[
            :LISTED_DECISIONS
        ],
        "suggestions": SUGGESTIONS,
        "may_start": has_role(request.user, Need.OPERATE),
    }
    return render(request, "home.html", context)


@require_safe
def model_status(request: SignedInRequest) -> HttpResponse:
    return render(request, "components/model_status.html", {"model": builtin_status()})

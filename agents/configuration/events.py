"""Settings, Event log: who changed what, and when."""

from django import forms
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agents.access import SignedInRequest, agents_for, has_role, is_administrator
from agents.models import Event
from agents.models.events import FAILED_TO_SIGN_IN, SIGNED_IN, SIGNED_OUT
from agents.web.forms import AgentField

PAGE_SIZE = 50
OWN_ACCOUNT = [
    *("set a password", "changed their password", "created a token", "revoked a token"),
    *(SIGNED_IN, SIGNED_OUT, FAILED_TO_SIGN_IN),
]


def events_for(user: User) -> QuerySet[Event]:
    """Returns every event for an administrator, and for anyone else those of their agents and their own account."""
    if is_administrator(user):
        return Event.objects.all()
    own = Q(agent=None, username=user.username)
    if not has_role(user):
        # What they did in an earlier role can name settings and other people.
        own &= Q(action__in=OWN_ACCOUNT)
    return Event.objects.filter(Q(agent__in=agents_for(user)) | own)


@require_safe
def event_log(request: SignedInRequest) -> HttpResponse:
    events = events_for(request.user)
    actions = events.order_by("action").values_list("action", flat=True).distinct()
    form = forms.Form(request.GET)
    form.fields = {
        "agent": AgentField(agents_for(request.user), required=False, empty_label="Any"),
        "action": forms.ChoiceField(choices=[("", "Any"), *((action, action) for action in actions)], required=False),
        "username": forms.CharField(label="Who", required=False),
    }
    if form.is_valid():
        events = events.filter(**{name: value for name, value in form.cleaned_data.items() if value})
    else:
        events = events.none()
    page = Paginator(events.select_related("agent"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "settings/events.html", {"form": form, "page": page})

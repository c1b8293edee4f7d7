"""The settings page for the purposes' thresholds, which also says which purposes are taught."""

from dataclasses import dataclass

from django.contrib import messages
from django.db import transaction
from django.forms import BoundField
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from agents.access import SignedInRequest, is_administrator, require_administrator, require_role
from agents.conversations.forms import ThresholdsForm
from agents.conversations.purposes import PURPOSES, Purpose, set_threshold
from agents.conversations.purposes.lessons import Installation, Standing
from agents.conversations.purposes.measured import BUILTIN_NOTES, TAUGHT_NOTES
from agents.conversations.purposes.thresholds import Thresholds, take_up_shipped
from agents.teaching import lock_settings


@dataclass(frozen=True)
class Row:
    purpose: Purpose
    field: BoundField
    standing: Standing

    @property
    def defaults(self) -> Thresholds:
        return Thresholds.default(self.purpose)

    @property
    def caution(self) -> str | None:
        """What was measured of the built-in model as it would answer here. Nothing is known of one's own lesson."""
        if self.standing is Standing.OWN:
            return None
        with_shipped = self.standing in (Standing.SHIPPED, Standing.NO_MODEL)
        return (TAUGHT_NOTES if with_shipped else BUILTIN_NOTES).get(self.purpose.name)


@transaction.atomic
def thresholds_page(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    if request.method == "POST":
        require_administrator(request.user)
        lock_settings()
    may_edit = is_administrator(request.user)
    form = ThresholdsForm(request.POST or None, editable=may_edit)
    if form.is_valid():
        for name in form.changed_data:
            set_threshold(request.user, name, form.cleaned_data[name])
        messages.success(request, "Saved. Earlier verdicts keep the thresholds that they were made with.")
        return redirect("thresholds")
    installation = Installation.now()
    rows = [Row(purpose, form[name], installation.standing_of(purpose)) for name, purpose in PURPOSES.items()]
    context = {
        "form": form,
        "rows": rows,
        "set_aside": [row for row in rows if row.standing is Standing.SET_ASIDE],
        "may_edit": may_edit,
        "uses_builtin": installation.settings.uses_builtin,
        "model_loaded": installation.models is not None,
    }
    return render(request, "settings/thresholds.html", context)


@require_POST
def take_up(request: SignedInRequest, key: str) -> HttpResponse:
    require_administrator(request.user)
    if key not in PURPOSES:
        raise Http404
    title = PURPOSES[key].title
    if take_up_shipped(request.user, key):
        messages.success(request, f"{title} now has the shipped lesson, and its default threshold.")
    else:
        messages.info(request, f"{title} already has a lesson, so nothing was changed.")
    return redirect("thresholds")

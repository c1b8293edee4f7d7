"""The settings page for the purposes' thresholds."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from agents.access import SignedInRequest, is_administrator, require_administrator, require_role
from agents.conversations.forms import ThresholdsForm
from agents.conversations.purposes import PURPOSES, set_threshold
from agents.conversations.purposes.measured import BUILTIN_NOTES
from decisions.models import DecisionSettings


@transaction.atomic
def thresholds_page(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    settings = DecisionSettings.load()
    if request.method == "POST":
        require_administrator(request.user)
        DecisionSettings.objects.select_for_update().get(pk=settings.pk)
    may_edit = is_administrator(request.user)
    form = ThresholdsForm(request.POST or None, editable=may_edit)
    if form.is_valid():
        for name in form.changed_data:
            set_threshold(request.user, name, form.cleaned_data[name])
        messages.success(request, "Saved. Earlier verdicts keep the thresholds that they were made with.")
        return redirect("thresholds")
    context = {
        "form": form,
        "rows": [(purpose, form[name], BUILTIN_NOTES.get(name)) for name, purpose in PURPOSES.items()],
        "may_edit": may_edit,
        "uses_builtin": settings.uses_builtin,
    }
    return render(request, "settings/thresholds.html", context)

"""The pages that list decisions and show their versions."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from agents.access import Need, SignedInRequest, agents_for, has_role, require_role
from agents.named.models import Version
from agents.named.pages import decision_or_404, render_tab


@require_safe
def decision_list(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    versions = Version.objects.current().filter(decision__agent__in=agents_for(request.user))
    return render(
        request, "named/list.html", {"versions": versions, "may_define": has_role(request.user, Need.OPERATE)}
    )


@require_safe
def decision_page(request: SignedInRequest, slug: str, name: str, number: int | None = None) -> HttpResponse:
    decision = decision_or_404(request, slug, name)
    shown = decision.current if number is None else get_object_or_404(decision.versions, number=number)
    return render_tab(request, decision, "named/decision.html", {"shown": shown})

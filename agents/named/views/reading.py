"""The pages that list decisions, and show one with its versions."""

from datetime import timedelta
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from agents.access import Need, SignedInRequest, agents_for, has_role, require_role
from agents.named.history import changes
from agents.named.models import Version
from agents.named.pages import decision_or_404, render_tab
from agents.named.rows import QUESTION_TYPES, plain, written_state
from agents.named.snippets import TEXT, sample_state, snippets_for
from decisions.limits import TEXT_LIMITS
from decisions.models import DecisionSettings
from decisions.questions import NO, YES, Choice, Question, Score
from decisions.servers import server_of
from decisions.sources import Source

VERSIONS_A_PAGE = 25
RECENT = timedelta(days=7)


@require_safe
def decision_list(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    versions = Version.objects.current().filter(decision__agent__in=agents_for(request.user))
    since = timezone.now() - RECENT
    rows = [(version, version.decision.calls().filter(created_at__gte=since).count()) for version in versions]
    return render(request, "named/list.html", {"rows": rows, "may_define": has_role(request.user, Need.OPERATE)})


@require_safe
def decision_page(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    decision = decision_or_404(request, slug, name)
    version = decision.current
    state = sample_state(version.questions)
    context = {
        "version": version,
        "questions": _shown_questions(version),
        "snippets": snippets_for(version, request.build_absolute_uri("/")),
        "state": "" if state == TEXT else written_state(state),
        "objection": _objection(version),
    }
    return render_tab(request, decision, "named/decision.html", context)


@require_safe
def history(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    decision = decision_or_404(request, slug, name)
    page = Paginator(decision.versions.order_by("-number"), VERSIONS_A_PAGE).get_page(request.GET.get("page"))
    earlier = {each.number + 1: each for each in decision.versions.filter(number__in=[one.number - 1 for one in page])}
    rows = [(version, changes(earlier.get(version.number), version)) for version in page]
    return render_tab(request, decision, "named/history.html", {"page": page, "rows": rows})


@require_safe
def version_page(request: SignedInRequest, slug: str, name: str, number: int) -> HttpResponse:
    decision = decision_or_404(request, slug, name)
    shown = get_object_or_404(decision.versions, number=number)
    before = decision.versions.filter(number=number - 1).first()
    context = {"shown": shown, "questions": _shown_questions(shown), "changes": changes(before, shown)}
    return render_tab(request, decision, "named/version.html", context)


def _shown_questions(version: Version) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "kind": QUESTION_TYPES[question.kind],
            "words": plain(question.instructions),
            "threshold": version.thresholds.get(name),
            "options": [(option, plain(meaning)) for option, meaning in _meanings(question).items()],
        }
        for name, question in version.questions.items()
    ]


def _meanings(question: Question) -> dict[str, Any]:
    if isinstance(question, Choice):
        return dict(question.options)
    if isinstance(question, Score):
        return dict(zip(question.option_names, question.levels, strict=True))
    return {side: meaning for side, meaning in ((YES, question.yes), (NO, question.no)) if meaning}


def _objection(version: Version) -> str | None:
    """Returns why the installation's source would refuse every ask. Automatic's limits are known only in a call."""
    role = DecisionSettings.load()
    if role.enabled and role.source == Source.AUTOMATIC:
        return None
    limits = Source(role.source).entry.limits if role.enabled else TEXT_LIMITS
    if role.enabled and role.source == Source.SELF_HOSTED:
        limits = server_of(role.self_hosted_server, role.self_hosted_model).limits
    return limits.objection(version.questions, len(version.questions_json.encode()))

"""The two steps from a definition to a working program: trying the decision on a text, and getting a token."""

from typing import Any

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from agents.access import SignedInRequest, active_agent_for
from agents.models import Event, Token
from agents.named.asking import ask
from agents.named.models import Version
from agents.named.rows import plain, read_state
from agents.web.bars import bars_of
from decisions.askers import Cause
from decisions.database import wait_for
from decisions.errors import DecisionError
from decisions.providers.strict_json import InvalidRequest
from decisions.questions import Answer, Score


@require_POST
def try_decision(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    """Asks the current version about a typed text. The call is the playground's, so Review does not count it."""
    agent = active_agent_for(request.user, slug)
    version = get_object_or_404(agent.decisions, name=name).current
    try:
        if not (state := read_state(request.POST.get("state", "").replace("\r\n", "\n").strip())):
            raise InvalidRequest(("The text",), "is empty")
        cause = Cause("user", request.user.pk)
        asked = wait_for(lambda: ask(agent.asker, version, state, cause=cause, patient=True, purpose="playground"))
    except (InvalidRequest, DecisionError) as error:
        return render(request, "named/trial.html", {"error": error})
    answers = [_shown(version, question, answer) for question, answer in asked.answers.items()]
    return render(request, "named/trial.html", {"call": asked.call, "answers": answers})


@require_POST
@transaction.atomic
def make_token(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    """Makes a token that is limited to asking on the decision's agent, and shows it once."""
    agent = active_agent_for(request.user, slug)
    label = f"Asking {get_object_or_404(agent.decisions, name=name)}"
    secret = Token.issue(request.user, name=label, ask_only=agent)
    Event.log(request.user, "created a token", label, agent=agent)
    return render(request, "named/token.html", {"secret": secret})


def _shown(version: Version, question: str, answer: Answer) -> dict[str, Any]:
    threshold = version.threshold(question)
    marks = {answer.choice: threshold} if answer.choice and threshold else {}
    asked = version.questions[question]
    levels = dict(zip(asked.option_names, map(plain, asked.levels), strict=True)) if isinstance(asked, Score) else {}
    bars = bars_of(answer.probabilities, answer.choice, labels=levels, thresholds=marks)
    return {
        "question": question,
        "choice": answer.choice,
        "accepted": answer.reaches(threshold),
        "bars": bars if answer.probabilities else None,
    }

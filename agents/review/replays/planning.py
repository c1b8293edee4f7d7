"""Chooses the calls for a replay, splits them for its source's limits, and forecasts what that will cost."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef

from agents.access import Need, agents_for, is_administrator
from agents.ledger.listing import kinds_of
from agents.models import Agent
from agents.named.models import ReportedOutcome
from agents.review.copies import REPLAY, asked_in
from agents.review.models import Label
from agents.review.replays.lessons import Lessons, lessons_to_try
from agents.review.replays.sources import CURRENT, saved_sources
from decisions import spending
from decisions.attempt import encode_for
from decisions.limits import passes_for
from decisions.models import Call, Outcome
from decisions.questions import Asked, split_into_calls
from decisions.routing import Route

MAX_CALLS = 1000
MOST_LOOKED_AT = 5000  # In search of calls that no lesson was fitted on.


@dataclass
class Chosen:
    """The calls to replay, and how many were passed over because a lesson was fitted on them."""

    calls: list[Call]
    fitted_on: int = 0


class ReplayForm(forms.Form):
    """Chooses a source and the calls to ask of it. Once it is valid, `calls_for` picks them."""

    agent = forms.ModelChoiceField(Agent.objects.none(), to_field_name="slug", empty_label=None)
    source = forms.ChoiceField(label="Ask again of")
    purpose = forms.ChoiceField(required=False)
    count = forms.IntegerField(label="How many of the latest calls", initial=100, min_value=1, max_value=MAX_CALLS)
    labelled = forms.BooleanField(label="Only calls that have a label or an outcome", required=False)
    calls = forms.CharField(label="Or these calls", required=False, help_text="Their numbers, as on the ledger.")

    def __init__(self, user: User, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.agents = agents_for(user, Need.OPERATE).filter(archived=False)
        kinds = kinds_of(self.agents.values_list("pk", flat=True))
        purposes = sorted({kind.purpose for kind in kinds if kind.outcome == Outcome.ANSWERED} - {REPLAY})
        others = saved_sources() if is_administrator(user) else {}
        lessons = lessons_to_try(self.agents, wanted=self.data.get("source", ""))
        self.fields["agent"].queryset = self.agents  # type: ignore[attr-defined]
        self.fields["source"].choices = [*others.items(), (CURRENT, "The agent's current route"), *lessons.items()]  # type: ignore[attr-defined]
        self.fields["purpose"].choices = [("", "Any"), *((name, name.replace("_", " ")) for name in purposes)]  # type: ignore[attr-defined]

    def clean_calls(self) -> list[int]:
        numbers = re.findall(r"[^\s,;#]+", self.cleaned_data["calls"])
        if len(numbers) > MAX_CALLS:
            raise forms.ValidationError(f"A replay takes at most {MAX_CALLS:,} calls.")
        if not all(re.fullmatch(r"[0-9]{1,18}", number) for number in numbers):
            raise forms.ValidationError("Write only the calls' numbers, such as 12, 15, 40.")
        return list(map(int, numbers))

    def calls_for(self, lessons: Lessons | None) -> Chosen:
        """Returns the calls, without those that `lessons` were fitted on. Raises ValidationError if there are none."""
        given = self.cleaned_data
        agent, on_trial = given["agent"], lessons.on_trial if lessons else None
        calls = Call.objects.filter(agent=agent, outcome=Outcome.ANSWERED).exclude(purpose=REPLAY).order_by("-id")
        if lessons:
            calls = lessons.calls_for_trial(calls, agent).prefetch_related("verdicts")
        that = " of this lesson's decision" if on_trial else ""
        if given["calls"]:
            calls = calls.filter(pk__in=given["calls"])
            if missing := set(given["calls"]) - set(calls.values_list("pk", flat=True)):
                raise forms.ValidationError({"calls": f"{agent} has no answered call {min(missing)}{that} to replay."})
        else:
            calls = calls.filter(pruned_at=None)
            if given["purpose"]:
                calls = calls.filter(purpose=given["purpose"])
            if given["labelled"]:
                labels = Label.objects.filter(verdict__call=OuterRef("pk"))
                calls = calls.filter(Exists(labels) | Exists(ReportedOutcome.objects.filter(call=OuterRef("pk"))))
        chosen, wanted = Chosen([]), len(given["calls"]) or given["count"]
        for call in calls[: MOST_LOOKED_AT if lessons else wanted].iterator(chunk_size=200):
            if lessons and lessons.have_seen(call):
                chosen.fitted_on += 1
            else:
                chosen.calls.append(call)
            if len(chosen.calls) == wanted:
                break
        if chosen.calls:
            return chosen
        if chosen.fitted_on:
            raise forms.ValidationError("The lesson was fitted on every such call, so none of them can test it.")
        raise forms.ValidationError(f"{agent} has no such answered call{that} whose body is still kept.")


@dataclass
class Forecast:
    """What a replay will send. A cost is None without a known price; `passes` counts only on the built-in model."""

    calls: int = 0
    pruned: int = 0
    requests: int = 0
    questions_left_out: int = 0
    passes: int = 0
    likely_cost: Decimal | None = None
    highest_cost: Decimal | None = None


def split_for(route: Route, asked: Asked) -> list[Asked]:
    """
    Splits a request into pieces that the route takes. Each has the whole state, so a question sees what it saw before.
    One that the route would refuse even alone is left out: with fewer options it would be another question.
    """
    allowed = [item for item in asked.questions.items() if _is_allowed(route, Asked(asked.state, dict([item])))]
    groups = split_into_calls(allowed, lambda items: _fits(route, Asked(asked.state, dict(items))))
    return [Asked(asked.state, dict(items)) for items in groups]


def forecast_for(route: Route, calls: list[Call], lessons: Lessons | None = None) -> Forecast:
    forecast, size = Forecast(), 0
    for call in calls:
        asked = asked_in(call)
        if asked is None:
            forecast.pruned += 1
            continue
        pieces = split_for(route, lessons.put_on(call, asked) if lessons else asked)
        requests = [encode_for(route, piece.state, piece.questions) for piece in pieces]
        forecast.calls += bool(pieces)
        forecast.requests += len(pieces)
        forecast.questions_left_out += len(asked.questions) - sum(len(piece.questions) for piece in pieces)
        forecast.passes += sum(map(_passes, pieces)) if route.builtin else 0
        size += sum(map(len, requests))
    forecast.likely_cost, forecast.highest_cost = spending.likely_and_highest_cost(route, forecast.requests, size)
    return forecast


def _is_allowed(route: Route, piece: Asked) -> bool:
    return route.limits.objection(piece.questions, len(encode_for(route, piece.state, piece.questions))) is None


def _fits(route: Route, piece: Asked) -> bool:
    return _is_allowed(route, piece) and (route.limits.passes is None or _passes(piece) <= route.limits.passes)


def _passes(piece: Asked) -> int:
    return sum(map(passes_for, piece.questions.values()))

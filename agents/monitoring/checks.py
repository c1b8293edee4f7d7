"""
Says what is wrong now. Each check reads a bounded number of rows, and gives a reading for each thing that it watches.

Between "bad" and "well" lies a band in which a reading changes nothing, so that a figure near its limit does not flap.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Max, OuterRef, Subquery
from django.utils import timezone

from agents.models import Agent
from agents.monitoring.models import Alert, AlertRules, ExpectedModel
from agents.named.models import ReportedOutcome
from agents.named.outcomes import current_outcomes
from agents.named.reviewing import NamedDecisions
from agents.review.copies import PLAYGROUND, REPLAY
from agents.sealing.status import Status
from decisions.models import Call, Outcome, Verdict
from decisions.spending import spent_today

WINDOW = timedelta(minutes=10)
FEWEST_CALLS, MOST_CALLS = 20, 2000
FEWEST_TO_FIRE = 5
IDLE = timedelta(days=1)

FEWEST_OUTCOMES, MOST_OUTCOMES = 30, 200
OUTCOMES_SEARCHED = 100_000
OUTCOMES_COUNT_FOR = timedelta(days=30)
ACCURACY_MARGIN = 2


@dataclass(frozen=True)
class Reading:
    key: str
    bad: bool
    well: bool
    agent: Agent | None = None
    figures: dict[str, Any] = field(default_factory=dict)


class RecentCall(NamedTuple):
    created_at: datetime
    outcome: str
    error_kind: str
    requested_model: str
    served_model: str


class Checks:
    """One round of checks."""

    def __init__(self, rules: AlertRules) -> None:
        self.rules, self.now = rules, timezone.now()

    def readings(self) -> dict[str, list[Reading] | None]:
        """Returns the readings for each kind of alert, or None for a kind that is turned off."""
        rules, kinds = self.rules, Alert.Kind
        return {
            kinds.FAILURES: list(self._failures(rules.failure_percent)) if rules.failure_percent else None,
            kinds.MODEL: list(self._other_models()) if rules.other_model else None,
            kinds.ACCURACY: list(self._accuracy(rules.accuracy_percent)) if rules.accuracy_percent else None,
            kinds.CAP: list(self._caps(rules.cap_percent)) if rules.cap_percent else None,
            kinds.VERIFICATION: list(self._verification()),
        }

    def _failures(self, percent: int) -> Iterator[Reading]:
        for agent, calls in self._recent_calls.items():
            if len(calls) < FEWEST_CALLS or self._is_idle(calls):
                continue
            errors = Counter(call.error_kind for call in calls if call.outcome == Outcome.FAILED)
            failed, allowed = errors.total(), percent * len(calls) / 100
            figures = {"failed": failed, "calls": len(calls), "limit_percent": percent, "errors": dict(errors)}
            bad = failed > allowed and failed >= FEWEST_TO_FIRE
            yield Reading(str(agent.pk), bad, failed <= allowed / 2, agent, figures)

    def _other_models(self) -> Iterator[Reading]:
        """Also notes, for a model that is asked for the first time, which one answered it most."""
        seen, lately = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for calls in self._recent_calls.values():
            answered = (call for call in calls if call.outcome == Outcome.ANSWERED and call.served_model)
            pairs = Counter((call.requested_model, call.served_model) for call in answered)
            seen += pairs
            lately += Counter() if self._is_idle(calls) else pairs
        expected = set(ExpectedModel.objects.values_list("requested", "served"))
        for (requested, served), _ in lately.most_common():
            if not any(known == requested for known, _ in expected):
                ExpectedModel.objects.create(requested=requested, served=served)
                expected.add((requested, served))
        still_open = Alert.objects.filter(kind=Alert.Kind.MODEL, cleared_at=None)
        watched = {(alert.figures["requested_model"], alert.figures["served_model"]) for alert in still_open}
        for pair in sorted((lately.keys() | watched) - expected):
            requested, served = pair
            usual = sorted(model for known, model in expected if known == requested)
            figures = {"requested_model": requested, "served_model": served, "expected": usual, "calls": lately[pair]}
            # A quiet weekend is no sign that the usual model is back.
            evidence = lately if any(asked == requested for asked, _ in lately) else seen
            key = hashlib.sha256(repr(pair).encode()).hexdigest()
            yield Reading(key, lately[pair] >= FEWEST_TO_FIRE, not evidence[pair], figures=figures)

    def _accuracy(self, percent: int) -> Iterator[Reading]:
        newest = ReportedOutcome.objects.aggregate(newest=Max("pk", default=0))["newest"]
        chosen = Verdict.objects.filter(call=OuterRef("call"), question=OuterRef("question")).values("choice")[:1]
        outcomes = current_outcomes(
            pk__gt=newest - OUTCOMES_SEARCHED,
            created_at__gt=self.now - OUTCOMES_COUNT_FOR,
            call__outcome=Outcome.ANSWERED,
        ).order_by("-pk")
        for subject in NamedDecisions().subjects():
            if subject.retired or subject.agent is None or subject.agent.archived:
                continue
            own = outcomes.filter(subject.only, call__agent=subject.agent, call__purpose=subject.purpose)
            pairs = list(own.values_list("option", Subquery(chosen))[:MOST_OUTCOMES])
            if len(pairs) >= FEWEST_OUTCOMES:
                right = sum(bool(option) and option == choice for option, choice in pairs)
                share = 100 * right / len(pairs)
                figures = {"right": right, "outcomes": len(pairs), "limit_percent": percent}
                well = share >= min(100, percent + ACCURACY_MARGIN)
                yield Reading(subject.key, share < percent, well, subject.agent, figures)

    def _caps(self, percent: int) -> Iterator[Reading]:
        for agent in self._agents:
            if cap := agent.daily_spend_cap:
                spent = spent_today(agent.pk)
                bad = 100 * spent >= percent * cap
                figures = {"spent": float(spent), "cap": float(cap), "limit_percent": percent}
                yield Reading(str(agent.pk), bad, not bad, agent, figures)

    def _verification(self) -> Iterator[Reading]:
        """A changed row is named for good. So once an alert is acknowledged, further problems fire another."""
        if (last := Status().verification) is None:
            return
        count, still_open = last.problem_count, Alert.objects.filter(kind=Alert.Kind.VERIFICATION, cleared_at=None)
        yield from (Reading(alert.key, bad=False, well=not count) for alert in still_open)
        if count and all(alert.acknowledged_by and alert.figures["problems"] < count for alert in still_open):
            yield Reading(str(count), bad=True, well=False, figures={"problems": count, "last_seal": last.last_seal})

    def _is_idle(self, calls: list[RecentCall]) -> bool:
        return calls[0].created_at < self.now - IDLE

    @cached_property
    def _agents(self) -> list[Agent]:
        return list(Agent.objects.filter(archived=False))

    @cached_property
    def _recent_calls(self) -> dict[Agent, list[RecentCall]]:
        return {agent: calls for agent in self._agents if (calls := recent_calls(agent))}


def recent_calls(agent: Agent) -> list[RecentCall]:
    """
    Returns the calls that an agent sent in the WINDOW up to its latest, newest first, and more if those are too few.
    So they change only when it makes a call. Replays and the playground are left out, as they try other models.
    """
    latest = agent.calls.order_by("-pk").values("pk")[:MOST_CALLS]
    sent = Call.objects.filter(pk__in=latest, outcome__in=[Outcome.ANSWERED, Outcome.FAILED])
    rows = sent.exclude(purpose__in=[REPLAY, PLAYGROUND]).order_by("-pk").values_list(*RecentCall._fields)
    calls = [RecentCall(*row) for row in rows]
    return [call for n, call in enumerate(calls) if n < FEWEST_CALLS or call.created_at > calls[0].created_at - WINDOW]

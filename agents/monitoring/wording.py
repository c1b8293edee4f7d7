"""Puts an alert in words. Names are looked up each time, so an alert keeps no copy of one that is erased."""

from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse

from agents.monitoring.models import Alert
from agents.named.reviewing import NamedDecisions
from agents.web.figures import dollars


class Account(NamedTuple):
    """What was wrong when an alert fired, and the path of the page that shows more."""

    summary: str
    path: str


def account_of(alert: Alert) -> Account:
    figures, agent = alert.figures, alert.agent.slug if alert.agent else ""
    limit = f"{figures.get('limit_percent')}%"
    match alert.kind:
        case Alert.Kind.FAILURES:
            summary = f"{figures['failed']:,} of the last {figures['calls']:,} calls of {agent} failed, over {limit}."
            return Account(summary, _calls(agent=agent, outcome="failed"))
        case Alert.Kind.MODEL:
            served, usual = figures["served_model"], " or ".join(figures["expected"])
            summary = f"{served} answered calls for {figures['requested_model']}, in place of {usual}."
            return Account(summary, _calls(model=served))
        case Alert.Kind.ACCURACY:
            subject = NamedDecisions().subject(alert.key)
            name = f"“{subject.title}”" if subject else "A deleted decision"
            summary = f"{name} of {agent} was right on {figures['right']} of the last {figures['outcomes']} outcomes"
            return Account(f"{summary}, under {limit}.", subject.url if subject else reverse("named:list"))
        case Alert.Kind.CAP:
            summary = f"{agent} had spent {dollars(figures['spent'])} of its daily cap of {dollars(figures['cap'])}."
            return Account(summary, reverse("settings-agent", args=[agent]))
    problems = f"{figures['problems']:,} problem{'s' * (figures['problems'] != 1)}"
    return Account(f"Verifying the ledger found {problems}.", reverse("admin:seals"))


def described(alert: Alert) -> dict[str, Any]:
    """Returns an alert as the API and webhooks give it."""
    account = account_of(alert)
    return {
        "id": alert.pk,
        "kind": alert.kind,
        "title": alert.get_kind_display(),
        "summary": account.summary,
        "agent": alert.agent and alert.agent.slug,
        "figures": alert.figures,
        "fired_at": alert.fired_at,
        "cleared_at": alert.cleared_at,
        "ending": alert.ending or None,
        "url": settings.PUBLIC_URL + account.path,
    }


def _calls(**filters: str) -> str:
    return f"{reverse('admin:decisions_call_changelist')}?{urlencode(filters)}"

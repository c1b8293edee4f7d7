"""The API of alerts and their rules, for administrators."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema
from pydantic import StrictBool, StrictInt

from agents.access import require_administrator
from agents.monitoring import alerts
from agents.monitoring.forms import RulesForm
from agents.monitoring.models import Alert, AlertRules
from agents.monitoring.wording import described
from agents.web.api import Input, TokenRequest, invalid
from agents.web.paging import Paging

router = Router(tags=["Monitoring"])


class AlertQuery(Paging):
    open: bool | None = Field(None, description="Only those that have not cleared or, if false, only those that have.")


class AlertOut(Schema):
    id: int
    kind: Alert.Kind
    title: str
    summary: str
    agent: str | None
    figures: dict[str, Any] = Field(description="As they stood when it fired.")
    fired_at: datetime
    cleared_at: datetime | None
    ending: Alert.Ending | None
    url: str
    acknowledged_by: str | None


class AlertPage(Schema):
    items: list[AlertOut]
    next_cursor: str | None


class AlertRulesOut(Schema):
    failure_percent: int | None
    accuracy_percent: int | None
    cap_percent: int | None
    other_model: bool


class AlertRulesChange(Input):
    """What is left out stays as it is. Null turns an alert off."""

    failure_percent: StrictInt | None = Field(None, ge=1, le=99)
    accuracy_percent: StrictInt | None = Field(None, ge=1, le=100)
    cap_percent: StrictInt | None = Field(None, ge=1, le=100)
    other_model: StrictBool = True


@router.get("/alerts", response=AlertPage, summary="List alerts, newest first")
def list_alerts(request: TokenRequest, query: Query[AlertQuery]) -> dict[str, Any]:
    require_administrator(request.user)
    listed = Alert.objects.select_related("agent")
    page, next_cursor = query.newest_of(listed if query.open is None else listed.filter(cleared_at__isnull=query.open))
    return {"items": list(map(_alert, page)), "next_cursor": next_cursor}


@router.post("/alerts/{int:id}/acknowledge", response=AlertOut, summary="Acknowledge an alert")
def acknowledge_alert(request: TokenRequest, id: int) -> dict[str, Any]:
    """For an alert about another model, this accepts the new model and clears the alert."""
    require_administrator(request.user)
    alert = get_object_or_404(Alert, pk=id)
    alerts.acknowledge(alert, by=request.user)
    return _alert(alert)


@router.get("/settings/alerts", response=AlertRulesOut, summary="Read the rules for alerts")
def read_alert_rules(request: TokenRequest) -> AlertRules:
    require_administrator(request.user)
    return AlertRules.load()


@router.patch("/settings/alerts", response=AlertRulesOut, summary="Change the rules for alerts")
@transaction.atomic
def change_alert_rules(request: TokenRequest, data: AlertRulesChange) -> AlertRules:
    require_administrator(request.user)
    form = RulesForm.amending(AlertRules.locked(), data.model_dump(exclude_unset=True), by=request.user)
    if not form.submit():
        raise invalid(form.errors)
    return AlertRules.load()


def _alert(alert: Alert) -> dict[str, Any]:
    return described(alert) | {"acknowledged_by": alert.acknowledged_by or None}

"""The tag that shows administrators the open alerts, in the masthead of every page."""

from typing import Any

from django import template

from agents.access import Person, is_administrator
from agents.monitoring.models import Alert

register = template.Library()


@register.inclusion_tag("monitoring/open_alerts.html")
def open_alerts(user: Person) -> dict[str, Any]:
    unseen = Alert.objects.filter(cleared_at=None, acknowledged_by="").only("kind")
    return {"alerts": list(unseen) if is_administrator(user) else []}

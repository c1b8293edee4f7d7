"""Makes the links that open a report and nothing else. They are audience links of a kind of their own."""

from dataclasses import asdict
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from agents.finders.models import AudienceLink, Run
from agents.finders.report.contents import Options
from agents.runs.viewers import add_link

REPORT = AudienceLink.Opens.REPORT
USUAL_DAYS = 30
MOST_DAYS = 3650


def report_links(run: Run) -> QuerySet[AudienceLink]:
    """Returns them oldest first, expired ones too."""
    return run.links.filter(opens=REPORT).order_by("pk")


def make_report_link(
    run: Run, options: Options, *, by: User, name: str = "", days: int | None = USUAL_DAYS
) -> tuple[AudienceLink, str]:
    """Returns a new link and its path, which cannot be shown again. With `days` of None, it never expires."""
    expires_at = None if days is None else timezone.now() + timedelta(days=days)
    link, secret = add_link(run, by=by, name=name, opens=REPORT, options=asdict(options), expires_at=expires_at)
    return link, reverse("report", args=[secret])

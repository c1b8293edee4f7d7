"""The tag that leads from a lesson's page to a replay of it."""

from django import template
from django.contrib.auth.models import User
from django.urls import reverse

from agents.access import Need, agents_for
from agents.review.lessons.models import Teaching
from agents.review.replays.lessons import teachable_to_try
from decisions.models import Call, Outcome

register = template.Library()


@register.simple_tag
def trial_url(teaching: Teaching, user: User) -> str:
    """Returns the address of an estimate for trying a lesson on an agent's record, or "" if the person cannot."""
    agents = agents_for(user, Need.OPERATE).filter(archived=False)
    if teaching.agent_id:
        slug = agents.filter(pk=teaching.agent_id).values_list("slug", flat=True).first()
    else:
        calls = Call.objects.filter(agent__in=agents, purpose=teaching.key, outcome=Outcome.ANSWERED)
        slug = calls.values_list("agent__slug", flat=True).last()
    if not (slug and teachable_to_try(teaching.key)):
        return ""
    query = {"agent": slug, "source": f"lesson-{teaching.pk}", "count": "100"}
    return reverse("replays", query=query, fragment="estimate")

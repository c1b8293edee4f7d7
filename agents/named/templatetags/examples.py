"""What the offer of the sample tickets needs, on whichever page it stands."""

from django import template

from agents.access import Need, agents_for
from agents.models import Agent

register = template.Library()


@register.simple_tag(takes_context=True)
def agents_to_operate(context: template.Context) -> list[Agent]:
    return list(agents_for(context["user"], Need.OPERATE).filter(archived=False))

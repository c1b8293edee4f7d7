"""Tags that lead from a named decision's pages into Review, so that their views need no import of it."""

from typing import Any

from django import template

from agents.named.models import NamedDecision
from agents.named.reviewing import subjects_by_question
from agents.review.cases import waiting_by_question

register = template.Library()


@register.inclusion_tag("review/links.html")
def review_links(decision: NamedDecision) -> dict[str, Any]:
    """Draws each question's count of answers that wait for a person, and the ways into its review."""
    subjects = subjects_by_question(decision)
    rows = [(name, subjects[name], lane.count()) for name, lane in waiting_by_question(decision).items()]
    return {"rows": [(name, subject, count) for name, subject, count in rows if count or not subject.retired]}


@register.inclusion_tag("review/waiting_count.html")
def waiting_count(decision: NamedDecision) -> dict[str, Any]:
    """Draws how many of a decision's answers wait for a person, as a link to the first question that has any."""
    subjects = subjects_by_question(decision)
    counts = {subjects[name].key: lane.count() for name, lane in waiting_by_question(decision).items()}
    return {"count": sum(counts.values()), "key": next((key for key, count in counts.items() if count), "")}

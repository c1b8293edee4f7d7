"""A template tag, so that a named decision's own pages can warn about its lessons without importing Teach."""

from typing import Any

from django import template

from agents.named.models import NamedDecision
from agents.named.teaching import teachable_of
from agents.review.lessons.state import Changes, lessons_in_use
from agents.review.lessons.teachables import examples_of

register = template.Library()


@register.inclusion_tag("review/lessons/warnings.html")
def lesson_warnings(decision: NamedDecision) -> dict[str, Any]:
    """Names each applied lesson that is stale, or whose examples have been deleted or corrected."""
    teachable = teachable_of(decision)
    in_use = lessons_in_use(teachable)
    examples = examples_of(teachable) if in_use else []
    rows = [(name, each.stale, Changes.since(each.taught, examples)) for name, each in in_use.items() if each.taught]
    return {"rows": rows, "teach_url": teachable.teach_url}

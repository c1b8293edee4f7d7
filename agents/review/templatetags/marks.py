"""Tags for the Right and Wrong buttons on a run's result, so that its view needs no import of Review."""

from typing import Any

from django import template

from agents.review.labels import marks_of

register = template.Library()
register.simple_tag(marks_of)


@register.inclusion_tag("review/mark.html")
def mark_buttons(verdict_id: int, marks: dict[int, bool]) -> dict[str, Any]:
    """Draws one statement's buttons. `marks` comes from `{% marks_of verdict_ids as marks %}`, once for the page."""
    return {"verdict_id": verdict_id, "mark": marks.get(verdict_id)}

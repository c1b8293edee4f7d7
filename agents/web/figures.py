"""Template filters that write numbers the same way on every page. They need no `{% load %}`."""

from decimal import Decimal

from django import template

register = template.Library()


@register.filter
def probability(value: float | None) -> str:
    return "uncalibrated" if value is None else f"{value:.2f}"


@register.filter
def dollars(value: Decimal | float | None) -> str:
    """Writes a cost. An unknown cost is not shown as zero, and a tiny one is not rounded to it."""
    if value is None:
        return "unknown"
    if value == 0:
        return "$0"
    return f"${value:,.2f}" if value >= 0.01 else f"${Decimal(f'{value:.2g}'):f}"


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


@register.filter
def roughly(seconds: float | None) -> str:
    """Writes an estimated time, with no more precision than it deserves."""
    if seconds is None or seconds < 45:
        return "under a minute"
    if seconds < 90:
        return "about a minute"
    return f"about {seconds / 60:.0f} minutes" if seconds < 5400 else f"about {seconds / 3600:.0f} hours"

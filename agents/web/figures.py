"""Template filters that write numbers and times the same way on every page. They need no `{% load %}`."""

from datetime import UTC, datetime
from decimal import Decimal

from django import template
from django.utils.html import format_html

register = template.Library()


@register.filter
def probability(value: float | None, threshold: float | None = None) -> str:
    """Writes two decimals, or as many more as it takes to show which side of `threshold` the value is on."""
    if value is None:
        return "uncalibrated"
    if threshold is None or isinstance(threshold, str):  # A template gives "" for a missing variable.
        return f"{value:.2f}"
    written = (f"{value:.{decimals}f}" for decimals in range(2, 18))
    return next((text for text in written if (float(text) >= threshold) == (value >= threshold)), repr(value))


@register.filter
def exact(value: Decimal | float) -> str:
    """Writes a number that someone has set, such as a threshold or a cap, unrounded and with at least two decimals."""
    whole, _, decimals = f"{Decimal(str(value)):,f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<2}"


@register.filter
def dollars(value: Decimal | float | None) -> str:
    """Writes a cost, to the cent or to three significant digits. An unknown cost is not shown as zero."""
    if value is None:
        return "unknown"
    if value == 0:
        return "$0"
    return f"${value:,.2f}" if value >= 1 else f"${exact(Decimal(f'{value:.3g}'))}"


@register.filter
def moment(value: datetime | None, precision: str = "minute") -> str:
    """Writes a time in UTC, which site.js turns into the viewer's own. `precision` is "minute" or "second"."""
    if not value:
        return ""
    utc = value.astimezone(UTC)
    text = f"{utc:%Y-%m-%d %H:%M:%S}" if precision == "second" else f"{utc:%Y-%m-%d %H:%M}"
    return format_html('<time datetime="{}" data-local="{}">{} UTC</time>', utc.isoformat(), precision, text)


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

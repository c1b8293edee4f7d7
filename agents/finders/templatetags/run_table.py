"""Lets an open table of runs tell the server what it shows."""

from collections.abc import Iterable

from django import template
from django.core.paginator import Page

from agents.finders.models import Run

register = template.Library()


@register.filter
def fingerprint(runs: Iterable[Run]) -> str:
    """Returns a text that changes when a run joins or leaves the table, changes, or makes it a page longer."""
    pages = runs.paginator.num_pages if isinstance(runs, Page) else 1
    return " ".join([str(pages), *(f"{run.pk}.{run.revision}" for run in runs)])

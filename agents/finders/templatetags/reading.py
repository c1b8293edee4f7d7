"""Lets any page about a run say how far its reading went."""

from django import template

from agents.finders import results
from agents.finders.saved import series
from agents.runs.curve import curve_of

register = template.Library()
register.simple_tag(curve_of)
register.simple_tag(results.floor_of)
register.simple_tag(results.left_unread)
register.simple_tag(series.later_run)

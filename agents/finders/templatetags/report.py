"""Lets a report's page say who checked a row, in the words that its Excel file uses."""

from django import template

from agents.finders.report.contents import checks_of, day_in_words

register = template.Library()
register.filter(checks_of)
register.filter(day_in_words)

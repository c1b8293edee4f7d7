"""The form that makes a link to a report."""

from django import forms

from agents.finders.report.links import USUAL_DAYS
from agents.runs.forms import LinkForm

NEVER = "never"
LIFETIMES = [
    (1, "After a day"),
    (7, "After a week"),
    (30, "After 30 days"),
    (90, "After 90 days"),
    (365, "After a year"),
]


class ReportLinkForm(LinkForm):
    days = forms.TypedChoiceField(
        label="When does it stop working?",
        choices=[*LIFETIMES, (NEVER, "Only when it is revoked")],
        coerce=lambda chosen: None if chosen == NEVER else int(chosen),
        initial=USUAL_DAYS,
    )
    notes = forms.BooleanField(
        label="Show the notes on rows", required=False, help_text="That includes notes that are written later."
    )

"""The form that makes an audience link."""

from django import forms

from agents.runs import rate_limits


def wait_field() -> forms.BooleanField:
    return forms.BooleanField(label=rate_limits.LABEL, help_text=rate_limits.HELP, required=False)


class LinkForm(forms.Form):
    name = forms.CharField(
        label="Who is it for?",
        max_length=80,
        required=False,
        help_text="Optional. It helps you to tell your links apart; the audience does not see it.",
    )

"""The form that starts a thinker's run."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from agents.access import Need, agents_for
from agents.authoring.definition import Thinker
from agents.runs.forms import wait_field
from agents.web.forms import AgentField


class StartForm(forms.Form):
    """A form that leaves out the agent gets the first that the person operates."""

    def __init__(self, user: User, thinker: Thinker, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._agents = agents_for(user, Need.OPERATE).filter(archived=False)
        if thinker.compiled.takes_input:
            widget = forms.Textarea({"rows": 2, "autofocus": True})
            self.fields["input"] = forms.CharField(label=thinker.input_label, required=False, widget=widget)
        self.fields["agent"] = AgentField(
            self._agents,
            required=False,
            empty_label=None,
            help_text="Whose route answers, and whose ledger records it.",
        )
        self.fields["wait_for_rate_limit"] = wait_field()

    def clean_input(self) -> str:
        return str(self.cleaned_data["input"]).replace("\r\n", "\n")

    def clean_agent(self) -> Any:
        if agent := self.cleaned_data["agent"] or self._agents.first():
            return agent
        raise forms.ValidationError("Every agent that you operate is archived.")

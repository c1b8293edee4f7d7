"""Forms for the filters in the ledger's URLs. Each offers only what the person's own agents have."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any, cast
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict
from django.urls import reverse
from django.utils import timezone

from agents.ledger.listing import Position, Selection, kinds_of
from agents.models import Agent
from decisions.models import Outcome

USUAL_DAYS = 30


class CursorField(forms.CharField):
    def clean(self, value: Any) -> Position | None:
        try:
            return Position.parse(value) if value else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class AgentsForm(forms.Form):
    agent = forms.ChoiceField(required=False, error_messages={"invalid_choice": "You have no role on such an agent."})
    purpose = forms.CharField(required=False, widget=forms.Select)

    def __init__(self, query: QueryDict, agents: Iterable[Agent]) -> None:
        super().__init__(query)
        self.agents = list(agents)
        self.kinds = kinds_of(agent.pk for agent in self.agents)
        choices = [("", "All"), *((agent.slug, agent.name) for agent in self.agents)]
        cast(forms.ChoiceField, self.fields["agent"]).choices = choices
        self.offer("purpose", {kind.purpose for kind in self.kinds})

    def offer(self, name: str, values: set[str]) -> None:
        """Sets a drop-down's choices. A value that no call has is no error: it selects nothing."""
        offered = sorted((values | {self.data.get(name, "")}) - {""})
        self.fields[name].widget.choices = [("", "All"), *((value, value) for value in offered)]

    def agent_ids(self) -> list[int]:
        return [agent.pk for agent in self.agents if self.cleaned_data["agent"] in ("", agent.slug)]


class FilterForm(AgentsForm):
    outcome = forms.ChoiceField(required=False, choices=[("", "All"), *((value, value) for value in Outcome.values)])
    model = forms.CharField(required=False, widget=forms.Select)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    q = forms.CharField(label="Request id or call number", required=False, widget=forms.SearchInput)
    before = CursorField(label="Page", required=False, widget=forms.HiddenInput)
    after = CursorField(label="Page", required=False, widget=forms.HiddenInput)

    def __init__(self, query: QueryDict, agents: Iterable[Agent]) -> None:
        super().__init__(query, agents)
        self.offer("model", {model for kind in self.kinds for model in (kind.requested_model, kind.served_model)})

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This day is before the first.")

    def selection(self) -> Selection:
        filters = {name: self.cleaned_data[name] for name in ("purpose", "outcome", "model", "since", "until")}
        return Selection(self.agent_ids(), search=self.cleaned_data["q"], known_kinds=self.kinds, **filters)


class UsageForm(AgentsForm):
    days = forms.ChoiceField(
        label="Period",
        required=False,
        choices=[(7, "7 days"), ("", f"{USUAL_DAYS} days"), (90, "90 days")],
    )

    def clean_days(self) -> int:
        return int(self.cleaned_data["days"] or USUAL_DAYS)

    def selection(self) -> Selection:
        today = timezone.now().date()
        since = today - timedelta(days=self.cleaned_data["days"] - 1)
        return Selection(self.agent_ids(), purpose=self.cleaned_data["purpose"], since=since, until=today)

    def ledger_url(self, day: date) -> str:
        filters = {name: value for name in ("agent", "purpose") if (value := self.cleaned_data[name])}
        return f"{reverse('admin:decisions_call_changelist')}?{urlencode(filters | {'since': day, 'until': day})}"

"""Forms for the filters in the ledger's URLs. Each offers only what the person's own agents have."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.urls import reverse
from django.utils import timezone

from agents.ledger.listing import FINER_OUTCOMES, Selection, kinds_of
from agents.models import Agent
from agents.web.forms import CursorField, PeriodForm
from decisions.askers import Cause
from decisions.models import Outcome

PERIODS = (7, 30, 90)
USUAL_DAYS = 30
MOST_DAYS = 366


class CauseField(forms.CharField):
    def clean(self, value: Any) -> Cause | None:
        if not value:
            return None
        if not (parts := re.fullmatch(r"([a-z]+)-([0-9]{1,18})", value)):
            raise forms.ValidationError("Write it as a kind and a number, such as replay-3.")
        return Cause(parts[1], int(parts[2]))


class SelectionForm(PeriodForm):
    """The filters that the list of calls and the usage page share."""

    agent = forms.ChoiceField(required=False, error_messages={"invalid_choice": "You have no role on such an agent."})
    purpose = forms.CharField(required=False, widget=forms.Select)
    outcome = forms.ChoiceField(
        required=False, choices=[("", "All"), *((value, value) for value in (*Outcome.values, *FINER_OUTCOMES))]
    )
    model = forms.CharField(required=False, widget=forms.Select)
    q = forms.CharField(label="Reference, request id or call", required=False, widget=forms.SearchInput)
    cause = CauseField(required=False, widget=forms.HiddenInput)

    field_order = ["agent", "purpose", "outcome", "model"]

    def __init__(self, query: QueryDict, agents: Iterable[Agent]) -> None:
        super().__init__(query)
        self.agents = list(agents)
        self.kinds = kinds_of(agent.pk for agent in self.agents)
        choices = [("", "All"), *((agent.slug, agent.name) for agent in self.agents)]
        cast(forms.ChoiceField, self.fields["agent"]).choices = choices
        self.offer("purpose", {kind.purpose for kind in self.kinds})
        self.offer("model", {model for kind in self.kinds for model in (kind.requested_model, kind.served_model)})

    def offer(self, name: str, values: set[str]) -> None:
        """Sets a drop-down's choices. A value that no call has is no error: it selects nothing."""
        offered = sorted((values | {self.data.get(name, "")}) - {""})
        self.fields[name].widget.choices = [("", "All"), *((value, value) for value in offered)]

    def selection(self) -> Selection:
        given = self.cleaned_data
        agent_ids = [agent.pk for agent in self.agents if given["agent"] in ("", agent.slug)]
        filters = {name: given[name] for name in ("purpose", "outcome", "model", "since", "until", "cause")}
        return Selection(agent_ids, search=given["q"], known_kinds=self.kinds, **filters)


class FilterForm(SelectionForm):
    before = CursorField(label="Page", required=False, widget=forms.HiddenInput)
    after = CursorField(label="Page", required=False, widget=forms.HiddenInput)


class UsageForm(SelectionForm):
    """Its period ends today or on the last day given, and begins `days` earlier unless a first day is given."""

    days = forms.IntegerField(label="Period", initial=USUAL_DAYS, min_value=1, max_value=MOST_DAYS, widget=forms.Select)

    def __init__(self, query: QueryDict, agents: Iterable[Agent]) -> None:
        query = query.copy()
        query["days"] = days = query.get("days") or str(USUAL_DAYS)
        super().__init__(query, agents)
        offered = dict.fromkeys([*map(str, PERIODS), days])
        self.fields["days"].widget.choices = [(length, f"{length} days") for length in offered]
        if query.get("since"):
            del self.fields["days"]
        if not query.get("q"):
            self.fields["q"].widget = forms.HiddenInput()

    def selection(self) -> Selection:
        since, today = self.cleaned_data["since"], timezone.now().date()
        until = self.cleaned_data["until"] or max(today, since or today)
        days = min((until - since).days + 1, MOST_DAYS) if since else self.cleaned_data["days"]
        return replace(super().selection(), since=date.fromordinal(max(1, until.toordinal() - days + 1)), until=until)

    def ledger_url(self, day: date) -> str:
        filters = {name: value for name in SelectionForm.base_fields if (value := self.data.get(name))}
        return reverse("admin:decisions_call_changelist", query=filters | {"since": day, "until": day})

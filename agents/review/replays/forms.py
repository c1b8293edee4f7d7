import re
from typing import Any

from django import forms
from django.contrib.auth.models import User

from agents.access import Need, agents_for, is_administrator
from agents.ledger.listing import kinds_of
from agents.models import Agent
from agents.review.copies import REPLAY
from agents.review.replays.planning import MAX_CALLS, replayable
from agents.review.replays.sources import CURRENT, saved_sources
from decisions.models import Call, Outcome


class ReplayForm(forms.Form):
    agent = forms.ModelChoiceField(Agent.objects.none(), to_field_name="slug", empty_label=None)
    source = forms.ChoiceField(label="Ask again of")
    purpose = forms.ChoiceField(required=False)
    count = forms.IntegerField(label="How many of the latest calls", initial=100, min_value=1, max_value=MAX_CALLS)
    labelled = forms.BooleanField(label="Only calls that have a label", required=False)
    calls = forms.CharField(label="Or these calls", required=False, help_text="Their numbers, as on the ledger.")

    def __init__(self, user: User, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.agents = agents_for(user, Need.OPERATE).filter(archived=False)
        kinds = kinds_of(self.agents.values_list("pk", flat=True))
        purposes = sorted({kind.purpose for kind in kinds if kind.outcome == Outcome.ANSWERED} - {REPLAY})
        others = saved_sources() if is_administrator(user) else {}
        self.fields["agent"].queryset = self.agents  # type: ignore[attr-defined]
        self.fields["source"].choices = [*others.items(), (CURRENT, "The agent's current route")]  # type: ignore[attr-defined]
        self.fields["purpose"].choices = [("", "Any"), *((name, name.replace("_", " ")) for name in purposes)]  # type: ignore[attr-defined]

    def clean_calls(self) -> list[int]:
        numbers = re.findall(r"[^\s,;#]+", self.cleaned_data["calls"])
        if len(numbers) > MAX_CALLS:
            raise forms.ValidationError(f"A replay takes at most {MAX_CALLS:,} calls.")
        if not all(re.fullmatch(r"[0-9]{1,18}", number) for number in numbers):
            raise forms.ValidationError("Write only the calls' numbers, such as 12, 15, 40.")
        return list(map(int, numbers))

    def clean(self) -> None:
        if self.errors:
            return
        given = self.cleaned_data
        if given["calls"]:
            self.chosen: list[Call] = list(replayable(given["agent"]).filter(pk__in=given["calls"]))
            if missing := set(given["calls"]) - {call.pk for call in self.chosen}:
                self.add_error("calls", f"{given['agent']} has no answered call {min(missing)} to replay.")
            return
        calls = replayable(given["agent"], purpose=given["purpose"], labelled=given["labelled"])
        self.chosen = list(calls.filter(pruned_at=None)[: given["count"]])
        if not self.chosen:
            raise forms.ValidationError(f"{given['agent']} has no such answered call whose body is still kept.")

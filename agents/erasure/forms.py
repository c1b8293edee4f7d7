"""The search form, and the filters that narrow a search's matches."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from agents.erasure import actions
from agents.erasure.matching import MAX_CHARACTERS, Certainty, Needle, UnfitText
from agents.erasure.models import Erasure, Match
from agents.erasure.places import PLACES

CERTAINTIES = {"whole": "Whole words", "partial": "Within a longer word", "unread": "Could not be searched"}
MOST_HOLDERS_OFFERED = 200


class SearchForm(forms.Form):
    text = forms.CharField(
        label="Name, address or reference",
        max_length=MAX_CHARACTERS,
        help_text="Letter case, accents and punctuation do not matter. Search separately for each other spelling.",
        # So that the browser neither remembers it nor sends it to a spelling service.
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
    )

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"]
        try:
            Needle(text)
        except UnfitText as error:
            raise forms.ValidationError(str(error)) from None
        return text


class FilterForm(forms.Form):
    """Its values are in the page's address, so none may hold anyone's words."""

    place = forms.ChoiceField(label="Kind", required=False)
    within = forms.ChoiceField(label="In", required=False)
    certainty = forms.ChoiceField(label="Match", required=False, choices=[("", "Any"), *CERTAINTIES.items()])

    def __init__(self, data: Any, erasure: Erasure) -> None:
        super().__init__(data)
        self._erasure = erasure
        present = set(erasure.matches.values_list("place", flat=True).distinct())
        holders = erasure.matches.exclude(within="").values_list("within", flat=True).distinct().order_by("within")
        offered = [*holders[:MOST_HOLDERS_OFFERED], *holders.filter(within=data.get("within", "").replace("\0", ""))]
        choices = {
            "place": {name: place.title for name, place in PLACES.items() if name in present},
            "within": {name: name for name in offered},
        }
        for name, options in choices.items():
            field: Any = self.fields[name]
            field.choices = {"": "Any"} | options

    def matches(self) -> QuerySet[Match]:
        if not self.is_valid():
            return self._erasure.matches.none().order_by("pk")
        return actions.selected(
            self._erasure, **self.cleaned_data | {"certainty": certainty_named(self["certainty"].data)}
        )


def certainty_named(name: str | None) -> Certainty | None:
    return Certainty[name.upper()] if name else None

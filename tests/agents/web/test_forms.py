import html
import re
from decimal import Decimal
from urllib.parse import urlencode

import pytest
from django import forms
from django.http import QueryDict

from agents.web.forms import EditForm


class Settings(EditForm, forms.Form):
    notes = forms.CharField(required=False)
    archived = forms.BooleanField(required=False)
    cap = forms.DecimalField(required=False)
    threshold = forms.FloatField()
    role = forms.ChoiceField(choices=[("", "No role"), ("operator", "Operator")], required=False)
    tags = forms.MultipleChoiceField(choices=[("a", "A"), ("b", "B")], required=False)


DRAWN = {"notes": "a\nb", "archived": False, "cap": Decimal("1.500"), "threshold": 1, "role": "operator", "tags": ["a"]}
UNTOUCHED = {"notes": "a\r\nb", "cap": "1.5", "threshold": "1.0", "role": "operator", "tags": ["a"]}
SINCE = {"notes": "", "archived": True, "cap": None, "threshold": 0.104, "role": "", "tags": ["a", "b"]}


def save(page, stored, **typed):
    snapshot = html.unescape(re.search('value="(.*)"', page.snapshot())[1])
    return Settings(QueryDict(urlencode(UNTOUCHED | typed | {"snapshot": snapshot}, doseq=True)), initial=stored)


@pytest.mark.parametrize("name", DRAWN)
def test_an_older_page_keeps_what_was_saved_since(name):
    form = save(Settings(initial=DRAWN), DRAWN | {name: SINCE[name]})
    assert form.is_valid()
    assert form.cleaned_data[name] == SINCE[name]


def test_it_saves_what_the_person_changed():
    form = save(Settings(initial=DRAWN), SINCE | {"notes": "a\nb"}, notes="mine")
    assert form.is_valid()
    assert form.cleaned_data == SINCE | {"notes": "mine"}


def test_a_clash_keeps_the_input_and_saving_again_settles_it():
    stored = DRAWN | {"threshold": 0.104}
    form = save(Settings(initial=DRAWN), stored, threshold="0.5")
    assert list(form.errors) == ["threshold"]
    assert "“0.104”" in form.errors["threshold"][0]
    assert form["threshold"].value() == "0.5"
    again = save(form, stored, threshold="0.5")
    assert again.is_valid()
    assert again.cleaned_data["threshold"] == 0.5


def test_the_same_change_by_both_is_no_clash():
    assert save(Settings(initial=DRAWN), DRAWN | {"threshold": 0.5}, threshold="0.50").is_valid()


def test_a_field_that_was_disabled_when_the_page_was_drawn_is_left_alone():
    page = Settings(initial=DRAWN)
    page.fields["cap"].disabled = True
    form = save(page, DRAWN, cap="")
    assert form.is_valid()
    assert form.cleaned_data["cap"] == DRAWN["cap"]

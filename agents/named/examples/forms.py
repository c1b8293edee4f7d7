"""The forms of the Examples pages: filters, a file's columns, an example's labels, and labels to move."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict

from agents.documents.sheets import Sheet
from agents.named.examples import store
from agents.named.examples.files import Columns, Table, likeliest_table
from agents.named.examples.labels import Spellings, quoted
from agents.named.models import Example, ExampleSource, NamedDecision
from agents.web.forms import EditForm
from decisions.questions import Question, Questions, Score

MOST_MOVED_AT_ONCE = 100

Label = tuple[str, str]  # A question's id, and an option's name.


def field_name(*names: str) -> str:
    """Names a field after a question or option, so that a page from before a new version still means the same one."""
    return f"label_{hashlib.sha256(repr(names).encode()).hexdigest()[:12]}"


def in_words(question: Question | None, option: str) -> str:
    """Returns an option's name. A score's level, whose name is only a number, also gets its description."""
    if isinstance(question, Score) and option in question.option_names:
        return f"{option} {quoted(str(question.levels[int(option)]))}"
    return option


def label_value(label: Label) -> str:
    """Writes a label as one value, for a menu or an address. Either name may hold a colon, so a length comes first."""
    return f"{len(label[0])}:{label[0]}:{label[1]}"


def read_label(value: str) -> Label:
    """Reads what `label_value` wrote. Raises ValueError."""
    length, _, rest = value.partition(":")
    return rest[: int(length)], rest[int(length) + 1 :]


def label_menu(labels: Iterable[Label], questions: Questions) -> list[tuple[str, str]]:
    only = next(iter(questions)) if len(questions) == 1 else None
    words = ((label, in_words(questions.get(label[0]), label[1])) for label in labels)
    return [(label_value(label), said if label[0] == only else f"{label[0]}: {said}") for label, said in words]


class FilterForm(forms.Form):
    search = forms.CharField(label="Text", required=False, widget=forms.SearchInput)
    label = forms.CharField(required=False, strip=False, widget=forms.Select)
    source = forms.ChoiceField(label="From", required=False, choices=[("", "Anywhere"), *ExampleSource.choices])

    def offer(self, tally: store.Tally, questions: Questions) -> None:
        labels = [(name, option) for name, counts in tally.usable.items() for option in counts]
        self.fields["label"].widget.choices = [("", "Any"), *label_menu([*labels, *tally.stranded], questions)]

    def clean_label(self) -> Label:
        try:
            return read_label(self.cleaned_data["label"] or "0:")
        except ValueError:
            raise forms.ValidationError("Choose a label from the list.") from None

    def examples(self, decision: NamedDecision) -> store.Examples:
        """Returns the examples that match. Filters that cannot be read match none."""
        if not self.is_valid():
            return decision.examples.order_by("pk").none()
        given = self.cleaned_data
        question, option = given["label"]
        return store.matching(
            decision, search=given["search"], question=question, option=option, source=given["source"]
        )


class ColumnsForm(forms.Form):
    """Chooses a file's sheet and columns. Choices that were made for another file, or sheet, give way to a guess."""

    sheet = forms.ChoiceField()
    text = forms.TypedMultipleChoiceField(
        label="The text is in",
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick the column that holds the text."},
    )
    drawn_for = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: QueryDict, file: bytes, sheets: list[Sheet], questions: Questions) -> None:
        self.questions = questions
        digest = hashlib.sha256(file + repr(list(questions)).encode()).hexdigest()
        same_file = data.get("drawn_for", "").startswith(digest)
        chosen = [sheet for sheet in sheets if same_file and sheet.name == data.get("sheet")]
        self.table: Table = likeliest_table(chosen or sheets, questions)
        drawn_for = f"{digest} {self.table.name}".strip()
        self.was_shown = data.get("drawn_for") == drawn_for
        super().__init__(data if self.was_shown else self._guess() | {"drawn_for": drawn_for})

        columns = list(enumerate(self.table.names))
        self.fields["text"].choices = columns  # type: ignore[attr-defined]
        self.fields["sheet"].choices = [(sheet.name, sheet.name) for sheet in sheets]  # type: ignore[attr-defined]
        if len(sheets) == 1:
            del self.fields["sheet"]
        for name in questions:
            self.fields[field_name(name)] = forms.TypedChoiceField(
                label=f"The label for {quoted(name)} is in",
                choices=[("", "No column"), *columns],
                coerce=int,
                empty_value=None,
                required=False,
            )

    @cached_property
    def columns(self) -> Columns:
        chosen = {name: self.cleaned_data.get(field_name(name)) for name in self.questions}
        return Columns(self.cleaned_data.get("text", []), {name: at for name, at in chosen.items() if at is not None})

    def clean(self) -> None:
        if not self.table.rows:
            raise forms.ValidationError("The file has no rows under its header.")
        if not self.columns.labels:
            raise forms.ValidationError("Choose the column that holds the labels.")
        if set(self.columns.text) & set(self.columns.labels.values()):
            raise forms.ValidationError("A column cannot hold both the text and a label.")

    def _guess(self) -> dict[str, Any]:
        guess = self.table.guess
        labels = {field_name(name): place for name, place in guess.labels.items()}
        return {"sheet": self.table.name, "text": list(guess.text), **labels}


class LabelsForm(EditForm, forms.Form):
    """Corrects one example's labels."""

    def __init__(self, example: Example, questions: Questions, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.example, self.questions = example, questions
        for name, question in questions.items():
            choices = [("", "No label"), *((option, in_words(question, option)) for option in question.option_names)]
            stored = example.labels.get(name, "")
            if stored and stored not in question.option_names:
                choices.append((stored, f"{stored} (no longer an option)"))
            self.fields[field_name(name)] = forms.ChoiceField(
                label=name, choices=choices, initial=stored, required=False
            )

    @property
    def labels(self) -> dict[str, str | None]:
        return {name: self.cleaned_data[field_name(name)] or None for name in self.questions}

    def clean(self) -> None:
        if not self.errors and not any((self.example.labels | self.labels).values()):
            raise forms.ValidationError("An example needs a label. Delete it instead.")


class MoveForm(forms.Form):
    """Asks where each label that the current version lacks should go, and offers the likeliest place."""

    def __init__(self, tally: store.Tally, questions: Questions, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.labels = list(tally.stranded)[:MOST_MOVED_AT_ONCE]
        spellings = {name: Spellings(question) for name, question in questions.items()}
        for label in self.labels:
            question, option = label
            places = [question] if question in questions else list(questions)
            same = [(name, found) for name in places if (found := spellings[name].find(option))]
            offered = [(name, each) for name in places for each in questions[name].option_names]
            count = tally.stranded[label]
            self.fields[field_name(*label)] = forms.ChoiceField(
                label=f"{question}: {option}",
                help_text=f"{count:,} example{'s' * (count != 1)}",
                choices=[("", "Leave as it is"), *label_menu(offered, questions)],
                initial=label_value(same[0]) if len(same) == 1 else "",
                required=False,
            )

    @property
    def moves(self) -> dict[Label, Label]:
        return {label: read_label(to) for label in self.labels if (to := self.cleaned_data[field_name(*label)])}

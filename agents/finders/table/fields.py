"""The form field in which a finder's columns are edited, and the rules that they must meet."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from agents.documents import estimate_tokens
from agents.finders.table.columns import ColumnKind, columns_from
from agents.runs.models import validate_question

MAX_COLUMNS = 6
MAX_NAME = 40
MAX_OPTIONS = 8
# With the longest statement and question, these still fit the built-in model.
MAX_OPTION_TOKENS = 20
PARTS = ("name", "kind", "question", "options")
KIND_LABELS = {kind: kind.capitalize() for kind in ColumnKind} | {ColumnKind.CHOICE: "Fixed choice"}


class ColumnsWidget(forms.Widget):
    """A few inputs for each column. Its value is the columns as JSON, which keeps their order for `EditForm`."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        columns = []
        with suppress(ValueError, TypeError):
            columns = [dict(column) for column in json.loads(value or "[]")]
        context = {"name": name, "columns": columns + [{}] * (MAX_COLUMNS - len(columns)), "kinds": KIND_LABELS}
        return render_to_string("finders/columns_field.html", context | {"id": (attrs or {}).get("id")})

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Any:
        if name in data:
            return data[name]
        typed = ({part: data.get(f"{name}-{row}-{part}", "") for part in PARTS} for row in range(MAX_COLUMNS))
        return json.dumps([_as_stored(**one) for one in typed if one["name"].strip() or one["question"].strip()])

    def value_omitted_from_data(self, data: Mapping[str, Any], files: Any, name: str) -> bool:
        return name not in data and f"{name}-0-name" not in data

    def id_for_label(self, id_: str) -> str:
        return f"{id_}-0"


class ColumnsField(forms.Field):
    """Takes the widget's JSON, or the API's list."""

    widget = ColumnsWidget

    def prepare_value(self, value: Any) -> Any:
        # PostgreSQL gives a column's keys back in another order.
        return json.dumps(value, sort_keys=True) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[dict[str, Any]]:
        try:
            given = json.loads(value or "[]") if isinstance(value, str) else value or []
            return [_as_stored(**column) for column in given]
        except (ValueError, TypeError, AttributeError):
            raise ValidationError("The columns could not be read.") from None

    def validate(self, value: list[dict[str, Any]]) -> None:
        if len(value) > MAX_COLUMNS:
            raise ValidationError(f"A finder can have at most {MAX_COLUMNS} columns.")
        for column in value:
            _validate_column(column)
        keys = [column.key for column in columns_from(value)]
        if not all(keys):
            raise ValidationError("A column's name needs a letter or a digit.")
        if len(set(keys)) < len(keys):
            raise ValidationError("Two columns have the same name.")


def _as_stored(name: str, kind: str, question: str, options: str | list[str] = "") -> dict[str, Any]:
    column: dict[str, Any] = {"name": " ".join(name.split()), "kind": str(kind), "question": " ".join(question.split())}
    if kind == ColumnKind.CHOICE:
        listed = options.splitlines() if isinstance(options, str) else options
        column["options"] = [" ".join(option.split()) for option in listed if option.strip()]
    return column


def _validate_column(column: dict[str, Any]) -> None:
    name, options = column["name"], column.get("options", [])
    forms.CharField().clean("".join(["all", name, column["question"], *options]))  # Refuses a null character.
    if not 0 < len(name) <= MAX_NAME:
        raise ValidationError(f"Give each column a name of at most {MAX_NAME} characters.")
    if column["kind"] not in KIND_LABELS:
        raise ValidationError(f"The kind of “{name}” must be one of {', '.join(ColumnKind)}.")
    if not column["question"]:
        raise ValidationError(f"Give “{name}” a question.")
    validate_question(column["question"])
    if column["kind"] == ColumnKind.CHOICE and not 2 <= len(set(options)) == len(options) <= MAX_OPTIONS:
        raise ValidationError(f"Give “{name}” 2 to {MAX_OPTIONS} different options.")
    if any(estimate_tokens(option) > MAX_OPTION_TOKENS for option in options):
        raise ValidationError(f"Keep each option of “{name}” to a few words.")

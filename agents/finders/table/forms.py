"""The forms with which people mark statements, correct their cells and leave notes."""

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict

from agents.finders.models import RunStatement
from agents.finders.models.checks import MAX_CELL, MAX_NOTE
from agents.finders.table import checks
from agents.finders.table.columns import ColumnKind, columns_from
from agents.finders.table.rows import Cell, cells_of, quote_of
from agents.web.forms import EditForm

MAX_ROWS = 12


class CorrectionForm(EditForm, forms.Form):
    """A statement's note and its cells, with one blank row more in case the model missed one."""

    note = forms.CharField(required=False, max_length=MAX_NOTE, widget=forms.Textarea({"rows": 3}))

    def __init__(self, statement: RunStatement, data: QueryDict | None = None) -> None:
        super().__init__(data, initial={"note": quote_of(statement).note})
        self.statement, columns = statement, columns_from(statement.run.columns)
        self._rows = cells_of(statement, columns, list(statement.corrections.all()))
        if len(self._rows) < MAX_ROWS and any(cell.text for cell in self._rows[-1]):
            self._rows.append(tuple(map(Cell, columns)))
        for row, cells in enumerate(self._rows):
            for cell in cells:
                self.fields[_name(row, cell)] = _field_for(cell)

    def rows(self) -> list[list[tuple[Cell, forms.BoundField]]]:
        return [[(cell, self[_name(row, cell)]) for cell in cells] for row, cells in enumerate(self._rows) if cells]

    def save(self, by: User) -> None:
        typed = {
            (row, cell): self.cleaned_data[_name(row, cell)] for row, cells in enumerate(self._rows) for cell in cells
        }
        changed = {(row, cell.column.key): text for (row, cell), text in typed.items() if text != cell.text}
        checks.correct(self.statement, changed, by=by)
        if self.cleaned_data["note"].splitlines() != self.initial["note"].splitlines():
            checks.leave_note(self.statement, self.cleaned_data["note"], by=by)


def _name(row: int, cell: Cell) -> str:
    return f"cell-{row}-{cell.column.key}"


def _field_for(cell: Cell) -> forms.Field:
    column = cell.column
    if column.kind == ColumnKind.CHOICE:
        choices = [(option, option or "Not stated") for option in ("", *column.options)]
        return forms.ChoiceField(label=column.name, required=False, initial=cell.text, choices=choices)
    widget = forms.TextInput({"list": f"in-the-text-{column.kind}", "autocomplete": "off"})
    return forms.CharField(label=column.name, required=False, initial=cell.text, max_length=MAX_CELL, widget=widget)

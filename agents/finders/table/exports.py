"""A table for programs and spreadsheets."""

from collections.abc import Sequence
from typing import Any

from agents.finders.table.rows import Cell, Quote, Row, Table

CHECKED = ["Marked", "Marked by", "Corrected", "Note", "Note by"]


def spreadsheet(table: Table) -> tuple[list[str], list[list[str]]]:
    """Returns a header, and a line of text for each row."""
    header = [*(column.name for column in table.columns), "Quote", "File", "Place", "Also said in", *CHECKED]
    lines = [
        [
            *(cell.text for cell in row.cells),
            *(row.quote.text, row.quote.file, row.quote.place),
            "; ".join(f"{quote.file}, {quote.place}" for quote in row.quotes[1:]),
            *checks_in_words(row.quote, row.corrected),
        ]
        for row in table.rows
    ]
    return header, lines


def checks_in_words(quote: Quote, corrected: Sequence[Cell]) -> list[str]:
    """Returns who checked what, under the headings in `CHECKED`."""
    corrections = (f"{cell.column.name} by {cell.corrected_by} (model: {cell.picked or 'blank'})" for cell in corrected)
    return [mark_of(quote) or "", quote.marked_by, "; ".join(corrections), quote.note, quote.noted_by]


def mark_of(quote: Quote) -> str | None:
    return None if quote.belongs is None else "right" if quote.belongs else "wrong"


def row_object(row: Row) -> dict[str, Any]:
    """Returns a row as the API and the JSON record give it."""
    quote = row.quote
    return {
        "statement": quote.number,
        "row": row.part,
        "columns": {cell.column.key: _cell_object(cell) for cell in row.cells},
        **{name: getattr(quote, name) for name in ("file", "place", "text", "start", "end", "probability")},
        "mark": mark_of(quote),
        **{name: getattr(quote, name) or None for name in ("marked_by", "marked_at", "note", "noted_by", "noted_at")},
        "restated": [row_object(other) for other in row.restated],
    }


def _cell_object(cell: Cell) -> dict[str, Any] | None:
    if not (cell.text or cell.corrected_by):
        return None
    checked = {name: getattr(cell, name) or None for name in ("picked", "corrected_by", "corrected_at")}
    return {"text": cell.text, "start": cell.start, "end": cell.end, **checked}

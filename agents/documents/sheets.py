"""
Reads a CSV file or a workbook as plain rows of cells, for importing data.

Unlike the readers of documents, it keeps hidden rows, line breaks within a cell, and each row's number.
"""

import re
from collections.abc import Iterable, Iterator
from io import StringIO
from typing import Any, NamedTuple

import anydoc

from .kinds import OLE_SIGNATURE, FileKind, kind_of, text_of
from .limits import MAX_FILE_BYTES, MAX_SHEET_AREA, MEGABYTE
from .office.package import Element, Package, each, new_element
from .office.xlsx import area_of
from .reading import ENCRYPTED, UnreadableFile, as_unreadable, clean
from .tables import numbered_rows

MAX_ROWS = 50_000
MAX_COLUMNS = 200

# anydoc makes a space of a line break, and begins a sheet at its first filled cell. Unicode keeps these two
# characters for a program's own use; one carries the line breaks through, and the other fills cell A1.
_LINE_BREAK, _FILLER = "\ufdd3", "\ufdd4"
_ESCAPED_RETURN = re.compile(f"_x000D_{_LINE_BREAK}?", re.I)
_RESTORE = str.maketrans({_LINE_BREAK: "\n", _FILLER: ""})


class Row(NamedTuple):
    """A row that is not blank."""

    number: int  # As a spreadsheet shows it.
    cells: list[str]  # Without the empty ones at its end,
    width: int  # which this counts too.

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Sheet(NamedTuple):
    name: str
    rows: list[Row]


def read_sheets(data: bytes) -> list[Sheet]:
    """Return the visible sheets that hold anything. A CSV file is one sheet. Raises UnreadableFile."""
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableFile(f"The file is larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB.")
    with as_unreadable():
        sheets = [Sheet(name, list(_filled(rows))) for name, rows in _grids(data)]
    if not any(sheet.rows for sheet in sheets):
        raise UnreadableFile("The file is empty.")
    return [sheet for sheet in sheets if sheet.rows]


_Grid = Iterable[tuple[int, list[str]]]


def _grids(data: bytes) -> Iterable[tuple[str, _Grid]]:
    kind = kind_of(data)
    # A table whose first column is "From:" or "Subject:" can pass for mail.
    if kind in {FileKind.TEXT, FileKind.MAIL, FileKind.EMPTY} and (text := text_of(data)) is not None:
        return [("", numbered_rows(text))]
    if kind is FileKind.ENCRYPTED:
        raise UnreadableFile(ENCRYPTED)
    if kind is not FileKind.SPREADSHEET:
        raise UnreadableFile(f"This is not a CSV or Excel file ({kind}). Save it as .csv or .xlsx.")
    return _old_workbook(data) if data.startswith(OLE_SIGNATURE) else _zipped_workbook(data)


def _filled(grid: _Grid) -> Iterator[Row]:
    count = 0
    for number, written in grid:
        cells = [cell.strip() for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise UnreadableFile(f"Row {number} has more than the limit of {MAX_COLUMNS} columns.")
        if cells:
            if (count := count + 1) > MAX_ROWS + 1:  # The header does not count.
                raise UnreadableFile(f"The file has more than the limit of {MAX_ROWS:,} rows. Split it.")
            yield Row(number, cells, len(written))


def _old_workbook(data: bytes) -> Iterator[tuple[str, _Grid]]:
    import xlrd

    def shown(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return "TRUE" if cell.value else "FALSE"
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
        return clean(cell.value) if isinstance(cell.value, str) else f"{cell.value:.15g}"

    for sheet in xlrd.open_workbook(file_contents=data, logfile=StringIO()).sheets():
        if not sheet.visibility:
            yield clean(sheet.name), enumerate((list(map(shown, row)) for row in sheet.get_rows()), 1)


def _zipped_workbook(data: bytes) -> Iterator[tuple[str, _Grid]]:
    package = Package.open(data)
    main = package.main_part("xl/workbook.xml")
    if main.endswith(".xml") and main in package.parts:
        sheets = package.related_xml(main, "worksheet")
        for root in (*sheets, *package.related_xml(main, "sharedStrings")):
            for text in root.iter("{*}t", "{*}v"):
                text.text = (text.text or "").replace("\r\n", "\n").replace("\n", _LINE_BREAK)
        for sheet in sheets:
            _show_whole(sheet)
        if sum(map(area_of, sheets)) > MAX_SHEET_AREA:
            raise UnreadableFile(f"The spreadsheet spreads over more than the limit of {MAX_SHEET_AREA:,} cells.")
    name = ""
    for block in anydoc.to_document(package.zipped()).blocks:
        if table := block.table:
            grid = table.grid
            yield (
                name,
                enumerate(([_slot_text(slot, grid, column) for column, slot in enumerate(row)] for row in grid), 1),
            )
        elif block.kind == "heading":
            name = _text(block.content)


def _show_whole(sheet: Element) -> None:
    """Show the rows and columns that a filter or a person has hidden, and make the sheet begin at A1."""
    for line in each(sheet, "row", "col"):
        line.attrib.pop("hidden", None)
    rows = sheet.find("{*}sheetData")
    if rows is None or not len(rows):
        return
    if rows[0].get("r", "1") != "1":
        rows.insert(0, new_element(rows, "row", r="1"))
    first = rows[0]
    if len(first) and first[0].get("r", "A1") == "A1":
        if len(first[0]):
            return
        del first[0]
    filler = new_element(rows, "is", new_element(rows, "t", text=_FILLER))
    first.insert(0, new_element(rows, "c", filler, r="A1", t="inlineStr"))


def _slot_text(slot: anydoc.CellSlot, grid: list[list[anydoc.CellSlot]], column: int) -> str:
    """Return a cell's text. One that is merged down the rows holds for each of them."""
    cell = grid[slot.origin_row or 0][column].cell if slot.origin_col == column else slot.cell
    text = "\n".join(_text(block.content) for block in cell.blocks) if cell else ""
    return clean(_ESCAPED_RETURN.sub("\n", text).translate(_RESTORE))


def _text(inlines: list[anydoc.Inline] | None) -> str:
    return "".join("\n" if one.kind == "line_break" else one.text or _text(one.content) for one in inlines or [])

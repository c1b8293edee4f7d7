"""Converts an Excel 97-2003 workbook to the newer format, with the fonts and text boxes that anydoc would not see."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO, StringIO
from itertools import pairwise
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import xlrd
from olefile import OleFileIO

from .. import omissions
from ..attachments import Attachments
from ..marks import tick_box
from ..reading import ENCRYPTED, UnreadableFile, clean
from .blocks import Rewritten
from .package import Package
from .xlsx import column_letters, rewrite_xlsx

_OOXML = "http://schemas.openxmlformats.org"
_RELATION = f"{_OOXML}/officeDocument/2006/relationships"
_NAMESPACES = f'xmlns="{_OOXML}/spreadsheetml/2006/main" xmlns:r="{_RELATION}"'
_SHIFTS = {1: '<vertAlign val="superscript"/>', 2: '<vertAlign val="subscript"/>'}
# Record types, and kinds of drawn object, in [MS-XLS].
_BEGIN, _END, _SHEET, _FORMAT, _CONTINUE = 0x809, 0x0A, 0x85, 0x41E, 0x3C
_DRAWING, _OBJECT, _TEXT = 0xEC, 0x5D, 0x1B6
_TICK_BOXES, _COMMENT = {0x0B, 0x0C}, 0x19
_TICK_STATE, _ANCHOR = b"\x12\x00\x08\x00", b"\x10\xf0\x12\x00\x00\x00"

Place = tuple[int, int]  # row and column


def rewrite_xls(data: bytes, attachments: Attachments) -> Rewritten:
    with OleFileIO(BytesIO(data)) as ole:
        stream = ole.openstream("Workbook" if ole.exists("Workbook") else "Book").read()
        unread = [omissions.OBJECTS] if any(path[0].startswith("MBD") for path in ole.listdir()) else []
    try:
        book = xlrd.open_workbook(file_contents=stream, formatting_info=True, ragged_rows=True, logfile=StringIO())
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise UnreadableFile(ENCRYPTED) from error
        raise
    records = list(_records(stream, 0))
    starts = [int.from_bytes(body[:4], "little") for kind, body in records if kind == _SHEET and body[5] == 0]
    stated = {int.from_bytes(body[:2], "little") for kind, body in records if kind == _FORMAT}
    parts = {"xl/styles.xml": _styles(book, stated)}
    sheets, links = "", f'<Relationship Id="styles" Type="{_RELATION}/styles" Target="styles.xml"/>'
    for number, (sheet, start) in enumerate(zip(book.sheets(), starts, strict=True)):
        drawn = list(_drawn_text(book, stream, start)) if book.biff_version >= 80 else []
        parts[f"xl/{number}.xml"] = _sheet(book, sheet, drawn)
        state = "hidden" if sheet.visibility else "visible"
        sheets += f'<sheet name={quoteattr(clean(sheet.name))} state="{state}" r:id="s{number}"/>'
        links += f'<Relationship Id="s{number}" Type="{_RELATION}/worksheet" Target="{number}.xml"/>'
        unread += [omissions.COMMENTS] if sheet.cell_note_map and not sheet.visibility else []
    workbook = f'<workbookPr date1904="{book.datemode}"/><sheets>{sheets}</sheets>'
    parts["xl/workbook.xml"] = f"<workbook {_NAMESPACES}>{workbook}</workbook>"
    parts["xl/_rels/workbook.xml.rels"] = _relationships(links)
    parts["_rels/.rels"] = _relationships(
        f'<Relationship Id="main" Type="{_RELATION}/officeDocument" Target="xl/workbook.xml"/>'
    )
    rewritten = rewrite_xlsx(Package({name: part.encode() for name, part in parts.items()}), attachments)
    rewritten.unread += unread
    return rewritten


def _relationships(links: str) -> str:
    return f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{links}</Relationships>'


def _styles(book: Any, stated: set[int]) -> str:
    codes = {number: format.format_str for number, format in book.format_map.items() if number in stated}
    formats = "".join(f'<numFmt numFmtId="{n}" formatCode={quoteattr(clean(code))}/>' for n, code in codes.items())
    fonts = "".join(f"<font>{_font(font)}</font>" for font in book.font_list)
    styles = "".join(f'<xf numFmtId="{style.format_key}" fontId="{style.font_index}"/>' for style in book.xf_list)
    lists = f"<numFmts>{formats}</numFmts><fonts>{fonts}</fonts><cellXfs>{styles}</cellXfs>"
    return f"<styleSheet {_NAMESPACES}>{lists}</styleSheet>"


def _font(font: Any) -> str:
    return "<b/>" * bool(font.weight > 500) + "<strike/>" * bool(font.struck_out) + _SHIFTS.get(font.escapement, "")


def _sheet(book: Any, sheet: Any, drawn: list[tuple[Place | None, str]]) -> str:
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    for row in range(sheet.nrows):
        for column, cell in enumerate(sheet.row(row)):
            if value := _value(book, cell, sheet.rich_text_runlist_map.get((row, column), [])):
                rows[row][column] = f's="{cell.xf_index}" {value}'
    shown = [column for column in range(257) if not getattr(sheet.colinfo_map.get(column), "hidden", False)]
    hidden = {row for row, info in sheet.rowinfo_map.items() if info.hidden}
    below = max([*rows, *hidden, 0]) + 1
    for place, runs in drawn:  # A tick box goes in its cell if that is free, and all else below the cells.
        if place is None or place[1] in rows[place[0]]:
            place = (below := below + 1, shown[0])
        rows[place[0]][place[1]] = f't="inlineStr"><is>{runs}</is>'
    data = "".join(
        f'<row r="{row + 1}" hidden="{int(row in hidden)}">'
        + "".join(f'<c r="{_name(row, column)}" {value}</c>' for column, value in rows[row].items())
        + "</row>"
        for row in sorted(rows)
    )
    columns = "".join(f'<col min="{n + 1}" max="{n + 1}" hidden="1"/>' for n in range(sheet.ncols) if n not in shown)
    merged = "".join(
        f'<mergeCell ref="{_name(top, left)}:{_name(bottom - 1, right - 1)}"/>'
        for top, bottom, left, right in sheet.merged_cells
    )
    content = f"<cols>{columns}</cols><sheetData>{data}</sheetData><mergeCells>{merged}</mergeCells>"
    return f"<worksheet {_NAMESPACES}>{content}</worksheet>"


def _name(row: int, column: int) -> str:
    return f"{column_letters(column + 1)}{row + 1}"


def _value(book: Any, cell: Any, fonts: list[tuple[int, int]]) -> str:
    """Return the rest of a cell's XML, from its type on."""
    if cell.ctype == xlrd.XL_CELL_TEXT:
        return f't="inlineStr"><is>{_runs(book, cell.value, fonts)}</is>'
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return f't="e"><v>{xlrd.error_text_from_code.get(cell.value, "#N/A")}</v>'
    kind = {xlrd.XL_CELL_NUMBER: "n", xlrd.XL_CELL_DATE: "n", xlrd.XL_CELL_BOOLEAN: "b"}.get(cell.ctype)
    return f't="{kind}"><v>{cell.value!r}</v>' if kind else ""


def _runs(book: Any, text: str, fonts: list[tuple[int, int]]) -> str:
    """Return text as rich-text XML. `fonts` has each offset at which the font changes, and the new font's number."""
    runs = f"<t>{escape(clean(text[: fonts[0][0]] if fonts else text))}</t>"
    for (start, font), (end, _) in pairwise([*fonts, (len(text), 0)]):
        runs += f"<r><rPr>{_font(book.font_list[font])}</rPr><t>{escape(clean(text[start:end]))}</t></r>"
    return runs


def _records(stream: bytes, position: int) -> Iterator[tuple[int, bytes]]:
    """Yield the type and body of each record of one sheet, which may have charts nested in it."""
    depth = 0
    while position + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, position)
        yield kind, stream[position + 4 : position + 4 + size]
        position += 4 + size
        depth += (kind == _BEGIN) - (kind == _END)
        if not depth:
            return


def _drawn_text(book: Any, stream: bytes, start: int) -> Iterator[tuple[Place | None, str]]:
    """Yield the text of each text box, shape and tick box of a sheet, with the cell that a tick box is in."""
    records = _records(stream, start)
    kind_of_object, tick, anchor = 0, "", None
    for kind, body in records:
        if kind in {_DRAWING, _CONTINUE} and len(after := body.partition(_ANCHOR)[2]) >= 8:
            anchor = struct.unpack_from("<H", after, 6)[0], struct.unpack_from("<H", after, 2)[0]
        elif kind == _OBJECT:
            kind_of_object = body[4]
            ticked = body.partition(_TICK_STATE)[2][:1] == b"\x01"
            tick = f"<t>{tick_box(ticked)} </t>" if kind_of_object in _TICK_BOXES else ""
        elif kind == _TEXT:
            length, fonts_size = struct.unpack_from("<HH", body, 10)
            wide, fonts = b"", b""
            while len(wide) < 2 * length:
                part = next(records)[1]
                wide += part[1:] if part[0] & 1 else part[1:].decode("latin-1").encode("utf-16-le")
            while length and len(fonts) < fonts_size:
                fonts += next(records)[1]
            if kind_of_object != _COMMENT:
                changes = list(struct.iter_unpack("<HH4x", fonts))[:-1]
                yield anchor if tick else None, tick + _runs(book, wide.decode("utf-16-le", "replace"), changes)

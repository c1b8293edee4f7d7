"""Rewrites an Excel workbook so that its cells hold what Excel shows, with text boxes as rows below them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from .. import omissions
from ..attachments import Attachments
from ..limits import MAX_SHEET_AREA
from ..marks import ALIGNMENTS, Look, as_shown
from ..reading import UnreadableFile
from .blocks import BOLD_CELL, Rewritten
from .package import Element, Package, each, is_on, local_name, new_element, reference_id, remove
from .pptx import apply_drawing_formats

_BINARY = "In an .xlsb file, struck-out text and raised digits are read as ordinary ones, and text boxes are not read."
# Formats that Excel has built in and anydoc lacks. These are their codes in the standard.
_BUILT_IN = {
    **dict.fromkeys(("5", "6", "42"), '"$"#,##0;("$"#,##0)'),
    **dict.fromkeys(("7", "8", "44"), '"$"#,##0.00;("$"#,##0.00)'),
    "41": "#,##0;(#,##0)",
    "43": "#,##0.00;(#,##0.00)",
    **{str(number): "yyyy-mm-dd" for number in (*range(27, 32), 36, *range(50, 59))},
}
_ASSUMED_DOLLARS = (
    "The workbook does not name the currency of some amounts, which Excel shows as the local one. They are read as $."
)
_STRUCK_BY_RULE = "Cells that a conditional format strikes out were read as current."
_BLANK_FORMAT = re.compile(r'(?:(?:""| )*;){3}(?:""| )*')
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|K\w{6}|.)')
_PLACE = re.compile(r"([A-Z]{1,3})(\d{1,7})")
_LAST_ROW = 1_048_576


class _Font(NamedTuple):
    look: Look = Look.PLAIN
    bold: bool = False


def rewrite_xlsx(package: Package, attachments: Attachments) -> Rewritten:
    rewritten = Rewritten()
    main = package.main_part("xl/workbook.xml")
    if main.endswith(".bin"):
        return Rewritten(package.zipped(), [_BINARY])
    styles = package.related_xml(main, "styles")
    fonts = [font for root in styles for font in _cell_fonts(root)]
    for root in styles:
        _define_formats(root, rewritten)
    by_rule = [dxf.find("{*}font") for root in styles for dxf in root.iterfind("{*}dxfs/{*}dxf")]
    striking = {str(n) for n, font in enumerate(by_rule) if font is not None and _font(font).look is Look.WITHDRAWN}
    strings = [item for root in package.related_xml(main, "sharedStrings") for item in root.iterchildren("{*}si")]
    names = package.related(main, "worksheet")
    area = 0
    for entry in each(package.xml(main), "sheet"):
        if entry.get("state", "visible") != "visible":
            rewritten.unread.append(omissions.HIDDEN_CELLS)
        elif name := names.get(reference_id(entry)):
            sheet = package.xml(name)
            for row in sheet.iter("{*}row"):
                if row.get("ht") == "0" and is_on(row.get("customHeight")):
                    row.set("hidden", "1")
            if (area := area + area_of(sheet)) > MAX_SHEET_AREA:
                raise UnreadableFile(f"The spreadsheet spreads over more than the limit of {MAX_SHEET_AREA:,} cells.")
            _rewrite_cells(sheet, fonts, strings, rewritten)
            _append_rows(sheet, list(_text_boxes(package, name, rewritten)))
            package.attach_embedded(name, rewritten, attachments)
            if any(is_on(line.get("hidden")) for line in sheet.iter("{*}row", "{*}col")):
                rewritten.unread.append(omissions.HIDDEN_CELLS)
            if any(rule.get("dxfId") in striking for rule in sheet.iter("{*}cfRule")):
                rewritten.unread.append(_STRUCK_BY_RULE)
            margins = sheet.iterfind("{*}headerFooter/*")
            if any(omissions.has_words(_HEADER_CODE.sub(" ", margin.text or "")) for margin in margins):
                rewritten.unread.append(omissions.HEADERS)
            if package.related(name, "comments", "threadedComment"):
                rewritten.unread.append(omissions.COMMENTS)
    rewritten.data = package.zipped()
    return rewritten


def _font(properties: Element) -> _Font:
    values = {local_name(child): child.get("val", "1") for child in properties}
    look = Look.WITHDRAWN if is_on(values.get("strike")) else ALIGNMENTS.get(values.get("vertAlign", ""), Look.PLAIN)
    return _Font(look, is_on(values.get("b")))


def _cell_fonts(styles: Element) -> list[_Font]:
    """Return the font of each cell style. It counts as hidden if the number format is one that shows nothing."""
    fonts = dict(enumerate(map(_font, styles.iterfind("{*}fonts/{*}font"))))
    formats = styles.iterfind("{*}numFmts/{*}numFmt")
    blank = {one.get("numFmtId") for one in formats if _BLANK_FORMAT.fullmatch(one.get("formatCode", ""))}
    return [
        _Font(Look.HIDDEN) if style.get("numFmtId") in blank else fonts.get(int(style.get("fontId", 0)), _Font())
        for style in styles.iterfind("{*}cellXfs/{*}xf")
    ]


def _define_formats(styles: Element, rewritten: Rewritten) -> None:
    """Spell out the built-in number formats that the cells use."""
    defined = {format.get("numFmtId") for format in styles.iterfind("{*}numFmts/{*}numFmt")}
    used = {style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf")}
    missing = {number: code for number, code in _BUILT_IN.items() if number in used - defined}
    formats = (new_element(styles, "numFmt", numFmtId=number, formatCode=code) for number, code in missing.items())
    styles.insert(0, new_element(styles, "numFmts", *formats))
    if any("$" in code for code in missing.values()):
        rewritten.unread.append(_ASSUMED_DOLLARS)


def _rewrite_cells(sheet: Element, fonts: list[_Font], strings: list[Element], rewritten: Rewritten) -> None:
    for cell in sheet.iterfind("{*}sheetData/{*}row/{*}c"):
        if not len(cell):
            continue
        style, kind = int(cell.get("s", 0)), cell.get("t")
        font = fonts[style] if style < len(fonts) else _Font()
        if kind in {"s", "inlineStr"}:
            index = cell.findtext("{*}v", "").strip()
            item = strings[int(index)] if kind == "s" and index and strings else cell.find("{*}is")
            if item is not None and (font != _Font() or item.find("{*}r") is not None):
                _set_text(cell, BOLD_CELL * font.bold, "".join(_shown_runs(item, font, rewritten)))
        elif font.look in {Look.WITHDRAWN, Look.HIDDEN}:
            rewritten.unread.append(omissions.left_out_as(font.look))
            cell[:] = []
        elif local_name(cell[0]) == "f" and kind != "str" and not cell.findtext("{*}v"):
            rewritten.unread.append(omissions.UNCALCULATED)


def _shown_runs(item: Element, cell_font: _Font, rewritten: Rewritten) -> Iterator[str]:
    for run in item.iterchildren("{*}t", "{*}r"):
        own = run.find("{*}rPr")
        text, look = run.findtext("{*}t") or run.text or "", (cell_font if own is None else _font(own)).look
        if look in {Look.WITHDRAWN, Look.HIDDEN} and text.strip():
            rewritten.unread.append(omissions.left_out_as(look))
        yield as_shown(text, look)


def _set_text(cell: Element, mark: str, text: str) -> None:
    cell.set("t", "inlineStr")
    cell[:] = [new_element(cell, "is", new_element(cell, "t", text=mark + text))] if text.strip() else []


def _text_boxes(package: Package, sheet: str, rewritten: Rewritten) -> Iterator[str]:
    for drawing in package.related_xml(sheet, "drawing"):
        for fallback in each(drawing, "Fallback"):
            remove(fallback)
        apply_drawing_formats(drawing, rewritten)
    for drawing in package.related(sheet, "drawing").values():
        diagrams = package.related_xml(drawing, "diagramData", "chart")
        for paragraph in (one for root in [package.xml(drawing), *diagrams] for one in each(root, "p")):
            yield "".join(" " if local_name(part) == "br" else part.text or "" for part in each(paragraph, "t", "br"))


def _append_rows(sheet: Element, paragraphs: list[str]) -> None:
    """Add each paragraph as a row of one cell, in a column that is not hidden."""
    rows = sheet.find("{*}sheetData")
    if rows is None or not any(paragraphs):
        return
    hidden = [(int(col.get("min")), int(col.get("max"))) for col in sheet.iter("{*}col") if is_on(col.get("hidden"))]
    first = min((column for column, _ in _places(sheet)), default=1)
    column = next(n for n in range(first, first + 20_000) if not any(low <= n <= high for low, high in hidden))
    last = max([len(rows), *(int(row.get("r", 0)) for row in rows)])
    for number, text in enumerate(filter(None, paragraphs), min(last + 2, _LAST_ROW - len(paragraphs))):
        cell = new_element(rows, "c", r=f"{column_letters(column)}{number}")
        _set_text(cell, "", text)
        rows.append(new_element(rows, "row", cell, r=str(number)))


def _places(sheet: Element) -> Iterator[tuple[int, int]]:
    """Yield the column and row of each filled cell."""
    for cell in sheet.iterfind("{*}sheetData/{*}row/{*}c"):
        if len(cell) and (place := _PLACE.fullmatch(cell.get("r", ""))):
            yield _column_number(place[1]), int(place[2])


def area_of(sheet: Element) -> int:
    """Return the size of the rectangle round a worksheet's filled cells, all of which anydoc holds in memory."""
    columns, rows = zip(*places, strict=True) if (places := list(_places(sheet))) else ((1,), (1,))
    return int((max(columns) - min(columns) + 1) * (max(rows) - min(rows) + 1))


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * int(26**place) for place, letter in enumerate(reversed(letters)))


def column_letters(number: int) -> str:
    return column_letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""

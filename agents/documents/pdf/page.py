"""Reads one page of a PDF into lines, with what is drawn over its text: strike-outs, form values and typed notes."""

import ctypes
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple
from unicodedata import normalize

import pypdfium2
from pypdfium2 import raw

from .. import omissions
from ..marks import SYMBOLS, Look, as_shown, tick_box
from ..reading import clean

LINE_END_HYPHEN = "\ufdd0"  # PDFium joins the lines at such a hyphen, and leaves U+FFFE or U+0002 in its place.

_CHARACTERS = SYMBOLS | {0xFFFE: LINE_END_HYPHEN, 0x02: LINE_END_HYPHEN, 0xAD: "-"}  # A drawn soft hyphen shows.
_CHARACTERS |= {ligature: normalize("NFKC", chr(ligature)) for ligature in range(0xFB00, 0xFB07)}
_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_LINE = re.compile(r"[^\s\x02\ufffe](?:[^\r\n\x02\ufffe]*[^\s\x02\ufffe])?")
_FIGURE = re.compile(r"[\d+−–-]")
_STAMP_CHARACTERS = 40  # A scan may carry a page number or the scanner's name as text.
_THICKEST_RULE = 5


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def middle(self) -> float:
        return (self.bottom + self.top) / 2

    def touches(self, other: "Box") -> bool:
        return (
            self.left <= other.right
            and other.left <= self.right
            and self.bottom <= other.top
            and other.bottom <= self.top
        )


class Line(NamedTuple):
    text: str
    baseline: float  # from the foot of the page, as a share of the page's height
    size: float  # the height of its first letter, in the same unit


@dataclass
class Page:
    lines: list[Line] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)  # text that is no part of the flow of the lines
    unread: list[str] = field(default_factory=list)
    is_picture: bool = False
    unmapped: int = 0  # characters whose font does not say what they are

    @property
    def length(self) -> int:
        return self.unmapped + sum(len(line.text) + 1 for line in self.lines) + sum(map(len, self.asides))


def read_page(source: pypdfium2.PdfPage, forms: Any) -> Page:
    page = Page()
    if _remove_unseen_text(source):
        page.unread.append(omissions.HIDDEN_TEXT)
    with closing(source.get_textpage()) as words:
        text = _Text(words)
        page.unmapped = len(_UNMAPPED.findall(text.source))
        strokes = list(_rules(source))
        values = []
        for annotation in _annotations(source):
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            contents = _string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
            if kind == raw.FPDF_ANNOT_WIDGET and forms and (value := _form_value(forms, annotation)):
                values.append((_bounds(annotation), _form_label(forms, annotation), value))
            elif kind == raw.FPDF_ANNOT_FREETEXT:
                page.asides.append(contents)
            elif contents.strip() and kind not in {raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_WIDGET}:
                page.unread.append(omissions.COMMENTS)
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                strokes += _marked_areas(annotation)
            elif kind == raw.FPDF_ANNOT_FILEATTACHMENT:
                page.unread.append(omissions.OBJECTS)
        text.mark_raised_figures()
        if text.strike(strokes):
            page.unread.append(omissions.WITHDRAWN)
        page.asides += [f"{label}: {value}" for box, label, value in values if not text.insert(box, value)]
        page.lines = list(text.lines(Box(*source.get_bbox())))
    if len(text.source.strip()) < _STAMP_CHARACTERS:
        page.is_picture = _is_picture(source, has_text=bool(text.source.strip()))
    return page


class _Text:
    """A page's characters, which can be changed one by one, and where each is drawn."""

    def __init__(self, words: pypdfium2.PdfTextPage) -> None:
        self._words = words
        self.source: str = words.get_text_range()
        if len(self.source) != words.count_chars():  # Then the two are not numbered alike.
            codes = (raw.FPDFText_GetUnicode(words, index) for index in range(words.count_chars()))
            self.source = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self._shown = list(self.source)
        self._spans = [range(*line.span()) for line in _LINE.finditer(self.source)]

    def lines(self, page: Box) -> Iterator[Line]:
        height = page.top - page.bottom or 1
        start = 0
        for end in [*(index for index, character in enumerate(self._shown) if character == "\n"), len(self._shown)]:
            text = "".join(self._shown[start:end]).rstrip("\r")
            text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")  # to pair up surrogates
            if (text := clean(text.translate(_CHARACTERS))).strip():
                first = end - len(self.source[start:end].lstrip() or " ")
                yield Line(text, (self._baseline(first) - page.bottom) / height, self._size(first) / height)
            start = end + 1

    def mark_raised_figures(self) -> None:
        """Spell out the figures that are drawn smaller than the character before them, and above or below it."""
        base, last = 0, -3  # the last character that stood on the line itself, and the last figure that did not
        for figure in _FIGURE.finditer(self.source, 1):
            index = figure.start()
            before = max(index - 3, 0) + len(self.source[max(index - 3, 0) : index].rstrip() or " ") - 1
            if before - last > (self.source[before] == ","):  # Not the "2" of a raised "12" or "1,2".
                base = before
            if (look := self._shift(base, before, index)) is Look.PLAIN:
                continue
            self._shown[index], last = as_shown(figure[0], look), index
            self._join(before, index)
            after = index + 3
            if self.source[index + 1 : after] == "\r\n" and after < len(self.source) and self._is_level(base, after):
                self._join(index, after)

    def strike(self, strokes: list[Box]) -> bool:
        """Drop the characters that a stroke runs through, and say whether there were any."""
        strokes = sorted(strokes, key=lambda stroke: stroke.middle)
        heights = [stroke.middle for stroke in strokes]
        struck = False
        for span in self._spans if strokes else []:
            baseline, size = self._baseline(span[0]), self._size(span[0])
            left, right = self._box(span[0]).left - size, self._box(span[-1]).right + size
            crossing = strokes[
                bisect_left(heights, baseline + size * 0.12) : bisect_left(heights, baseline + size * 0.5)
            ]
            # A stroke that goes on past the text is the grid of a chart or a table.
            crossing = [stroke for stroke in crossing if left <= stroke.left and stroke.right <= right]
            for index in span if crossing else ():
                box = self._box(index)
                if any(stroke.left < (box.left + box.right) / 2 < stroke.right for stroke in crossing):
                    self._shown[index], struck = "", True
        return struck

    def insert(self, field: Box, value: str) -> bool:
        """Put a form's value into the line that runs through its field. Return False if no line does."""
        level = [span for span in self._spans if field.bottom - 2 <= self._baseline(span[0]) <= field.top]
        places = [(self._box(index), index) for span in level for index in span if self.source[index] not in " _"]
        before = [(box.right, index) for box, index in places if box.right <= field.left + 2]
        is_tick = value[0] in "☒☐"
        after = [(box.left, index) for box, index in places if box.left >= field.right - 2]
        if after and (not before or (is_tick and min(after)[0] - field.right < field.left - max(before)[0])):
            index = min(after)[1]
            self._shown[index] = f"{value} {self._shown[index]}"
        elif before:
            index = max(before)[1]
            self._shown[index] += f" {value}" + " " * self.source[index + 1 : index + 2].isalnum()
        return bool(before or after)

    def _shift(self, base: int, before: int, index: int) -> Look:
        if not (rise := self._baseline(index) - self._baseline(base)):
            return Look.PLAIN
        size = self._size(base)
        if abs(rise) < size * 0.07 or abs(rise) > size * 0.7 or raw.FPDFText_GetCharAngle(self._words, index):
            return Look.PLAIN
        gap = self._box(index).left - self._box(before).right
        smaller = self._size(index) < size * 0.9
        if abs(gap) > size * 0.4 or not (smaller or (rise > size * 0.2 and self.source[before].isdigit())):
            return Look.PLAIN
        return Look.RAISED if rise > 0 else Look.LOWERED

    def _is_level(self, first: int, second: int) -> bool:
        return abs(self._baseline(first) - self._baseline(second)) < self._size(first) * 0.07

    def _join(self, left: int, right: int) -> None:
        """PDFium may take the step to or from a raised figure for the end of a line."""
        if self.source[left + 1 : right] == "\r\n":
            apart = self._box(right).left - self._box(left).right > self._size(right) * 0.15
            self._shown[left + 1 : right] = [" " * apart, ""]

    def _box(self, index: int) -> Box:
        return Box(*self._words.get_charbox(index, loose=True))

    def _size(self, index: int) -> float:
        box = self._box(index)
        return box.top - box.bottom

    def _baseline(self, index: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._words, index, x, y)
        return y.value


def _remove_unseen_text(page: pypdfium2.PdfPage) -> bool:
    """Remove text that is off the page, or white or invisible on bare paper. Say whether any of it held words.

    Over a picture it stays, since that is how a scan carries its recognised text.
    """
    paper = Box(*page.get_bbox())
    objects = list(page.get_objects(max_depth=1))
    texts = [one for one in objects if one.type == raw.FPDF_PAGEOBJ_TEXT]
    unseen = [text for text in texts if not paper.touches(Box(*text.get_bounds()))]
    if blank := [text for text in texts if _leaves_no_ink(text)]:
        drawn = [Box(*one.get_bounds()) for one in objects if one.type != raw.FPDF_PAGEOBJ_TEXT]
        unseen += [text for text in blank if not any(map(Box(*text.get_bounds()).touches, drawn))]
    held_words = any(Box(*text.get_bounds()).top > Box(*text.get_bounds()).bottom for text in unseen)
    for text in dict.fromkeys(unseen) if held_words else ():
        page.remove_obj(text)
        text.close()
    return held_words


def _leaves_no_ink(text: pypdfium2.PdfObject) -> bool:
    mode = raw.FPDFTextObj_GetTextRenderMode(text)
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    raw.FPDFPageObj_GetFillColor(text, red, green, blue, alpha)
    is_white = red.value == green.value == blue.value == 255
    return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or (mode == raw.FPDF_TEXTRENDERMODE_FILL and is_white))


def _rules(page: pypdfium2.PdfPage) -> Iterator[Box]:
    """Yield the thin level lines on a page, which is how a word processor prints a strike-out."""
    for path in page.get_objects(filter=[raw.FPDF_PAGEOBJ_PATH], max_depth=1):
        box = Box(*path.get_bounds())
        if box.top - box.bottom <= _THICKEST_RULE < box.right - box.left:
            yield box


def _annotations(page: pypdfium2.PdfPage) -> Iterator[Any]:
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        if annotation := raw.FPDFPage_GetAnnot(page, number):
            try:
                if not raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW):
                    yield annotation
            finally:
                raw.FPDFPage_CloseAnnot(annotation)


def _bounds(annotation: Any) -> Box:
    rect = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, rect)
    return Box(rect.left, min(rect.bottom, rect.top), rect.right, max(rect.bottom, rect.top))


def _marked_areas(annotation: Any) -> list[Box]:
    areas = []
    for number in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, number, corners := raw.FS_QUADPOINTSF())
        xs, ys = (corners.x1, corners.x2, corners.x3), (corners.y1, corners.y2, corners.y3)
        areas.append(Box(min(xs), min(ys), max(xs), max(ys)))
    return areas or [_bounds(annotation)]


def _form_value(forms: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(forms, widget)
    if kind in {raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON}:
        return tick_box(bool(raw.FPDFAnnot_IsChecked(forms, widget)))
    if kind in {raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX}:  # The stored value may be only a code.
        options = range(raw.FPDFAnnot_GetOptionCount(forms, widget))
        if chosen := [option for option in options if raw.FPDFAnnot_IsOptionSelected(forms, widget, option)]:
            return ", ".join(_string(partial(raw.FPDFAnnot_GetOptionLabel, forms, widget, one)) for one in chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD:
        return ""
    return " ".join(_string(partial(raw.FPDFAnnot_GetFormFieldValue, forms, widget)).split())


def _form_label(forms: Any, widget: Any) -> str:
    names = (raw.FPDFAnnot_GetFormFieldAlternateName, raw.FPDFAnnot_GetFormFieldName)
    return next(filter(None, (_string(partial(name, forms, widget)) for name in names)), "Field").rstrip(": ")


def _string(get: Callable[[Any, int], int]) -> str:
    """Call one of PDFium's getters of text, first for the size and then to fill a buffer."""
    buffer = ctypes.create_string_buffer(size := get(None, 0))
    get(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return clean(buffer.raw.decode("utf-16-le", "replace"))


def _is_picture(page: pypdfium2.PdfPage, *, has_text: bool) -> bool:
    width, height = page.get_size()
    images = [image.get_bounds() for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return bool(area > width * height / 2) if has_text else bool(images)

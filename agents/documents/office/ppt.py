"""Reads a PowerPoint 97-2003 deck from its records ([MS-PPT]), since anydoc finds neither its slides nor its tables."""

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from io import BytesIO
from itertools import pairwise
from typing import NamedTuple

from olefile import OleFileIO

from .. import omissions
from ..builder import ReadingBuilder
from ..grids import EMPTY, Cell
from ..limits import MAX_SHEET_AREA
from ..marks import SYMBOLS, Look, as_shown, look_at_height
from ..reading import ENCRYPTED, Reading, Role, UnreadableFile

_TOO_OLD = "The file is in the format of PowerPoint 95, and must be saved as .pptx first."
# Record types.
_SLIDE_INFO, _LIST, _LIST_ENTRY, _SHOW_INFO, _COMMENT = 0x03EF, 0x0FF0, 0x03F3, 0x03F9, 0x2EE0
_TEXT_START, _WIDE_TEXT, _NARROW_TEXT, _TEXT_STYLE, _OUTLINE_TEXT = 0x0F9F, 0x0FA0, 0x0FA8, 0x0FA1, 0x0F9E
_PLACEHOLDER, _OBJECT, _TAG_DATA = 0x0BC3, 0x0FCC, 0x138B
_DRAWING, _GROUP, _SHAPE, _TEXT_BOX, _ANCHOR, _MORE_OPTIONS = 0xF002, 0xF003, 0xF004, 0xF00D, 0xF00F, 0xF122
_IS_TABLE = 0x039F
_SLIDES, _NOTES = 0, 2  # which list a _LIST is
_TITLES, _BULLETED = {0, 6}, {1, 7, 8}  # kinds of text
_MARGIN_PLACEHOLDERS = {7, 8, 9, 10}  # date, slide number, footer and header
# The size of each optional field of a paragraph's and a run's format, by the bits that announce it, in file order.
_PARAGRAPH_FIELDS = {
    **{0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2, 0x4000: 2, 0x100: 2, 0x400: 2},
    **{0x8000: 2, 0x100000: 0, 0x10000: 2, 0xE0000: 2, 0x200000: 2},
}
_RUN_FIELDS = {0xFFFF: 2, 0x10000: 2, 0x200000: 2, 0x400000: 2, 0x800000: 2, 0x20000: 2, 0x40000: 4, 0x80000: 2}
_HEIGHT = 0x80000


class _Record(NamedTuple):
    kind: int
    instance: int
    body: memoryview
    is_container: bool

    def children(self, *kinds: int) -> list["_Record"]:
        return [child for child in _records(self.body) if not kinds or child.kind in kinds]

    def descendants(self, kind: int) -> Iterator["_Record"]:
        for child in _records(self.body):
            if child.kind == kind:
                yield child
            elif child.is_container or child.kind == _TAG_DATA:
                yield from child.descendants(kind)

    def number(self, offset: int = 0) -> int:
        return int.from_bytes(self.body[offset : offset + 4], "little")


class _Paragraph(NamedTuple):
    text: str
    role: Role
    depth: int


def read_ppt(data: bytes) -> Reading:
    with OleFileIO(BytesIO(data)) as ole:
        if ole.exists("PP40") or ole.exists("Header") or not ole.exists("Current User"):
            raise UnreadableFile(_TOO_OLD)
        stream, user = (memoryview(ole.openstream(name).read()) for name in ("PowerPoint Document", "Current User"))
    token, last_save = struct.unpack_from("<II", user, 12)
    if token == 0xF3D1C4DF:
        raise UnreadableFile(ENCRYPTED)
    return _Deck(stream, last_save).read()


def _records(data: memoryview) -> Iterator[_Record]:
    position = 0
    while position + 8 <= len(data):
        version, kind, size = struct.unpack_from("<HHI", data, position)
        yield _Record(kind, version >> 4, data[position + 8 : position + 8 + size], version & 0xF == 0xF)
        position += 8 + size


class _Deck:
    def __init__(self, stream: memoryview, last_save: int) -> None:
        self._stream = stream
        self._builder = ReadingBuilder()
        self._offsets: dict[int, int] = {}
        # Each save appends what changed, with a directory of it, so the stream also holds slides that are long gone.
        save, seen = last_save, set()
        while save and save not in seen:
            seen.add(save)
            self._offsets = dict(self._directory(self._at(self._at(save).number(12)))) | self._offsets
            save = self._at(save).number(8)
        self._document = self._at(self._offsets[self._at(last_save).number(16)])

    def read(self) -> Reading:
        notes = {identifier: (page, outline) for identifier, page, outline in self._pages(_NOTES)}
        for number, (_, slide, outline) in enumerate(self._pages(_SLIDES), 1):
            if any(info.body[10] & 0x4 for info in slide.children(_SHOW_INFO)):
                self._builder.left_out(omissions.HIDDEN_SLIDES)
                continue
            self._builder.start_page(Role.SLIDE, number)
            self._write_page(slide, outline)
            if note := notes.get(slide.children(_SLIDE_INFO)[0].number(16)):
                self._write_page(*note)
            if any(slide.descendants(_COMMENT)):
                self._builder.left_out(omissions.COMMENTS)
        if any(self._document.descendants(_OBJECT)):
            self._builder.left_out(omissions.OBJECTS)
        return self._builder.reading()

    def _at(self, offset: int) -> _Record:
        return next(_records(self._stream[offset:]))

    def _directory(self, record: _Record) -> Iterator[tuple[int, int]]:
        numbers = (number for (number,) in struct.iter_unpack("<I", record.body))
        for head in numbers:
            yield from zip(range(head & 0xFFFFF, (head & 0xFFFFF) + (head >> 20)), numbers, strict=False)

    def _pages(self, which: int) -> Iterator[tuple[int, _Record, list[list[_Record]]]]:
        """Yield each slide's or notes page's id, its record, and the texts that are kept for it in the outline."""
        records = [
            one for found in self._document.children(_LIST) if found.instance == which for one in found.children()
        ]
        for entry, *rest in _split_at(records, _LIST_ENTRY):
            yield entry.number(12), self._at(self._offsets[entry.number()]), _split_at(rest, _TEXT_START)

    def _write_page(self, page: _Record, outline: list[list[_Record]]) -> None:
        for drawing in page.descendants(_DRAWING):
            self._write_shapes(drawing, outline)

    def _write_shapes(self, group: _Record, outline: list[list[_Record]]) -> None:
        for child in group.children(_GROUP, _SHAPE):
            if child.kind == _GROUP and _is_table(child):
                self._builder.table(self._grid(child, outline))
            elif child.kind == _GROUP:
                self._write_shapes(child, outline)
            elif not any(one.body[4] in _MARGIN_PLACEHOLDERS for one in child.descendants(_PLACEHOLDER)):
                for text, role, depth in self._paragraphs(child, outline):
                    if role is Role.PARAGRAPH:
                        self._builder.paragraph(text)
                    else:
                        self._builder.add(role, text, marker="•" * (role is Role.ITEM), depth=depth)

    def _grid(self, table: _Record, outline: list[list[_Record]]) -> list[list[Cell]]:
        """A table is a group of boxes and lines, so rows and columns come from where the boxes begin."""
        boxes = [
            (struct.unpack("<4i", anchor.body), Cell(one.text for one in self._paragraphs(shape, outline)))
            for shape in table.children(_SHAPE)
            for anchor in shape.children(_ANCHOR)
        ]
        boxes = [(edges, cell) for edges, cell in boxes if edges[2] - edges[0] > 1 and edges[3] - edges[1] > 1]
        lefts, tops = (sorted({edges[side] for edges, _ in boxes}) for side in (0, 1))
        if len(lefts) * len(tops) > MAX_SHEET_AREA:
            raise UnreadableFile(f"A table spreads over more than the limit of {MAX_SHEET_AREA:,} cells.")
        grid = [[EMPTY] * len(lefts) for _ in tops]
        for (left, top, right, bottom), cell in boxes:
            for row in grid[bisect_left(tops, top) : bisect_left(tops, bottom - 1)] if cell.line else []:
                first, last = bisect_left(lefts, left), bisect_left(lefts, right - 1)
                row[first:last] = [cell] * (last - first)
        return grid

    def _paragraphs(self, shape: _Record, outline: list[list[_Record]]) -> Iterator[_Paragraph]:
        records = [record for box in shape.children(_TEXT_BOX) for record in box.children()]
        if records and records[0].kind == _OUTLINE_TEXT:
            records = outline[records[0].number()]
        found = {record.kind: record for record in records}
        if _WIDE_TEXT in found:
            wide = bytes(found[_WIDE_TEXT].body)
        else:
            wide = str(found[_NARROW_TEXT].body, "latin-1").encode("utf-16-le") if _NARROW_TEXT in found else b""
        if not wide:
            return
        kind = found[_TEXT_START].number()
        levels, looks = _formats(found[_TEXT_STYLE].body if _TEXT_STYLE in found else memoryview(b""), len(wide) // 2)
        text = ""
        for (start, look), (end, _) in pairwise([(0, Look.PLAIN), *looks, (len(wide), Look.PLAIN)]):
            run = wide[2 * start : 2 * end].decode("utf-16-le", "replace").translate(SYMBOLS)
            text += "\r".join(as_shown(line, look) for line in run.replace("\v", "\n").split("\r"))
        if kind in _TITLES:
            yield _Paragraph(text, Role.HEADING, 2)
            return
        start = 0
        for line, stored in zip(text.split("\r"), wide.decode("utf-16-le", "replace").split("\r"), strict=True):
            _, depth, bullet = levels[bisect_right(levels, start, key=lambda level: level[0]) - 1]
            is_item = kind in _BULLETED if bullet is None else bullet
            yield _Paragraph(line, Role.ITEM if is_item else Role.PARAGRAPH, depth)
            start += len(stored) + 1


def _split_at(records: list[_Record], kind: int) -> list[list[_Record]]:
    starts = [position for position, record in enumerate(records) if record.kind == kind]
    return [records[start:end] for start, end in pairwise([*starts, len(records)])]


def _is_table(group: _Record) -> bool:
    """A group's first shape describes the group itself."""
    options = [one for shape in group.children(_SHAPE)[:1] for one in shape.children(_MORE_OPTIONS)]
    pairs = (pair for one in options for pair in struct.iter_unpack("<HI", one.body[: 6 * one.instance]))
    return any(code & 0x3FFF == _IS_TABLE and value & 1 for code, value in pairs)


def _formats(data: memoryview, length: int) -> tuple[list[tuple[int, int, bool | None]], list[tuple[int, Look]]]:
    """Return the start, depth and bullet of each paragraph format, and the start and look of each run."""
    levels: list[tuple[int, int, bool | None]] = [(0, 0, None)]
    looks = []
    position = covered = 0
    while covered <= length and position + 10 <= len(data):
        count, depth, mask = struct.unpack_from("<IHI", data, position)
        fields, position = _fields(data, position + 10, mask, _PARAGRAPH_FIELDS)
        levels.append((covered, depth, bool(fields[0xF] & 1) if mask & 1 else None))
        covered += count
    covered = 0
    while covered <= length and position + 8 <= len(data):
        count, mask = struct.unpack_from("<II", data, position)
        fields, position = _fields(data, position + 8, mask, _RUN_FIELDS)
        height = fields.get(_HEIGHT, 0)
        looks.append((covered, look_at_height(height)))
        covered += count
    return levels, looks


def _fields(data: memoryview, position: int, mask: int, sizes: dict[int, int]) -> tuple[dict[int, int], int]:
    """Return the fields that the mask announces, and the position after them."""
    fields = {}
    for bits, size in sizes.items():
        if mask & bits:
            fields[bits] = int.from_bytes(data[position : position + (size or 2)], "little", signed=True)
            position += size or 2 + 4 * max(fields[bits], 0)  # A list of tab stops starts with its length.
    return fields, position

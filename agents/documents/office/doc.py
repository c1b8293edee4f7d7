"""Rewrites a Word 97-2003 document in place, so that its characters are the ones that Word shows ([MS-DOC]).

No character can be added or moved, since every table in the file counts them. So one that is not shown is overwritten
with an optional hyphen, which anydoc drops, and one that the file's encoding lacks with a letter that is not in use.
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from io import BytesIO
from itertools import accumulate, pairwise

from olefile import OleFileIO

from .. import omissions
from ..marks import Look, as_shown, in_font, look_after_digit, symbol
from ..reading import ENCRYPTED, UnreadableFile
from .blocks import Rewritten

Properties = dict[int, bytes]  # the operand of each property, by its code

_TOO_OLD = "The file is in the format of Word 6 or Word 95, and must be saved as .docx first."
_FAST_SAVED = "The file was saved with Word's fast save, so deleted or hidden text may have been read as current."
_FIRST_WORD_97 = 0xC0
# Offsets in the file's header.
_LANGUAGES, _FLAGS, _STORY_LENGTHS = (0x06, 0x3C), 0x0A, 0x4C
_STYLES, _CHARACTER_RUNS, _PARAGRAPH_RUNS, _FONTS, _PIECES = 0xA2, 0xFA, 0x102, 0x112, 0x1A2
# The text is eight stories, end to end: body, footnotes, headers, macros, comments, endnotes, boxes, headers' boxes.
_SKIPPED_STORIES = {2: omissions.HEADERS, 3: "", 4: omissions.COMMENTS, 7: omissions.HEADERS}
# Codes of character properties.
_DELETED, _STRIKE, _DOUBLE_STRIKE, _HIDDEN, _SHIFT, _HEIGHT = 0x0800, 0x0837, 0x2A53, 0x083C, 0x2A48, 0x4845
_STYLE, _SYMBOL, _FONT = 0x4A30, 0x6A09, 0x4A4F
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)
_NOTHING = "\x1f"
_STRUCTURE = "\x07\x0c\x13\x14\x15"  # the marks of cells, sections and fields
_SPARE_LETTERS = bytes(range(0xC0, 0x100)).decode("cp1252")
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*")
_PAGE = 512


def rewrite_doc(data: bytes) -> Rewritten:
    container = BytesIO(data)
    with OleFileIO(container) as ole:
        document = bytearray(ole.openstream("WordDocument").read())
        version, flags = _number(document, 2), _number(document, _FLAGS)
        if version < _FIRST_WORD_97:
            raise UnreadableFile(_TOO_OLD)
        if flags & 0x100:
            raise UnreadableFile(ENCRYPTED)
        rewritten = _Text(document, ole.openstream("1Table" if flags & 0x200 else "0Table").read()).rewrite()
        if any(path[0] == "ObjectPool" for path in ole.listdir()):
            rewritten.unread.append(omissions.OBJECTS)
        ole.write_stream("WordDocument", bytes(document))
        rewritten.data = container.getvalue()
    return rewritten


class _Text:
    def __init__(self, document: bytearray, table: bytes) -> None:
        self._document, self._table = document, table
        self._rewritten = Rewritten()
        self._lengths = struct.unpack_from("<8I", document, _STORY_LENGTHS)
        self._pieces = list(self._read_pieces())
        self._styles = list(self._read_styles())
        self._fonts = {struct.pack("<H", number): name for number, name in enumerate(self._read_fonts())}
        self._runs = list(self._read_runs(_CHARACTER_RUNS))
        self._paragraphs = list(self._read_runs(_PARAGRAPH_RUNS))
        whole = "".join(self._characters(start, start + size * count, size) for start, size, count in self._pieces)
        self._spare = sorted(set(_SPARE_LETTERS) - set(whole))
        self._stand_ins: dict[str, str] = {}
        if "FORMCHECKBOX" in whole or "FORMDROPDOWN" in whole:
            self._rewritten.unread.append(omissions.FORM_CHOICES)

    def rewrite(self) -> Rewritten:
        last_height, after_digit = 0, False
        for story, start, end, size in self._stretches():
            text = self._characters(start, end, size)
            properties = self._properties_at(start)
            look, height = _look(properties), int.from_bytes(properties.get(_HEIGHT, b""), "little", signed=True)
            if look is Look.PLAIN and after_digit:
                look = look_after_digit(height, last_height)
            if look is Look.PLAIN:
                last_height, after_digit = height, text[-1:].isdigit()
            if story in _SKIPPED_STORIES:
                self._report(_SKIPPED_STORIES[story] if omissions.has_words(_FIELD_CODE.sub("", text)) else "")
                shown = "\r" * len(text)
            elif look in {Look.HIDDEN, Look.WITHDRAWN}:
                self._report(omissions.left_out_as(look) if text.strip() else "")
                keep = _STRUCTURE if _is_on(properties, _DELETED) or look is Look.HIDDEN else _STRUCTURE + "\r"
                shown = "".join(character if character in keep else _NOTHING for character in text)
            elif _SYMBOL in properties:
                font = self._fonts.get(properties[_SYMBOL][:2], "Symbol")
                shown = text.replace("(", symbol(_number(properties[_SYMBOL], 2), font))
            else:
                shown = as_shown(in_font(text, self._fonts.get(properties.get(_FONT, b""), "")), look)
            if shown != text and len(shown) == len(text):
                self._document[start:end] = self._encode(shown, text, size)
        # As part of the body, the notes and text boxes are read in order. With English, 8-bit text is Windows-1252.
        struct.pack_into("<8I", self._document, _STORY_LENGTHS, sum(self._lengths), *[0] * 7)
        for offset in _LANGUAGES:
            struct.pack_into("<H", self._document, offset, 0x409)
        self._rewritten.stand_ins = {ord(letter): meant for meant, letter in self._stand_ins.items()}
        return self._rewritten

    def _report(self, sentence: str) -> None:
        self._rewritten.unread += [sentence] if sentence else []

    def _characters(self, start: int, end: int, size: int) -> str:
        """Return one character for each position, so surrogates stay apart and 8-bit text is taken as Latin-1."""
        data = self._document[start:end]
        return data.decode("latin-1") if size == 1 else "".join(map(chr, struct.unpack(f"<{len(data) // 2}H", data)))

    def _encode(self, shown: str, original: str, size: int) -> bytes:
        if size == 2:
            return shown.encode("utf-16-le", "surrogatepass")
        for character in sorted(set(shown) - set(original) - set(self._stand_ins)):
            if character > "\xff" and self._spare:
                self._stand_ins[character] = self._spare.pop()
        return "".join(self._stand_ins.get(character, character) for character in shown).encode("latin-1", "replace")

    def _stretches(self) -> Iterator[tuple[int, int, int, int]]:
        """Yield each stretch of one story and one format: the story, its offsets, and the bytes in a character."""
        story_ends = list(accumulate(self._lengths))
        breaks = sorted({start for start, _ in self._runs} | {start for start, _ in self._paragraphs})
        position = 0
        for start, size, count in self._pieces:
            end = start + size * count
            cuts = {start + size * (limit - position) for limit in story_ends if position < limit < position + count}
            cuts |= {start, end, *breaks[bisect_right(breaks, start) : bisect_right(breaks, end)]}
            for left, right in pairwise(sorted(cuts)):
                yield bisect_right(story_ends, position + (left - start) // size), left, right, size
            position += count

    def _properties_at(self, offset: int) -> Properties:
        run, paragraph = (
            runs[bisect_right(runs, offset, key=lambda run: run[0]) - 1][1] if runs else b""
            for runs in (self._runs, self._paragraphs)
        )
        own = _properties(run)
        inherited = self._style(paragraph[:2]) | self._style(own.get(_STYLE, b""))
        for code in own.keys() & {_STRIKE, _HIDDEN}:  # 0x80 means "as the style has it", and 0x81 "the opposite".
            if own[code] >= b"\x80":
                own[code] = bytes([_is_on(inherited, code) ^ (own[code] == b"\x81")])
        return inherited | own

    def _style(self, reference: bytes) -> Properties:
        number = _number(reference, 0) if len(reference) == 2 else len(self._styles)
        found: Properties = {}
        for _ in range(20):
            if number < len(self._styles):
                number, properties = self._styles[number]
                found = properties | found
        return found

    def _section(self, header_offset: int) -> bytes:
        start, size = struct.unpack_from("<II", self._document, header_offset)
        return self._table[start : start + size]

    def _read_pieces(self) -> Iterator[tuple[int, int, int]]:
        """Yield each piece of the text: its offset, the bytes in a character, and the number of characters."""
        data = self._section(_PIECES)
        while data[0] == 1:  # Properties that a fast save gave to whole pieces.
            self._report(_FAST_SAVED)
            data = data[3 + _number(data, 1) :]
        count = (len(data) - 9) // 12
        positions = struct.unpack_from(f"<{count + 1}I", data, 5)
        entries = struct.iter_unpack("<2xIH", data[9 + 4 * count : 9 + 12 * count])
        for (first, last), (offset, changed) in zip(pairwise(positions), entries, strict=True):
            self._report(_FAST_SAVED if changed else "")
            yield ((offset & 0x3FFFFFFF) // 2, 1, last - first) if offset & 0x40000000 else (offset, 2, last - first)

    def _read_runs(self, header_offset: int) -> Iterator[tuple[int, bytes]]:
        """Yield the offset at which each run of characters or each paragraph starts, and its packed properties."""
        index = self._section(header_offset)
        pages = max(len(index) - 4, 0) // 8
        for number in struct.unpack_from(f"<{pages}I", index, 4 * pages + 4) if pages else ():
            page = bytes(self._document[(at := (number & 0x3FFFFF) * _PAGE) : at + _PAGE])
            for run, start in enumerate(struct.unpack_from(f"<{page[-1]}I", page)):
                at = 2 * page[4 * page[-1] + 4 + run * (13 if header_offset == _PARAGRAPH_RUNS else 1)]
                if header_offset == _PARAGRAPH_RUNS:  # Only its style matters here.
                    yield start, page[at + 1 + (not page[at]) :][:2] if at else b"\0\0"
                else:
                    yield start, page[at + 1 :][: page[at]] if at else b""

    def _read_fonts(self) -> Iterator[str]:
        data, position = self._section(_FONTS), 4
        while position < len(data):
            end = position + 1 + data[position]
            yield data[position + 40 : end].decode("utf-16-le", "replace").partition("\0")[0]
            position = end

    def _read_styles(self) -> Iterator[tuple[int, Properties]]:
        """Yield the number of the style that each style is based on, and its own character properties."""
        data = self._section(_STYLES)
        position = 2 + _number(data, 0) if data else 0
        for _ in range(_number(data, 2) if data else 0):
            style = data[position + 2 :][: _number(data, position)]
            position += 2 + len(style)
            kind, base = (_number(style, 2) & 0xF, _number(style, 2) >> 4) if style else (0, 0xFFF)
            if kind not in {1, 2}:  # neither a paragraph's nor a character's
                yield base, {}
                continue
            at = _number(data, 4) + 2 * _number(style, _number(data, 4)) + 4  # past its header and name
            at += 2 + (_number(style, at) + 1) // 2 * 2 if kind == 1 else 0  # and its paragraph properties
            yield base, _properties(style[at + 2 :][: _number(style, at)])


def _number(data: bytes | bytearray, offset: int) -> int:
    return int.from_bytes(data[offset : offset + 2], "little")


def _properties(packed: bytes) -> Properties:
    found, position = {}, 0
    while position + 2 < len(packed):
        code = _number(packed, position)
        size = _OPERAND_SIZES[code >> 13] or packed[position + 2] + 1
        found[code] = packed[position + 2 : position + 2 + size]
        position += 2 + size
    return found


def _is_on(properties: Properties, code: int) -> bool:
    return properties.get(code) in {b"\x01", b"\x81"}


def _look(properties: Properties) -> Look:
    if any(_is_on(properties, code) for code in (_DELETED, _STRIKE, _DOUBLE_STRIKE)):
        return Look.WITHDRAWN
    if _is_on(properties, _HIDDEN):
        return Look.HIDDEN
    return {b"\x01": Look.RAISED, b"\x02": Look.LOWERED}.get(properties.get(_SHIFT, b""), Look.PLAIN)

"""Checks a zipped document before it is parsed: the parser holds it all in memory, and skips broken parts silently."""

import html
import re
from io import BytesIO
from xml.parsers import expat
from zipfile import ZipFile, ZipInfo

from .limits import MAX_ELEMENTS, MAX_SHEET_AREA, MAX_UNPACKED_BYTES, MEGABYTE
from .reading import UnreadableFile, clean

ENCRYPTED = "The document is encrypted and needs a password."

_CONTENT = re.compile(
    r"word/(?:document\d*|footnotes|endnotes)\.xml|ppt/(?:slides|notesSlides)/\w+\.xml"
    r"|xl/(?:sharedStrings|worksheets/\w+)\.xml|content\.xml"
)
_OPENING_PARTS = (
    "word/document.xml", "ppt/slides/slide1.xml", "xl/sharedStrings.xml", "xl/worksheets/sheet1.xml", "content.xml"
)  # fmt: skip
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>]*+(?<!/)>')
_HIDDEN = re.compile(rb'<(?:row|col|sheet) [^<>]*(?:hidden="(?:1|true)"|state="(?:hidden|veryHidden)")')
_NOT_SHOWN = re.compile(r"<(w:delText|w:instrText|wp:\w+)\b[^<>]*+>[^<]*+|<[^<>]*+>?")
_PARAGRAPH_END = re.compile(r"</(?:w:p|a:p|si|c|text:p|text:h)>")
_LARGE_CONTENT = MEGABYTE // 4


def check_package(data: bytes) -> tuple[str, ...]:
    """Refuse a package that is too large, encrypted or damaged, and say what the parser will leave out of it."""
    with ZipFile(BytesIO(data)) as package:
        parts = package.infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise UnreadableFile(f"The document unpacks to more than the limit of {MAX_UNPACKED_BYTES // MEGABYTE} MB.")
        if _is_encrypted(package):
            raise UnreadableFile(ENCRYPTED)
        elements = area = 0
        hidden = False
        for part in filter(_is_markup, parts):
            markup = _unpack(package, part)
            elements += markup.count(b"<") - markup.count(b"</")
            if elements > MAX_ELEMENTS:
                raise UnreadableFile(
                    f"The document has more than the limit of {MAX_ELEMENTS:,} cells and other elements."
                )
            hidden |= part.filename.startswith("xl/") and bool(_HIDDEN.search(markup))
            if _CONTENT.fullmatch(part.filename):
                expat.ParserCreate().Parse(markup, True)
                area += _sheet_area(markup)
        if area > MAX_SHEET_AREA:
            raise UnreadableFile(f"The spreadsheet spreads over more than the limit of {MAX_SHEET_AREA:,} cells.")
    return ("Hidden rows, columns or sheets were not read.",) if hidden else ()


def skim_large_package(data: bytes) -> str:
    """The opening words of a document that is too large to parse for a preview, or nothing for a small one."""
    with ZipFile(BytesIO(data)) as package:
        content = {part.filename: part.file_size for part in package.infolist() if _CONTENT.fullmatch(part.filename)}
        name = next((name for name in _OPENING_PARTS if name in content), None)
        if name is None or sum(content.values()) < _LARGE_CONTENT or _is_encrypted(package):
            return ""
        with package.open(name) as part:
            markup = part.read(_LARGE_CONTENT).decode("utf-8", "ignore")
    return clean(html.unescape(_NOT_SHOWN.sub("", _PARAGRAPH_END.sub(" ", markup)))).strip()


def _unpack(package: ZipFile, part: ZipInfo) -> bytes:
    with package.open(part) as stream:
        return stream.read(min(part.file_size, MAX_UNPACKED_BYTES) + 1)  # Its stated size may be false.


def _is_markup(part: ZipInfo) -> bool:
    return part.filename.endswith((".xml", ".xhtml", ".html"))


def _is_encrypted(package: ZipFile) -> bool:
    parts = package.infolist()
    manifests = (_unpack(package, part) for part in parts if part.filename == "META-INF/manifest.xml")
    return any(part.flag_bits & 1 for part in parts) or b":encryption-data" in next(manifests, b"")


def _sheet_area(markup: bytes) -> int:
    """The size of the rectangle round a worksheet's filled cells."""
    cells = _FILLED_CELL.findall(markup)
    if not cells:
        return 0
    columns = [_column_number(letters) for letters in {letters for letters, _ in cells}]
    rows = [int(row) for _, row in cells]
    return (max(columns) - min(columns) + 1) * (max(rows) - min(rows) + 1)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**place) for place, letter in enumerate(reversed(letters)))

"""Reads a file of any kind, by handing its bytes to the reader for that kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from itertools import islice
from zipfile import is_zipfile

from .decoding import decode
from .kinds import OLE_SIGNATURE, ZIP_SIGNATURE, FileKind, kind_of
from .limits import MAX_FILE_BYTES, MEGABYTE
from .mail import is_mail, read_mail
from .office import read_office
from .packages import ENCRYPTED, check_package, skim_large_package
from .pdf import read_pages
from .reading import Reading, Role, UnreadableFile
from .statements import iter_statements
from .text import read_text
from .webpages import read_html

_REFUSED = {
    FileKind.PDF: "The file is a PDF, not a text or Office document.",
    FileKind.IMAGE: "The file is an image, not a document.",
    FileKind.ARCHIVE: "The file is an archive, which must be unpacked first.",
    FileKind.ENCRYPTED: ENCRYPTED,
    FileKind.BINARY: "The file holds binary data, not text.",
    FileKind.EMPTY: "The file is empty.",
}
_DAMAGED = "The file is damaged or incomplete and cannot be opened."
_OUTLOOK_STREAM = "__substg1.0_".encode("utf-16-le")
_PREVIEW_BYTES = {FileKind.TEXT: 32_768, FileKind.HTML: MEGABYTE // 2, FileKind.MAIL: MEGABYTE // 4}
_PREVIEW_PAGES = 3
_LONGEST_PREVIEW_WORD = 40


def read_document(data: bytes, name: str = "") -> Reading:
    """Read a text, mail, HTML or Office file. The name only hints at the dialect of a text file."""
    _check_size(data)
    with _as_unreadable(_DAMAGED):
        return _require_text(_read(data, kind_of(data), name))


def read_pdf(data: bytes) -> Reading:
    _check_size(data)
    if (kind := kind_of(data)) is not FileKind.PDF:
        raise UnreadableFile(_REFUSED[kind] if kind is FileKind.EMPTY else "The file is not a PDF.")
    with _as_unreadable("The PDF is damaged and cannot be opened."):
        return _require_text(read_pages(data))


def preview(data: bytes, name: str = "", words: int = 12) -> str:
    """Return the file's first words, or "" if it cannot be read. Only the start of a large file is parsed."""
    try:
        _check_size(data)
        with _as_unreadable(_DAMAGED):
            return " ".join(word[:_LONGEST_PREVIEW_WORD] for word in islice(_opening_words(data, name), words))
    except UnreadableFile:
        return ""


def _opening_words(data: bytes, name: str) -> Iterator[str]:
    kind = kind_of(data)
    if kind not in _REFUSED and data.startswith(ZIP_SIGNATURE) and (skimmed := skim_large_package(data)):
        yield from skimmed.split()
        return
    reading = (
        read_pages(data, _PREVIEW_PAGES)
        if kind is FileKind.PDF
        else _read(data[: _PREVIEW_BYTES.get(kind)], kind, name)
    )
    content = Reading(reading.text, tuple(block for block in reading.blocks if block.role != Role.METADATA))
    last = ""
    for statement in iter_statements(content):
        if statement.plain != last:  # A title is often repeated as the first heading.
            yield from statement.plain.split()
        last = statement.plain


def _read(data: bytes, kind: FileKind, name: str) -> Reading:
    if kind in _REFUSED:
        raise UnreadableFile(_why_refused(data, kind))
    if kind is FileKind.MAIL:
        return read_mail(data)
    if kind in {FileKind.TEXT, FileKind.HTML}:
        return _read_text(data, kind, name.rpartition(".")[2].lower() if "." in name else "")
    if data.startswith(ZIP_SIGNATURE):
        unread = check_package(data)
        return replace(read_office(data), unread=unread)
    return read_office(data.removeprefix(b"\xef\xbb\xbf").lstrip() if kind is FileKind.RTF else data)


def _read_text(data: bytes, kind: FileKind, suffix: str) -> Reading:
    text = decode(data)
    if text is None:
        raise UnreadableFile(_REFUSED[FileKind.BINARY])
    if kind is FileKind.HTML or (suffix in {"html", "htm", "xhtml"} and "<" in text):
        return read_html(text)
    if suffix in {"eml", "mbox"} and is_mail(text, named=True):
        return read_mail(data)
    return read_text(text, suffix)


def _why_refused(data: bytes, kind: FileKind) -> str:
    if kind is FileKind.BINARY and data.startswith(OLE_SIGNATURE) and _OUTLOOK_STREAM in data:
        return "The file is an Outlook message, which must be saved as .eml first."
    if kind is FileKind.ARCHIVE and data.startswith(ZIP_SIGNATURE) and not is_zipfile(BytesIO(data)):
        return _DAMAGED
    return _REFUSED[kind]


def _check_size(data: bytes) -> None:
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableFile(f"The file is larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB.")


def _require_text(reading: Reading) -> Reading:
    if not reading.text.strip():
        raise UnreadableFile("The document is empty, or holds only pictures or hidden text.")
    return reading


@contextmanager
def _as_unreadable(cause: str) -> Iterator[None]:
    """Turn any error into UnreadableFile. Parsers raise all sorts on damaged files, and none may stop a run."""
    try:
        yield
    except UnreadableFile:
        raise
    except Exception as error:
        raise UnreadableFile(cause) from error

"""Tells a file's kind from its bytes."""

import re
from enum import StrEnum

import anydoc
import filetype

from .decoding import decode
from .mail import is_mail


class FileKind(StrEnum):
    """What a file is, in the words that pages show."""

    TEXT = "text"
    HTML = "web page"
    MAIL = "mail"
    RTF = "rich text"
    WORD = "Word document"
    SPREADSHEET = "spreadsheet"
    PRESENTATION = "presentation"
    OPEN_DOCUMENT = "OpenDocument text"
    EBOOK = "e-book"
    PDF = "PDF"
    IMAGE = "image"
    ARCHIVE = "archive"
    ENCRYPTED = "encrypted document"
    BINARY = "binary"
    EMPTY = "empty"


ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

_FORMATS = {
    "doc": FileKind.WORD,
    "docx": FileKind.WORD,
    "odt": FileKind.OPEN_DOCUMENT,
    "rtf": FileKind.RTF,
    "xlsx": FileKind.SPREADSHEET,
    "ods": FileKind.SPREADSHEET,
    "ppt": FileKind.PRESENTATION,
    "pptx": FileKind.PRESENTATION,
    "odp": FileKind.PRESENTATION,
    "epub": FileKind.EBOOK,
    "pdf": FileKind.PDF,
}
_ARCHIVES = {"zip", "gz", "tar", "7z", "rar", "bz2", "xz", "zst"}
_PROLOGUE = r"(?>\s|<\?xml[^>]*>|<!--.*?-->)*+"
_TEXT_SIGNATURES = {
    FileKind.PDF: re.compile(r"\s*%PDF-\d\.\d\s*[\n%\d]"),
    FileKind.RTF: re.compile(r"\s*\{\\rtf"),
    FileKind.HTML: re.compile(_PROLOGUE + r"<(?:!doctype\s+html|html|head|body|meta)[\s>]", re.I | re.S),
    FileKind.IMAGE: re.compile(_PROLOGUE + r"<(?:!doctype\s+)?svg[\s>]", re.I | re.S),
}
_HEAD = 65_536


def kind_of(data: bytes) -> FileKind:
    """Return the kind of a file from its contents, since its name may be missing or wrong."""
    # Signatures in plain letters, such as a bitmap's "BM", also begin ordinary text.
    if not data[:4].isascii() and filetype.is_image(data):
        return FileKind.IMAGE
    head = None if data.startswith((ZIP_SIGNATURE, OLE_SIGNATURE)) else decode(data[:_HEAD])
    if head is None:
        return _binary_kind(data)
    if not head.strip() and not (decode(data) or "").strip():
        return FileKind.EMPTY
    signed = (kind for kind, signature in _TEXT_SIGNATURES.items() if signature.match(head))
    return next(signed, FileKind.MAIL if is_mail(head) else FileKind.TEXT)


def _binary_kind(data: bytes) -> FileKind:
    if found := anydoc.format_from_bytes(data):
        return _FORMATS[found]
    if data.startswith(OLE_SIGNATURE) and "EncryptedPackage".encode("utf-16-le") in data:
        return FileKind.ENCRYPTED
    if filetype.is_image(data):
        return FileKind.IMAGE
    return (
        FileKind.ARCHIVE
        if data.startswith(ZIP_SIGNATURE) or filetype.guess_extension(data) in _ARCHIVES
        else FileKind.BINARY
    )

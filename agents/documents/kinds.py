"""Tells a file's kind from its bytes."""

import re
from enum import StrEnum

import anydoc
import filetype

from .decoding import decode
from .mail import is_mail, is_web_archive
from .reading import clean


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
    IWORK = "Pages, Numbers or Keynote document"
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
# The name of the main part, in a zip's directory: since 2013, and before.
_IWORK_PART = re.compile(rb"PK\x01\x02.{42}(?:[^/\0]{1,200}/)?(?:Index/Document\.iwa|Index\.zip|index\.apxl)", re.S)
_PROLOGUE = r"(?>\s|<\?xml[^>]*>|<!--.*?-->)*+"
_TEXT_SIGNATURES = {
    FileKind.PDF: re.compile(r"\s*%PDF-\d\.\d\s*[\n%\d]"),
    FileKind.RTF: re.compile(r"\s*\{\\rtf"),
    FileKind.HTML: re.compile(_PROLOGUE + r"<(?:!doctype\s+html|html|head|body|meta)[\s>]", re.I | re.S),
    FileKind.IMAGE: re.compile(_PROLOGUE + r"<(?:!doctype\s+)?svg[\s>]", re.I | re.S),
}
_CONTROL = re.compile("[\x01-\x08\x0e-\x19\x1c\x1d]")
_HEAD = 65_536
_BINARY_HEADER = 256


def kind_of(data: bytes) -> FileKind:
    """Return the kind of a file from its contents, since its name may be missing or wrong."""
    # Signatures in plain letters, such as a bitmap's "BM", also begin ordinary text.
    if not data[:4].isascii() and filetype.is_image(data):
        return FileKind.IMAGE
    head = None if data.startswith((ZIP_SIGNATURE, OLE_SIGNATURE)) else text_of(data[:_HEAD])
    if head is None:
        return _binary_kind(data)
    if not head.strip() and not (text_of(data) or "").strip():
        return FileKind.EMPTY
    if signed := next((kind for kind, signature in _TEXT_SIGNATURES.items() if signature.match(head)), None):
        return signed
    return FileKind.MAIL if is_mail(head) else FileKind.HTML if is_web_archive(head) else FileKind.TEXT


def text_of(data: bytes) -> str | None:
    """Return the text of a text file, with "\\n" line ends, or None if the bytes are binary data."""
    text = decode(data)
    return None if _is_binary(text) or _is_binary(text[:_BINARY_HEADER]) else clean(text)


def _is_binary(text: str) -> bool:
    """A stray control character, the NULs of a fixed-width export or padding at the end do not make a file binary."""
    body = text.rstrip("\0") or text
    return _CONTROL.subn("", body)[1] > len(body) / 50 or body.count("\0") > len(body) / 14


def _binary_kind(data: bytes) -> FileKind:
    if found := anydoc.format_from_bytes(data):
        return _FORMATS[found]
    if data.startswith(OLE_SIGNATURE):
        if "__substg1.0_".encode("utf-16-le") in data:
            return FileKind.MAIL
        if "EncryptedPackage".encode("utf-16-le") in data:
            return FileKind.ENCRYPTED
    if data.startswith(ZIP_SIGNATURE):
        before_2013 = b"buildVersionHistory.plist" in data and b"index.xml" in data
        return FileKind.IWORK if before_2013 or _IWORK_PART.search(data) else FileKind.ARCHIVE
    if filetype.is_image(data):
        return FileKind.IMAGE
    return FileKind.ARCHIVE if filetype.guess_extension(data) in _ARCHIVES else FileKind.BINARY

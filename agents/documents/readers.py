"""Reads a file of any kind, by handing its bytes to the reader for that kind.

The readers of PDFs and Outlook messages bring in large libraries, so they are imported only when needed.
"""

import re
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from itertools import islice
from zipfile import ZipFile, is_zipfile

from .archives import check_unpacked_size, member_names, unpack
from .attachments import Attachments
from .builder import ReadingBuilder
from .kinds import OLE_SIGNATURE, ZIP_SIGNATURE, FileKind, kind_of, text_of
from .limits import MAX_FILE_BYTES, MAX_PAGES, MEGABYTE
from .mail import decode_as, is_mail, is_web_archive, read_mail
from .office import read_office, read_rich_text
from .office.package import skim_large_package
from .reading import DAMAGED, ENCRYPTED, Reading, Role, UnreadableFile, as_unreadable, clean
from .statements import iter_statements
from .text import read_text
from .webpages import read_html

_REFUSED = {
    FileKind.PDF: "The file is a PDF, not a text or Office document.",
    FileKind.IWORK: "The file is from Pages, Numbers or Keynote, and must be exported in an Office format first.",
    FileKind.IMAGE: "The file is an image, not a document.",
    FileKind.ARCHIVE: "The file is an archive, which must be unpacked first.",
    FileKind.ENCRYPTED: ENCRYPTED,
    FileKind.BINARY: "The file holds binary data, not text.",
    FileKind.EMPTY: "The file is empty.",
}
_OLD_FORMATS = {b"\xdb\xa5-\0": "Word 2", b"\xffWPC": "WordPerfect", b"\x31\xbe\0\0": "Windows Write or Word for DOS"}
_DECLARED_CHARSET = re.compile(rb"""<(?:meta\s[^<>]*charset|\?xml\s[^<>]*encoding)=["']?(?!utf)([\w-]+)""", re.I)
_PREVIEW_BYTES = {FileKind.TEXT: 32_768, FileKind.HTML: MEGABYTE // 2, FileKind.MAIL: MEGABYTE // 4}
_PREVIEW_PAGES = 3
_LONGEST_PREVIEW_WORD = 40


def read_document(data: bytes, name: str = "", *, attached_pdfs: bool = True) -> Reading:
    """Read a text, mail, HTML or Office file. The name only hints at the dialect of a text file."""
    _check_size(data)
    with as_unreadable():
        return _require_text(
            _read(data, kind_of(data), name, Attachments(partial(_read_attachment, pdfs=attached_pdfs)))
        )


def read_pdf(data: bytes) -> Reading:
    _check_size(data)
    return _require_text(_read_pdf(data, kind_of(data), Attachments(_read_attachment)))


def preview(data: bytes, name: str = "", words: int = 12, *, attached_pdfs: bool = True) -> str:
    """Return the file's first words, or "" if it cannot be read. Only the start of a large file is parsed."""
    try:
        _check_size(data)
        with as_unreadable():
            opening = _opening_words(data, name, Attachments(partial(_read_attachment, pdfs=attached_pdfs), count=1))
            return " ".join(word[:_LONGEST_PREVIEW_WORD] for word in islice(opening, words))
    except UnreadableFile:
        return ""


def _opening_words(data: bytes, name: str, attachments: Attachments) -> Iterator[str]:
    kind = kind_of(data)
    if kind not in _REFUSED and data.startswith(ZIP_SIGNATURE) and (skimmed := skim_large_package(data)):
        yield from skimmed.split()
        return
    if kind is FileKind.PDF:
        reading = _read_pdf(data, kind, attachments, _PREVIEW_PAGES)
    else:
        opening = data if data.startswith(OLE_SIGNATURE) else data[: _PREVIEW_BYTES.get(kind)]
        reading = _read(opening, kind, name, attachments)
    content = Reading(reading.text, tuple(block for block in reading.blocks if block.role != Role.METADATA))
    last = ""
    for statement in iter_statements(content):
        if statement.plain != last:  # A title is often repeated as the first heading.
            yield from statement.plain.split()
        last = statement.plain


def _read(data: bytes, kind: FileKind, name: str, attachments: Attachments) -> Reading:
    if kind in _REFUSED:
        raise UnreadableFile(_why_refused(data, kind))
    if kind is FileKind.MAIL and data.startswith(OLE_SIGNATURE):
        from .outlook import read_outlook

        return read_outlook(data, attachments)
    if kind is FileKind.MAIL:
        return read_mail(data, attachments)
    if kind in {FileKind.TEXT, FileKind.HTML}:
        return _read_text(data, kind, name.rpartition(".")[2].lower() if "." in name else "", attachments)
    return read_rich_text(data) if kind is FileKind.RTF else read_office(data, attachments)


def _read_text(data: bytes, kind: FileKind, suffix: str, attachments: Attachments) -> Reading:
    text = text_of(data)
    if text is None:
        raise UnreadableFile(_REFUSED[FileKind.BINARY])
    if is_web_archive(text) or (suffix in {"eml", "emlx", "mbox"} and is_mail(text, named=True)):
        return read_mail(data, attachments)
    # Web applications often export a bare HTML table under the name of an Office file.
    is_export = suffix in {"xls", "doc"} and "<td" in text.lower()
    is_page = kind is FileKind.HTML or is_export or (suffix in {"html", "htm", "xhtml"} and "<" in text)
    if (is_page or suffix == "xml") and (declared := _DECLARED_CHARSET.search(data, 0, 4096)):
        text = clean(decode_as(data, declared[1].decode()))
    if is_page:
        return read_html(text)
    return read_text(text, suffix)


def _read_pdf(data: bytes, kind: FileKind, attachments: Attachments, pages: int = MAX_PAGES) -> Reading:
    from .pdf import read_pages

    if kind is not FileKind.PDF:
        raise UnreadableFile(_REFUSED[kind] if kind is FileKind.EMPTY else "The file is not a PDF.")
    with as_unreadable("The PDF is damaged and cannot be opened."):
        return read_pages(data, attachments, pages)


def _read_attachment(data: bytes, name: str, attachments: Attachments, *, pdfs: bool = True) -> Reading:
    """Read a file that is inside another. Nobody can unpack it or choose a tool for it, so zips and PDFs are read."""
    _check_size(data)
    kind = kind_of(data)
    if kind is FileKind.PDF or (kind is FileKind.TEXT and name.lower().endswith(".pdf")):
        if not pdfs:
            raise UnreadableFile("It is a PDF, and PDF reading is off.")
        return _require_text(_read_pdf(data, kind, attachments))
    if kind is FileKind.ARCHIVE and data.startswith(ZIP_SIGNATURE):
        return _read_zip(data, attachments)
    return _require_text(_read(data, kind, name, attachments))


def _read_zip(data: bytes, attachments: Attachments) -> Reading:
    builder = ReadingBuilder()
    with ZipFile(BytesIO(data)) as archive:
        check_unpacked_size(archive)
        for member, name in member_names(archive).items():
            if member.flag_bits & 1:
                raise UnreadableFile(ENCRYPTED)
            if not member.is_dir() and not name.startswith("__MACOSX/"):
                attachments.add(builder, unpack(archive, member), name)
    return builder.reading()


def _why_refused(data: bytes, kind: FileKind) -> str:
    if program := _OLD_FORMATS.get(data[:4]):
        return f"The file is in the format of {program}, and must be saved as .docx first."
    if kind is FileKind.ARCHIVE and data.startswith(ZIP_SIGNATURE) and not is_zipfile(BytesIO(data)):
        return DAMAGED
    return _REFUSED[kind]


def _check_size(data: bytes) -> None:
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableFile(f"The file is larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB.")


def _require_text(reading: Reading) -> Reading:
    if not reading.text.strip():
        empty = "The document is empty, or holds only pictures or hidden text."
        raise UnreadableFile(" ".join([empty, *reading.unread[:3]]))
    return reading

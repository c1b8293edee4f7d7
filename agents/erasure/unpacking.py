"""
Searches a file through every layer: archives, mail, Office files, PDFs, base64 and old encodings.

A document's reader leaves out what a person would not see, such as deleted text and the author's name. The stored
bytes still hold those, so the file is also taken apart here. No Django, since files are searched in a child process.
"""

import base64
import bz2
import email
import gzip
import lzma
import re
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from io import BytesIO
from itertools import filterfalse
from typing import IO, Any
from zipfile import ZipFile, is_zipfile

import filetype
import olefile

from agents import documents
from agents.documents import FileKind
from agents.documents.kinds import OLE_SIGNATURE, ZIP_SIGNATURE, text_of
from agents.documents.mail import decode_as, is_mail, is_web_archive
from agents.erasure.markup import decoded_header, readings_of
from agents.erasure.matching import Certainty, Hit, Needle, surest

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Hits = Iterator[Hit | None]

MAX_DEPTH = 8
MAX_UNPACKED_BYTES = 2 * documents.MAX_UNPACKED_BYTES
# Compressed bytes spell shorter texts by chance.
SHORTEST_SURE_IN_BINARY = 6
UNREAD = Hit(Certainty.UNREAD)

_COMPRESSED: dict[str, Callable[[IO[bytes]], Any]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
_COMPRESSED["zst"] = zstd.open
_HAVE_NO_READER = {FileKind.TEXT, FileKind.ARCHIVE, FileKind.IWORK, FileKind.IMAGE, FileKind.BINARY, FileKind.EMPTY}
_SHORTEST_BASE64 = 16
_BASE64 = re.compile(
    rf"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{{{_SHORTEST_BASE64},}}+(?:\\*r|\r)?(?:\\+n|\n)?)++[A-Za-z0-9+/]*+"
)
_BASE64_LETTERS = bytes(int((chr(code).isalnum() and code < 128) or chr(code) in "+/") for code in range(256))
_NOT_BASE64 = re.compile(r"[0-9a-f]*+|[A-Za-z][a-z/]*+")
_LINE_END = re.compile(r"\\+[rn]|[\r\n]")
_RTF_LETTER = re.compile(r"\\u(-?\d{1,5}) ?(?:\\'[0-9a-f]{2}|\?)?")
_RTF_CONTROL = re.compile(r"\\(?:(par|line|tab|cell)\b|[a-z]++-?\d*+) ?|[{}\r\n]")
_PDF_STREAM = re.compile(rb"(?<!end)stream\r?\n(?=[\x08\x18\x28\x38\x48\x58\x68\x78])")
_PDF_TEXT = re.compile(rb"<((?i:feff)[0-9A-Fa-f\s]++)>|(?<!\\)\(((?:\\.|[^\\()])*+)\)", re.S)
_PDF_OCTAL = re.compile(rb"\\([0-3]?[0-7]{1,2})")


def find_in_file(needle: Needle, data: bytes) -> Hit | None:
    """Searches a file. Where nothing is found but some of it could not be read, the hit is `UNREAD`."""
    return surest(_Unpacking(needle).in_bytes(data, "", 0))


def hits_in_text(needle: Needle, text: str, in_file: Callable[[bytes], Hits], depth: int = 0) -> Hits:
    """Searches each reading of a text, and any base64 in it. Where that holds a file, `in_file` is given it."""
    yield from map(needle.find, readings_of(text))
    # Far quicker than the pattern, and most texts have no such run.
    if depth < MAX_DEPTH and b"\1" * _SHORTEST_BASE64 in text.encode("ascii", "replace").translate(_BASE64_LETTERS):
        runs = (_LINE_END.sub("", run[0]) for run in _BASE64.finditer(text))
        for letters in filterfalse(_NOT_BASE64.fullmatch, runs):
            data = base64.b64decode(letters[: len(letters) - (len(letters) % 4 == 1)] + "==")
            if filetype.guess(data):
                yield from in_file(data)
            elif (inner := data.decode(errors="replace")).count("\ufffd") <= len(inner) // 5:
                yield from hits_in_text(needle, inner.replace("\0", ""), in_file, depth + 1)


class _Unpacking:
    """One search through nested files, all within one allowance."""

    def __init__(self, needle: Needle) -> None:
        self._needle, self._bytes_left = needle, MAX_UNPACKED_BYTES

    def in_bytes(self, data: bytes, name: str, depth: int) -> Hits:
        self._bytes_left -= len(data)
        if depth > MAX_DEPTH or self._bytes_left < 0:
            yield UNREAD
            return
        kind = documents.kind_of(data)
        # A short compressed file can pass for text.
        packed = filetype.guess_extension(data) in (*_COMPRESSED, "tar") or data.startswith(
            (OLE_SIGNATURE, ZIP_SIGNATURE)
        )
        text = None if packed or kind is FileKind.PDF else text_of(data)
        for search in (
            self._as_read(data, name, kind) if kind not in _HAVE_NO_READER else (),
            self._in_container(data, kind, depth) if text is None else self._in_text_file(data, text, kind, depth),
            self._in_raw(data, is_text=text is not None),
        ):
            try:
                yield from search
            except Exception:  # Each library has errors of its own for a damaged file.
                yield UNREAD

    def _as_read(self, data: bytes, name: str, kind: FileKind) -> Hits:
        reading = documents.read_pdf(data) if kind is FileKind.PDF else documents.read_document(data, name)
        yield self._needle.find(reading.text)

    def _in_text_file(self, data: bytes, text: str, kind: FileKind, depth: int) -> Hits:
        if kind is FileKind.RTF:
            letters = _RTF_LETTER.sub(lambda letter: chr(int(letter[1]) % 0x10000), text)
            yield self._needle.find(_RTF_CONTROL.sub(lambda control: " " if control[1] else "", letters))
        if kind is FileKind.MAIL or is_web_archive(text) or is_mail(text, named=True):
            yield from self._in_mail(data, depth)
            yield from map(self._needle.find, readings_of(text))
        else:
            yield from hits_in_text(self._needle, text, partial(self.in_bytes, name="", depth=depth + 1))

    def _in_mail(self, data: bytes, depth: int) -> Hits:
        # A mailbox has a line before each mail, and Apple Mail a number.
        for source in re.split(rb"(?m)\A\d+\s*\n|^From \S+ .*\n(?=[\w-]+:)", data):
            for part in email.message_from_bytes(source).walk():
                for header in [*part.values(), part.get_filename("")]:
                    yield self._needle.find(decoded_header(header))
                if isinstance(content := part.get_payload(decode=True), bytes) and content != source:
                    if charset := part.get_content_charset():
                        yield self._needle.find(decode_as(content, charset))
                    yield from self.in_bytes(content, part.get_filename(""), depth + 1)

    def _in_container(self, data: bytes, kind: FileKind, depth: int) -> Hits:
        packing = filetype.guess_extension(data)
        if kind is FileKind.PDF:
            yield from self._in_pdf(data)
            yield from self._in_pdf_pages(data, depth)
        elif data.startswith(OLE_SIGNATURE):
            with closing(olefile.OleFileIO(BytesIO(data))) as storage:
                for path in storage.listdir():
                    # Most streams are in a format that only the reader knows, so they do not count as unread.
                    hits = self.in_bytes(storage.openstream(path).read(), "", depth + 1)
                    yield from (hit for hit in hits if hit != UNREAD or kind in _HAVE_NO_READER)
        elif packing in _COMPRESSED:
            yield from self._in_member(_COMPRESSED[packing](BytesIO(data)), "", depth)
        elif packing == "tar":
            with tarfile.open(fileobj=BytesIO(data)) as tar:
                for entry in tar:
                    yield from self._in_member(
                        (entry.isfile() and tar.extractfile(entry)) or BytesIO(), entry.name, depth
                    )
        elif is_zipfile(BytesIO(data)):
            yield from self._in_zip(data, kind, depth)
        else:
            yield UNREAD

    def _in_zip(self, data: bytes, kind: FileKind, depth: int) -> Hits:
        with ZipFile(BytesIO(data)) as archive:
            for member, name in documents.member_names(archive).items():
                try:
                    hits = self._in_member(archive.open(member), name, depth)
                    # Nearly every Office file has a thumbnail or a font.
                    is_part = kind not in _HAVE_NO_READER and "media/" not in name and "Pictures/" not in name
                    yield from (hit for hit in hits if hit != UNREAD or not is_part or self._bytes_left < 0)
                except Exception:  # The member is encrypted or damaged, and the next may not be.
                    yield UNREAD

    def _in_member(self, stream: IO[bytes], name: str, depth: int) -> Hits:
        yield self._needle.find(name)
        with stream:
            content = stream.read(max(0, self._bytes_left) + 1)
        yield from self.in_bytes(content, name, depth + 1)

    def _in_pdf_pages(self, data: bytes, depth: int) -> Hits:
        """Searches all that the pages draw, also what is hidden or struck out, and the attached files."""
        import pypdfium2  # It is large, and only the child process needs it.

        with closing(pypdfium2.PdfDocument(data)) as document:
            texts = [page.get_textpage().get_text_range() for page in document]
            files = [document.get_attachment(number) for number in range(document.count_attachments())]
            attached = [(bytes(file.get_data()), file.get_name()) for file in files]
        # PDFium marks a hyphen at the end of a line so.
        yield self._needle.find(re.sub("[\x02\ufffe]", "-\n", "\n".join(texts)))
        for content, name in attached:
            yield from self.in_bytes(content, name, depth + 1)
        if not all(map(str.strip, texts)):
            yield UNREAD

    def _in_pdf(self, data: bytes) -> Hits:
        """Searches what no page shows, such as the author, a bookmark or an earlier version of a page."""
        yield from self._in_pdf_texts(data)
        for start in _PDF_STREAM.finditer(data):
            end = data.find(b"endstream", start.end())
            if self._bytes_left <= 0 or end < 0:
                yield UNREAD
                return
            with suppress(zlib.error):
                content = zlib.decompressobj().decompress(data[start.end() : end], self._bytes_left)
                self._bytes_left -= len(content)
                yield from self._in_pdf_texts(content)
                yield from self._in_raw(content, is_text=False)

    def _in_pdf_texts(self, data: bytes) -> Hits:
        texts = []
        for digits, literal in _PDF_TEXT.findall(data):
            digits = b"".join(digits.split())
            raw = bytes.fromhex(digits[: len(digits) & ~1].decode())
            raw = raw or _PDF_OCTAL.sub(lambda octal: bytes([int(octal[1], 8)]), literal)
            texts.append(raw.decode("utf-16" if raw.startswith(b"\xfe\xff") else "latin-1", "replace"))
        yield self._in_binary("\n".join(texts))

    def _in_raw(self, data: bytes, *, is_text: bool) -> Hits:
        """Searches the bytes themselves in the usual encodings, since one file can mix them."""
        if is_text and data.isascii() and b"\0" not in data:
            return
        yield self._in_binary(as_utf8 := data.decode("utf-8", "ignore"))
        if as_utf8.encode() != data:
            yield self._in_binary(data.decode("cp1252", "replace"))
        # Read a byte further on, big-endian Latin letters are little-endian ones.
        for offset in (0, 1) if b"\0" in data else ():
            yield self._in_binary((data[offset:] + b"\0").decode("utf-16-le", "replace"))

    def _in_binary(self, text: str) -> Hit | None:
        hit = self._needle.find(text)
        by_chance = self._needle.length < SHORTEST_SURE_IN_BINARY
        return hit._replace(certainty=Certainty.PARTIAL) if hit and by_chance else hit

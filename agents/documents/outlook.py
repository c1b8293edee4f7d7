"""Reads Outlook's .msg files, which hold each property of a message as a stream in an OLE container ([MS-OXMSG])."""

import struct
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from io import BytesIO

import compressed_rtf
from olefile import OleFileIO

from .attachments import Attachments
from .mail import SEALED, decode_as, read_mail, read_plain_body, start_message
from .office import read_rich_text
from .reading import Reading, UnreadableFile, clean
from .webpages import read_html

_CLASS, _SUBJECT, _SENT, _SENDER, _TO, _CC = 0x001A, 0x0037, 0x0039, 0x0C1A, 0x0E04, 0x0E03
_SENDER_ADDRESSES = (0x5D01, 0x0C1F)
_PLAIN, _RICH_TEXT, _HTML = 0x1000, 0x1009, 0x1013
_CONTENT, _CONTENT_ID, _MIME_TYPE, _FILE_NAMES = 0x3701, 0x3712, 0x370E, (0x3707, 0x3704, 0x3001)
_BODY_CODE_PAGE, _CODE_PAGE = 0x3FDE, 0x3FFD
_CHARSETS = {20127: "ascii", 20866: "koi8-r", 28591: "latin1", 28592: "latin2", 28605: "latin9", 65001: "utf-8"}
# The size of the header before the numeric properties, which depends on what they belong to.
_TOP_MESSAGE, _ATTACHED_MESSAGE, _ATTACHMENT = 32, 24, 8


class _Properties:
    """The properties of one message or attachment, by number."""

    def __init__(self, ole: OleFileIO, folder: str, header: int, charset: str = "") -> None:
        self.ole, self.folder = ole, folder
        table = self._stream("__properties_version1.0")[header:]
        entries = struct.iter_unpack("<2xH4xQ", table[: len(table) // 16 * 16])
        self.numbers: dict[int, int] = dict(entries)
        self.charset = self.charset_in(_CODE_PAGE) or self.charset_in(_BODY_CODE_PAGE) or charset

    def charset_in(self, number: int) -> str:
        page = self.numbers.get(number, 0) & 0xFFFF
        return _CHARSETS.get(page, f"cp{page}") if page else ""

    def binary(self, number: int) -> bytes:
        return self._stream(f"__substg1.0_{number:04X}0102")

    def text(self, *numbers: int) -> str:
        """Return the first of these properties that is set."""
        for number in numbers:
            if wide := self._stream(f"__substg1.0_{number:04X}001F"):
                return clean(wide.decode("utf-16-le", "replace"))
            if narrow := self._stream(f"__substg1.0_{number:04X}001E"):
                return clean(decode_as(narrow.rstrip(b"\0"), self.charset))
        return ""

    def _stream(self, name: str) -> bytes:
        return bytes(self.ole.openstream(self.folder + name).read()) if self.ole.exists(self.folder + name) else b""


def read_outlook(data: bytes, attachments: Attachments) -> Reading:
    with OleFileIO(BytesIO(data)) as ole:
        return _read_message(_Properties(ole, "", _TOP_MESSAGE), attachments)


def _read_message(message: _Properties, attachments: Attachments) -> Reading:
    kind = message.text(_CLASS).lower()
    if kind.endswith(".smime") or "rpmsg" in kind:
        raise UnreadableFile(SEALED)
    builder = start_message(_headers(message))
    files = _attached(message)
    if kind.endswith(".multipartsigned") and files:  # Its one attachment is the whole body, as MIME.
        builder.include(read_mail(files[0].binary(_CONTENT), attachments))
        return builder.reading()
    html = message.text(_HTML) or decode_as(message.binary(_HTML), message.charset_in(_BODY_CODE_PAGE))
    builder.include(_body(message, clean(html)))
    for file in files:
        name, inner = file.text(*_FILE_NAMES) or "unnamed", f"{file.folder}__substg1.0_{_CONTENT:04X}000D/"
        if message.ole.exists(f"{inner}__properties_version1.0"):
            forwarded = _Properties(message.ole, inner, _ATTACHED_MESSAGE, message.charset)
            builder.include(_read_forwarded(forwarded, name, attachments))
        elif not (file.text(_MIME_TYPE).startswith("image/") and f"cid:{file.text(_CONTENT_ID) or '?'}" in html):
            attachments.add(builder, file.binary(_CONTENT), name)
    return builder.reading()


def _read_forwarded(message: _Properties, name: str, attachments: Attachments) -> Reading:
    return attachments.read_with(lambda: _read_message(message, attachments), name)


def _headers(message: _Properties) -> dict[str, str]:
    name, address = message.text(_SENDER), message.text(*_SENDER_ADDRESSES)
    sender = f"{name} <{address}>" if name and "@" in address and name != address else name or address
    headers = {"Subject": message.text(_SUBJECT), "From": sender, "To": message.text(_TO), "Cc": message.text(_CC)}
    if ticks := message.numbers.get(_SENT):
        headers["Date"] = format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10))
    return headers


def _body(message: _Properties, html: str) -> Reading:
    """Read the richest form of the body, since the plain one shows struck-out words as current."""
    if html.strip():
        return read_html(html)
    rich_text = compressed_rtf.decompress(packed) if (packed := message.binary(_RICH_TEXT)) else b""
    plain = message.text(_PLAIN)
    if rich_text and not (plain and b"\\fromtext" in rich_text[:200]):
        return read_rich_text(rich_text)
    return read_plain_body(plain)


def _attached(message: _Properties) -> list[_Properties]:
    depth = message.folder.count("/")
    storages = ("/".join(path) for path in message.ole.listdir(streams=False, storages=True) if len(path) == depth + 1)
    folders = sorted(path for path in storages if path.startswith(f"{message.folder}__attach_"))
    return [_Properties(message.ole, f"{folder}/", _ATTACHMENT, message.charset) for folder in folders]

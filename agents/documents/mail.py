"""Reads a mail, a mailbox of them, or a web archive, which has the same MIME format."""

import codecs
import re
from base64 import b64decode
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart
from typing import cast

import webencodings

from .attachments import Attachments
from .builder import ReadingBuilder
from .decoding import decode
from .prose import prose_blocks
from .reading import Reading, Role, Syntax, UnreadableFile, as_unreadable, clean, one_line
from .webpages import read_html

SEALED = "The mail is encrypted, or sealed with its signature."
SHOWN_HEADERS = ("From", "To", "Cc", "Date")

# The line before each message of a mailbox. Mailman writes its address as "ada at example.org".
# Thunderbird may write neither address nor date.
_ENVELOPE = r"From (?:(?:\S++ ++){1,4}?(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? .*\d:\d\d.*|-? ?\r?)\n"
_HEADER = r"[!-9;-~]++:.*\n(?:[ \t].*\n)*+"
_HEADERS = re.compile(rf"\s*+(?:({_ENVELOPE})|\d++ *+\n)?((?:{_HEADER}){{2,}}+)")
_NEXT_MESSAGE = re.compile(rf"^{_ENVELOPE}(?=>?[!-9;-~]++:)".encode(), re.M)
_ESCAPED_FROM = re.compile(rb"^>(?=>*+From )", re.M)
# Apple Mail's .emlx has the message's length before it, and a property list after it.
_EMLX = re.compile(rb"\d++ *+\r?\n(.*)<\?xml[^<>]*+>\s*+(?:<!DOCTYPE plist[^<>]*+>\s*+)?<plist|\d++ *+\r?\n(.*)", re.S)
_NAME = re.compile(r"^[\w-]+(?=:)", re.M)
_ADDRESSING = {"from", "to", "subject"}
_TRANSPORT = {"mime-version", "message-id", "received", "return-path", "content-type", "content-transfer-encoding"}
_ENCRYPTED = {"multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"}
_SIGNATURES = {"application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature"}
_PGP_MESSAGE = re.compile(r"^-----BEGIN PGP MESSAGE-----\n(?:(?!-----).*\n)*+-----END PGP MESSAGE-----", re.M)
_WORD_CHARSET = re.compile(r"(?<==\?)[\w-]++(?=\?[BbQq]\?)")
# Gateways may pad lines with spaces, after which Python no longer knows an encoding's name or its soft line break.
_PADDING = re.compile(rb"(=|base64|quoted-printable)[ \t]++(?=\r?$)", re.I | re.M)
_QUOTED_LINE = re.compile(r"^(>*+) ?(.*)", re.M)
_AFTER_PADDING = re.compile(r"(?<==)\s++(?=[^=\s])")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]++\s*+")
_UUENCODED = re.compile(r"^begin [0-7]{3,4} (.+)\n(?:[ -`]*+\n)++end$", re.M)
# Thunderbird only marks a deleted message, until the folder is compacted.
_DELETED = re.compile(rb"(?:[^\r\n].*+\n)*?X-Mozilla-Status: [0-9a-f]{3}[89a-f]\s", re.I)
_LONGEST_HEADER = 2_000


class _Message(EmailMessage):
    def get_content_type(self) -> str:
        """Call an encoded forwarded mail a file, or Python would parse it as a message before it is decoded."""
        kind = super().get_content_type()
        encoding = str(self.get("Content-Transfer-Encoding", "")).strip().lower()
        encoded = kind.startswith("message/") and encoding in {"base64", "quoted-printable"}
        return "application/x-encoded-message" if encoded else kind


def is_mail(text: str, *, named: bool = False) -> bool:
    """Whether the text opens with a mail's headers. A few typed ones are only text, unless the file is named .eml."""
    headers = _HEADERS.match(text)
    if not headers:
        return False
    names = {name.lower() for name in _NAME.findall(headers[2])}
    return bool(names & _ADDRESSING) and bool(named or headers[1] or names & _TRANSPORT)


def is_web_archive(text: str) -> bool:
    headers = _HEADERS.match(text)
    return bool(headers and {"mime-version", "content-type"} <= {name.lower() for name in _NAME.findall(headers[2])})


def read_mail(data: bytes, attachments: Attachments) -> Reading:
    if b"\0" in data[:16]:  # An editor saved it as UTF-16.
        data = decode(data).encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    if emlx := _EMLX.match(data):
        data = emlx[1] or emlx[2] or b""
    if not _NEXT_MESSAGE.match(data):
        return _read_message(_parse(data), attachments)
    builder = ReadingBuilder()
    for number, source in enumerate(_NEXT_MESSAGE.split(data)[1:], 1):
        if _DELETED.match(source):
            builder.left_out("Deleted messages were not read.")
            continue
        try:
            with as_unreadable():
                reading = _read_message(_parse(_ESCAPED_FROM.sub(b"", source)), attachments)
        except UnreadableFile as error:
            builder.left_out(f"Message {number} was not read. {error}")
        else:
            builder.include(reading)
    return builder.reading()


def start_message(headers: dict[str, str]) -> ReadingBuilder:
    """Return a builder that holds a mail's subject, as the heading over all others, and its senders and date."""
    builder = ReadingBuilder()
    builder.add(Role.HEADING, headers.get("Subject", ""), depth=-1)
    for name in SHOWN_HEADERS:
        if headers.get(name):
            builder.add(Role.METADATA, f"{name}: {headers[name]}")
    return builder


def read_plain_body(text: str) -> Reading:
    text, encrypted = _PGP_MESSAGE.subn("", clean(text))
    text = text.strip("\n")
    unread = ("An encrypted passage was not read.",) if encrypted else ()
    return Reading(text, tuple(prose_blocks(text, Syntax.MARKDOWN)), unread)


def decode_as(data: bytes, charset: str) -> str:
    """Decode text in its declared charset, taken as a browser takes it: "gb2312", for one, also covers GBK."""
    codec = _codec(charset)
    # Programs declare their usual code page for text that is often UTF-8.
    for encoding in ("utf-8", codec) if codec.startswith(("cp125", "iso8859")) else (codec,):
        with suppress(LookupError, ValueError):
            return data.decode(encoding)
    if codec == "utf-8" and not data.decode(codec, "ignore").isascii():  # A stray byte costs only itself.
        return data.decode(codec, "replace")
    return decode(data)


def _codec(charset: str) -> str:
    known = None if charset.lower() == "utf-16" else webencodings.lookup(charset)
    name = str(known.codec_info.name) if known and known.name != "replacement" else charset
    return "gb18030" if name == "gbk" else name


def _parse(source: bytes) -> EmailMessage:
    return message_from_bytes(_PADDING.sub(rb"\1", source), _Message, policy=policy.default)


def _read_message(message: MIMEPart, attachments: Attachments) -> Reading:
    raw = {name.title(): value for name, value in reversed(list(message.raw_items()))}
    builder = start_message({name: _header(raw[name]) for name in ("Subject", *SHOWN_HEADERS) if name in raw})
    if message.get_content_type() in _ENCRYPTED:
        raise UnreadableFile(SEALED)
    style_sheets = [_text(part) for part in message.walk() if part.get_content_type() == "text/css"]
    files: list[MIMEPart] = []
    uuencoded: list[re.Match[str]] = []
    for part in _shown_parts(message):
        kind, is_body = part.get_content_type(), not part.is_attachment()
        if kind == "text/html" and is_body:
            builder.include(read_html(_text(part), style_sheets))
        elif (kind == "text/plain" and is_body and not part.get_filename()) or _has_lost_its_boundary(part):
            uuencoded += _UUENCODED.finditer(text := _unflowed(part))
            builder.include(read_plain_body(_UUENCODED.sub("", text)))
        else:
            files.append(part)
    for part in files:  # After the whole body, which would otherwise stand under an attachment's headings.
        _add_attachment(builder, part, attachments)
    for file in uuencoded:
        attachments.add(builder, _uudecoded(file[0]), file[1])
    return builder.reading()


def _header(raw: str) -> str:
    """Decode a header as free text: the address parser fails on addresses that real mail carries."""
    text = raw[:_LONGEST_HEADER]
    if not text.isascii():
        text = decode(text.encode("ascii", "surrogateescape"))
    text = _WORD_CHARSET.sub(lambda charset: _codec(charset[0]), one_line(clean(text)))
    return one_line(str(policy.default.header_factory("Subject", text)))


def _shown_parts(part: MIMEPart) -> list[MIMEPart]:
    """Return the bodies and attachments that a mail program shows, in order."""
    kind = part.get_content_type()
    if not kind.startswith("multipart/") or not part.is_multipart() or kind in _ENCRYPTED:
        return [] if kind in _SIGNATURES else [part]
    children = [_shown_parts(child) for child in part.iter_parts()]
    if kind == "multipart/alternative":
        # HTML first: the plain twin may be only a note that says to open the mail in a browser.
        best = max(children, key=_preference, default=[])
        bodies = {"text/plain", "text/html", "text/enriched", "text/x-amp-html", "text/watch-html", "text/calendar"}
        return best + [one for child in children if child is not best for one in child if _kind(one) not in bodies]
    parts = [one for child in children for one in child]
    return [one for one in parts if not _is_page_resource(one)] if kind == "multipart/related" else parts


def _kind(part: MIMEPart) -> str:
    return "" if part.is_attachment() else part.get_content_type()


def _preference(parts: list[MIMEPart]) -> tuple[bool, bool]:
    kinds = {part.get_content_type() for part in parts if part.is_multipart() or _bytes(part).strip()}
    return "text/html" in kinds, "text/plain" in kinds


def _is_page_resource(part: MIMEPart) -> bool:
    """Whether the part is a logo, font, script or the like that a page refers to."""
    kind = part.get_content_type()
    located = "Content-Location" in part and kind not in {"text/html", "text/plain"} and not part.get_filename()
    return not part.is_attachment() and (located or kind.startswith("image/") or kind == "text/css")


def _has_lost_its_boundary(part: MIMEPart) -> bool:
    return part.get_content_maintype() == "multipart" and not part.is_multipart()


def _add_attachment(builder: ReadingBuilder, part: MIMEPart, attachments: Attachments) -> None:
    kind = part.get_content_type()
    is_message = kind in {"message/rfc822", "message/global", "application/x-encoded-message"}
    name = part.get_filename() or ("forwarded mail" if is_message else "unnamed")
    if is_message or kind in _ENCRYPTED:
        builder.include(attachments.read_with(lambda: _read_message(_enclosed(part), attachments), name))
    elif part.is_multipart():  # A delivery report, which is a list of headers.
        builder.include(read_plain_body("\n".join(map(str, part.iter_parts()))))
    elif kind.startswith("text/") and part.get_content_charset():
        attachments.add(builder, _text(part).encode("utf-8-sig"), _with_suffix(name, kind))
    else:
        attachments.add(builder, _bytes(part), _with_suffix(name, kind))


def _enclosed(part: MIMEPart) -> MIMEPart:
    if part.get_content_type() in _ENCRYPTED:
        return part
    return cast(MIMEPart, part.get_payload(0)) if part.is_multipart() else _parse(_bytes(part))


def _with_suffix(name: str, kind: str) -> str:
    """The suffix picks the dialect of a text file, so an attachment with none gets one from its type."""
    return name if "." in name or not kind.startswith("text/") else f"{name}.{kind.removeprefix('text/')}"


def _bytes(part: MIMEPart) -> bytes:
    """Decode a part. Python stops at base64's first padding, but senders join pieces and lists add a plain footer."""
    is_base64 = str(part.get("Content-Transfer-Encoding", "")).strip().lower() == "base64"
    if is_base64 and len(pieces := _AFTER_PADDING.split(str(part.get_payload()))) > 1:
        with suppress(ValueError):
            return b"".join(b64decode(one) if _BASE64.fullmatch(one) else f"\n\n{one}".encode() for one in pieces)
    return cast(bytes, part.get_payload(decode=True))


def _uudecoded(text: str) -> bytes:
    with suppress(ValueError):
        return codecs.decode(f"{text}\n".encode(), "uu")
    return text.encode()


def _text(part: MIMEPart) -> str:
    charset = part.get_content_charset()
    return clean(decode_as(_bytes(part), charset) if charset else decode(_bytes(part)))


def _unflowed(part: MIMEPart) -> str:
    if str(part.get_param("format")).lower() != "flowed":
        return _text(part)
    drops_space = str(part.get_param("delsp")).lower() == "yes"
    parts: list[str] = []
    open_quotes = None  # the quote marks of a line that ends with a space, and so goes on
    for line in _QUOTED_LINE.finditer(_text(part)):
        if line[1] == open_quotes and line[2]:
            parts[-1:] = [parts[-1][:-1] if drops_space else parts[-1], line[2]]
        else:
            parts += ["\n", line[0]]
        open_quotes = line[1] if line[2].endswith(" ") and line[2] != "-- " else None
    return "".join(parts[1:])

"""Reads a mail, or a mailbox of them."""

import re
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart
from typing import cast

from .builder import ReadingBuilder
from .decoding import decode, is_narrow
from .prose import prose_blocks
from .reading import Reading, Role, Syntax, UnreadableFile, clean, one_line
from .webpages import read_html

_ENVELOPE = r"From \S+ +(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) .*\n"
_HEADERS = re.compile(rf"\s*+(?:{_ENVELOPE})?((?:[!-9;-~]++:.*\n(?:[ \t].*\n)*+){{2,}}+)")
_NEXT_MESSAGE = re.compile(rf"^{_ENVELOPE}".encode(), re.M)
_NAME = re.compile(r"^[\w-]+(?=:)", re.M)
_ADDRESSING = {"from", "to", "subject"}
_TRANSPORT = {"mime-version", "message-id", "received", "return-path", "content-type", "content-transfer-encoding"}
# Mail programs declare these for text that is often another of them.
_LOOSE_CHARSETS = {"us-ascii", "iso-8859-1", "windows-1252", "utf-8"}
_ENCRYPTED = {"multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"}
_SOFT_BREAK = re.compile(r"(?<!^--) \n(?![>\n])", re.M)
_LONGEST_HEADER = 2_000
_LONGEST_NAME = 80


def is_mail(text: str, *, named: bool = False) -> bool:
    """A few typed headers are only text, unless the file is named as a mail."""
    headers = _HEADERS.match(text)
    names = {name.lower() for name in _NAME.findall(headers[1])} if headers else set()
    return bool(names & _ADDRESSING) and (named or bool(names & _TRANSPORT))


def read_mail(data: bytes) -> Reading:
    if not is_narrow(data):
        data = (decode(data) or "").encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    builder = ReadingBuilder()
    for source in _NEXT_MESSAGE.split(data) if _NEXT_MESSAGE.match(data) else [data]:
        _write_message(builder, message_from_bytes(source, policy=policy.default))
    return builder.reading()


def _write_message(builder: ReadingBuilder, message: EmailMessage) -> None:
    headers = {name.title(): value for name, value in reversed(list(message.raw_items()))}
    builder.add(Role.HEADING, _header(headers.get("Subject", "")), depth=-1)
    for name in ("From", "To", "Cc", "Date"):
        if value := _header(headers.get(name, "")):
            builder.add(Role.METADATA, f"{name}: {value}")
    _write_part(builder, message)


def _header(raw: str) -> str:
    """Decode a header as free text: the address parser fails on addresses that real mail carries."""
    text = decode(raw[:_LONGEST_HEADER].encode("ascii", "surrogateescape")) or ""
    return one_line(str(policy.default.header_factory("Subject", one_line(text))))


def _write_part(builder: ReadingBuilder, part: MIMEPart) -> None:
    kind = part.get_content_type()
    if kind in _ENCRYPTED:
        raise UnreadableFile("The mail is encrypted, or sealed with its signature.")
    if kind == "message/rfc822":
        _write_message(builder, cast(EmailMessage, part.get_payload(0)))
    elif kind in {"multipart/alternative", "multipart/related"} and (body := _best_body(part)):
        _write_part(builder, body)
    elif part.is_multipart():
        for child in part.iter_parts():
            _write_part(builder, child)
    elif kind == "text/html":
        builder.include(read_html(_body(part) or " "))
    elif kind == "text/plain" or kind.startswith("multipart/"):
        text = _body(part).strip("\n")
        if str(part.get_param("format")).lower() == "flowed":
            text = _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
        builder.include(Reading(text, tuple(prose_blocks(text, Syntax.MARKDOWN))))
    else:
        name = one_line(clean(part.get_filename() or kind))[:_LONGEST_NAME]
        builder.unread.append(f"The attachment “{name}” was not read.")


def _best_body(part: MIMEPart) -> MIMEPart | None:
    """HTML first: the plain twin may be only a note that says to open the mail in a browser."""
    return part.get_body(preferencelist=("html", "plain"))


def _body(part: MIMEPart) -> str:
    data = cast(bytes, part.get_payload(decode=True))
    charset = part.get_content_charset("us-ascii")
    if charset not in _LOOSE_CHARSETS:
        try:
            return clean(data.decode(charset))
        except (LookupError, ValueError):
            pass
    return decode(data) or ""

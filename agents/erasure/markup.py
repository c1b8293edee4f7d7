"""Takes off what a mail or a web page puts within words. Either may be a file, or be sent as the text of a request."""

import email.header
import quopri
import re
from collections.abc import Iterator
from email.errors import HeaderParseError

from agents.erasure.matching import unescape

# No real header passes these limits, and the time to decode one can grow with the square of its length.
_ENCODED_WORDS = re.compile(r"(?:=\?[\w-]{1,40}+\?[bq]\?[^?\s]{0,1000}+\?=\s*+){1,500}+", re.I)
_QUOTED_BYTE = re.compile(r"=[0-9A-F]{2}")
# `unescape` writes each of JSON's \r and \n as a line feed.
_SOFT_BREAK = re.compile(r"=[\r\n]{1,2}")
_ENDS_WORDS = re.compile(r"</?(?:\w+:)?(?:p|h\d?|div|br|tab|s|td|th|li|si|c|v|del|ins|line-break)\b[^<>]*+>", re.I)
_TAG = re.compile(r"<[^<>]*+>")


def readings_of(text: str) -> Iterator[str]:
    """Yields the text, and then each other way to read it. Every one is searched, since any can also spoil a name."""
    yield text
    unescaped = unescape(text)
    as_mail = list(_as_mail(unescaped))
    yield from as_mail
    for each in dict.fromkeys([text, unescaped, *as_mail]):
        if "<" in each:
            yield _TAG.sub("", _ENDS_WORDS.sub(" ", each))


def decoded_header(header: str | email.header.Header) -> str:
    """Returns a mail's header without its encodings, or as it stands if they are damaged or unknown."""
    try:
        return str(email.header.make_header(email.header.decode_header(header)))
    except (HeaderParseError, LookupError, ValueError):
        return str(header)


def _as_mail(text: str) -> Iterator[str]:
    if "=?" in text:
        yield _ENCODED_WORDS.sub(lambda words: f"{decoded_header(words[0])} ", text)
    if _QUOTED_BYTE.search(text) or _SOFT_BREAK.search(text):
        data = quopri.decodestring(_SOFT_BREAK.sub("", text).encode(errors="replace"))
        yield from dict.fromkeys(data.decode(encoding, "replace") for encoding in ("utf-8", "cp1252"))

"""Rewrites RTF without its deleted and hidden text, with raised figures spelled out and text boxes at the end."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass, replace

from .. import omissions
from ..english import word_set
from ..marks import Look, as_shown, in_font, look_after_digit, symbol
from .blocks import MARK, Rewritten

_TOKEN = re.compile(r"\\([a-zA-Z]++)(-?\d{1,10})? ?|\\'..|\\.|[{}]|[^\\{}]++", re.S)
_SYMBOL_FIELD = re.compile(r'\{\\field\s*+\{\\\*\\fldinst\s*+\{?[^{}]{0,200}?SYMBOL (\d++) \\\\f "([^"{}]*+)"')
_SYMBOL_FONT = re.compile(r"\\f(\d++)(?:\\[a-z]++\d*+ ?|\{[^{}]*+\})*+ ?(Symbol|Wingdings(?: 2)?)[;{]")
_HTML_TAG = re.compile(r"\\\*\s*+(?=\\htmltag)")
_DASHES = {"\\'96", "\\endash", "\\_", "\\u8211", "\\u8722"}
_CHARACTERS = word_set("u tab line par emdash endash lquote rquote ldblquote rdblquote bullet enspace emspace")
_TEXT_BOXES = word_set("shptxt dptxbxtext")
_MARGINS = word_set("header headerl headerr headerf footer footerl footerr footerf")
# Groups that hold no text of the document, and those that only repeat it for older programs.
_DATA = word_set("fonttbl colortbl stylesheet info listtable pict fldinst formfield sp objdata bkmkstart")
_DROPPED = word_set("shprslt xe tc annotation") | _MARGINS
_REPORTED = {"annotation": omissions.COMMENTS, "objdata": omissions.OBJECTS}


@dataclass
class _Group:
    """What holds between a pair of braces. An inner group starts as a copy of the outer one."""

    output: list[str]
    deleted: bool = False
    hidden: bool = False
    shift: Look = Look.PLAIN
    font: str = ""  # if it is a font of symbols
    destination: str = ""  # the kind of group, if it is not the document's own text

    @property
    def look(self) -> Look:
        return Look.WITHDRAWN if self.deleted else Look.HIDDEN if self.hidden else self.shift


def rewrite_rtf(data: bytes) -> Rewritten:
    source = data.removeprefix(b"\xef\xbb\xbf").lstrip().decode("latin-1")
    with suppress(UnicodeError):  # RTF has no UTF-8, but programs that fill in a template write it all the same.
        source = _escaped(source.encode("latin-1").decode())
    source = _SYMBOL_FIELD.sub(lambda field: _escaped(symbol(int(field[1]), field[2])) + field[0], source)
    return _Rewriter({int(number): name for number, name in _SYMBOL_FONT.findall(source)}).rewrite(source)


def wraps_html(data: bytes) -> bool:
    """Whether this is a web page wrapped in RTF, which is how Outlook keeps most mail ([MS-OXRTFEX])."""
    return b"\\fromhtml1" in data[:200]


def unwrap_html(data: bytes) -> Rewritten:
    """Return RTF whose text is the source of the wrapped page. What was added for readers of RTF is dropped."""
    output: list[str] = []
    rtf_only = [False]  # for each open group
    for token in _TOKEN.finditer(_HTML_TAG.sub("", data.decode("latin-1"))):
        if token[0] == "{":
            rtf_only.append(rtf_only[-1])
        elif token[0] == "}":
            rtf_only = rtf_only[:-1] or [False]
        elif token[1] in {"htmlrtf", "htmltag"}:
            rtf_only[-1] = token[1] == "htmlrtf" and token[2] != "0"
            continue
        elif rtf_only[-1] and token[1] != "f":  # The font decides the code page.
            continue
        output.append(token[0].rstrip() + " " if token[1] else token[0])
    return Rewritten("".join(output).encode("latin-1"))


class _Rewriter:
    def __init__(self, symbol_fonts: dict[int, str]) -> None:
        self._symbol_fonts = symbol_fonts
        self._after_unicode = False  # Then the next character only stands in for it, in older programs.
        self._body: list[str] = []
        self._boxes: list[list[str]] = []
        self._groups = [_Group(self._body)]
        self._unread: dict[str, None] = {}
        self._after_digit = False

    def rewrite(self, source: str) -> Rewritten:
        position = 0
        while token := _TOKEN.match(source, position):
            position = token.end()
            if token[1] == "bin":  # Raw bytes of a picture follow.
                position += max(int(token[2] or 0), 0)
            elif token[0] == "{":
                self._groups[-1].output.append("{")
                self._groups.append(replace(self._groups[-1]))
            elif token[0] == "}":
                if len(self._groups) <= 2:
                    break
                self._groups.pop()
                self._groups[-1].output.append("}")
            elif token[1] and token[1] not in _CHARACTERS:
                self._control(
                    token[1], int(token[2] or (6 if token[1] in {"up", "dn"} else 1)), token[0].rstrip() + " "
                )
            else:
                self._text(token)
                self._after_unicode = token[1] == "u"
        boxes = "".join(rf"\par\pard\plain{{{''.join(box)}\par}}" for box in self._boxes)
        closing = "}" * (len(self._groups) - 2)
        return Rewritten(f"{''.join(self._body)}{closing}{boxes}}}".encode("latin-1"), list(self._unread))

    def _control(self, word: str, value: int, source: str) -> None:
        group = self._groups[-1]
        if word in _REPORTED:
            self._unread[_REPORTED[word]] = None
        elif word == "fftype" and value:
            self._unread[omissions.FORM_CHOICES] = None
        if word in _TEXT_BOXES and group.destination not in _DROPPED and not group.deleted:
            self._groups[-1] = _Group([])
            self._boxes.append(self._groups[-1].output)
            return
        if word in _DROPPED:
            group.destination, group.output = word, []
        elif word in _DATA and not group.destination:
            group.destination = word
        elif word == "plain":
            group.deleted, group.hidden, group.shift, group.font = False, False, Look.PLAIN, ""
        elif word == "chftn" and group.look not in {Look.HIDDEN, Look.WITHDRAWN}:
            source += _escaped(MARK)
        elif word == "f":
            group.font = self._symbol_fonts.get(value, "")
        elif word in {"deleted", "mvf"}:
            group.deleted = bool(value)
        elif word == "v":
            group.hidden = bool(value)
        elif word in {"super", "sub", "nosupersub", "footnote"}:
            group.shift = {"super": Look.RAISED, "sub": Look.LOWERED}.get(word if value else "", Look.PLAIN)
        elif word in {"up", "dn"}:  # by so many half-points
            group.shift = look_after_digit(value if word == "up" else -value, 0) if self._after_digit else Look.PLAIN
        group.output.append(source)

    def _text(self, token: re.Match[str]) -> None:
        group, text = self._groups[-1], token[0]
        is_words = not text.startswith("\\")
        if group.destination in _MARGINS and is_words and omissions.has_words(text):
            self._unread[omissions.HEADERS] = None
        if group.font and not group.destination and group.look not in {Look.HIDDEN, Look.WITHDRAWN}:
            group.output.append(text if self._after_unicode else _in_symbol_font(token, group))
            return
        if group.destination or group.look is Look.PLAIN or text == "\\*":
            group.output.append(text)
            if text.strip("\r\n") and not group.destination:
                self._after_digit = text.rstrip("\r\n")[-1].isdigit()
        elif group.look in {Look.HIDDEN, Look.WITHDRAWN}:
            if text.strip():
                self._unread[omissions.left_out_as(group.look)] = None
        elif text.rstrip() in _DASHES and not self._after_unicode:
            minus = as_shown("-", group.look)
            group.output.append(rf"\u{ord(minus)} " if token[1] == "u" else _escaped(minus))
        else:
            group.output.append(_escaped(as_shown(text, group.look)) if is_words else text)


def _in_symbol_font(token: re.Match[str], group: _Group) -> str:
    """Return the RTF for what a token draws in its group's font."""
    text = token[0]
    if token[1] == "u":
        return rf"\u{ord(in_font(chr(int(token[2] or 0) & 0xFFFF), group.font))} "
    if text.startswith("\\'"):
        return _escaped(symbol(int(text[2:], 16), group.font))
    return text if text.startswith("\\") else _escaped(as_shown(in_font(text, group.font), group.look))


def _escaped(text: str) -> str:
    return re.sub(r"[^\0-\x7f]+", _unicode_group, text)


def _unicode_group(characters: re.Match[str]) -> str:
    units = struct.iter_unpack("<H", characters[0].encode("utf-16-le"))
    return r"{\uc0" + "".join(rf"\u{unit} " for (unit,) in units) + "}"

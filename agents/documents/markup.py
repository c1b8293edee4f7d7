"""Masks Markdown, JSON and XML markup. Masking keeps every offset, so words can be traced back to the text."""

import html
import json
import re
from collections.abc import Callable

from .reading import Syntax, clean, one_line

HIDDEN = "\0"  # The text as read never holds one.

_INLINE_TAGS = "a|abbr|b|big|cite|code|em|font|i|img|ins|kbd|mark|small|span|strong|sub|sup|tt|u"
_BLOCK_TAGS = (
    "blockquote|br|center|dd|details|div|dl|dt|figcaption|figure|h[1-6]|hr|iframe|li|ol|p|pre|section|summary"
    "|table|tbody|td|th|thead|tr|ul|video"
)
_TARGET = r"\((?:[^()]|\([^()]*+\))*+\)"
_LABEL = r"((?:[^\[\]]|\[[^\[\]]*+\])*+)"
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")
# Escapes and code are literal: no other rule may look inside them.
_LITERAL = re.compile(r"\\([!-/:-@\[-`{-~\n])|(?<!`)(?:``((?:[^`]|`(?!`))++)``|`([^`]++)`)(?!`)")
_UNSEEN = re.compile(
    r"^[ \t]*+>[> \t]*+"  # the quote marks of a wrapped line
    r"|<!--(?:(?!<!--|-->).)*+-->"
    r"|~~[^~\s][^~]*+~~|<(del|s|strike)>[^<]*+</\1>"
    rf"|!\[{_LABEL}\]{_TARGET}"
    r"|\[\^[^\[\]\s]++\]:?|\[![A-Z]++\]|\{[:#=][^{}]*+\}|\{%[^{}]*+%\}|\{\{[<%][^{}]*+\}\}|^\{\{\w++\}\}(?! )"
    rf"|</?(?:{_INLINE_TAGS})(?:\s[^<>]*+)?/?>",
    re.M | re.S,
)
_BREAK = re.compile(rf"</?(?:{_BLOCK_TAGS})(?:\s[^<>]*+)?/?>", re.I)
# Marks round words that stay. The one group that matched holds the words.
_WRAPPERS = [
    re.compile(rf"\[{_LABEL}\](?:{_TARGET}|\[[^\[\]]*+\])|\[\[([^\[\]]++)\]\]|<((?:https?://|[\w.+-]++@)[^<>\s]++)>"),
    *[re.compile(r"\*\*((?:[^*]|\*(?!\*))++)\*\*|(?<![\w*])\*(?!\s)([^*]++)(?<!\s)\*(?!\d)")] * 2,
    re.compile(r"(?<!\w)_{2,}+((?:[^_]|_(?!_))++)_{2,}+(?!\w)|(?<!\w)_(?!\s)([^_]++)(?<!\s)_(?!\w)"),
]
_UNPAIRED_STRONG = re.compile(r"(?<!\S)\*{2,3}(?=[^\s*])|(?<=[^\s*])\*{2,3}(?!\S)")
_JSON_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/nrt]')
_JSON_FRAME = re.compile(r'\\.|(["{}]|^[\s\[]++|[\],](?=\s*+$))')
_XML_FRAME = re.compile(r"</?[\w:.-]++\s*+/?>|<\?[^<>]*+>|<!\[CDATA\[|\]\]>")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060]")


def hide_markup(source: str, syntax: str) -> str:
    """Return the source with each character of markup replaced by HIDDEN, so that its length stays the same."""
    hide = _HIDERS.get(syntax)
    return _INVISIBLE.sub(HIDDEN, hide(source) if hide else source)


def plain_text(source: str, syntax: str) -> str:
    return one_line(hide_markup(source, syntax).replace(HIDDEN, ""))


def _markdown(source: str) -> str:
    literal = _LITERAL.sub(_unwrap, source)
    shielded = _LITERAL.sub(lambda match: "\1" * len(match[0]), source)
    text = _UNSEEN.sub(lambda match: _instead(match, ""), shielded)
    text = _BREAK.sub(lambda match: _instead(match, " "), text)
    for wrapper in _WRAPPERS:
        text = wrapper.sub(_unwrap, text)
    text = _ENTITY.sub(_entity, _UNPAIRED_STRONG.sub(lambda match: _instead(match, ""), text))
    return re.sub("\1+", lambda match: literal[match.start() : match.end()], text)


def _json(source: str) -> str:
    text = _JSON_FRAME.sub(lambda match: _instead(match, "") if match[1] else match[0], source)
    return _JSON_ESCAPE.sub(lambda match: _instead(match, clean(json.loads(f'"{match[0]}"'))), text)


def _xml(source: str) -> str:
    return _ENTITY.sub(_entity, _XML_FRAME.sub(lambda match: _instead(match, " "), source))


def _entity(match: re.Match[str]) -> str:
    return _instead(match, clean(html.unescape(match[0])))


def _instead(match: re.Match[str], text: str) -> str:
    return text.ljust(len(match[0]), HIDDEN)


def _unwrap(match: re.Match[str]) -> str:
    words = match.lastindex or 0
    return _instead(match, HIDDEN * (match.start(words) - match.start()) + match[words])


_HIDERS: dict[str, Callable[[str], str]] = {Syntax.MARKDOWN: _markdown, Syntax.JSON: _json, Syntax.XML: _xml}

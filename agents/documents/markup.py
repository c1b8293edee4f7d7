"""Masks Markdown, JSON and XML markup. Masking keeps every offset, so words can be traced back to the text."""

import html
import json
import re
from collections.abc import Callable, Iterator
from functools import partial

from .marks import Look, as_shown
from .reading import Syntax, clean, one_line
from .styles import look_of, own_style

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
_OTHER_TAGS = "article|aside|audio|button|caption|col|colgroup|dfn|footer|header|main|nav|picture|q|samp"
_ANY_TAG = re.compile(
    rf"""<(/?)({_INLINE_TAGS}|{_BLOCK_TAGS}|{_OTHER_TAGS}|del|s|strike|script|style|tfoot|wbr)"""
    r"""((?:\s(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?)/?>|<!--(?:(?!<!--|-->).)*+-->""",
    re.I | re.S,
)
_ATTRIBUTE = re.compile(r"""([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""")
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
_NOTE_MARK = re.compile(r"""([.!?]["'”’)\0]{0,20}+)[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,⁻]*+(?=\0*+(?:\s|$))""")
_NOT_SAID = re.compile(r"(?<![\w~])~[^~\s][^~]*+(?<!\s)~(?![\w£$€])|<This message was edited>|[\u200e\u200f]")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060]")


def hide_markup(source: str, syntax: str) -> str:
    """Return the source with each character of markup replaced by HIDDEN, so that its length stays the same."""
    hide = _HIDERS.get(syntax)
    return _INVISIBLE.sub(HIDDEN, hide(source) if hide else source)


def exact_syntax(source: str, syntax: str) -> str:
    """Return the syntax to record for a block, which is a richer one than its document's if the block needs it."""
    if syntax == Syntax.MARKDOWN and "<" in source:
        return Syntax.MARKDOWN_WITH_HTML
    return Syntax.NOTE_MARKS if syntax == Syntax.NONE and _NOTE_MARK.search(source) else syntax


def plain_text(source: str, syntax: str) -> str:
    return one_line(hide_markup(source, syntax).replace(HIDDEN, ""))


def html_elements(source: str) -> Iterator[tuple[int, int, Look]]:
    """Yield the start, end and look of each comment, and each HTML element that is not plain, in Markdown.

    Elements inside one of these are not looked at.
    """
    name, start, look, depth = "", 0, Look.PLAIN, 0
    for tag in _ANY_TAG.finditer(source):
        if not tag[2] and not depth:
            yield *tag.span(), Look.HIDDEN
        elif tag[2] and depth and tag[2].lower() == name:
            depth += -1 if tag[1] else 1
            if not depth:
                yield start, tag.end(), look
        elif tag[2] and not depth and not tag[1] and tag[2].lower() not in {"img", "br", "hr"}:
            name, start = tag[2].lower(), tag.start()
            attributes = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(tag[3])}
            look = Look.HIDDEN if name in {"script", "style"} else look_of(name, own_style(name, attributes))
            depth = int(look is not Look.PLAIN)


def shield_code(source: str) -> str:
    """Return the Markdown with its escapes and code spans blotted out, so that no markup is found in them."""
    return _LITERAL.sub(lambda match: "\1" * len(match[0]), source)


def _html(source: str) -> str:
    parts, done = [], 0
    for start, end, look in html_elements(source):
        shown = as_shown(_ANY_TAG.sub(_tag, source[start:end]).strip(HIDDEN), look)
        # Its tags have room for the spaces that small print may gain, and the words stay between the two tags.
        opening = source.index(">", start) - start + (not shown.startswith(" "))
        parts += [source[done:start], (HIDDEN * opening + shown).ljust(end - start, HIDDEN)[: end - start]]
        done = end
    return _note_marks(_ANY_TAG.sub(_tag, "".join([*parts, source[done:]])))


def _note_marks(source: str) -> str:
    return _NOTE_MARK.sub(lambda match: _instead(match, match[1]), source)


def _tag(tag: re.Match[str]) -> str:
    """A tag that parts words becomes spaces from end to end, so that no statement starts or ends inside it."""
    return (" " if _BREAK.fullmatch(f"<{tag[2]}>") else HIDDEN) * len(tag[0])


def _markdown(source: str, *, with_html: bool = False) -> str:
    literal = _LITERAL.sub(_unwrap, source)
    shielded = _html(shield_code(source)) if with_html else shield_code(source)
    text = _UNSEEN.sub(lambda match: _instead(match, ""), shielded)
    text = _BREAK.sub(lambda match: _instead(match, " "), text)
    for wrapper in _WRAPPERS:
        text = wrapper.sub(_unwrap, text)
    text = _ENTITY.sub(_entity, _UNPAIRED_STRONG.sub(lambda match: _instead(match, ""), text))
    return re.sub("\1+", lambda match: literal[match.start() : match.end()], text)


def _chat(source: str) -> str:
    return _NOT_SAID.sub(lambda match: _instead(match, ""), source)


def _json(source: str) -> str:
    text = _JSON_FRAME.sub(lambda match: _instead(match, "") if match[1] else match[0], source)
    return _JSON_ESCAPE.sub(lambda match: _instead(match, clean(json.loads(f'"{match[0]}"'))), text)


def _xml(source: str) -> str:
    return _ENTITY.sub(_entity, _XML_FRAME.sub(lambda match: " " * len(match[0]), source))


def _entity(match: re.Match[str]) -> str:
    return _instead(match, clean(html.unescape(match[0])))


def _instead(match: re.Match[str], text: str) -> str:
    return text.ljust(len(match[0]), HIDDEN)


def _unwrap(match: re.Match[str]) -> str:
    words = match.lastindex or 0
    return _instead(match, HIDDEN * (match.start(words) - match.start()) + match[words])


_HIDERS: dict[str, Callable[[str], str]] = {
    Syntax.MARKDOWN: _markdown,
    Syntax.MARKDOWN_WITH_HTML: partial(_markdown, with_html=True),
    Syntax.NOTE_MARKS: _note_marks,
    Syntax.CHAT: _chat,
    Syntax.JSON: _json,
    Syntax.XML: _xml,
}

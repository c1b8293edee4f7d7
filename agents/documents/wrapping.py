"""Decides whether a line break in plain text is only word wrap, or ends what the line says."""

import re

from .english import word_set
from .sentences import expects_number, is_abbreviated
from .transcripts import MESSAGE_STAMP

_SELDOM_LAST = word_set(
    """a an the and or but nor of to from by with for at in on into per than that as is are was were be been will
    would shall has have its their our your between until effective & - – — +"""
)
_NEVER_LAST = word_set("a an the and or of from with than")
_FIELD = re.compile(r"[A-Z][\w'’/-]*(?: [\w'’/()-]+){0,3}\**:\**(?:\s|$)|\*\*[^*]{1,40}(?::\*\*|\*\*:)")
_SETTING = re.compile(r"[\w.-]+(?::(?:\s|$)| ?= ?\S)")
_STAMP = re.compile(r"\[?(?:\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d(?::\d\d|\])")
_SENTENCE_END = re.compile(r"""[.!?]["'”’)*_]*$""")
_NARROWEST_WRAP = 36
_WIDEST_WRAP = 140
_NEARLY_FULL = 0.8


def wrap_width(lines: list[str]) -> int:
    """The width at which a run of lines was wrapped, or 0 when they do not look like wrapped prose."""
    lengths = sorted(len(line) for line in lines if "://" not in line)
    width = lengths[len(lengths) * 9 // 10] if lengths else 0
    is_prose = any(line[0].islower() or _ends_sentence(line) or stops_mid_sentence(line) for line in lines[1:])
    return width if is_prose and _NARROWEST_WRAP <= width <= _WIDEST_WRAP else 0


def stops_mid_sentence(line: str) -> bool:
    """Whether the line ends with a word such as "the", an abbreviation or an open bracket."""
    word = _last_word(line)
    open_bracket = line.rfind("[") > line.rfind("]") or line.rfind("(") > line.rfind(")")
    return (
        word in _SELDOM_LAST or (len(word) > 1 and word.lower() in _SELDOM_LAST) or open_bracket or is_abbreviated(line)
    )


def continues(previous: str, line: str, width: int, *, first: bool) -> bool:
    """Whether the line goes on from the previous one, which may be the first of its block."""
    if _STAMP.match(line) or MESSAGE_STAMP.match(line) or "-->" in previous:
        return False
    full = 0 < width * _NEARLY_FULL < len(previous) + len(line.split(maxsplit=1)[0])
    if _SETTING.match(line) and (_SETTING.match(previous) or not full):
        return False
    if _FIELD.match(line):
        return _last_word(previous) in _NEVER_LAST
    if line[0].islower():
        jotted = first and previous[0].islower() and len(previous) < _NARROWEST_WRAP and not previous.endswith(",")
        return full or stops_mid_sentence(previous) or not jotted
    greeting = len(previous) < _NARROWEST_WRAP and previous.count(" ") < 3
    return full or stops_mid_sentence(previous) or (previous.endswith(",") and not greeting)


def continues_after_gap(previous: str, line: str) -> bool:
    """Whether a sentence runs on past a blank line, as in double-spaced text or over a page break."""
    if len(previous) < _NARROWEST_WRAP or _SETTING.match(line):
        return False
    if _last_word(previous) in _NEVER_LAST or (expects_number(previous) and not line[0].isalpha()):
        return True
    return previous[-1].isalnum() and _is_lowercase_word(line)


def continues_over_page(previous: str, line: str) -> bool:
    """Whether the first line of a page goes on from the last line of the page before."""
    previous, line = previous.strip(), line.strip()
    if len(previous) < _NARROWEST_WRAP or not line or _ends_sentence(previous):
        return False
    return _is_lowercase_word(line) or _last_word(previous) in _SELDOM_LAST or continues_after_gap(previous, line)


def _is_lowercase_word(line: str) -> bool:
    word = line.split(maxsplit=1)[0].rstrip(",.")
    return word.isalpha() and word.islower()


def _last_word(line: str) -> str:
    return line.rsplit(maxsplit=1)[-1]


def _ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line[-8:]))

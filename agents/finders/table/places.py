"""Finds where words that the model saw, without markup, stand in a document's own text."""

import re

from agents import documents
from agents.finders.table.spans import Span

Place = tuple[int, int]

# Emphasis, escapes, tags and the ends of links may stand between any two characters.
_MARKUP = r"(?:[*_`\\\[\u00ad\u200b\u2060]|\](?:\([^()]{0,500}\))?|<[^<>]{0,200}>){0,8}"
_SPACE = r"(?:\s|&nbsp;|>){1,80}"
# What a document holds but does not say: struck-out words, a link's address and a tag's attributes.
_UNSAID = re.compile(r"~~[^~]+~~|<(del|s|strike)>[^<]*</\1>|(?<=\])\([^()]*\)|<[^<>]*>")
_ENTITY = r"&#?\w{2,8};"
# How far from a statement to look: its table's header may be many rows above it.
REACH = 200_000


def place_of(span: Span, source: documents.Statement, text: str) -> Place | None:
    """Returns the place of a span of `source.plain`. In a row of a table, the words may be its column's name."""
    same = _places(span.text, source.plain, 0, len(source.plain))
    inside = _places(span.text, text, source.start, source.end)
    # Counted from the end, since a speaker's or a column's name may have been put in front.
    later = sum(start > span.start for start, _ in same)
    if inside:
        return inside[max(0, len(inside) - 1 - later)]
    return next(reversed(_places(span.text, text, max(0, source.start - REACH), source.start)), None)


def nearest(words: str, text: str, start: int, end: int) -> Place | None:
    """Returns the place of the words that is nearest to this part of the text, if they are there at all."""
    places = _places(words, text, max(0, start - REACH), end + REACH) if words else []
    return min(places, key=lambda place: max(0, start - place[1], place[0] - end), default=None)


def _places(words: str, text: str, start: int, end: int) -> list[Place]:
    characters = (
        _SPACE if one == " " else re.escape(one) if one.isascii() and one != "&" else f"(?:{_ENTITY}|{re.escape(one)})"
        for one in " ".join(words.split())
    )
    # Not as part of a longer word or number: "£5" is not in "£50" or "£5.50".
    before = r"(?<![^\W_])" if words[0].isalnum() else ""
    after = r"(?![^\W_]|[.,]\d)" if words[-1].isdigit() else r"(?![^\W_])" if words[-1].isalpha() else ""
    part = text[start:end]
    found = [match.span() for match in re.finditer(before + _MARKUP.join(characters) + after, part)]
    unsaid = [match.span() for match in _UNSAID.finditer(part)] if len(found) > 1 else []
    said = [place for place in found if not any(first <= place[0] and place[1] <= last for first, last in unsaid)]
    return [(start + first, start + last) for first, last in said or found]

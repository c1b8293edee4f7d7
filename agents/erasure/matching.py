"""Finds a searched text in another, whatever its letter case, accents, escapes and line breaks. No Django."""

import html
import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from itertools import islice, pairwise
from typing import NamedTuple
from urllib.parse import unquote

ERASED = "[erased]"
MAX_CHARACTERS = 200
CHARACTERS_AROUND = 90
MOST_EXCERPTS = 3
MOST_NESTED_ESCAPES = 4
# A text this long is unlikely to come about by chance when its words run together, or its digits are grouped.
DISTINCTIVE_LENGTH = 7
# Thai and the scripts of East Asia put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u11ff\u1780-\u17ff\u2e80-\U0003ffff]")
_WORD = re.compile(r"[^\W_]+")
# Two words may also be neighbouring values in JSON, as a first and a last name often are.
_BETWEEN_WORDS = r'[\W_]{0,40}+(?:(?<=")[\w -]{1,40}+"\s*+:\s*+")??'
# A word may be broken at the end of a line, with a hyphen, and go on after a mail's quotation marks.
_BETWEEN_LETTERS = r"(?:[-=]?[ \t]{0,4}+[\r\n][\s>]{0,40}+)?+"
_BETWEEN_DIGITS = r"[-\s.()/]{0,3}+"
_ESCAPE = re.compile(
    r"\\++(?:u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|[x']([0-9a-fA-F]{2})|([nrtbf])|(?=[\"/]))|\\{2,}+",
)
_PERCENT = re.compile(r"%[0-9a-fA-F]{2}")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Letters whose stroke or ligature Unicode does not take apart.
_SPELLED = dict(zip("øłđðħıŧ", "olddhit", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th", "ʼ": "'"}
_BLOCK = 4096


class Certainty(IntEnum):
    """How surely something holds the searched text. Only a `WHOLE` match is ticked to begin with."""

    UNREAD = 0  # A file that could not be searched through.
    PARTIAL = 1  # Within a longer word or number, as "Ann" is in "annual".
    WHOLE = 2


class Excerpt(NamedTuple):
    before: str
    found: str
    after: str


class Hit(NamedTuple):
    certainty: Certainty
    excerpts: tuple[Excerpt, ...] = ()


class UnfitText(ValueError):
    """The text cannot be searched for. The message says why, and does not quote it."""


class Needle:
    """A text to search for. Its letters and digits count, and the punctuation between them does not."""

    def __init__(self, text: str) -> None:
        words = _WORD.findall(fold(text[: MAX_CHARACTERS + 1]))
        self.length = sum(map(len, words))
        if len(text) > MAX_CHARACTERS:
            raise UnfitText(f"Search for at most {MAX_CHARACTERS} characters.")
        if _UNSTORABLE.search(text):
            raise UnfitText("The text has a character that is not valid.")
        if self.length < 2 or (len(words) == 1 and self.length < 3 and not _UNSPACED.match(words[0])):
            raise UnfitText("Search for at least three letters or digits.")
        self._pattern = re.compile(f"({_BETWEEN_WORDS})".join(map(self._pattern_of, words)))

    def find(self, text: str) -> Hit | None:
        """Returns the surest occurrences in a text, as it stands or with its escapes decoded."""
        decoded = unescape(text)
        # Decoding can also spoil a name, as in C:\nadia.
        return surest(self._find(each) for each in ([text] if decoded == text else [decoded, text]))

    def redact(self, text: str, least: Certainty = Certainty.WHOLE) -> str:
        """Returns the text with `ERASED` in place of each occurrence that is at least that sure."""
        text = self._replace(text, least)
        decoded = _UNSTORABLE.sub("", unescape(text))
        return text if (redacted := self._replace(decoded, least)) == decoded else redacted

    def _pattern_of(self, word: str) -> str:
        grouped = self.length >= DISTINCTIVE_LENGTH
        gaps = (_BETWEEN_DIGITS if grouped and (a + b).isdigit() else _BETWEEN_LETTERS for a, b in pairwise(word))
        return word[0] + "".join(gap + letter for gap, letter in zip(gaps, word[1:], strict=True))

    def _occurrences(self, text: str) -> Iterator[tuple[Certainty, int, int]]:
        """Yields how sure each is, and its start and end in the folded text."""
        folded = fold(text.replace(ERASED, " " * len(ERASED)))
        for found in self._pattern.finditer(folded):
            start, end = found.span()
            run_together = self.length < DISTINCTIVE_LENGTH and "" in found.groups()
            before = folded[max(0, start - 2) : start]
            decimals = before[:-1].isdigit() and before[-1] == "." and folded[start].isdigit()
            inside = _joined(before[-1:], folded[start]) or _joined(folded[end - 1], folded[end : end + 1])
            yield Certainty.PARTIAL if inside or decimals or run_together else Certainty.WHOLE, start, end

    def _find(self, text: str) -> Hit | None:
        places: dict[Certainty, list[tuple[int, int]]] = {}
        for certainty, start, end in self._occurrences(text):
            if len(kept := places.setdefault(certainty, [])) < MOST_EXCERPTS:
                kept.append((start, end))
            elif certainty is Certainty.WHOLE:
                break
        if not places:
            return None
        excerpts, shown_to = [], 0
        for start, end in (_unfolded(text, *place) for place in places[max(places)]):
            if end > shown_to:
                excerpts.append(_excerpt(text, start, end))
                shown_to = end + CHARACTERS_AROUND
        return Hit(max(places), tuple(excerpts))

    def _replace(self, text: str, least: Certainty) -> str:
        places = [_unfolded(text, start, end) for sure, start, end in self._occurrences(text) if sure >= least]
        for start, end in reversed(places):
            text = text[:start] + ERASED + text[end:]
        return text


def surest(hits: Iterator[Hit | None]) -> Hit | None:
    """Returns the first of the surest hits. It looks no further than a whole one."""
    best = None
    for hit in filter(None, hits):
        if best is None or hit.certainty > best.certainty:
            best = hit
        if best.certainty is Certainty.WHOLE:
            break
    return best


class _Folding(dict[int, str]):
    """A table for `str.translate`, which works out each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        seen = (part for part in parts if unicodedata.category(part) not in ("Mn", "Me", "Cf"))
        self[code] = "".join(_SPELLED.get(part, part) for part in seen).replace("\u2010", "-")
        return self[code]


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Returns the text in lower case, without accents and invisible characters. Each character is folded alone."""
    return text.lower() if text.isascii() else text.translate(_FOLDING)


def unescape(text: str) -> str:
    """Decodes the escapes of JSON, RTF, HTML and URLs, also where one is inside another."""
    for _ in range(MOST_NESTED_ESCAPES):
        before = text
        if "\\" in text:
            text = _ESCAPE.sub(_unescaped, text)
            # JSON writes some characters as a pair of escapes.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if "&#" in text:
            # A number of thousands of digits would raise.
            text = re.sub(r"&#([0-9]{9})[0-9]+", r"&#\1", text)
        text = html.unescape(text)
        if _PERCENT.search(text):
            text = unquote(text)
        if text == before:
            break
    return text


def _unescaped(escape: re.Match[str]) -> str:
    if code := escape[1] or escape[2] or escape[3]:
        return chr(int(code, 16))
    return "\n" if escape[4] else ""


def _joined(left: str, right: str) -> bool:
    """Says whether two neighbouring characters are parts of one word or of one number."""
    both = left + right
    return len(both) == 2 and (both.isdigit() or (both.isalpha() and not _UNSPACED.search(both)))


def _unfolded(text: str, start: int, end: int) -> tuple[int, int]:
    """Turns a place in the folded text into the place in the text itself, with any accents that follow it."""
    if text.isascii():
        return start, end
    position = length = 0
    while (further := length + len(fold(text[position : position + _BLOCK]))) <= start:
        position, length = position + _BLOCK, further
    first = None
    for index, character in enumerate(islice(text, position, None), position):
        width = len(fold(character))
        if width and length >= end:
            return first or 0, index
        length += width
        if first is None and length > start:
            first = index
    return first or 0, len(text)


def _excerpt(text: str, start: int, end: int) -> Excerpt:
    first, last = max(0, start - CHARACTERS_AROUND), end + CHARACTERS_AROUND
    parts = ("…" * (first > 0) + text[first:start], text[start:end], text[end:last] + "…" * (last < len(text)))
    printable = ("".join(one if one.isprintable() else " " for one in part) for part in parts)
    return Excerpt(*(re.sub(" +", " ", part) for part in printable))

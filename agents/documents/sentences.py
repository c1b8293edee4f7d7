"""Finds where sentences end, and where to divide one that is too long for the model."""

import re
from collections.abc import Iterator

import sentencex

from .english import word_set
from .limits import MAX_STATEMENT_TOKENS
from .tokens import clip, estimate_tokens

MONTH = (
    r"(?:Jan(?:uary?|vier)?|Feb(?:ruary?)?|Mar(?:ch|s|ts)?|März|Apr(?:il)?|Ma[yij]|Jun[ei]?|Jul[yi]?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|O[ck]t(?:ober)?|Nov(?:ember)?|De[cz](?:ember)?)\b"
)

# These lead into something, so they never end a sentence.
_LEADING = word_set("mr mrs ms mx dr prof rev revd cllr cllrs clr messrs mme mlle hon sgt capt supt e.g i.e cf viz vs")
# These end one only before a word that surely opens the next.
_ABBREVIATIONS = word_set(
    """abt acct adj admin amt appr approx apt art assn assoc asst attn ave avg bal bldg blvd bros bzw ca ch chap circa
    cl co corp coun dept dir div doc ea encl eg esp est etc ex exc excl exp ext fig ft gen gov govt hr hrs ie inc incl
    inkl insp intl inv jr lb lbs ltd max mgr mgmt min mins misc mo mt mtg mth nos nr oz para pcs pg pkg pp pres prev
    prop pt qtr qty rd ref reg rep req res resp sec sect sen sq sr st tel treas vol wef wk yr yrs zzgl
    jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri"""
)
_OPENERS = word_set(
    """The This That These Those There It Its We Our You Your He She They Their His Her If In On At As For From After
    However Please But When All Any Each Motion Carried Agreed Approved Resolved Proposed Seconded"""
)
_STOP = re.compile(r"""(?<![.!?…])[.!?…؟।]++["'”’»)\]]*+(?=\s++["'“‘«(\[]*+(\S{1,30}))|[。！？]++[」』”）]*+""")
_LAST_WORD = re.compile(r"""[^\s("'“‘\[/]*\Z""")
_INITIALS = re.compile(r"(?:^|-)[A-ZÀ-Þ]$|^(?:[A-Za-z]{1,2}\.)+[A-Za-z]$|^[a-z]$")
_NUMBER = re.compile(r"\d{1,3}(?:\.\d{1,3})*|[ivx]{1,4}|[IVX]{1,4}")
_DAY = re.compile(r"\d\d?(?:st|nd|rd|th)?")
_MONTH = re.compile(MONTH)
_HUNDREDTHS = re.compile(r"\d\d(?:[:;,]\s| ?[ap]\.?m\b| per\b)")
_BEFORE_A_FIGURE = (" to", " from", " of", " by", " at", " on", " than", " is", " was", " be")
# sentencex never splits between quotes, and takes inch marks and apostrophes for them.
_QUOTES = str.maketrans("\"'“”‘’«»`\n", " " * 10)
_CLAUSE_ENDS = [re.compile(pattern) for pattern in (r"[;.!?](?=\s)|[；。]", r"[:–—](?=\s)| -(?=\s)", r",(?=\s)|[，、]")]
_LOOK_BACK = 24
_STRETCH = 20_000
_LONGEST_TAKEN_WHOLE = 10_000
_WINDOW = 4_000
_WINDOW_MARGIN = 500


class _Proposals:
    """Where sentencex would end the sentences of a text.

    Its time grows with the square of a paragraph's length, so a long one is given to it in overlapping windows.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._size = _WINDOW if len(text) > _LONGEST_TAKEN_WHOLE else _LONGEST_TAKEN_WHOLE
        self._window = -1
        self._starts: set[int] = set()

    def has_end_at(self, stop: re.Match[str]) -> bool:
        window = _next_word(stop) // self._size
        if window != self._window:
            start = max(0, window * self._size - _WINDOW_MARGIN)
            text = self._text[start : (window + 1) * self._size + _WINDOW_MARGIN].translate(_QUOTES)
            self._starts = {start + found["start_index"] for found in sentencex.get_sentence_boundaries("en", text)}
            self._window = window
        return not self._starts.isdisjoint(range(stop.start() + 1, _next_word(stop) + 1))


def sentence_ends(text: str) -> Iterator[int]:
    """Yield the offset at which each sentence ends, and last the length of the text.

    sentencex proposes the ends. Our rules correct it on the abbreviations, dates and item numbers of office documents.
    """
    proposals = _Proposals(text)
    start = len(text) - len(text.lstrip())
    lowercase = text.islower()
    next_item = 1  # of a numbered list that runs on within its paragraph
    for stop in _STOP.finditer(text):
        word = _word_before(text, stop.start())
        position = stop.start() - len(word)
        before = text[max(start, position - _LOOK_BACK) : position].rstrip()
        if stop[0] == "." and word == str(next_item) and _opens_item(next_item, before, stop[1]):
            if before and text[position - 1].isspace():
                yield position - 1
            start, next_item = position, next_item + 1
        elif _ends_sentence(stop, word, before, lowercase=lowercase, proposals=proposals):
            yield stop.end()
            start = _next_word(stop)
    yield len(text)


def is_abbreviated(text: str) -> bool:
    """Whether the text ends with a full stop that belongs to a title, an initial or an abbreviation."""
    return text.endswith(".") and _is_abbreviation(_word_before(text, len(text) - 1))


def expects_number(text: str) -> bool:
    """Whether the text ends with a word such as "to" or "by", after which a number is an amount and not an item's."""
    return text.endswith(_BEFORE_A_FIGURE)


def part_ends(text: str, start: int, end: int) -> Iterator[int]:
    """Divide text[start:end] into parts that the model can read: at clauses, else words, else characters."""
    while True:
        rest = text[start : min(end, start + _STRETCH)]
        if start + len(rest) == end and _fits(rest):
            yield end
            return
        words = rest.lstrip()
        start += len(rest) - len(words) + _last_clause_end(clip(words, MAX_STATEMENT_TOKENS))
        yield start


def _fits(text: str) -> bool:
    certain = text.isascii() and len(text) < MAX_STATEMENT_TOKENS
    return certain or estimate_tokens(text) <= MAX_STATEMENT_TOKENS


def _last_clause_end(part: str) -> int:
    for pattern in _CLAUSE_ENDS:
        for found in reversed(list(pattern.finditer(part, len(part) // 2))):
            if not is_abbreviated(part[: found.end()]):
                return found.end()
    return len(part)


def _next_word(stop: re.Match[str]) -> int:
    return stop.start(1) if stop[1] else stop.end()


def _word_before(text: str, end: int) -> str:
    found = _LAST_WORD.search(text, max(0, end - _LOOK_BACK), end)
    return found[0] if found else ""


def _is_abbreviation(word: str) -> bool:
    listed = word.lower().lstrip("0123456789") in _ABBREVIATIONS and not _DAY.fullmatch(word)
    return listed or word.lower() in _LEADING or bool(_INITIALS.search(word))


def _opens_item(number: int, before: str, following: str) -> bool:
    if _MONTH.match(following) or expects_number(before):
        return False
    return number > 1 or not before or before.endswith((":", ":-"))


def _ends_sentence(stop: re.Match[str], word: str, before: str, *, lowercase: bool, proposals: _Proposals) -> bool:
    following = stop[1]
    if not following:
        return True
    # A name such as "iPhone" may open a sentence; so may any word, for a writer who uses no capitals.
    if following[0].islower() and following.islower():
        return lowercase and len(stop[0]) == 1 and not (_is_abbreviation(word) or _NUMBER.fullmatch(word))
    if not stop[0].startswith("."):
        return following[0].isupper() or proposals.has_end_at(stop)
    if word.lower() in _LEADING or _is_inside_figure(stop, word, before):
        return False
    if following.rstrip(",.:") in _OPENERS or (
        _MONTH.fullmatch(word) and following.istitle() and following[0].isalpha()
    ):
        return True
    if word.lower() == "no":
        return not any(map(str.isdigit, following))
    return not _is_abbreviation(word) and proposals.has_end_at(stop)


def _is_inside_figure(stop: re.Match[str], word: str, before: str) -> bool:
    """Whether the full stop belongs to a day of the month, an item's number, or a time or sum typed with a space."""
    if _DAY.fullmatch(word) and _MONTH.match(stop[1]):
        return True
    if word[-1:].isdigit() and _HUNDREDTHS.match(stop.string, stop.start(1)):
        return True
    opens = before.lower() in {"", "item", "minute", "section", "article"} or before.endswith(";")
    return opens and bool(_NUMBER.fullmatch(word))

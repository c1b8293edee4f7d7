"""Finds the amounts, dates and names in English text. It only proposes: the model says which one, if any, is meant."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from agents.documents.english import ENGLISH_WORDS, word_set
from agents.documents.tokens import is_whole_word
from agents.finders.table.columns import ColumnKind


@dataclass(frozen=True)
class Span:
    """Some words of a text, and where they are in it. A name `acts` if a verb such as "will" follows it."""

    text: str
    start: int
    end: int
    acts: bool = False


def spans_of(kind: ColumnKind, text: str) -> list[Span]:
    return list(_FINDERS[kind](text))


_DIGITS = r"(?:\d{1,3}(?:[,.'’\u00a0\u202f]\d{3}){1,5}(?!\d)|\d{1,15})(?:[.,]\d{1,6})?"
_SMALL = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fourteen|fifteen|eighteen"
_IN_WORDS = rf"(?:(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)(?:[- ](?:{_SMALL}))?|{_SMALL})"
_SCALE = r"(?:(?:k|m|bn)\b| (?:hundred|thousand|million|billion)\b)?"
_CODE = "(?-i:USD|EUR|GBP|CAD|AUD|NZD|CHF|JPY|CNY|RMB|INR|SEK|NOK|DKK|PLN|CZK|ZAR|BRL|MXN|SGD|HKD)"
_SIGN = "[$£€¥₹₩₽₺₪]"
_UNIT = rf"{_CODE}|dollars?|euros?|pounds?|pence|cents?|quid|bucks|yen|yuan|rupees?|francs?|kr|per ?cent"
_RANGE = rf"(?:between {_DIGITS} and |{_DIGITS} ?[-–] ?)?"
_AMOUNT = re.compile(
    rf"(?<![\w.,])(?:(?:(?-i:[A-Z]{{0,2}}){_SIGN}|{_CODE}|Rs\.?) ?(?:{_DIGITS}|\.\d+){_SCALE}(?:[-–]{_SIGN}?{_DIGITS})?"
    rf"|{_RANGE}{_DIGITS}{_SCALE}(?: ?(?:%|¢|{_SIGN}(?! ?\d)|(?:{_UNIT})\b)|(?-i:[pc])\b)"
    rf"|{_IN_WORDS}{_SCALE} (?:{_UNIT})\b"
    # As a price, and not in "free plan", "feel free" or "free to join in".
    r"|(?<!feel )(?<!-)free(?: of charge)?(?= ?[.,;:)]|$| (?:until|till|from|after|before|for|but|and|on|starting)\b))",
    re.IGNORECASE,
)
_ROUGHLY = r"(?: (?:about|around|roughly|approximately|nearly|almost|up to|between|just|only|an average of|a further))*"
_DIFFERENCE_BEFORE = re.compile(
    r"\b(?:by|up|down|another|additional|extra|further|saves?|saving|(?:in|de)creases?d?|rises?|falls?|drops?"
    rf"|(?:increase|decrease|rise|reduction|cut|uplift|discount|saving) of){_ROUGHLY} $|\+$",
    re.IGNORECASE,
)
_DIFFERENCE_AFTER = re.compile(
    r"(?: ?/ ?\w+| (?:per|an?) \w+)? (?:more|less|off|extra|higher|lower|cheaper|dearer"
    r"|(?:price )?(?:increase|decrease|rise|reduction|cut|uplift))\b",
    re.IGNORECASE,
)
# A row of a table often leaves the currency to its column's name.
_BARE_CELL = re.compile(rf"(?<=: ){_DIGITS}(?=;|$)")
_LAST_AMOUNT = re.compile(",? (?:and|or) ")
_LOOK_BACK = 60


def _amounts(text: str, *, differences: bool) -> Iterator[Span]:
    places = [found.span() for found in list(_AMOUNT.finditer(text)) or _BARE_CELL.finditer(text)]
    for start, end in _lists_joined(places, text):
        before = _DIFFERENCE_BEFORE.search(text, max(0, start - _LOOK_BACK), start)
        if differences == bool(before or _DIFFERENCE_AFTER.match(text, end)):
            yield Span(text[start:end], start, end)


def _lists_joined(places: list[tuple[int, int]], text: str) -> Iterator[tuple[int, int]]:
    """Keeps a bare list whole, as in "from £5 and £6 to £7 and £8": nothing in it says which goes with what."""
    while places:
        count = _listed_together(places, text, _LAST_AMOUNT)
        start, end = places[0][0], places[count - 1][1]
        # In "£1 to £2 and £3 to £4", and in "£1 to £2 and £3 for cake", the last belongs to what follows it.
        if text.startswith((" for ", " if "), end) or (text.startswith(" to ", end) and text.endswith("to ", 0, start)):
            count = 1
        yield start, places[count - 1][1]
        places = places[count:]


def _listed_together(places: list[tuple[int, int]], text: str, joins: re.Pattern[str]) -> int:
    """Counts how many of the first places make one list, as in "A, B and C". Commas alone make none."""
    count = 1
    for position, (one, following) in enumerate(pairwise(places), 2):
        between = text[one[1] : following[0]]
        if joins.fullmatch(between):
            count = position
        elif between != ", ":
            break
    return count


_FULL_MONTH = "january|february|april|june|july|august|september|october|november|december"
_MONTH = rf"(?:{_FULL_MONTH}|march|may|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)(?:\.(?= \d))?)(?!\w)"
_WEEKDAY = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues|weds|thurs?|fri|(?-i:Mon|Tue|Wed|Thu|Sat|Sun)(?=,? \d|\W*$))\b"
)
_ORDINAL = r"[0-3]?\d(?:st|nd|rd|th)\b"
_DAY = rf"(?:{_ORDINAL}|[0-3]?\d\b(?![.,:]\d|%))"
_YEAR = r"(?:19|20)\d\d\b"
_PERIOD = (
    "(?:(?:financial|fiscal|tax|school|academic|calendar|billing) )?"
    "(?:weekend|week|month|quarter|year|term|season|cycle|period)"
)
_CALENDAR = (
    rf"(?:{_WEEKDAY},? (?:the )?)?(?:(?:{_DAY}|first)(?: of)? {_MONTH}(?:,? {_YEAR})?"
    rf"|{_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?"
    rf"|{_YEAR}[-/][01]?\d[-/][0-3]?\d\b|\d\d?([/.-])\d\d?\1(?:{_YEAR}|\d\d\b)|\d\d?-{_MONTH}-(?:{_YEAR}|\d\d\b))"
    rf"|{_MONTH},? (?:of )?{_YEAR}"
    rf"|(?!24/7)(?:(?:[0-2]?\d|3[01])/(?:0?\d|1[0-2])|(?:0?\d|1[0-2])/(?:[0-2]?\d|3[01]))\b(?!/|th)"
    rf"|(?:next |this )?(?:{_FULL_MONTH}|(?-i:March|(?<=\w )May|Jan|Feb|Apr|Aug|Sept?|Oct|Nov|Dec))\b"
)
_RELATIVE = (
    rf"(?:next |this )?{_WEEKDAY}(?: (?:the )?{_ORDINAL}| morning| afternoon| evening| next week)?"
    rf"|(?:noon |midday )?(?:today|tomorrow|tonight)\b|immediate(?:ly| effect)\b"
    rf"|(?<=the ){_ORDINAL}(?! (?:order|floor|class|time))"
    rf"|(?:(?:the )?next|this|the coming) (?:{_PERIOD}|meeting|renewal|spring|summer|autumn|fall|winter)\b"
    rf"|within (?:\d{{1,3}}|{_IN_WORDS}|a) (?:working |business )?(?:hour|day|week|month)s?\b"
    rf"|(?-i:Q[1-4]|FY ?\d\d(?:\d\d)?)\b(?: {_YEAR})?|(?:spring|summer|autumn|fall|winter) (?:of )?{_YEAR}"
    r"|new year(?:['’]s (?:day|eve))?\b|(?:christmas|easter|thanksgiving|hallowe['’]?en|bonfire night|half[- ]term)\b"
    r"|weekend\b|year[- ]end\b|close of (?:business|play)\b|(?-i:EOD|EOW|COB|ASAP)\b"
    rf"|(?:(?<=\bin )|(?<=from )|(?<=\bby )|(?<=\bfor )|(?<=\bof )){_YEAR}(?:[-/]\d\d\b)?"
)
_PART_OF = r"(?:(?:the )?(?:start|beginning|middle|end) of (?:the )?|(?:early|mid|late)[- ])"
_DATE = re.compile(
    rf"(?<![\w$£€/.-])(?:{_PART_OF}?(?:{_CALENDAR}|{_RELATIVE})|{_PART_OF}(?:{_PERIOD}|day)\b)", re.IGNORECASE
)
_BEFORE_A_MONTH = re.compile(r"\b(?:in|by|from|until|before|after|of|starting|due) $", re.IGNORECASE)


def _dates(text: str) -> Iterator[Span]:
    return (Span(found[0], *found.span()) for found in _DATE.finditer(text) if not _is_a_name(found))


def _is_a_name(date: re.Match[str]) -> bool:
    """Whether a lone month is somebody's name, as in "June will ring Jan"."""
    if date[0] not in ("Jan", "April", "May", "June") or _BEFORE_A_MONTH.search(date.string, 0, date.start()):
        return False
    return date[0] == "Jan" or bool(_ACTS.match(date.string, date.end()))


_WORD = re.compile(r"[^\W\d_]+(?:[-'’](?!s\b|ll\b)[^\W\d_]+)*")
_TITLES = word_set("mr mrs ms miss dr prof cllr rev")
_PARTICLES = word_set("van von de der den del da di la le al bin")
_ROLES = word_set("chair chairman chairwoman clerk secretary treasurer president caretaker")
_NOT_NAMES = ENGLISH_WORDS | word_set(
    """a an i he him us my me no so do does did is in on for per re also action actions todo aob item note notes update
    motion resolved agreed please thanks dear hi hello yes ok due done next once while since until because"""
)
_JOINER = re.compile(r",? and | & | ?/ ?| \+ ")
_ACTS = re.compile(
    r"(?: \([^()]*\))?,? (?:to|will|shall|should|must|is|are|was|were|has|have|can|needs?|agreed|offered|volunteered"
    r"|assigned|responsible|please)\b|['’]ll\b"
)
# "Machine" in "Machine: Dryer 3; Notes: …", which is how a row of a table is put into words.
_COLUMN_NAME = re.compile(r"(?:^|(?<=; ))[^:;]{1,60}: ")


def _names(text: str) -> Iterator[Span]:
    """Yields each run of capitalised words. People who act together, as in "Ann and Tom will", are one name."""
    blanked = _DATE.sub(lambda date: date[0] if _is_a_name(date) else _blank(date), text)
    if len(_COLUMN_NAME.findall(text)) > 1:
        blanked = _COLUMN_NAME.sub(_blank, blanked)
    runs = [run for run in _capitalised_runs(blanked) if not _only_opens_a_sentence(text, *run)]
    while runs:
        count = _listed_together(runs, text, _JOINER)
        start, end, runs = runs[0][0], runs[count - 1][1], runs[count:]
        yield Span(text[start:end], start, end, acts=bool(_ACTS.match(text, end)))


def _blank(found: re.Match[str]) -> str:
    return "#" * len(found[0])


def _capitalised_runs(text: str) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    previous = ""
    for word in _WORD.finditer(text):
        lower = word[0].lower()
        named_will = word[0] in ("Will", "May") and _ACTS.match(text, word.end())
        if word.start() == 0 and lower.endswith("ing") and len(lower) > 6 and not _ACTS.match(text, word.end()):
            continue
        initial = len(lower) == 1 and text.startswith(".", word.end())
        if not (lower in _ROLES or (word[0][0].isupper() and (lower not in _NOT_NAMES or named_will or initial))):
            continue
        gap = text[runs[-1][1] : word.start()] if runs else ""
        abbreviated = gap in (". ", ".") and (previous in _TITLES or len(previous) == 1)
        if gap == " " or abbreviated or (gap.split() and set(gap.split()) <= _PARTICLES):
            runs[-1] = (runs[-1][0], word.end())
        else:
            runs.append(word.span())
        previous = lower
    return runs


def _only_opens_a_sentence(text: str, start: int, end: int) -> bool:
    """Whether a lone word has a capital only for its place: it is common, or ends as a verb or an adverb does."""
    lower = text[start:end].lower()
    opens = not text[:start].rstrip(' ("“') or text[:start].rstrip().endswith((".", ":", "-", "–", "—"))
    ordinary = is_whole_word(lower) or lower.endswith(("ing", "ed", "tion"))
    return opens and ordinary and lower.isalpha() and lower not in _ROLES and not _ACTS.match(text, end)


_FINDERS: dict[ColumnKind, Callable[[str], Iterator[Span]]] = {
    ColumnKind.AMOUNT: partial(_amounts, differences=False),
    ColumnKind.DIFFERENCE: partial(_amounts, differences=True),
    ColumnKind.DATE: _dates,
    ColumnKind.NAME: _names,
}

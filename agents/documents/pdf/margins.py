"""Takes page numbers, running headers and footnotes out of a PDF's lines, where they would cut a sentence in two."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, takewhile
from statistics import median

from ..wrapping import continues_over_page, stops_mid_sentence
from .page import Line, Page

_PAGE_NUMBER = re.compile(r"\W*+(?:page|p\.|seite) ?\d{1,4}(?: ?(?:of|/|von|sur) ?\d{1,4})?\W*+", re.I)
_BARE_NUMBER = re.compile(r"[\s\[(|–—-]*+(\d{1,4})(?: ?(?:of|/) ?\d{1,4}| ?\| ?P ?a ?g ?e)?[\s\])|–—-]*+")
_NUMBER = re.compile(r"\d{1,4}")
_READ_ONCE = "Headers and footers that repeat from page to page were read only once."
_MARGIN = 0.15  # of the page's height, at the top and at the bottom
_MOST_LINES = 4
_GAP = 1.6  # A margin is further from the body than this many heights of a letter.


def set_aside_margins(pages: list[Page]) -> None:
    """Drop page numbers. Move the rest to the asides of their pages, where a running header is kept only once."""
    _take_running_lines(pages)
    for page, following in pairwise(pages):
        _clear_the_way(page, following)


def _clear_the_way(page: Page, following: Page) -> None:
    """Move what stands between the two halves of a sentence that runs over a page break."""
    foot = _footnotes(page.lines) or _stray(page.lines, top=False)
    head = _stray(following.lines, top=True)
    for below, above in ((foot, head), (foot, []), ([], head)):
        ending = [line for line in page.lines if line not in below]
        opening = [line for line in following.lines if line not in above]
        if ending and opening and continues_over_page(ending[-1].text, opening[0].text):
            _move(page, below)
            _move(following, above)
            return


def _stray(lines: list[Line], *, top: bool) -> list[Line]:
    """Return a line that stands alone in the margin, unless it looks like part of a sentence."""
    apart = _apart(lines, top=top, most=1)
    if not apart or len(lines) == 1:
        return []
    text = apart[0].text.strip()
    return [] if text[0].islower() or (text.endswith(".") if top else stops_mid_sentence(text)) else apart


def _move(page: Page, lines: list[Line]) -> None:
    page.lines = [line for line in page.lines if line not in lines]
    page.asides += ["\n".join(line.text for line in lines)] if lines else []


def _take_running_lines(pages: list[Page]) -> None:
    pages_with = defaultdict(set)
    candidates = [[*_edge(page.lines, top=True), *_edge(page.lines, top=False)] for page in pages]
    for number, lines in enumerate(candidates, 1):
        for key in (key for line in lines for key in _identities(line, number)):
            pages_with[key].add(number)
    seen: set[tuple[str, int]] = set()
    for number, (page, lines) in enumerate(zip(pages, candidates, strict=True), 1):
        repeated = {line: {key for key in _identities(line, number) if len(pages_with[key]) > 1} for line in lines}
        outermost = {*page.lines[:1], *page.lines[-1:], *lines}
        numbers = {line for line in outermost if _PAGE_NUMBER.fullmatch(line.text)}
        running: list[Line] = []
        for top in (True, False):
            apart = _apart(page.lines, top=top)
            numbers |= {line for line in apart if _is_own_number(line, number, repeated[line] - {_same(line)})}
            running += takewhile(({line for line in apart if repeated[line]} | numbers).__contains__, apart)
        page.lines = [line for line in page.lines if line not in numbers]
        for line in (line for line in dict.fromkeys(running) if line not in numbers):
            # A number that counts up, but is not the page's own, may be an invoice's or a clause's.
            is_new = seen.isdisjoint(key for key in repeated[line] if not key[1])
            seen |= repeated[line]
            if not (number == 1 and line.baseline > 0.5):  # At the very top it is also the document's title.
                page.lines.remove(line)
                page.asides += [line.text] if is_new else []
                page.unread += [] if is_new else [_READ_ONCE]


def _is_own_number(line: Line, page: int, counts_up: set[tuple[str, int]]) -> bool:
    bare = _BARE_NUMBER.fullmatch(line.text)
    return bool(bare and (counts_up or int(bare[1]) == page))


def _same(line: Line) -> tuple[str, int]:
    return " ".join(line.text.split()), 0


def _identities(line: Line, page: int) -> Iterator[tuple[str, int]]:
    """Yield keys that match on another page if the line is the same there, or has one number that counts the pages."""
    text, _ = _same(line)
    yield text, 0
    for number in _NUMBER.finditer(text[:200]):
        if not text[: number.start()].endswith(("£", "$", "€", ".", ",")):
            yield f"{text[: number.start()]}\0{text[number.end() :]}", int(number[0]) - page


def _edge(lines: list[Line], *, top: bool) -> list[Line]:
    """Return the outermost lines in the top or bottom margin, from the outside in."""
    ordered = sorted(lines, key=lambda line: line.baseline, reverse=top)[:_MOST_LINES]
    return [line for line in ordered if (line.baseline > 1 - _MARGIN if top else line.baseline < _MARGIN)]


def _apart(lines: list[Line], *, top: bool, most: int = _MOST_LINES) -> list[Line]:
    """Return those of the outermost lines that a gap parts from the rest of the page."""
    edge = _edge(lines, top=top)[:most]
    ordered = sorted(lines, key=lambda line: line.baseline, reverse=top)
    for count in range(len(edge), 0, -1):
        inner = ordered[count : count + 1]
        if not inner or abs(inner[0].baseline - edge[count - 1].baseline) > _GAP * inner[0].size:
            return edge[:count]
    return []


def _usual(lines: list[Line]) -> float:
    return median(line.size for line in lines[: len(lines) // 2 + 1])


def _footnotes(lines: list[Line]) -> list[Line]:
    """Return the lines in smaller type that end a page, from its lower half."""
    small = _usual(lines) * 0.92 if lines else 0
    return list(takewhile(lambda line: line.size < small and line.baseline < 0.5, reversed(lines)))[::-1]

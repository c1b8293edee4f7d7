"""Reads what a browser would show of an HTML page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from lxml import etree

from .builder import ReadingBuilder
from .english import word_set
from .reading import Reading, Role, one_line

_UNSEEN = word_set("script style template noscript svg iframe object select del s strike xml rt")
_HEADINGS = {"title": 0, "h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
_BLOCKS = {*_HEADINGS} | word_set(
    """address article aside blockquote body button caption center dd details div dl dt fieldset figcaption figure
    footer form header hr legend li main nav ol p pre section summary table td th tr ul"""
)
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.I)
_SPACE = re.compile(r"\s+")


def read_html(markup: str) -> Reading:
    parser = etree.HTMLParser(target=_Page(), encoding="utf-8", huge_tree=True)
    parser.feed(markup.encode())
    reading: Reading = parser.close()
    return reading


@dataclass
class _Table:
    rows: list[list[list[str]]] = field(default_factory=list)
    in_cell: bool = False
    is_layout: bool = False  # This row holds headings, lists or other tables, so its cells are read as they come.


class _Page:
    """Receives the parser's events. The parser closes every element that it opens."""

    def __init__(self) -> None:
        self._builder = ReadingBuilder()
        self._words: list[str] = []
        self._tables: list[_Table] = []
        self._lists: list[int | None] = []  # the next number in each open list; None for bullets
        self._marker = ""
        self._level: int | None = None
        self._unseen = 0
        self._preformatted = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        hidden = "hidden" in attributes or _NOT_DISPLAYED.search(attributes.get("style", ""))
        if self._unseen or tag in _UNSEEN or (hidden and tag not in {"html", "body"}):
            self._unseen += 1
        elif tag == "br":
            self._words.append("\n")
        elif tag in _BLOCKS:
            self._flush()
            self._open(tag, attributes)

    def end(self, tag: str) -> None:
        if self._unseen:
            self._unseen -= 1
        elif tag in _BLOCKS:
            self._flush()
            self._shut(tag)

    def data(self, text: str) -> None:
        if not self._unseen:
            self._words.append(text if self._preformatted else _SPACE.sub(" ", text))

    def close(self) -> Reading:
        self._flush()
        return self._builder.reading()

    def _open(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._tables and (tag in _HEADINGS or tag in {"table", "ul", "ol"}):
            self._give_up_row(self._tables[-1])
        if tag in _HEADINGS:
            self._level = _HEADINGS[tag]
        elif tag in {"ul", "ol"}:
            first = attributes.get("start", "")[:6]
            self._lists.append(None if tag == "ul" else int(first) if first.isdecimal() else 1)
        elif tag == "li":
            self._open_item()
        elif tag == "pre":
            self._preformatted += 1
        elif tag == "table":
            self._tables.append(_Table())
        elif self._tables and tag in {"tr", "td", "th"}:
            self._open_in_table(self._tables[-1], tag)

    def _open_item(self) -> None:
        number = self._lists[-1] if self._lists else None
        self._marker = "•" if number is None else f"{number}."
        if number is not None:
            self._lists[-1] = number + 1

    def _open_in_table(self, table: _Table, tag: str) -> None:
        if tag == "tr" or not table.rows:
            table.rows.append([])
        if tag == "tr":
            table.is_layout = False
        else:
            table.rows[-1].append([])
            table.in_cell = True

    def _shut(self, tag: str) -> None:
        if tag in _HEADINGS:
            self._level = None
        elif tag in {"ul", "ol"}:
            self._lists.pop()
        elif tag == "li":
            self._marker = ""
        elif tag == "pre":
            self._preformatted -= 1
        elif tag == "table":
            self._builder.table(self._tables.pop().rows)
        elif self._tables and tag in {"td", "th"}:
            self._tables[-1].in_cell = False

    def _give_up_row(self, table: _Table) -> None:
        self._builder.table(table.rows[:-1])
        for cell in table.rows[-1] if table.rows else []:
            self._builder.paragraph("\n\n".join(cell))
        table.rows, table.is_layout = [], True

    def _flush(self) -> None:
        text, self._words = "".join(self._words), []
        if not one_line(text):
            return
        if self._tables and (table := self._tables[-1]).in_cell and not table.is_layout and table.rows[-1]:
            table.rows[-1][-1].append(text)
        elif self._level is not None:
            self._builder.add(Role.HEADING, text, depth=self._level)
        elif self._marker:
            self._builder.add(Role.ITEM, text, marker=self._marker, depth=max(len(self._lists) - 1, 0))
            self._marker = ""
        else:
            self._builder.paragraph(text)

"""Reads what a browser would show of an HTML page."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, TreeBuilder

from cssselect2 import ElementWrapper
from lxml import etree

from . import omissions
from .builder import ReadingBuilder
from .english import word_set
from .grids import EMPTY, Cell
from .limits import MAX_SHEET_AREA
from .marks import SYMBOLS, Look, as_shown, in_font, tick_box
from .reading import Reading, Role, UnreadableFile, one_line
from .styles import Style, StyleSheet, font_of, is_tiny, look_of, nudged_look, own_style, stands_apart

_NOT_TEXT = word_set("script style template iframe object xml rt rp datalist desc defs metadata annotation")
_HEADINGS = {"title": 0, "h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
_BLOCKS = {*_HEADINGS} | word_set(
    """address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption
    figure footer form header hr legend li main nav ol p pre section summary table td text th tr ul"""
)
_TYPED_INPUTS = word_set("text number date time datetime-local month week email tel url search")
_SPACE = re.compile(r"\s+")
# Where only the layout parts two things, they get a space if they would otherwise run into one word or number.
_EDGE = "\ufdd2"
_PARTING_EDGE = re.compile(f"(?<=[\\w%:]){_EDGE}++(?=[\\w£$€])(?![⁰¹²³⁴-₉])")
_MATH_SHIFTS = {("msup", 1): "super", ("msub", 1): "sub", ("msubsup", 1): "sub", ("msubsup", 2): "super"}
_SLOW_RULES = "The page is too large for some of its style rules, so hidden or struck-out text may have been read."
_DEEPEST_STYLED = 200  # Matching a selector recurses through an element's ancestors.


def read_html(markup: str, style_sheets: Iterable[str] = ()) -> Reading:
    """Read a page. `style_sheets` are the linked ones that came with it, since nothing is ever fetched."""
    # lxml's own tree has a limit on depth, which a page with many unclosed tags passes.
    parser = etree.HTMLParser(target=(tree := _Tree()), encoding="utf-8", huge_tree=True)
    parser.feed(markup.encode() or b" ")
    root = parser.close()
    embedded = [style.text or "" for style in root.iter("style") if "print" not in style.get("media", "")]
    styles = StyleSheet([*style_sheets, *embedded], root)
    builder = ReadingBuilder()
    if not styles.is_complete:
        builder.left_out(_SLOW_RULES)
    _Page(styles, builder).write(root)
    for box in tree.text_boxes:
        builder.include(read_html(box))
    return builder.reading()


class _Tree:
    """Collects the parser's events under one root, since a page may go on after its </html>."""

    def __init__(self) -> None:
        self._tree = TreeBuilder()
        self._tree.start("page", {})
        self.end, self.data = self._tree.end, self._tree.data
        self.text_boxes: list[str] = []

    def comment(self, text: str) -> None:
        """Word and Outlook keep a text box in a comment, and give a browser only a picture of it."""
        if text.startswith("[if gte vml"):
            self.text_boxes += [
                box.partition(">")[2].partition("</v:textbox")[0] for box in text.split("<v:textbox")[1:]
            ]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._tree.start(tag, dict(attributes))

    def close(self) -> Element:
        self._tree.end("page")
        return self._tree.close()


@dataclass
class _SpanningCell:
    columns: int
    rows: int
    is_header: bool
    paragraphs: list[str] = field(default_factory=list)


@dataclass
class _Table:
    rows: list[list[_SpanningCell]] = field(default_factory=list)
    group_start: int = 0  # the first row of the open <thead> or <tbody>
    in_cell: bool = False
    is_layout: bool = False  # This row holds headings, lists or other tables, so its cells are read as they come.

    def end_group(self) -> None:
        """No cell spans past the end of its group of rows."""
        for rows_left, row in enumerate(reversed(self.rows[self.group_start :]), 1):
            for cell in row:
                cell.rows = min(cell.rows, rows_left)
        self.group_start = len(self.rows)


class _Page:
    """Walks the elements in order, and writes what they show."""

    def __init__(self, styles: StyleSheet, builder: ReadingBuilder) -> None:
        self._styles = styles
        self._builder = builder
        self._words: list[str] = []
        self._tables: list[_Table] = []
        self._lists: list[int | None] = []  # the next number in each open list; None for bullets
        self._marker = ""
        self._level: int | None = None
        self._preformatted = 0

    def write(self, root: Element) -> None:
        page = ElementWrapper.from_html_root(root)
        stack = [(root, page.iter_children(), Style(), Look.PLAIN, "")]
        while stack:
            parent, children, outer, look, gap = stack[-1]
            if (child := next(children, None)) is None:
                stack.pop()
                self._write(_sign(parent, outer, "after"), look)
                self._end(parent.tag, gap)
                self._write(parent.tail, stack[-1][3] if stack else look)
                continue
            element = child.etree_element
            styled = len(stack) < _DEEPEST_STYLED
            style = self._styles.style_of(child) if styled else own_style(element.tag, element.attrib)
            if shift := _MATH_SHIFTS.get((parent.tag, child.index)):
                style["vertical-align"] = shift
            if self._is_left_out(element, parent, style):
                self._write(element.tail, look)
                continue
            look, gap = self._look_inside(element.tag, style, look), _gap(element.tag, style, outer)
            stack.append((element, child.iter_children(), style, look, gap))
            self._add("/" if parent.tag == "mfrac" and child.index else "")
            self._start(element, look, gap)
            self._write(_sign(element, style, "before"), look)
            self._write(in_font(element.text or "", font_of(style, element.attrib)), look)
        self._flush()

    def _look_inside(self, tag: str, style: Style, outer: Look) -> Look:
        """Struck-out cells must keep their places, so an element that is withdrawn is still walked."""
        own = look_of(tag, style)
        if Look.WITHDRAWN in {own, outer}:
            return Look.WITHDRAWN
        if tag in _BLOCKS:
            return Look.PLAIN
        if own is Look.PLAIN and self._words and not self._words[-1][-1].isspace():
            own = nudged_look(style)
        return outer if own is Look.PLAIN else own

    def _is_left_out(self, element: Element, parent: Element, style: Style) -> bool:
        if element.tag == "iframe" and element.get("srcdoc"):
            self._builder.left_out(omissions.OBJECTS)
        if element.tag in _NOT_TEXT or (element.tag == "title" and parent.tag not in {"head", "html", "body"}):
            return True
        if element.tag == "select":
            self._words.append(f" {_chosen(element)} ")
            return True
        if _is_comment(element, style):
            self._builder.left_out(omissions.COMMENTS)
            return True
        # A font size of 0 round other elements only closes the gaps between them.
        unseen = element.tag == "noscript" or (is_tiny(style.get("font-size")) and not len(element))
        if not unseen and look_of(element.tag, style) is not Look.HIDDEN:
            return False
        if any(map(str.strip, element.itertext())):
            self._builder.left_out(omissions.HIDDEN_TEXT)
        if element.tag in {"td", "th"} and style.get("display") != "none":  # An invisible cell still has a column.
            self._start(Element(element.tag, element.attrib), Look.PLAIN, "")
            self._end(element.tag, "")
        return True

    def _start(self, element: Element, look: Look, gap: str) -> None:
        if element.tag in _BLOCKS:
            self._flush()
            self._open(element)
        self._add("\n" if element.tag == "br" else gap)
        if element.tag == "input":
            self._write(f" {_entered(element)} ", look)

    def _end(self, tag: str, gap: str) -> None:
        self._add(gap)
        if self._tables and tag in {"thead", "tbody", "tfoot"}:
            self._tables[-1].end_group()
        if tag in _BLOCKS:
            self._flush()
            self._shut(tag)

    def _write(self, text: str | None, look: Look) -> None:
        if text:
            if look is Look.WITHDRAWN and text.strip():
                self._builder.left_out(omissions.WITHDRAWN)
            self._add(as_shown(text if self._preformatted else _SPACE.sub(" ", text), look))

    def _add(self, text: str) -> None:
        if text:
            self._words.append(text if text.isascii() else text.translate(SYMBOLS))

    def _open(self, element: Element) -> None:
        tag = element.tag
        if self._tables and (tag in _HEADINGS or tag in {"table", "ul", "ol"}):
            rows = self._tables[-1].rows
            if tag == "table" or len(rows) < 2 or len(rows[0]) < 2 or not rows[0][-1].is_header:
                self._give_up_row(self._tables[-1])
        if tag in _HEADINGS:
            self._level = _HEADINGS[tag]
        elif tag in {"ul", "ol"}:
            self._lists.append(None if tag == "ul" else _number(element, "start", 1))
        elif tag == "li":
            self._open_item(element)
        elif tag == "pre":
            self._preformatted += 1
        elif tag == "table":
            self._tables.append(_Table())
        elif self._tables and tag in {"tr", "td", "th"}:
            self._open_in_table(self._tables[-1], element)

    def _open_item(self, item: Element) -> None:
        self._marker = "•"
        if self._lists and self._lists[-1] is not None:
            number = _number(item, "value", self._lists[-1])
            self._marker, self._lists[-1] = f"{number}.", number + 1

    def _open_in_table(self, table: _Table, element: Element) -> None:
        if element.tag == "tr" or not table.rows:
            table.rows.append([])
        if element.tag == "tr":
            table.is_layout = False
        else:
            columns, rows = _number(element, "colspan", 1) or 1, _number(element, "rowspan", 1) or MAX_SHEET_AREA
            table.rows[-1].append(_SpanningCell(min(columns, 1_000), rows, element.tag == "th"))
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
            self._builder.table(_grid(self._tables.pop().rows))
        elif self._tables and tag in {"td", "th"}:
            self._tables[-1].in_cell = False

    def _give_up_row(self, table: _Table) -> None:
        self._builder.table(_grid(table.rows[:-1]))
        for cell in table.rows[-1] if table.rows else []:
            self._builder.paragraph("\n\n".join(cell.paragraphs))
        table.rows, table.group_start, table.is_layout = [], 0, True

    def _flush(self) -> None:
        text, self._words = _PARTING_EDGE.sub(" ", "".join(self._words)).replace(_EDGE, ""), []
        if not one_line(text):
            return
        if self._tables and (table := self._tables[-1]).in_cell and not table.is_layout and table.rows[-1]:
            table.rows[-1][-1].paragraphs.append(text)
        elif self._level is not None:
            self._builder.add(Role.HEADING, text, depth=self._level)
        elif self._marker:
            self._builder.add(Role.ITEM, text, marker=self._marker, depth=max(len(self._lists) - 1, 0))
            self._marker = ""
        else:
            self._builder.paragraph(text)


def _gap(tag: str, style: Style, outer: Style) -> str:
    """Return what stands on both sides of an element."""
    if style.get("display", "inline") not in {"inline", "inline-block", "contents"}:
        return " "
    return _EDGE if tag in {"img", "mfrac"} or stands_apart(style, outer) else ""


def _sign(element: Element, style: Style, side: str) -> str:
    """Return the sign that CSS puts before or after an element. Before a block, such as a list item, it is a bullet."""
    return style.get(side, "") if element.tag == "td" or element.tag not in _BLOCKS else ""


def _is_comment(element: Element, style: Style) -> bool:
    """Word and Google Docs save comments at the end of the page, and mark the places that they belong to."""
    if style.get("mso-element") == "comment-list" or element.get("class") == "msocomanchor":
        return True
    link = element[0][0] if element.tag == "div" and len(element) and len(element[0]) else element
    return link.get("href", "").startswith("#cmnt" if link is element else "#cmnt_ref")


def _grid(rows: list[list[_SpanningCell]]) -> list[list[Cell]]:
    """Put each cell at every place that its rowspan and colspan cover."""
    places: list[dict[int, Cell]] = [{} for _ in rows]
    width = 0
    for number, row in enumerate(rows):
        column = 0
        for source in row:
            while column in places[number]:
                column += 1
            width = max(width, column + source.columns)
            if width * len(rows) > MAX_SHEET_AREA:
                raise UnreadableFile(f"A table spreads over more than the limit of {MAX_SHEET_AREA:,} cells.")
            cell = Cell(source.paragraphs, bold=source.is_header)
            for covered in places[number : number + source.rows]:
                covered |= dict.fromkeys(range(column, column + source.columns), cell)
    return [[row.get(column, EMPTY) for column in range(width)] for row in places]


def _number(element: Element, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()[:6]
    return int(value) if value.isdecimal() else default


def _entered(control: Element) -> str:
    kind = control.get("type", "text").lower()
    if kind in {"checkbox", "radio"}:
        return tick_box("checked" in control.attrib)
    return control.get("value", "") if kind in _TYPED_INPUTS else ""


def _chosen(select: Element) -> str:
    options = list(select.iter("option"))
    chosen = [option for option in options if "selected" in option.attrib]
    return ", ".join("".join(option.itertext()) for option in chosen or options[: "multiple" not in select.attrib])

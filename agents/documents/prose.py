"""Finds the blocks of plain text and Markdown as people type them, which is seldom by CommonMark's rules."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from .marks import Look
from .markup import exact_syntax, html_elements, shield_code
from .reading import Block, Role, Syntax
from .sentences import MONTH, expects_number, is_abbreviated
from .wrapping import continues, continues_after_gap, stops_mid_sentence, wrap_width

ITEM_NUMBER = re.compile(
    rf"(?:\d{{1,3}}\\?\.(?!\s+{MONTH})|\d{{1,2}}(?:\.\d{{1,2}}){{1,3}}(?:\.|(?=\s+[A-Z][a-z]))"
    r"|\(?(?:\d{1,3}|[A-Za-z]|[ivx]{2,4})\\?\)|(?:[a-z]|[ivx]{2,4})\\?\.)\s+(?=\S)"
)

_LINE = re.compile(r"^([^\S\n]*+(?:>(?![=\d])[^\S\n]*+)*+)(.*)$", re.M)
_BULLET = re.compile(r"(?:(?:\\?[-*+]|[–—:]|o(?=\t))\s+|[•◦▪■●○‣·►➢✓☐☑\uf0b7\uf0a7]\s*)+(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"(#{1,6})\s+|(#{2,6})(?=\w)")
_BOLD_LINE = re.compile(r"\*\*[^*]{1,80}(?<![.!?])\*\*:?|__[^_]{1,80}(?<![.!?])__:?")
_SECTION = re.compile(r"\[\[?[\w .-]+\]\]?")
_UNDERLINE = re.compile(r"={3,}|-{3,}|~{4,}")
_RULE = re.compile(r"[-=_*~#+|:\\ \t]+")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|:+ \t]+")
_FENCE = re.compile(r"(```++|~~~++)[^`~]*")
_FENCED = re.compile(r"^ *+```.*\n(?:(?! *+```).*\n)*+ *+```", re.M)
_LINK_DEFINITION = re.compile(r"""\[[^\]^]+\]:\s+<?(?:[a-z]+:|[/.#])\S*(?:\s+["'(].*)?""")
_OWN_BLOCK = re.compile(r"\[\^[^\]]+\]:|</?(?:p|li|tr|h[1-6]|div|table|ul|ol|summary)[\s>]")
_COMMENT = re.compile(r"^[ \t]*+<!--(?:(?!<!--|-->).)*+-->[ \t]*$", re.M | re.S)
_LONGEST_HEADING = 100
_LOWEST_LEVEL = 7


class Line(NamedTuple):
    """A line without its indentation and quote marks."""

    start: int
    text: str
    indent: int
    quotes: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def prose_blocks(text: str, syntax: str = Syntax.NONE, start: int = 0) -> list[Block]:
    """Return the headings, paragraphs, items and rows of the text from `start` on."""
    source = text
    if syntax == Syntax.MARKDOWN and "<" in text:
        text = _without_hidden_passages(_COMMENT.sub(lambda comment: " " * len(comment[0]), text))
    scanner = _Scanner(syntax)
    for filled, run in groupby(_lines(text, start), key=lambda line: bool(line.text)):
        if filled:
            scanner.scan(list(run))
    return [
        block._replace(syntax=exact_syntax(source[block.start : block.end], block.syntax)) for block in scanner.blocks
    ]


def _without_hidden_passages(text: str) -> str:
    """Blank out hidden and struck-out HTML that runs over several lines, since a block might hold only part of it."""
    parts, done = [], 0
    for start, end, look in html_elements(shield_code(_FENCED.sub(lambda code: " " * len(code[0]), text))):
        if look in {Look.HIDDEN, Look.WITHDRAWN} and "\n" in text[start:end]:
            parts += [text[done:start], "\n\n".ljust(end - start)]
            done = end
    return "".join([*parts, text[done:]])


def _lines(text: str, start: int) -> Iterator[Line]:
    for match in _LINE.finditer(text, start):
        indent = len(match[1].expandtabs(4))
        yield Line(match.start(2), match[2].rstrip(), indent if indent > 1 else 0, match[1].count(">"))


class _Scanner:
    def __init__(self, syntax: str) -> None:
        self.blocks: list[Block] = []
        self._syntax = syntax
        self._open: Line | None = None  # the last line of a block that the next line may continue
        self._fence = ""

    def scan(self, run: list[Line]) -> None:
        """Take in the lines between two blank ones."""
        width = wrap_width([line.text for line in run])
        row_role: Role | None = None
        for position, line in enumerate(run):
            below = run[position + 1].text if position + 1 < len(run) else ""
            if self._take_code(line):
                continue
            if _RULE.fullmatch(line.text) or _LINK_DEFINITION.fullmatch(line.text):
                self._open = None
            elif row_role := _row_role(line.text, below, row_role):
                self._add_row(line, row_role)
            elif not self._take_heading(line, below, alone=len(run) == 1):
                self._add_text(line, width, after_gap=position == 0)

    def _add(self, block: Block) -> None:
        self.blocks.append(block)
        self._open = None

    def _take_code(self, line: Line) -> bool:
        fence = _FENCE.fullmatch(line.text) if self._syntax == Syntax.MARKDOWN else None
        if self._fence:
            if fence and line.text.startswith(self._fence):
                self._fence = ""
            else:
                self._add(Block(line.start, line.end, Role.PARAGRAPH, Syntax.NONE, line.indent))
            return True
        # A long row of tildes is a rule or an underline.
        if fence and not line.text.startswith("~~~~"):
            self._fence, self._open = fence[1], None
        return bool(self._fence)

    def _add_row(self, line: Line, role: Role) -> None:
        start, end = line.start + line.text.startswith("|"), line.end - line.text.endswith("|")
        self._add(Block(start, end, role, Syntax.MARKDOWN, line.indent))

    def _take_heading(self, line: Line, below: str, *, alone: bool) -> bool:
        start, end, short = line.start, line.end, len(line.text) <= _LONGEST_HEADING
        if marks := _HEADING.match(line.text):
            level, start = len(marks[1] or marks[2]), start + marks.end()
            if (bare := line.text.rstrip("#")).endswith(" "):
                end = max(start, line.start + len(bare))
        elif not short or _BULLET.match(line.text) or (self._open and not alone and self._runs_into(line)):
            return False
        elif _UNDERLINE.fullmatch(below) and not line.text.endswith("."):
            level = 1 if below.startswith("=") else 2
        elif _SECTION.fullmatch(line.text) or (_is_emphatic(line.text, alone) and not below[:1].islower()):
            level = _LOWEST_LEVEL
        else:
            return False
        self._add(Block(start, end, Role.HEADING, self._syntax, level))
        return True

    def _runs_into(self, line: Line) -> bool:
        return self._open is not None and (stops_mid_sentence(self._open.text) or line.text[0].islower())

    def _add_text(self, line: Line, width: int, *, after_gap: bool) -> None:
        bullet, number = _BULLET.match(line.text), ITEM_NUMBER.match(line.text)
        if not bullet and self._continues(line, width, after_gap=after_gap, numbered=bool(number)):
            self.blocks[-1] = self.blocks[-1]._replace(end=line.end)
        else:
            role = Role.ITEM if bullet or number else Role.PARAGRAPH
            self._add(Block(line.start + (bullet.end() if bullet else 0), line.end, role, self._syntax, line.indent))
        self._open = line

    def _continues(self, line: Line, width: int, *, after_gap: bool, numbered: bool) -> bool:
        previous = self._open
        if previous is None or previous.quotes != line.quotes or _OWN_BLOCK.match(line.text):
            return False
        if after_gap:
            return not numbered and continues_after_gap(previous.text, line.text)
        block = self.blocks[-1]
        if numbered:  # "rises from 20 to" and then "25. The board" is one wrapped sentence.
            cut_short = width > 0 and block.role != Role.ITEM and is_abbreviated(previous.text)
            return line.text[0].isdigit() and (cut_short or expects_number(previous.text))
        hanging = block.role == Role.ITEM and line.indent > block.depth and not previous.text.endswith(":")
        return hanging or continues(previous.text, line.text, width, first=previous.start <= block.start)


def _row_role(text: str, below: str, above: Role | None) -> Role | None:
    if "|" not in text:
        return None
    if above is None and _TABLE_RULE.fullmatch(below):
        return Role.COLUMNS
    if above in {Role.COLUMNS, Role.ROW}:
        return Role.ROW
    return Role.CELLS if text.startswith("|") or (text.count("|") > 1 and (above or "|" in below)) else None


def _is_emphatic(text: str, alone: bool) -> bool:
    """Whether a line is a heading by its looks: all bold, or standing alone in capitals."""
    return bool(_BOLD_LINE.fullmatch(text)) or (alone and text.isupper() and text[-1].isalpha() and len(text) > 3)

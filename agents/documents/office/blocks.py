"""Parses a rewritten document with anydoc, and builds the reading from its blocks."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import anydoc

from .. import omissions
from ..builder import ReadingBuilder
from ..grids import EMPTY, Cell
from ..marks import SYMBOLS, tick_box
from ..reading import ENCRYPTED, Reading, Role, UnreadableFile, clean

# Unicode keeps these characters for a program's own use. They carry through anydoc what it has no place for.
BOLD_CELL = "\ufdd0"
MARK = "\ufdd2"  # a footnote's mark or a picture, which is not read but keeps two numbers apart
_PLACEHOLDER = re.compile("\ufdd1([0-9]{1,9})\ufdd1")
# How Excel and PowerPoint write a control character, such as the carriage return of a line break in a cell.
_ESCAPED_CONTROL = re.compile("_x00[01][0-9A-Fa-f]_")
_LONGEST_BOLD_HEADING = 80
_BOLD_HEADING_LEVEL = 7

Step = Callable[[ReadingBuilder], None]


@dataclass
class Rewritten:
    """A document that is ready for anydoc, with what must be added to anydoc's result."""

    data: bytes = b""
    unread: list[str] = field(default_factory=list)
    stand_ins: dict[int, str] = field(default_factory=dict)  # characters that the file's encoding could not hold
    steps: list[Step] = field(default_factory=list)

    def placeholder(self, step: Step) -> str:
        """Return the text for a paragraph at whose place the step will run, to start a slide or add a document."""
        self.steps.append(step)
        return f"\ufdd1{len(self.steps) - 1}\ufdd1"

    def slide_start(self, number: int) -> str:
        return self.placeholder(lambda builder: builder.start_page(Role.SLIDE, number))


def read_rewritten(rewritten: Rewritten) -> Reading:
    try:
        document = anydoc.to_document(rewritten.data)
    except anydoc.EncryptedError as error:
        raise UnreadableFile(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise UnreadableFile("The document is too large or too deeply nested to unpack safely.") from error
    return _Blocks(rewritten).read(chain(document.blocks, *(note.blocks for note in document.notes)))


class _Blocks:
    def __init__(self, rewritten: Rewritten) -> None:
        self._builder = ReadingBuilder()
        self._builder.left_out(*rewritten.unread)
        self._characters = SYMBOLS | rewritten.stand_ins | {ord(BOLD_CELL): ""}
        self._steps = dict(enumerate(rewritten.steps))
        self._due: list[int] = []

    def read(self, blocks: Iterable[anydoc.Block]) -> Reading:
        self._write(blocks)
        for step in self._steps.values():  # Those whose placeholder was not written anywhere come last.
            step(self._builder)
        return self._builder.reading()

    def _write(self, blocks: Iterable[anydoc.Block], depth: int = 0) -> None:
        for block in blocks:
            if table := block.table:
                self._builder.table(self._grid(table))
            elif block.list:
                self._write_list(block.list, depth)
            elif block.blocks:
                self._write(block.blocks, depth)
            elif (text := self._text(block)) and (block.kind == "heading" or _is_bold_heading(block, text.strip())):
                self._builder.add(Role.HEADING, text, depth=block.level or _BOLD_HEADING_LEVEL)
            else:
                self._builder.paragraph(text)
            due, self._due = self._due, []
            for number in due:
                if step := self._steps.pop(number, None):
                    step(self._builder)

    def _write_list(self, items: anydoc.List, depth: int) -> None:
        for number, item in enumerate(items.items, items.start):
            blocks = item.blocks
            if blocks and blocks[0].kind == "paragraph":
                marker = item.marker_label or _marker(items.marker, number)
                self._builder.add(Role.ITEM, self._text(blocks[0]), marker=marker, depth=depth)
                blocks = blocks[1:]
            self._write(blocks, depth + 1)

    def _grid(self, table: anydoc.Table) -> list[list[Cell]]:
        grid: list[list[Cell]] = []
        for slots in table.grid:
            grid.append(row := [])
            for slot in slots:
                if cell := slot.cell:
                    blocks = cell.blocks
                    row.append(Cell(self._paragraphs(blocks), bold=_is_bold(blocks[0])) if blocks else EMPTY)
                else:
                    row.append(grid[slot.origin_row or 0][slot.origin_col or 0])
        return grid

    def _paragraphs(self, blocks: Iterable[anydoc.Block]) -> Iterator[str]:
        for block in blocks:
            if text := self._text(block):
                yield text
                continue
            yield from self._paragraphs(block.blocks or [])
            for item in block.list.items if block.list else []:
                yield from self._paragraphs(item.blocks)
            for row in self._grid(block.table) if block.table else []:
                yield " ".join(cell.line for cell in dict.fromkeys(row))

    def _text(self, block: anydoc.Block) -> str:
        text = _ESCAPED_CONTROL.sub("\n", block.text or "".join(map(self._inline, block.content or [])))
        if MARK in text:  # `clean` makes a control character a space between digits, and drops it elsewhere.
            text = clean(text.replace(MARK, "\x01"))
        if text.isascii():
            return text
        self._due += map(int, _PLACEHOLDER.findall(text))
        return _PLACEHOLDER.sub("", text).translate(self._characters)

    def _inline(self, inline: anydoc.Inline) -> str:
        kind = inline.kind
        if kind == "line_break":
            return "\n"
        if kind in {"note_ref", "image"}:
            return MARK
        if kind == "checkbox":
            return tick_box(bool(inline.checked))
        if (style := inline.style) and style.strike:
            self._builder.left_out(omissions.WITHDRAWN)
            return ""
        return inline.text or "".join(map(self._inline, inline.content or []))


def _marker(style: str, number: int) -> str:
    if style.endswith("alpha") and 1 <= number <= 26:
        return f"{chr(ord('a' if style == 'lower_alpha' else 'A') + number - 1)}."
    return f"{number}." if style == "decimal" else "•"


def _is_bold(block: anydoc.Block) -> bool:
    runs = [run for run in block.content or [] if _shows(run)]
    return bool(runs) and all((run.style and run.style.bold) or BOLD_CELL in (run.text or "") for run in runs)


def _shows(run: anydoc.Inline) -> bool:
    has_text = run.kind == "line_break" or (run.text or "").strip(" ") or any(map(_shows, run.content or []))
    return bool(has_text) and not (run.style and run.style.strike)


def _is_bold_heading(block: anydoc.Block, text: str) -> bool:
    return len(text) <= _LONGEST_BOLD_HEADING and not text.endswith((".", "!", "?")) and _is_bold(block)

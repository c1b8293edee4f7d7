"""Builds a Reading piece by piece, for formats such as Word and HTML that are not plain text."""

from collections.abc import Sequence

from .grids import Cell, table_rows
from .markup import exact_syntax
from .prose import prose_blocks
from .reading import CELL_SEPARATOR, PAGE_ROLES, Block, Reading, Role, check_length, clean, one_line

_STACKED = {Role.ITEM, Role.COLUMNS, Role.ROW, Role.CELLS, Role.METADATA}  # These have no blank line between them.
_DEEPEST_INDENT = 10


class ReadingBuilder:
    def __init__(self) -> None:
        self.length = 0
        self._parts: list[str] = []
        self._blocks: list[Block] = []
        self._unread: dict[str, None] = {}
        self._stacking = False
        self._page = Block(0, 0, Role.PAGE)

    def reading(self) -> Reading:
        return Reading("".join(self._parts), tuple(self._blocks), tuple(self._unread))

    def left_out(self, *sentences: str) -> None:
        """Report parts of the file that are not in the reading. Each sentence is kept once."""
        self._unread |= dict.fromkeys(sentences)

    def start_page(self, role: Role, number: int) -> None:
        """Mark what follows as being on this page or slide."""
        self._page = Block(self.length, self.length, role, depth=number)
        self._blocks.append(self._page)

    def add(self, role: Role, text: str, *, marker: str = "", depth: int = 0, syntax: str = "") -> None:
        """Add one block, on one line. The marker is a list item's bullet or number."""
        if text := one_line(clean(text)):
            prefix = f"{'  ' * min(depth, _DEEPEST_INDENT)}{one_line(clean(marker))} " if marker else ""
            start = self._append(prefix + text, stack=role in _STACKED) + len(prefix)
            self._blocks.append(Block(start, self.length, role, exact_syntax(text, syntax), depth))

    def paragraph(self, text: str) -> None:
        """Add a paragraph, which may hold line breaks and bullets that were typed by hand."""
        if text := "\n".join(map(one_line, clean(text).split("\n"))).strip():
            self.include(Reading(text, tuple(prose_blocks(text))))

    def include(self, reading: Reading) -> None:
        """Add another reading, whole. Its page numbers end with it."""
        self.left_out(*reading.unread)
        if not reading.text:
            return
        start = self._append(reading.text, stack=False)
        self._blocks += (block._replace(start=block.start + start, end=block.end + start) for block in reading.blocks)
        if any(block.role in PAGE_ROLES for block in reading.blocks):
            self.start_page(Role(self._page.role), self._page.depth)

    def table(self, grid: Sequence[Sequence[Cell]]) -> None:
        self._stacking = False
        for role, cells in table_rows(grid):
            if role is Role.PARAGRAPH:
                for cell in cells:
                    self.paragraph(cell)
            else:
                self._row(cells, role)

    def _row(self, cells: list[str], role: Role) -> None:
        while cells and not cells[-1]:
            cells.pop()
        if role is Role.ROW and any("|" in cell for cell in cells):  # Its cells could not be matched to their names.
            role = Role.CELLS
        self.add(role, CELL_SEPARATOR.join(cells), syntax=CELL_SEPARATOR)

    def _append(self, text: str, *, stack: bool) -> int:
        gap = "" if not self._parts else "\n" if stack and self._stacking else "\n\n"
        self._parts += (gap, text)
        self.length += len(gap) + len(text)
        self._stacking = stack
        check_length(self.length)
        return self.length - len(text)

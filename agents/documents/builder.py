"""Builds a Reading piece by piece, for formats such as Word and HTML that are not plain text."""

from collections.abc import Sequence

from .prose import prose_blocks
from .reading import CELL_SEPARATOR, Block, Reading, Role, check_length, clean, one_line
from .tables import header_position, row_role

Cell = Sequence[str]  # its paragraphs

_PROSE_CELL_CHARACTERS = 200
_STACKED = {Role.ITEM, Role.COLUMNS, Role.ROW, Role.CELLS, Role.METADATA}
_DEEPEST_INDENT = 10


class ReadingBuilder:
    def __init__(self) -> None:
        self.unread: list[str] = []
        self._parts: list[str] = []
        self._blocks: list[Block] = []
        self._length = 0
        self._stacking = False

    def reading(self) -> Reading:
        return Reading("".join(self._parts), tuple(self._blocks), tuple(self.unread))

    def add(self, role: Role, text: str, *, marker: str = "", depth: int = 0, syntax: str = "") -> None:
        if text := one_line(clean(text)):
            prefix = f"{'  ' * min(depth, _DEEPEST_INDENT)}{one_line(clean(marker))} " if marker else ""
            start = self._append(prefix + text, stack=role in _STACKED) + len(prefix)
            self._blocks.append(Block(start, self._length, role, syntax, depth))

    def paragraph(self, text: str) -> None:
        """Add a paragraph, which may hold line breaks and bullets that were typed by hand."""
        if text := "\n".join(map(one_line, clean(text).split("\n"))).strip():
            self.include(Reading(text, tuple(prose_blocks(text))))

    def include(self, reading: Reading) -> None:
        start = self._append(reading.text, stack=False)
        self._blocks += (block._replace(start=block.start + start, end=block.end + start) for block in reading.blocks)

    def table(self, rows: Sequence[Sequence[Cell]]) -> None:
        rows = [row for row in rows if any(map(any, row))]
        lines = [[one_line(" ".join(cell)) for cell in row] for row in rows]
        header = header_position(lines)
        self._stacking = False
        for position, (row, cells) in enumerate(zip(rows, lines, strict=True)):
            if _is_layout(row):
                for cell in row:
                    self.paragraph("\n\n".join(cell))
            else:
                self._row(cells, row_role(position, header))

    def _row(self, cells: list[str], role: Role) -> None:
        while cells and not cells[-1]:
            cells.pop()
        if role is Role.ROW and any("|" in cell for cell in cells):  # Its cells could not be matched to their names.
            role = Role.CELLS
        self.add(role, CELL_SEPARATOR.join(cells), syntax=CELL_SEPARATOR)

    def _append(self, text: str, *, stack: bool) -> int:
        gap = "" if not self._parts else "\n" if stack and self._stacking else "\n\n"
        self._parts += (gap, text)
        self._length += len(gap) + len(text)
        self._stacking = stack
        check_length(self._length)
        return self._length - len(text)


def _is_layout(row: Sequence[Cell]) -> bool:
    """Minutes and newsletters are often laid out in a table, with whole paragraphs in a cell."""
    return sum(map(any, row)) == 1 or any(sum(map(len, cell)) > _PROSE_CELL_CHARACTERS for cell in row)

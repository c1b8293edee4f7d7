"""Turns a grid of cells, which may be merged and may hold several tables, into rows that each stand on their own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from .reading import Role, one_line
from .tables import holds_value, is_names, row_roles

_PROSE_CELL_CHARACTERS = 200


class Cell:
    """A cell of a table. A merged cell is one object that stands at every place in the grid that it covers."""

    __slots__ = ("bold", "line", "paragraphs")

    def __init__(self, paragraphs: Iterable[str], *, bold: bool = False) -> None:
        self.paragraphs = list(paragraphs)
        self.line = one_line(" ".join(self.paragraphs))
        self.bold = bold


EMPTY = Cell([])
Row = Sequence[Cell]


def table_rows(grid: Sequence[Row]) -> Iterator[tuple[Role, list[str]]]:
    """Yield each row's role and the text of its cells. The role is PARAGRAPH where a table only lays out prose."""
    for part in _side_by_side(_without_spare_columns(grid)):
        yield from _rows(part)


def _rows(grid: Sequence[Row]) -> Iterator[tuple[Role, list[str]]]:
    lines = [[cell.line for cell in row] if len(_filled(row)) > 1 else _lines(row, []) for row in grid]
    roles = row_roles(lines, [all(cell.bold for cell in _filled(row)) for row in grid])
    headers = {}
    for position in [position for position, role in enumerate(roles) if role is Role.COLUMNS]:
        first, last = _header_rows(grid, position)
        roles[first : last + 1] = [Role.COLUMNS, *[None] * (last - first)]
        headers[first] = [_column_name(column) for column in zip(*grid[first : last + 1], strict=True)]
    names: list[str] = []
    for position, (row, role) in enumerate(zip(grid, roles, strict=True)):
        if role is None:
            continue
        if position in headers:
            names = headers[position]
            yield Role.COLUMNS, list(names)
        elif _is_layout(row):
            above = set(grid[position - 1]) if position else set()
            yield Role.PARAGRAPH, ["\n\n".join(cell.paragraphs) for cell in _filled(row) if cell not in above]
        else:
            yield role, _lines(row, names if role is Role.ROW else [])


def _filled(row: Row) -> list[Cell]:
    return [cell for cell in dict.fromkeys(row) if cell.line]


def _lines(row: Row, names: list[str]) -> list[str]:
    """Return the text in each column. A value that spans columns is given under each name, but a label only once."""
    lines = [cell.line for cell in row]
    for column, (left, cell) in enumerate(pairwise(row), 1):
        if cell is left and (cell is row[0] or not names or names[column] in {"", names[column - 1]}):
            lines[column] = ""
    return lines


def _is_layout(row: Row) -> bool:
    """Minutes and newsletters are often laid out in a table, with whole paragraphs in a cell."""
    cells = _filled(row)
    return len(cells) == 1 or any(len(cell.line) > _PROSE_CELL_CHARACTERS for cell in cells)


def _header_rows(grid: Sequence[Row], position: int) -> tuple[int, int]:
    """Return the first and last row of a header, which has several when "Fee" spans "Old" and "New"."""
    first = last = position
    while first and _divides(grid[first], grid[first - 1]) and _filled(grid[first - 1]) != [grid[first - 1][0]]:
        first -= 1
    while (
        last + 1 < len(grid) and _divides(grid[last + 1], grid[last]) and _is_lower_header(grid[last + 1], grid[last])
    ):
        last += 1
    return first, last


def _divides(lower: Row, upper: Row) -> bool:
    """Whether the lower row has two filled cells under one cell of the upper row."""
    pairs = zip(pairwise(upper), pairwise(lower), strict=True)
    return any(a is b and a.line and c is not d and c.line and d.line for (a, b), (c, d) in pairs)


def _is_lower_header(lower: Row, upper: Row) -> bool:
    labelled = lower[0].line and lower[0] is not upper[0] and upper[0].line and upper[0] is not upper[1]
    return not labelled and is_names([cell.line for cell in lower])


def _column_name(cells: Row) -> str:
    return " ".join(cell.line for cell in _filled(cells))


def _without_spare_columns(grid: Sequence[Row]) -> list[Row]:
    """Make the rows equally long, and drop each column that only widens the one before it."""
    width = max(map(len, grid), default=0)
    columns = list(zip(*([*row, *[EMPTY] * (width - len(row))] for row in grid), strict=True))
    kept = columns[:1]
    for left, column in pairwise(columns):
        filled = [(cell, beside) for cell, beside in zip(column, left, strict=True) if cell.line]
        if not filled or any(cell is not beside for cell, beside in filled):
            kept.append(column)
    return list(zip(*kept, strict=True))


def _side_by_side(grid: Sequence[Row]) -> list[Sequence[Row]]:
    """Divide the grid at its empty columns, if each part is a table with labels and values of its own."""
    runs = groupby(zip(*grid, strict=True), key=lambda column: any(cell.line for cell in column))
    parts = [list(columns) for filled, columns in runs if filled]
    if len(parts) < 2 or not all(not _has_values(part[0]) and any(map(_has_values, part[1:])) for part in parts):
        return [grid]
    return [list(zip(*part, strict=True)) for part in parts]


def _has_values(column: Row) -> bool:
    cells = _filled(column)
    return sum(holds_value(cell.line) for cell in cells) * 3 >= len(cells)

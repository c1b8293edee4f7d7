"""Splits CSV text into rows and cells, finds a table's header, and puts a row into words for the model."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, repeat

from .english import word_set
from .markup import plain_text
from .reading import CELL_SEPARATOR, Block, Role, Syntax, one_line

# In order of preference: commas also occur inside the numbers and sentences of other files.
_DELIMITERS = "\t;|,"
# A cell whose quotes do not close where it ends is taken literally, so that one stray quote cannot swallow the file.
_CELL = {d: rf' *+"((?:[^"]|"")*+)" *+(?=[{d}\n]|\Z)|([^{d}\n]*+)' for d in _DELIMITERS}
_CELLS = {d: re.compile(rf"[{d}](?:{cell})") for d, cell in _CELL.items()}
_ROWS = {d: re.compile(rf"^(?=.)(?>{cell})(?:[{d}](?>{cell}))*+", re.M) for d, cell in _CELL.items()}
_SEPARATOR_LINE = re.compile(r'"?sep=([\t;|,])"?[\t;|,]*\n', re.I)
_NO_ROW = re.compile(r"\s*+|```\w*+\s*+")  # blank, or the fence round a table copied from a chat
_UNESCAPED_PIPE = re.compile(r"(?<!\\)\|")
_FIGURE = re.compile(r"(?!(?:19|20)\d\d(?:[-/]\d\d)?$)\W*+\d[\W\d]*")  # Years are also column names.
_YEAR = re.compile(r"(?:19|20)\d\d")
_VALUE = re.compile(r"\W*+\d")
_NOT_NAMES = word_set("n/a na tbc tba tbd poa free closed none nil yes - – —")  # These stand in for a value.
_STRAY_DELIMITER = re.compile(r"[\t;|,](?! )")
_DECIMAL_COMMA = re.compile(r"(?<![\d,])\d++(?:,\d{3}(?!\d))*+(?:,\d\d?)?(?![\d,])")
_SAMPLE_ROWS = 40
_LONGEST_COLUMN_NAME = 60


def cells_of(row: str, syntax: str) -> list[str]:
    if syntax in {Syntax.MARKDOWN, Syntax.MARKDOWN_WITH_HTML}:
        return [plain_text(cell, syntax) for cell in _UNESCAPED_PIPE.split(row)]
    if syntax == CELL_SEPARATOR:
        return [cell.strip() for cell in row.split("|")]
    return [one_line(cell) for cell in _cells_as_written(row, syntax)]


def numbered_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells of each row of CSV text, with their line breaks, and the number that a spreadsheet gives it."""
    delimiter, declared = likeliest_delimiter(text), _SEPARATOR_LINE.match(text)
    number, end = 1, declared.end() if declared else 0
    for row in _rows(text, delimiter):
        number, end = number + text.count("\n", end, row.start()), row.end()
        yield number, _cells_as_written(row[0], delimiter)


def _cells_as_written(row: str, delimiter: str) -> list[str]:
    return [quoted.replace('""', '"') or bare for quoted, bare in _CELLS[delimiter].findall(delimiter + row)]


def describe_row(cells: Sequence[str], columns: Sequence[str]) -> str:
    named = zip(chain(columns, repeat("")), cells, strict=False)
    return "; ".join(f"{name.rstrip(':')}: {cell}" if name else cell for name, cell in named if cell)


def header_position(rows: Sequence[Sequence[str]]) -> int | None:
    """Return the index of the row that names the columns: the first full row, unless it holds values and not names."""
    sample = rows[:_SAMPLE_ROWS]
    filled = [[cell for cell in row if cell] for row in sample]
    width = max(map(len, filled), default=0)
    position = next((number for number, row in enumerate(filled) if len(row) >= max(2, width * 0.6)), None)
    if position is None or any(len(c) > _LONGEST_COLUMN_NAME or _FIGURE.fullmatch(c) for c in filled[position]):
        return None
    if width == 2:  # Often a form, with its labels down the side.
        below = filled[position + 1 :]
        figures = sum(_has_digit(row) for row in below)
        return position if not _has_digit(filled[position]) and figures > len(below) * 0.75 else None
    return position


def row_roles(rows: Sequence[Sequence[str]], bold: Sequence[bool] = ()) -> list[Role | None]:
    """Return the role of each row, or None for a blank one. A sheet may hold several tables, one below the other."""
    bold = bold or [False] * len(rows)
    filled = [position for position, row in enumerate(rows) if any(row)]
    wide = [position for position in filled if sum(map(bool, rows[position])) > 1]
    starts, table = [0], wide[:1]
    for above, position, below in zip(wide, wide[1:], wide[2:], strict=False):
        apart, stands_out = position > above + 1, bold[position] and not (bold[above] or bold[below])
        if (apart or stands_out) and is_names(rows[position]):
            earlier = [rows[number] for number in table[:_SAMPLE_ROWS]]
            if (apart and stands_out) or _opens_table(rows[position], rows[below], earlier, apart=apart):
                starts.append(above + 1)
                table = []
        table.append(position)
    roles: list[Role | None] = [None] * len(rows)
    for start, end in pairwise([*starts, len(rows)]):
        positions = filled[bisect_left(filled, start) : bisect_left(filled, end)]
        if start:
            header: int | None = wide[bisect_left(wide, start)]
        else:
            found = header_position([rows[position] for position in positions[:_SAMPLE_ROWS]])
            header = None if found is None else positions[found]
        for position in positions:
            unnamed = header is None or position < header
            roles[position] = Role.CELLS if unnamed else Role.COLUMNS if position == header else Role.ROW
    return roles


def holds_value(cell: str) -> bool:
    """Whether the cell starts with an amount, a date or another number."""
    return bool(_VALUE.match(cell))


def is_names(row: Sequence[str]) -> bool:
    """Whether the cells could all be names of columns. Years can, if they follow each other."""
    cells = [cell for cell in row if cell]
    years = sorted({int(cell[:4]) for cell in cells if _YEAR.match(cell) and not _FIGURE.fullmatch(cell)})
    if len(years) > 1 and all(later - earlier == 1 for earlier, later in pairwise(years)):
        cells = [cell for cell in cells if not _YEAR.match(cell)]
    return not any(holds_value(c) or len(c) > _LONGEST_COLUMN_NAME or c.lower() in _NOT_NAMES for c in cells)


def _opens_table(names: Sequence[str], below: Sequence[str], earlier: Sequence[Sequence[str]], *, apart: bool) -> bool:
    """Whether a row of words is the header of a new table, and not one more row of the table before it."""
    header, *body = earlier
    for column, name in enumerate(names):
        cells = [row[column] for row in body or earlier if column < len(row) and row[column]]
        over_value = column < len(below) and holds_value(below[column])
        if name and cells and sum(map(holds_value, cells)) > len(cells) / 2:
            return True  # A word where the table has numbers.
        if name and apart and body and over_value and not any(map(holds_value, cells)):
            return True  # Numbers start in a column that had none.
    return (
        apart and is_names(header) and bool(body) and sum(a == b != "" for a, b in zip(names, header, strict=False)) > 0
    )


def likeliest_delimiter(text: str) -> str:
    if declared := _SEPARATOR_LINE.match(text):
        return declared[1]
    regularity = {delimiter: _regularity(text, delimiter)[0] for delimiter in _DELIMITERS}
    best = max(regularity.values())
    regular = [delimiter for delimiter in _DELIMITERS if best and regularity[delimiter] >= best * 0.9]
    return max(regular, key=lambda delimiter: _tidiness(text, delimiter), default=",")


def is_delimited(text: str) -> bool:
    """Whether text with no telling name is a table. Prose has a space after its commas and no such regularity."""
    delimiter = likeliest_delimiter(text)
    share, width = _regularity(text, delimiter)
    first, *rest = text[:4_000].strip().split("\n")
    return share >= 0.9 and width >= 3 and len(rest) >= 2 and delimiter != "|" and f"{delimiter} " not in first


def delimited_blocks(text: str) -> Iterator[Block]:
    delimiter = likeliest_delimiter(text)
    spans: list[tuple[int, int]] = []
    rows: list[list[str]] = []
    for row in _rows(text, delimiter):
        if spans and row.start() > spans[-1][1] + 1:  # A blank line may part two tables.
            spans.append((row.start(), row.start()))
            rows.append([])
        spans.append(row.span())
        rows.append(cells_of(row[0], delimiter))
    return (Block(*span, role, delimiter) for span, role in zip(spans, row_roles(rows), strict=True) if role)


def _rows(text: str, delimiter: str) -> Iterator[re.Match[str]]:
    declared = _SEPARATOR_LINE.match(text)
    rows = _ROWS[delimiter].finditer(text, declared.end() if declared else 0)
    return (row for row in rows if not _NO_ROW.fullmatch(row[0]))


def _sample(text: str, delimiter: str) -> list[list[str]]:
    return [cells_of(row[0], delimiter) for row in islice(_rows(text[:100_000], delimiter), _SAMPLE_ROWS)]


def _regularity(text: str, delimiter: str) -> tuple[float, int]:
    """The share of rows that have the usual number of cells, and that number."""
    rows = _sample(text, delimiter)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    return count / max(len(rows), 1), width


def _tidiness(text: str, delimiter: str) -> float:
    """The share of cells that hold no other delimiter, except as a number or a sentence does."""
    cells = [cell for row in _sample(text, delimiter) if len(row) > 1 for cell in row]
    untidy = (cell for cell in cells if _STRAY_DELIMITER.search(_DECIMAL_COMMA.sub("", cell.replace(delimiter, ""))))
    return 1 - sum(1 for _ in untidy) / len(cells)


def _has_digit(cells: Sequence[str]) -> bool:
    return any(map(str.isdigit, "".join(cells)))

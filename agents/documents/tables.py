"""Splits CSV text into rows and cells, finds a table's header, and puts a row into words for the model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat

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
_SAMPLE_ROWS = 40
_LONGEST_COLUMN_NAME = 60


def cells_of(row: str, syntax: str) -> list[str]:
    if syntax == Syntax.MARKDOWN:
        return [plain_text(cell, syntax) for cell in _UNESCAPED_PIPE.split(row)]
    if syntax == CELL_SEPARATOR:
        return [cell.strip() for cell in row.split("|")]
    return [one_line(quoted.replace('""', '"') or bare) for quoted, bare in _CELLS[syntax].findall(syntax + row)]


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


def row_role(position: int, header: int | None) -> Role:
    if header is None or position < header:
        return Role.CELLS
    return Role.COLUMNS if position == header else Role.ROW


def likeliest_delimiter(text: str) -> str:
    if declared := _SEPARATOR_LINE.match(text):
        return declared[1]
    regularity = {delimiter: _regularity(text, delimiter)[0] for delimiter in _DELIMITERS}
    best = max(regularity.values())
    return next(d for d in _DELIMITERS if regularity[d] >= best * 0.9) if best else ","


def is_delimited(text: str) -> bool:
    """Whether text with no telling name is a table. Prose has a space after its commas and no such regularity."""
    delimiter = likeliest_delimiter(text)
    share, width = _regularity(text, delimiter)
    first, *rest = text[:4_000].strip().split("\n")
    return share >= 0.9 and width >= 3 and len(rest) >= 2 and delimiter != "|" and f"{delimiter} " not in first


def delimited_blocks(text: str) -> Iterator[Block]:
    delimiter = likeliest_delimiter(text)
    header = header_position(_sample(text, delimiter))
    for position, row in enumerate(_rows(text, delimiter)):
        yield Block(*row.span(), row_role(position, header), delimiter)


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


def _has_digit(cells: Sequence[str]) -> bool:
    return any(map(str.isdigit, "".join(cells)))

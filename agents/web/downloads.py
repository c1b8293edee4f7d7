"""Downloads that are streamed, and in which people's text stays text when a spreadsheet opens them."""

import csv
import io
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Sequence
from decimal import Decimal

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

Row = Sequence[object]

FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
# Without it, Excel reads UTF-8 in the machine's legacy code page.
BYTE_ORDER_MARK = "\ufeff"


def cell(value: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers stay numbers."""
    if isinstance(value, str) and (value.lstrip().startswith(FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))):
        return f"'{value}"
    return f"{value.normalize():f}" if isinstance(value, Decimal) else value


def csv_text(rows: Iterable[Row]) -> str:
    """Returns rows as CSV. Text is always quoted, so that a spreadsheet that splits at semicolons keeps it whole."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(cell, row) for row in rows)
    return text.getvalue()


def csv_download(
    filename: str, header: Row, rows: Iterable[Row] | AsyncIterable[Iterable[Row]]
) -> StreamingHttpResponse:
    """Streams a CSV file from rows in memory, or from batches of rows that are fetched while the download runs."""

    async def pieces() -> AsyncIterator[str]:
        yield BYTE_ORDER_MARK + csv_text([header])
        if isinstance(rows, AsyncIterable):
            async for batch in rows:
                yield csv_text(batch)
        else:
            yield csv_text(rows)

    return download(filename, "text/csv; charset=utf-8", pieces())


def download(filename: str, content_type: str, pieces: AsyncIterator[str]) -> StreamingHttpResponse:
    """Streams text as a file. The pieces are async because Django, under ASGI, reads a plain iterator whole."""
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    encoded = (piece.encode(errors="replace") async for piece in pieces)
    return StreamingHttpResponse(encoded, content_type=content_type, headers={"Content-Disposition": disposition})

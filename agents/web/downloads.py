"""
Every file that Meshsite hands out is sent from here, which puts it on the event log first.

Large files are streamed, and in a CSV file people's text stays text when a spreadsheet opens it.
"""

import csv
import io
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Sequence
from decimal import Decimal

from django.db import transaction
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from agents.models import Agent, Event

Row = Sequence[object]

DOWNLOADED = "downloaded a file"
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
    request: HttpRequest,
    filename: str,
    header: Row,
    rows: Iterable[Row] | AsyncIterable[Iterable[Row]],
    *,
    what: str,
    agents: Iterable[Agent],
) -> StreamingHttpResponse:
    """Streams a CSV file from rows in memory, or from batches of rows that are fetched while the download runs."""

    async def pieces() -> AsyncIterator[str]:
        yield BYTE_ORDER_MARK + csv_text([header])
        if isinstance(rows, AsyncIterable):
            async for batch in rows:
                yield csv_text(batch)
        else:
            yield csv_text(rows)

    return download(request, filename, "text/csv; charset=utf-8", pieces(), what=f"{what}, as CSV", agents=agents)


def download(
    request: HttpRequest,
    filename: str,
    content_type: str,
    pieces: AsyncIterator[str] | AsyncIterator[bytes],
    *,
    what: str,
    agents: Iterable[Agent],
) -> StreamingHttpResponse:
    """Streams a file. The pieces are async because Django, under ASGI, reads a plain iterator whole."""
    log_download(request, what, agents)
    encoded = (piece.encode(errors="replace") if isinstance(piece, str) else piece async for piece in pieces)
    return StreamingHttpResponse(encoded, content_type=content_type, headers=_saved_as(filename))


def whole_download(
    request: HttpRequest, filename: str, content_type: str, content: str | bytes, *, what: str, agents: Iterable[Agent]
) -> HttpResponse:
    """Sends a file that is already in memory."""
    log_download(request, what, agents)
    return HttpResponse(content, content_type=content_type, headers=_saved_as(filename))


@transaction.atomic
def log_download(request: HttpRequest | None, what: str, agents: Iterable[Agent] = ()) -> None:
    """
    Logs that a file is handed out, or is written by a command if there is no request.

    `what` describes it in our own words and ids, never by a name or a search that someone typed. Each of the `agents`
    whose records it may hold gets an event, so that their auditors see it.
    """
    detail = f"{what}, through the API" if request and request.path_info.startswith("/api/") else what
    concerned: list[Agent | None] = [*agents] or [None]
    for agent in concerned:
        Event.log(request.user if request else None, DOWNLOADED, detail, agent=agent)


def _saved_as(filename: str) -> dict[str, str | None]:
    return {"Content-Disposition": content_disposition_header(as_attachment=True, filename=filename)}

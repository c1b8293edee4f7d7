"""Shows a document as it was read, at a statement or a cell. An operator can add its sentences to the table."""

import re
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents.finders.models import RunDocument, RunFile, RunStatement
from agents.finders.table.rows import statements_in_table
from agents.runs.viewers import Viewer, viewer_of

CHARACTERS_AROUND_A_QUOTE = 30_000


@dataclass(frozen=True)
class Piece:
    """A stretch of the text, cut round the `marked` words. It is a statement if it has a `number`."""

    before: str
    marked: str
    after: str
    number: int = 0
    in_table: bool = False


@require_safe
@never_cache
def document(request: HttpRequest, number: int, **which: Any) -> HttpResponse:
    viewer = viewer_of(request.user, **which)
    file = get_object_or_404(viewer.run.files, number=number)
    context: dict[str, Any] = {"file": file}
    if read := RunDocument.objects.filter(file=file).first():
        wanted, text = request.GET.get("statement", ""), read.text
        quote = file.statements.filter(number=int(wanted[:9])).first() if wanted.isdecimal() else None
        start, end = _marked(request.GET.get("cell", ""), quote, len(text))
        # The text is cut short, so that the page of a long document stays light.
        reach = len(text) if "whole" in request.GET else CHARACTERS_AROUND_A_QUOTE
        first, last = max(0, start - reach), min(len(text), end + reach)
        context |= {"document": read, "quote": quote, "start": start, "end": end, "cut": last - first < len(text)}
        context["pieces"] = _pieces(viewer, file, text, shown=(first, last), marked=(start, end))
    template = "finders/document_text.html" if "HX-Request" in request.headers else "finders/document.html"
    return viewer.render(request, template, context)


def _marked(cell: str, quote: RunStatement | None, length: int) -> tuple[int, int]:
    """Returns the place of the cell that the address names, as in "120-125", or else of the statement."""
    if (place := re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", cell)) and int(place[1]) < int(place[2]) <= length:
        return int(place[1]), int(place[2])
    return (quote.start, quote.end) if quote else (0, 0)


def _pieces(
    viewer: Viewer, file: RunFile, text: str, *, shown: tuple[int, int], marked: tuple[int, int]
) -> list[Piece]:
    def piece(start: int, end: int, **statement: Any) -> Piece:
        first, last = (min(max(edge, start), end) for edge in marked)
        return Piece(text[start:first], text[first:last], text[last:end], **statement)

    pieces, done = [], shown[0]
    if viewer.may_operate:
        in_table = set(statements_in_table(viewer.run).filter(file=file).values_list("number", flat=True))
        within = file.statements.filter(start__gte=shown[0], end__lte=shown[1])
        for number, start, end in within.values_list("number", "start", "end"):
            pieces += [piece(done, start), piece(start, end, number=number, in_table=number in in_table)]
            done = end
    return [*pieces, piece(done, shown[1])]

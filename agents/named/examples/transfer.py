"""Reads an uploaded file of examples, and writes examples out as a file, for both the pages and the API."""

from collections.abc import AsyncIterator

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from agents.documents import MAX_FILE_BYTES
from agents.documents.kinds import OLE_SIGNATURE, ZIP_SIGNATURE
from agents.documents.sheets import Sheet, read_sheets
from agents.finders.reading_process import LARGE_BYTES, ReadingProcess
from agents.named.examples.files import STATE
from agents.named.models import Example, NamedDecision
from agents.web.downloads import Row, csv_download
from decisions.database import in_db_thread

BATCH = 2000


def bytes_of(upload: "UploadedFile[bytes]") -> bytes:
    """Returns an upload's contents, or just enough of a large one to show that it is past the limit."""
    upload.seek(0)
    return bytes(upload.read(MAX_FILE_BYTES + 1))


def sheets_in(data: bytes) -> list[Sheet]:
    """Raises UnreadableFile. A workbook or a large file is read in another process, which has limits of its own."""
    is_small_text = len(data) <= LARGE_BYTES and not data.startswith((ZIP_SIGNATURE, OLE_SIGNATURE))
    if is_small_text or len(data) > MAX_FILE_BYTES:
        return read_sheets(data)
    process = ReadingProcess()
    try:
        return process.call(read_sheets, data)
    finally:
        process.stop()


def export(request: HttpRequest, decision: NamedDecision, examples: QuerySet[Example]) -> StreamingHttpResponse:
    """Streams examples as a CSV file that can be imported again, oldest first."""
    labelled = {name for labels in examples.order_by().values_list("labels", flat=True).distinct() for name in labels}
    questions = list(dict.fromkeys([*decision.current.questions, *sorted(labelled)]))

    async def batches() -> AsyncIterator[list[Row]]:
        last = 0
        while batch := await in_db_thread(_batch_after)(examples, last):
            yield [[each.text, *(each.labels.get(name, "") for name in questions)] for each in batch]
            last = batch[-1].pk

    header = ["text" if STATE in questions else STATE, *questions]
    what = f"Examples of {decision} ({examples.count():,})"
    return csv_download(request, f"{decision.name}-examples.csv", header, batches(), what=what, agents=[decision.agent])


def _batch_after(examples: QuerySet[Example], last: int) -> list[Example]:
    return list(examples.filter(pk__gt=last).order_by("pk")[:BATCH])

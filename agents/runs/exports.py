"""The downloads of any run: its answer, and its whole record, which is streamed since it may not fit in memory."""

import json
from collections.abc import AsyncIterator, Iterable
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from agents.runs.models import Run
from agents.web.downloads import Row, csv_download, download
from decisions.database import in_db_thread
from decisions.models import Call


def answer_download(request: HttpRequest, run: Run, header: Row, lines: Iterable[Row]) -> StreamingHttpResponse:
    what = f"The answer of run {run.pk}"
    return csv_download(request, f"run-{run.pk}-answer.csv", header, lines, what=what, agents=[run.agent])


def record_download(
    request: HttpRequest, run: Run, head: dict[str, Any], lists: dict[str, AsyncIterator[str]]
) -> StreamingHttpResponse:
    """Gives one object: the keys of `head`, then the kind's own `lists`, then the run's turns and calls."""
    lists = lists | {
        "turns": rows_as_json(run.turns.all(), "number done record", batch=20),
        "calls": rows_as_json(
            Call.objects.filter(cause_kind=run.cause.kind, cause_id=run.cause.id),
            "outcome error_kind provider requested_model served_model latency_ms input_tokens cost answers "
            "request_sha256 response_sha256 created_at",
        ),
    }

    async def pieces() -> AsyncIterator[str]:
        yield _json(head).removesuffix("}")
        for name, rows in lists.items():
            yield f',\n"{name}": ['
            async for piece in rows:
                yield piece
            yield "]"
        yield "}\n"

    what = f"The whole record of run {run.pk}, with its text"
    return download(request, f"run-{run.pk}.json", "application/json", pieces(), what=what, agents=[run.agent])


async def rows_as_json(rows: QuerySet[Any], fields: str, *, batch: int = 1000) -> AsyncIterator[str]:
    """Yields the inside of a JSON list of these fields of the rows, a batch at a time."""

    def fetch(after: int) -> list[dict[str, Any]]:
        return list(rows.filter(pk__gt=after).order_by("pk").values("id", *fields.split())[:batch])

    last = 0
    while fetched := await in_db_thread(fetch)(last):
        yield ("," if last else "") + "\n" + ",\n".join(map(_json, fetched))
        last = fetched[-1]["id"]


def _json(value: object) -> str:
    return json.dumps(value, cls=DjangoJSONEncoder, ensure_ascii=False)

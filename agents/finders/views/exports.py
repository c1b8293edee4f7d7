"""Downloads of a run: its answer as CSV, and its whole record as JSON."""

import json
from collections.abc import AsyncIterator
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import F, QuerySet
from django.http import StreamingHttpResponse
from django.views.decorators.http import require_safe

from agents.access import SignedInRequest
from agents.finders.forms import ResultForm
from agents.finders.results import run_object
from agents.runs.viewers import run_for
from agents.web.downloads import csv_download, download
from decisions.database import in_db_thread
from decisions.models import Call


@require_safe
def answer_csv(request: SignedInRequest, run_id: int) -> StreamingHttpResponse:
    run = run_for(request.user, run_id)
    header = ["file", "line", "start", "end", "probability", "text", "heading", *run.goal.conditions_in_words]
    header += ["page", "slide", "finder"]
    rows = [
        [
            one.file.name,
            one.line,
            one.start,
            one.end,
            one.probability,
            one.text,
            one.heading,
            *one.conditions,
            *[None] * (len(run.goal.asked_conditions) - len(one.conditions)),
            one.page,
            one.slide,
            run.finder_name,
        ]
        for one in ResultForm(run, request.GET).statements()
    ]
    return csv_download(f"run-{run.pk}-answer.csv", header, rows)


@require_safe
def record_json(request: SignedInRequest, run_id: int) -> StreamingHttpResponse:
    """Streams the record list by list, since a large run's documents and statements may not fit in memory."""
    run = run_for(request.user, run_id)
    shown = ResultForm(run, request.GET)
    head = {
        "run": run_object(run, shown.statements()),
        "shown": {"threshold": shown.chosen_threshold, "order": shown.chosen_order},
        "search": run.search_fields(),
        "folder": run.folder_name,
        "at": run.created_at,
    }
    files = run.files.annotate(sha256=F("blob"), text=F("document__text"), unread=F("document__unread"))
    statements = run.statements.annotate(file_name=F("file__name"), call=F("verdict__call"))
    calls = Call.objects.filter(cause_kind=run.cause.kind, cause_id=run.cause.id)
    lists = {
        "files": _rows(files, "number name byte_count sha256 kind state refusal unread text", batch=20),
        "statements": _rows(
            statements, "number file_name text start end line page slide probability conditions screened call"
        ),
        "turns": _rows(run.turns.all(), "number done record", batch=20),
        "calls": _rows(
            calls,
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

    return download(f"run-{run.pk}.json", "application/json", pieces())


async def _rows(rows: QuerySet[Any], fields: str, *, batch: int = 1000) -> AsyncIterator[str]:
    def fetch(after: int) -> list[dict[str, Any]]:
        return list(rows.filter(pk__gt=after).order_by("pk").values("id", *fields.split())[:batch])

    last = 0
    while fetched := await in_db_thread(fetch)(last):
        yield ("," if last else "") + "\n" + ",\n".join(map(_json, fetched))
        last = fetched[-1]["id"]


def _json(value: object) -> str:
    return json.dumps(value, cls=DjangoJSONEncoder, ensure_ascii=False)

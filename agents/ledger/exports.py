"""Exports the filtered list of calls as a file. Of a body it holds only the names of questions and options."""

import json
from collections import defaultdict
from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from agents.ledger.listing import Position, between
from agents.ledger.names import is_by_position, read_names
from agents.web import downloads
from decisions.database import in_db_thread
from decisions.models import Call, Verdict

BATCH = 500
COLUMNS = (
    *("id", "created_at", "agent", "purpose", "cause_kind", "cause_id", "outcome", "error_kind", "error"),
    *("native", "provider", "payer", "requested_model", "served_model", "request_id"),
    *("latency_ms", "input_tokens", "output_tokens", "passes", "cost"),
    *("request_sha256", "response_sha256", "pruned_at", "answers"),
)
VERDICT_COLUMNS = ("question", "choice", "probability", "threshold", "accepted", "shadow", "screened", "followed")

Record = dict[str, Any]


def as_csv(calls: QuerySet[Call], by: User) -> StreamingHttpResponse:
    rows = ([[_flat(value) for value in record.values()] for record in batch] async for batch in _batches(calls, by))
    return downloads.csv_download("decision-calls.csv", [*COLUMNS, "verdicts"], rows)


def as_json_lines(calls: QuerySet[Call], by: User) -> StreamingHttpResponse:
    batches = _batches(calls, by)
    pieces = ("".join(f"{json.dumps(record, default=_plain)}\n" for record in batch) async for batch in batches)
    return downloads.download("decision-calls.jsonl", "application/jsonl", pieces)


FORMATS = {"csv": as_csv, "jsonl": as_json_lines}


async def _batches(calls: QuerySet[Call], by: User) -> AsyncIterator[list[Record]]:
    """Yields the calls, newest first. Each batch is its own query, so a slow download holds no transaction open."""
    last = None
    while batch := await in_db_thread(_batch)(calls, last, by):
        yield batch
        last = Position(batch[-1]["created_at"], batch[-1]["id"])


def _batch(calls: QuerySet[Call], older_than: Position | None, by: User) -> list[Record]:
    fields = ["agent__slug" if column == "agent" else column for column in COLUMNS]
    rows = between(calls, None, older_than).order_by("-created_at", "-pk").values_list(*fields)[:BATCH]
    records = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
    unnamed = {record["id"]: record for record in records if is_by_position(record["answers"])}
    for pk, names in read_names(unnamed, by=by, through="an export", longest=None).items():
        unnamed[pk]["answers"] = [names.restore(answer) for answer in unnamed[pk]["answers"]]
    verdicts = defaultdict(list)
    for verdict in Verdict.objects.filter(call__in=[each["id"] for each in records]).values("call", *VERDICT_COLUMNS):
        verdicts[verdict.pop("call")].append(verdict)
    return [record | {"verdicts": verdicts[record["id"]]} for record in records]


def _flat(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value


def _plain(value: Any) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value.isoformat())

"""Exports the filtered list of calls as a file. Of a body it holds only the reference and the questions' names."""

import json
from collections import defaultdict
from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from agents.access import SignedInRequest
from agents.ledger.bodies import read_references
from agents.ledger.listing import Selection
from agents.ledger.names import is_by_position, named_verdict, read_names, versions_by_id
from agents.models import Agent
from agents.web import downloads
from agents.web.paging import Position, between
from decisions.database import in_db_thread
from decisions.models import Call, Verdict
from decisions.names import Names

BATCH = 500
COLUMNS = (
    *("id", "created_at", "agent", "purpose", "cause_kind", "cause_id", "outcome", "error_kind", "error"),
    *("native", "provider", "payer", "requested_model", "served_model", "request_id"),
    *("latency_ms", "input_tokens", "output_tokens", "passes", "cost"),
    *("request_sha256", "response_sha256", "pruned_at", "answers"),
)
# These follow the call's own columns.
FURTHER_COLUMNS = ("verdicts", "version", "shortened", "reference", "erased_at")
VERDICT_COLUMNS = ("question", "choice", "probability", "threshold", "accepted", "shadow", "screened", "followed")

Record = dict[str, Any]


def as_csv(request: SignedInRequest, selection: Selection) -> StreamingHttpResponse:
    batches = _batches(selection.calls(), request.user)
    rows = ([[_flat(value) for value in record.values()] for record in batch] async for batch in batches)
    header, agents = [*COLUMNS, *FURTHER_COLUMNS], Agent.objects.filter(pk__in=selection.agent_ids)
    return downloads.csv_download(request, "decision-calls.csv", header, rows, what=_in_words(selection), agents=agents)


def as_json_lines(request: SignedInRequest, selection: Selection) -> StreamingHttpResponse:
    batches = _batches(selection.calls(), request.user)
    pieces = ("".join(f"{json.dumps(record, default=_plain)}\n" for record in batch) async for batch in batches)
    what, agents = f"{_in_words(selection)}, as JSON Lines", Agent.objects.filter(pk__in=selection.agent_ids)
    return downloads.download(request, "decision-calls.jsonl", "application/jsonl", pieces, what=what, agents=agents)


FORMATS = {"csv": as_csv, "jsonl": as_json_lines}


def _in_words(selection: Selection) -> str:
    """Describes an export for the event log. Of the filters it gives only the days, since the rest are typed."""
    filtered = selection.purpose or selection.outcome or selection.model or not selection.by_kind_alone
    return f"{'Filtered' if filtered else 'All'} calls{selection.days_in_words}"


async def _batches(calls: QuerySet[Call], by: User) -> AsyncIterator[list[Record]]:
    """Yields the calls, newest first. Each batch is its own query, so a slow download holds no transaction open."""
    last = None
    while batch := await in_db_thread(_batch)(calls, last, by):
        yield batch
        last = Position(batch[-1]["created_at"], batch[-1]["id"])


def _batch(calls: QuerySet[Call], older_than: Position | None, by: User) -> list[Record]:
    fields = {column: "agent__slug" if column == "agent" else column for column in COLUMNS}
    newest = between(calls, None, older_than).order_by("-created_at", "-pk")[:BATCH]
    rows = {row["id"]: row for row in newest.values(*fields.values(), "version_id", "shortened", "erased_at")}
    unnamed = {pk for pk, row in rows.items() if is_by_position(row["answers"])}
    names = defaultdict(Names, read_names(unnamed, by=by, through="an export", longest=None))
    numbers = {pk: version.number for pk, version in versions_by_id(row["version_id"] for row in rows.values()).items()}
    references = read_references(rows, by=by, through="an export")
    verdicts = defaultdict(list)
    for verdict in Verdict.objects.filter(call__in=rows):
        named = named_verdict(verdict, names[verdict.call_id])
        verdicts[verdict.call_id].append({column: getattr(named, column) for column in VERDICT_COLUMNS})
    return [
        {column: row[field] for column, field in fields.items()}
        | {
            "answers": [names[pk].restore(answer) for answer in row["answers"]] if pk in unnamed else row["answers"],
            "verdicts": verdicts[pk],
            "version": numbers.get(row["version_id"]),
            "shortened": row["shortened"],
            "reference": references.get(pk),
            "erased_at": row["erased_at"],
        }
        for pk, row in rows.items()
    ]


def _flat(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value


def _plain(value: Any) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value.isoformat())

import csv
import io
import json
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync

from agents.ledger import exports
from agents.models import Agent
from agents.web.downloads import csv_text
from tests.agents.ledger.calls import LEDGER, judge, row
from tests.support.cast import signed_in


@async_to_sync
async def pieces_of(response):
    return [piece async for piece in response.streaming_content]


def test_an_export_streams_the_filtered_list_in_batches(agent, auditor, monkeypatch):
    monkeypatch.setattr(exports, "BATCH", 2)
    first = row(agent, cost=Decimal("0.000017"))
    judge(first)
    calls = [first, *(row(agent, created_at=first.created_at) for _ in range(4))]
    row(agent, purpose="api")
    row(Agent.objects.create(slug="private", name="Private"))

    pieces = pieces_of(signed_in(auditor).get(f"{LEDGER}export.jsonl?purpose=finder"))
    records = [json.loads(line) for line in b"".join(pieces).splitlines()]
    assert len(pieces) == 3
    assert [record["id"] for record in records] == [call.pk for call in reversed(calls)]
    assert (records[0]["cost"], records[-1]["cost"], records[-1]["agent"]) == (None, 0.000017, agent.slug)
    assert records[-1]["verdicts"][0]["followed"] == "replied"


def test_a_providers_text_stays_text_in_the_csv(agent, auditor):
    row(agent, served_model='=HYPERLINK("x")', request_id='é,"1"')
    content = b"".join(pieces_of(signed_in(auditor).get(f"{LEDGER}export.csv")))
    (record,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (record["served_model"], record["request_id"], record["cost"]) == ('\'=HYPERLINK("x")', 'é,"1"', "")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "\r1", "＝1"])
def test_text_that_a_spreadsheet_would_run_is_guarded_and_numbers_are_not(text):
    assert csv_text([[text, -1, "a;=1"]]) == f'"\'{text}",-1,"a;=1"\r\n'

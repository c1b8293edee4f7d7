"""Pages and the export of an event log of 1,000,000 events, for an administrator and for one agent's auditor."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from statistics import median
from urllib.parse import urlencode

import httpx

from tests.benchmarks.rig import AGENT, megabytes, ms, report, rig
from tests.benchmarks.wire import Target

COUNT = 1_000_000
ROUNDS = 9
# Nine in ten are one person's readings on one agent. The other agent has one in 10,000.
EVENTS = """
    INSERT INTO agents_event (created_at, username, agent_id, action, detail)
    SELECT now() - interval '366 days' + interval '365 days' * n / %(count)s::int,
        CASE WHEN n %% 10 = 0 THEN 'person' || n %% 997 ELSE 'operator0' END,
        CASE WHEN n %% 10000 = 0 THEN other.id WHEN n %% 20 = 0 THEN NULL ELSE chief.id END,
        CASE WHEN n %% 10 = 0 THEN 'action ' || n / 10 %% 41 ELSE 'read a call''s bodies' END,
        'Call ' || n || ', through the API'
    FROM (SELECT id FROM agents_agent WHERE slug = %(agent)s) AS chief,
        (SELECT min(id) AS id FROM agents_agent WHERE slug <> %(agent)s) AS other, generate_series(1, %(count)s::int) n
"""


def main():
    with rig() as site:
        site.database.execute(EVENTS, {"agent": AGENT, "count": COUNT})
        site.database.execute("VACUUM ANALYZE agents_event")
        site.database.execute("UPDATE auth_user SET is_superuser = true")
        pages(site, "An administrator")
        export(site)
        site.database.execute("UPDATE auth_user SET is_superuser = false")
        site.database.execute(
            "DELETE FROM agents_membership USING agents_agent a WHERE a.id = agent_id AND a.slug = %s", [AGENT]
        )
        pages(site, "An operator of the quiet agent")


def pages(site, who):
    now = datetime.now(UTC)
    filters = [
        {},
        {"action": "action 7"},
        {"username": "person5"},
        {"agent": "assistant"},
        {"since": (now - timedelta(days=360)).date(), "until": (now - timedelta(days=300)).date()},
        {"username": "operator0", "action": "action 7"},
        {"agent": "assistant", "action": "read a call's bodies"},
        {"agent": "assistant", "username": "operator0"},
    ]
    deep = f"{(now - timedelta(days=330)).timestamp() * 1e6:.0f}-1"
    for name, path, headers, cursor, expect in [
        ("API", "/api/events", site.bearer, "cursor", b"next_cursor"),
        ("site", "/settings/events/", site.cookies[0], "before", b"<h2>Event log"),
    ]:
        queries = [*filters, *(query | {cursor: deep} for query in filters)]
        targets = [Target(f"{site.web.url}{path}?{urlencode(one)}", headers=headers, expect=expect) for one in queries]
        seconds = [median(asyncio.run(target.seconds_for(ROUNDS))) for target in targets]
        report(f"{who}, {name}, {len(queries)} pages", f"{ms(min(seconds))} to {ms(max(seconds))}")


def export(site):
    started, lines, memory = time.monotonic(), 0, [megabytes(site.web.pid)]
    address = f"{site.web.url}/settings/events/export.csv"
    with httpx.stream("GET", address, headers=site.cookies[0], trust_env=False, timeout=60) as response:
        for piece in response.iter_bytes():
            lines += piece.count(b"\n")
            memory.append(megabytes(site.web.pid))
    assert lines > COUNT
    report("Exporting them all", f"{time.monotonic() - started:.1f} s; memory grew by {max(memory) - memory[0]:.1f} MB")

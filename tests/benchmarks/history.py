"""Made-up calls, by default a year of them, written straight into the ledger."""

from datetime import UTC, datetime, timedelta

from tests.benchmarks.rig import AGENT

# Nine calls in ten are one agent's. One in 20 failed, and one in 100 went to a model of its own.
CALLS = """
    INSERT INTO decisions_call (
        agent_id, purpose, cause_kind, native, provider, payer, requested_model, served_model, request_id, outcome,
        error_kind, error, answers, latency_ms, input_tokens, cost, reserved, request_sha256, response_sha256,
        created_at, abandoned_after
    )
    SELECT
        CASE WHEN n %% 10 = 7 THEN other.id ELSE chief.id END,
        (ARRAY['finder', 'engagement', 'playground'])[n %% 3 + 1], '', true, 'TypeSafe', 'The installation',
        'jev-latest', CASE WHEN n %% 100 = 1 THEN 'jev-rare' ELSE 'jev-1.14' END, 'old_' || n,
        CASE WHEN n %% 20 = 0 THEN 'failed' ELSE 'answered' END, CASE WHEN n %% 20 = 0 THEN 'timeout' ELSE '' END, '',
        '[{"id": "next", "type": "choice", "choice": "reply", "probabilities": [["reply", 0.8], ["ignore", 0.2]]}]',
        90, 400, 0.00002, 0, encode(sha256(repeat(md5('old_' || n), 40)::bytea), 'hex'),
        encode(sha256(repeat(md5('old_' || n), 10)::bytea), 'hex'), moment, moment
    FROM (SELECT id FROM agents_agent WHERE slug = %(agent)s) AS chief,
        (SELECT min(id) AS id FROM agents_agent WHERE slug <> %(agent)s) AS other,
        generate_series(1, %(count)s::int) AS n,
        LATERAL (SELECT %(since)s + (%(until)s - %(since)s) * n / %(count)s::int AS moment) AS at
"""
BODIES = """
    INSERT INTO decisions_callbody (call_id, request, response)
    SELECT id, repeat(md5(request_id), 40)::bytea, repeat(md5(request_id), 10)::bytea FROM decisions_call
    WHERE id > %s
"""
QUEUE = "INSERT INTO decisions_unsealed (lane, kind, row_id) SELECT 1, 'call', id FROM decisions_call WHERE id > %s"


def fill_ledger(site, count, *, bodies=False, since=None, until=None):
    """Adds calls. With `bodies` they are whole, and are queued for sealing as an upgrade queues them."""
    now = datetime.now(UTC)
    period = {"since": since or now - timedelta(days=367), "until": until or now - timedelta(days=2)}
    last = site.value("SELECT coalesce(max(id), 0) FROM decisions_call")
    with site.database.transaction():
        site.database.execute("SET LOCAL session_replication_role = replica")
        site.database.execute(CALLS, {"agent": AGENT, "count": count, **period})
        for statement in (BODIES, QUEUE) if bodies else ():
            site.database.execute(statement, [last])
        site.database.execute("SELECT totals_recount()")
    # What autovacuum would have done over the year.
    site.database.execute("VACUUM ANALYZE decisions_call, decisions_callbody, decisions_calltotal, decisions_unsealed")

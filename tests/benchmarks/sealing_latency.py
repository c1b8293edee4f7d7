"""
What sealing adds to the gateway's latency, on a ledger that already holds `--calls` sealed calls.

A machine's speed drifts by far more than sealing costs, even from one second to the next. So one client calls two web
processes in turn, on one database, and the triggers that guard and queue rows fire for only one of them. The two swap
parts after each round, since no two processes are equally quick.

A worker seals the calls of both, and would slow both alike. So all the calls with sealing on are compared with only
those with it off that were made well away from any seal. That also charges sealing with the worker's other jobs that
come round with it.
"""

import asyncio
import math
import time
from statistics import geometric_mean, mean, median, stdev
from typing import NamedTuple

from psycopg.conninfo import make_conninfo

from tests.benchmarks.history import fill_ledger
from tests.benchmarks.rig import AGENT, asking, ms, report, rig, spread

PAIRS_OF_ROUNDS, ROUND_SECONDS, WARM_UP_SECONDS, CALLS_IN_A_BATCH = 20, 9, 1, 20
AWAY_SECONDS = 0.5
TARGET = 0.05
# PostgreSQL fires an ordinary trigger in an ordinary session, and a "replica" trigger in a session of this kind.
AS_A_REPLICA = "-c session_replication_role=replica"
TRIGGERS = "SELECT tgrelid::regclass::text, tgname, tgname LIKE 'sealing%' FROM pg_trigger"
# Maintenance would otherwise verify the whole ledger during some rounds and not others.
VERIFIED_JUST_NOW = """
    INSERT INTO sealing_verification (started_at, finished_at, last_seal, rows, problem_count, problems)
    VALUES (now() - interval '1 hour', now(), 0, 0, 0, '[]')
"""
QUEUE_THE_REST = """
    INSERT INTO decisions_unsealed (kind, row_id)
    SELECT 'call', id FROM (SELECT id FROM decisions_call ORDER BY id DESC LIMIT %s) AS latest
    WHERE NOT EXISTS (SELECT FROM decisions_unsealed WHERE lane = 0 AND kind = 'call' AND row_id = latest.id)
    AND NOT EXISTS (SELECT FROM sealing_entry WHERE kind = 'call' AND row_id = latest.id)
"""
SEALED_AT = "SELECT extract(epoch FROM time::timestamptz)::float8 FROM sealing_seal WHERE kind = 'rows'"


class Timed(NamedTuple):
    seconds: float
    at: float


def main(calls=1_000_000):
    with rig() as site:
        fill_ledger(site, calls, bodies=True)
        site.installation.command("ledger", "checkpoint")
        for statement in (VERIFIED_JUST_NOW, "VACUUM ANALYZE", "CHECKPOINT"):
            site.database.execute(statement)
        worker, first, second = site.start_worker(), site.gateway(), replica_gateway(site)
        rounds = []
        for on, off in [(first, second), (second, first)] * PAIRS_OF_ROUNDS:
            fire_sealing_triggers(site, "REPLICA" if on is second else "")
            asyncio.run(call_in_turn(site, on, off, WARM_UP_SECONDS))
            rounds.append(asyncio.run(call_in_turn(site, on, off, ROUND_SECONDS)))
        worker.wait_until(lambda: not site.value("SELECT count(*) FROM decisions_unsealed"))
        site.check_recorded(made := first.answered + second.answered)
        assert site.value("SELECT count(*) FROM sealing_entry WHERE kind = 'call'") == calls + made
        compare(rounds, [at for (at,) in site.database.execute(SEALED_AT)])


def replica_gateway(site):
    info = site.database.info
    url = make_conninfo(info.dsn, password=info.password, options=AS_A_REPLICA)
    return asking(f"{site.installation.web(env={'DATABASE_URL': url}).url}/api/agents/{AGENT}", site.bearer)


def fire_sealing_triggers(site, sessions):
    """Every other trigger fires for both kinds of session."""
    for table, name, seals in site.database.execute(TRIGGERS).fetchall():
        site.database.execute(f'ALTER TABLE {table} ENABLE {sessions if seals else "ALWAYS"} TRIGGER "{name}"')


async def call_in_turn(site, on, off, seconds):
    """Returns the calls to each gateway. Between batches it queues those that no trigger did, which must be half."""
    sealed, unsealed, end = [], [], time.monotonic() + seconds
    async with on.connection() as call_on, off.connection() as call_off:
        while time.monotonic() < end:
            for _ in range(CALLS_IN_A_BATCH // 2):
                sealed.append(Timed(await call_on(), time.time()))
                unsealed.append(Timed(await call_off(), time.time()))
            assert site.database.execute(QUEUE_THE_REST, [CALLS_IN_A_BATCH]).rowcount == CALLS_IN_A_BATCH // 2
    return sealed, unsealed


def compare(rounds, seals):
    def is_away(call):
        return all(abs(call.at - seal) > AWAY_SECONDS for seal in seals)

    on = [[call.seconds for call in sealed] for sealed, _ in rounds]
    off = [[call.seconds for call in unsealed if is_away(call)] for _, unsealed in rounds]
    for name, of_rounds in (("Sealing off, away from seals", off), ("Sealing on", on)):
        times = [seconds for each in of_rounds for seconds in each]
        report(f"{name}, {len(times):,} calls", f"{spread(times)}, mean {ms(mean(times))}")
    for name, measure in (("Median", median), ("Mean", mean)):
        ratios = [measure(one) / measure(other) for one, other in zip(on, off, strict=True)]
        changes = [geometric_mean(pair) - 1 for pair in zip(ratios[::2], ratios[1::2], strict=True)]
        change, error = mean(changes), stdev(changes) / math.sqrt(len(changes))
        figure = f"{change:+.1%}, with a standard error of {error:.1%}"
        report(f"{name} latency", figure, f"two standard errors under {TARGET:.0%}", change + 2 * error <= TARGET)

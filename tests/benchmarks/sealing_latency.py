"""
The gateway's latency with sealing on and off, on a ledger that already holds `--calls` sealed calls.

A worker runs throughout. "Off" disables the triggers that guard and queue rows, so it finds nothing to seal. The
two take turns, and each round is longer than the time between seals, so rounds with sealing on pay for their own.
"""

import asyncio
import math
import time
from statistics import mean, median, stdev

from tests.benchmarks.history import fill_ledger
from tests.benchmarks.rig import ms, report, rig, spread

PAIRS, ROUND_SECONDS, WARM_UP_SECONDS = 16, 6, 0.3
TRIGGERS = "SELECT tgrelid::regclass::text, tgname FROM pg_trigger WHERE tgname LIKE 'sealing%'"
# Maintenance would otherwise verify the whole ledger during some rounds and not others.
VERIFIED_JUST_NOW = """
    INSERT INTO sealing_verification (started_at, finished_at, last_seal, rows, problem_count, problems)
    VALUES (now() - interval '1 hour', now(), 0, 0, 0, '[]')
"""
SEALED_CALLS = "SELECT count(*) FROM sealing_entry WHERE kind = 'call'"


def main(calls=1_000_000):
    with rig() as site:
        fill_ledger(site, calls, bodies=True)
        site.installation.command("ledger", "checkpoint")
        for statement in (VERIFIED_JUST_NOW, "VACUUM ANALYZE", "CHECKPOINT"):
            site.database.execute(statement)
        worker, gateway = site.start_worker(), site.gateway()
        rounds, sealed = {True: [], False: []}, calls
        for pair in range(PAIRS):
            for on in (True, False) if pair % 2 else (False, True):
                switch(site, on)
                before = gateway.answered
                calls_for(gateway, WARM_UP_SECONDS)
                rounds[on].append(calls_for(gateway, ROUND_SECONDS))
                sealed += (gateway.answered - before) * on
                worker.wait_until(lambda: not site.value("SELECT count(*) FROM decisions_unsealed"))
        site.check_recorded(gateway.answered)
        assert site.value(SEALED_CALLS) == sealed

        for on, name in ((False, "Sealing off"), (True, "Sealing on")):
            times = [seconds for each in rounds[on] for seconds in each]
            report(f"{name}, {len(times):,} calls", f"{spread(times)}, mean {ms(mean(times))}")
        for name, measure in (("Median", median), ("Mean", mean)):
            changes = [measure(on) / measure(off) - 1 for on, off in zip(rounds[True], rounds[False], strict=True)]
            figure = f"{mean(changes):+.1%}, with a standard error of {stdev(changes) / math.sqrt(PAIRS):.1%}"
            report(f"{name} latency, over {PAIRS} pairs of rounds", figure, "at most 5%", mean(changes) <= 0.05)


def switch(site, on):
    for table, trigger in site.database.execute(TRIGGERS).fetchall():
        site.database.execute(f"ALTER TABLE {table} {'ENABLE' if on else 'DISABLE'} TRIGGER {trigger}")


def calls_for(gateway, seconds):
    end = time.monotonic() + seconds
    return asyncio.run(gateway.seconds_for(math.inf, until=lambda: time.monotonic() >= end))

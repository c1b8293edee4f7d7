"""The worker prunes 100,000 expired bodies while four clients keep calling."""

import asyncio
import math
import time

from tests.benchmarks.history import fill_ledger
from tests.benchmarks.rig import megabytes, report, rig, spread

BODIES = 100_000
CLIENTS = 4
FLAT_MEGABYTES = 10
PATIENCE_SECONDS = 900


def main():
    with rig() as site:
        fill_ledger(site, BODIES, bodies=True)
        site.installation.command("ledger", "checkpoint")
        worker, gateway = site.start_worker(), site.gateway()
        before = asyncio.run(calls_during(gateway, asyncio.sleep(3)))
        site.database.execute("UPDATE decisions_decisionsettings SET body_retention_days = 1")
        # The job comes round once a minute.
        worker.wait_until(lambda: oldest_kept(site) > 1)
        started, memory = time.monotonic(), []
        during = asyncio.run(calls_during(gateway, gauge(site, worker, memory)))
        seconds = time.monotonic() - started
        site.check_recorded(gateway.answered)
        assert site.value("SELECT count(*) FROM decisions_callbody") == gateway.answered
        report("Calls before", spread(before))
        figure = f"{seconds:.1f} s, during which {len(during):,} calls were answered, {spread(during)}"
        report(f"Pruning {BODIES:,} bodies", figure, "no call fails", bool(during))
        figure = f"{memory[0]:.1f} MB after the first batch, at most {max(memory):.1f} MB"
        report(
            "The worker's memory",
            figure,
            f"flat, within {FLAT_MEGABYTES} MB",
            max(memory) - memory[0] <= FLAT_MEGABYTES,
        )


def oldest_kept(site):
    """The old calls are numbered from 1, in order of time."""
    return site.value("SELECT min(call_id) FROM decisions_callbody")


async def calls_during(gateway, work):
    work = asyncio.ensure_future(work)
    clients = await asyncio.gather(*(gateway.seconds_for(math.inf, until=work.done) for _ in range(CLIENTS)))
    await work
    return [seconds for client in clients for seconds in client]


async def gauge(site, worker, memory):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while await asyncio.to_thread(oldest_kept, site) <= BODIES:
            memory.append(megabytes(worker.pid))
            await asyncio.sleep(0.1)

"""
One agent's calls while `--connections` clients flood another, each asking again as soon as it is answered.

The provider answers at once, so all of the time is Meshsite's. The flood has a process of its own.
"""

import asyncio
import multiprocessing
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from tests.benchmarks.rig import asking, report, rig, spread
from tests.benchmarks.wire import connected, read_message

ROUNDS, CALLS_IN_A_ROUND, PAUSE_SECONDS = 3, 40, 0.05
FLOOD_SECONDS = 12


def main(connections=200):
    with rig() as site, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        other = asking(f"{site.web.url}/api/agents/assistant", site.bearer)
        asyncio.run(other.seconds_for(20))
        quiet, flooded, statuses = [], [], Counter()
        for _ in range(ROUNDS):
            quiet += calls_to(other, until=lambda: False)
            before = site.provider_calls()
            flooding = apart.submit(flood, site.gateway(), connections)
            site.web.wait_until(lambda: site.provider_calls() > before + connections or flooding.done())  # noqa: B023
            flooded += calls_to(other, until=flooding.done)
            statuses += flooding.result()
        site.check_recorded(other.answered + statuses["200"])
        assert statuses.keys() <= {"200", "429"}, statuses
        rate = statuses["200"] / ROUNDS / FLOOD_SECONDS
        report(f"The flood of {connections}", f"about {rate:.0f} answered a second, {statuses['429']:,} refused in all")
        report(f"The other agent, quiet, {len(quiet)} calls", spread(quiet))
        report(f"The other agent, in the flood, {len(flooded)} calls", spread(flooded))
        ratio = median(flooded) / median(quiet)
        report("Its median", f"{ratio:.2f} times as long", "at most 5", ratio <= 5)


def calls_to(target, *, until):
    """The times of calls that are made now and then, leaving out one that ends after `until`."""
    times = []
    while len(times) < CALLS_IN_A_ROUND:
        time.sleep(PAUSE_SECONDS)
        (seconds,) = asyncio.run(target.seconds_for(1))
        if until():
            break
        times.append(seconds)
    return times


def flood(target, connections):
    statuses, end = Counter(), time.monotonic() + FLOOD_SECONDS

    async def client():
        async with connected(target.url) as (reader, writer):
            while time.monotonic() < end:
                writer.write(target.request)
                (_, status, *_), _ = await read_message(reader)
                statuses[status] += 1

    async def all_of_them():
        await asyncio.gather(*(client() for _ in range(connections)))

    asyncio.run(all_of_them())
    return statuses

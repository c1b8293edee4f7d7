"""
A capped call and the usage page, on a ledger of `--calls` calls and on one of a hundredth as many.

Half of the calls were made today, and the rest over the 29 days before. The two installations take turns.
"""

import asyncio
from datetime import UTC, datetime, timedelta
from statistics import median

from tests.benchmarks.history import fill_ledger
from tests.benchmarks.rig import AGENT, ms, report, rig
from tests.benchmarks.wire import Target

ROUNDS, IN_A_ROUND = 15, 4


def main(calls=1_000_000):
    sizes = calls // 100, calls
    with rig() as small, rig() as large:
        for site, size in zip((small, large), sizes, strict=True):
            prepare(site, size)
        for (name, few), (_, many) in zip(requests_to(small), requests_to(large), strict=True):
            rounds = [
                [median(asyncio.run(each.seconds_for(IN_A_ROUND))) for each in (few, many)] for _ in range(ROUNDS)
            ]
            short, long = map(median, zip(*rounds, strict=True))
            figure = f"{ms(short)} at {sizes[0]:,}, {ms(long)} at {sizes[1]:,}, {long / short:.2f} times as long"
            report(name, figure, "at most 2", long <= 2 * short)
        for site in (small, large):
            site.check_recorded(ROUNDS * IN_A_ROUND)
            # The cap counts the made-up calls: one that they alone have spent refuses the next.
            site.database.execute("UPDATE agents_agent SET daily_spend_cap = %s", [sizes[site is large] * 0.000008])
            asked = {"state": "Hello", "questions": {"greets": {"type": "noul", "instructions": "Is it a greeting?"}}}
            assert site.api.post("/v1/systemone", json=asked).status_code == 402


def prepare(site, size):
    now = datetime.now(UTC)
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    fill_ledger(site, size // 2, since=midnight - timedelta(days=29), until=midnight)
    fill_ledger(site, size // 2, since=midnight, until=now)
    site.database.execute("UPDATE decisions_decisionsettings SET self_hosted_price = 0.042")
    site.database.execute("UPDATE agents_agent SET daily_spend_cap = 1000 WHERE slug = %s", [AGENT])


def requests_to(site):
    usage = f"{site.web.url}/admin/decisions/call/usage/"
    total = site.value("SELECT count(*) FROM decisions_call")
    yield "The usage page", Target(usage, headers=site.cookies[0], expect=f"<dd>{total:,}</dd>".encode())
    filtered = f"{usage}?agent={AGENT}&purpose=finder&outcome=failed&model=jev-1.14"
    yield "The usage page, filtered", Target(filtered, headers=site.cookies[0], expect=b"Decision calls")
    yield "A capped call", site.gateway()

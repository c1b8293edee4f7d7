"""A scrape of /metrics and a check for alerts, on a year's ledger of 10,000 calls and then of 1,000,000."""

import time
from statistics import median

from tests.benchmarks.history import fill_ledger
from tests.benchmarks.rig import cpu_seconds, ms, report, rig

ROUNDS = 9
RECENT = 5000
# The latest calls become the last hour's, each with a verdict.
LATELY = f"""
    SET LOCAL session_replication_role = replica;
    CREATE TEMPORARY TABLE lately ON COMMIT DROP AS SELECT id FROM decisions_call ORDER BY id DESC LIMIT {RECENT};
    UPDATE decisions_call SET created_at = now() WHERE id IN (TABLE lately);
    INSERT INTO decisions_verdict
        (call_id, question, choice, probability, threshold, accepted, shadow, screened, followed)
    SELECT id, 'next', 'reply', 0.8, 0.5, true, false, false, 'replied' FROM lately;
    SELECT totals_recount();
"""
CHECK = f"""
import statistics, timeit
from agents.monitoring.alerts import check
print(statistics.median(timeit.repeat(check, number=1, repeat={ROUNDS})))
"""


def main():
    with rig() as site:
        site.database.execute("UPDATE auth_user SET is_superuser = true")
        for added, total in ((10_000, 10_000), (990_000, 1_000_000)):
            fill_ledger(site, added)
            with site.database.transaction():
                site.database.execute(LATELY)
            site.database.execute("VACUUM ANALYZE decisions_calltotal, decisions_verdict")
            scrape(site)
            before = cpu_seconds(site.web.pid) + site.database_cpu_seconds()
            seconds = median(scrape(site) for _ in range(ROUNDS))
            cpu = (cpu_seconds(site.web.pid) + site.database_cpu_seconds() - before) / ROUNDS
            report(f"A scrape at {total:,} calls", f"{ms(seconds)}, and {ms(cpu)} of CPU")
            report(f"A check for alerts at {total:,} calls", ms(float(site.shell(CHECK))))


def scrape(site):
    began = time.perf_counter()
    assert "meshsite_under_threshold_ratio{" in site.api.get(f"{site.web.url}/metrics").text
    return time.perf_counter() - began

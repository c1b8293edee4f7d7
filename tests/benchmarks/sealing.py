"""Seals a million calls with their bodies as an upgrade would, and verifies them: first a tenth, and then all."""

import os
import statistics
import subprocess
import sys
import threading
import time

from tests.benchmarks.history import fill_ledger
from tests.benchmarks.rig import cpu_seconds, ms, report, rig

FLAT_MEGABYTES = 10
FIND_UNSEALED = "SELECT kind, row_id FROM decisions_unsealed WHERE lane = 0 ORDER BY kind, row_id LIMIT 1000"


def main(calls=1_000_000):
    with rig() as site:
        peaks, added = [], 0
        for total in (calls // 10, calls):
            fill_ledger(site, total - added, bodies=True)
            report(f"Sealing {total - added:,} calls", run(site, "checkpoint")[0])
            site.database.execute("VACUUM ANALYZE")
            figure, peak, said = run(site, "verify")
            assert f"Checked {site.value('SELECT count(*) FROM sealing_entry'):,} rows" in said, said
            assert site.value("SELECT count(*) FROM sealing_entry WHERE kind = 'call'") == total
            report(f"Verifying {total:,} calls", figure)
            peaks, added = [*peaks, peak], total
        growth = peaks[1] - peaks[0]
        flat = f"flat, within {FLAT_MEGABYTES} MB"
        report("Verifying ten times as many takes", f"{growth:+.1f} MB", flat, growth <= FLAT_MEGABYTES)
        stored = site.value("SELECT pg_total_relation_size('sealing_seal') + pg_total_relation_size('sealing_entry')")
        report("Seals and their index", f"{stored / calls:.0f} bytes a call")
        report("Looking for unsealed rows", ms(median_seconds(lambda: site.row(FIND_UNSEALED))))
        report("A call's check, through the API", ms(median_seconds(lambda: read_call(site, calls // 2))))

        site.database.execute(
            f"SET LOCAL session_replication_role = replica; UPDATE decisions_call SET cost = 0 WHERE id = {calls // 2}"
        )
        assert read_call(site, calls // 2)["seal"]["problems"] == [
            f"call {calls // 2} was changed after it was sealed."
        ]


def read_call(site, id):
    return site.api.get(f"/decision-calls/{id}").raise_for_status().json()


def median_seconds(work):
    times = []
    for _ in range(21):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def run(site, action):
    """Runs a `ledger` command. Returns its times and peak memory in words, that peak in MB, and what it printed."""
    command, started = [sys.executable, "-m", "meshsite", "ledger", action], time.monotonic()
    backends, ended = {}, threading.Event()

    def watch_the_database():
        while not ended.wait(0.25):
            for (pid,) in site.database.execute("SELECT pid FROM pg_stat_activity WHERE application_name = 'ledger'"):
                backends[pid] = max(backends.get(pid, 0), cpu_seconds(pid))

    watcher = threading.Thread(target=watch_the_database)
    watcher.start()
    env = site.installation.env | {"PGAPPNAME": "ledger"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    ended.set()
    watcher.join()
    assert status == 0, said[-2000:]
    peak = usage.ru_maxrss / 1024
    cpu = f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU and {sum(backends.values()):.1f} s in PostgreSQL"
    return f"{time.monotonic() - started:.1f} s, {cpu}, at most {peak:.1f} MB", peak, said

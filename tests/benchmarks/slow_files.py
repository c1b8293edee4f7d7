"""What files that are hard to read cost a small run beside them, and the worker's memory once they are cancelled."""

import io
import time
import zipfile
from statistics import median

from tests.benchmarks.rig import memory_of, report, rig

SLOW_FILES = ["<!--" * 250_000, "价格将于七月一日起上调" * 14_546, *[". " * 2_000_000] * 6]
SMALL_FOLDER = {f"{number}.txt": "The fee rises on 1 July. Lunch was good." for number in range(8)}
ROUNDS = 5
ACTIVE = "SELECT count(*) FROM finders_run WHERE status IN ('queued', 'running') AND id = ANY(%s)"


def main():
    with rig() as site:
        worker = site.start_worker()
        seconds_for_a_small_run(site)
        before = memory_of(worker.pid) // 2**20
        alone, at_their_start, beside, peak = [], [], [], 0
        for _ in range(ROUNDS):
            alone.append(seconds_for_a_small_run(site))
            slow = [start(site, {"slow.txt": text}) for text in SLOW_FILES]
            at_their_start.append(seconds_for_a_small_run(site))
            assert site.value(ACTIVE, slow) >= 6
            beside.append(seconds_for_a_small_run(site))
            peak = max(peak, memory_of(worker.pid) // 2**20)
            for run in slow:
                site.api.post(f"/runs/{run}/cancel")
            time.sleep(5)
        ratio, after = median(beside) / median(alone), memory_of(worker.pid) // 2**20
        figure = f"{median(alone):.2f} s alone, {median(beside):.2f} s beside {len(SLOW_FILES)} slow files"
        report("A small run", f"{figure}: {ratio:.2f} times", "at most twice", ratio <= 2)
        report("One that starts together with them", f"{median(at_their_start) / median(alone):.2f} times")
        report("The worker and its children", f"{before} MB before, {peak} MB beside them, {after} MB after a cancel")


def start(site, files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return site.api.post("/runs/upload", files={"file": ("a.zip", packed.getvalue())}).raise_for_status().json()["id"]


def seconds_for_a_small_run(site):
    started, run = time.monotonic(), start(site, SMALL_FOLDER)
    while site.value(ACTIVE, [run]):
        time.sleep(0.02)
    assert site.value("SELECT status FROM finders_run WHERE id = %s", run) == "finished"
    return time.monotonic() - started

"""The worker searches a ledger of 200,000 calls for a name that 2,000 of them hold, and then erases it."""

import json
import time

import httpx

from tests.benchmarks.history import fill_ledger
from tests.benchmarks.rig import BODY, cpu_seconds, megabytes, report, rig

CALLS, ONE_IN = 200_000, 100
FLAT_MEGABYTES = 20
NAME = "Zoë Quillfeather"
RESPONSE = json.dumps({"model": "jev-1.14", "answers": {"urgent": {"type": "noul", "noul": 0.25}}, "id": "a" * 32})
# Every other request has a character outside ASCII, which takes the slower path.
BODIES = """
    INSERT INTO decisions_callbody (call_id, request, response)
    SELECT id, convert_to(replace(%(request)s, 'March', CASE
        WHEN id %% %(one_in)s = 0 THEN %(name)s WHEN id %% 2 = 0 THEN '£' || id ELSE id::text END), 'UTF8'),
        convert_to(%(response)s, 'UTF8')
    FROM decisions_call
"""


def main():
    with rig() as site:
        fill_ledger(site, CALLS)
        site.database.execute(BODIES, {"request": BODY.decode(), "response": RESPONSE, "name": NAME, "one_in": ONE_IN})
        # Sealing the made-up calls is not what is measured.
        site.database.execute("DELETE FROM decisions_unsealed; UPDATE auth_user SET is_superuser = true")
        size = site.value("SELECT sum(length(request) + length(response)) FROM decisions_callbody") / 2**20
        worker = site.start_worker()
        with httpx.Client(base_url=f"{site.web.url}/api", headers=site.bearer, trust_env=False, timeout=120) as api:
            search = f"/erasures/{api.post('/erasures', json={'text': NAME}).raise_for_status().json()['id']}"
            ended, figure, memory = watch(api, search, worker)
            assert [place["ticked"] for place in ended["places"]] == [CALLS // ONE_IN]
            report(f"Searching {CALLS:,} calls with {size:.0f} MB of bodies", figure)
            api.post(f"{search}/erase", json={}).raise_for_status()
            ended, figure, later = watch(api, search, worker)
            assert (ended["stage"], ended["receipt"]["calls"]) == ("erased", CALLS // ONE_IN)
            report(f"Erasing {CALLS // ONE_IN:,} of them, and searching again", figure)
        most = max(memory + later)
        figure = f"{memory[0]:.1f} MB after the first step, at most {most:.1f} MB"
        report("The worker's memory", figure, f"flat, within {FLAT_MEGABYTES} MB", most - memory[0] <= FLAT_MEGABYTES)


def watch(api, search, worker):
    """Waits for the worker. Returns the search, the time taken, and the worker's memory from its first step on."""
    started, processor, memory = time.monotonic(), cpu_seconds(worker.pid), []
    while (now := api.get(search).json())["status"] in ("queued", "running"):
        memory += [megabytes(worker.pid)] * bool(now["done"])
        time.sleep(0.5)
    assert now["status"] == "finished", now["error"]
    used = cpu_seconds(worker.pid) - processor
    return now, f"{time.monotonic() - started:.1f} s, with {used:.1f} s of the worker's processor time", memory

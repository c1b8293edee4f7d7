"""The demo under `serve` on the built-in model: the installation's memory, and small calls made beside the run."""

import time
from itertools import count
from statistics import median

import httpx

from tests.benchmarks.rig import AGENT, memory_of, report
from tests.support.builtin import LARGE_MODEL
from tests.support.installation import Installation

MOST_BYTES, MOST_SECONDS = 2.5e9, 4


def small_call_seconds(api, number):
    """The number keeps the question out of the model's cache."""
    question = {"type": "noul", "instructions": "Is it about billing?"}
    body = {"state": f"I was charged twice for invoice {number}.", "questions": {"billing": question}}
    return api.post("/v1/systemone", json=body).raise_for_status().elapsed.total_seconds()


def main():
    with Installation(env={"MESHSITE_MODEL": LARGE_MODEL}) as installation:
        installation.command("modelserver", "--prepare")
        site = installation.serve()
        site.wait_for_output("is ready")
        installation.command("createsuperuser", "--noinput", "--username", "ada", "--email", "ada@example.org")
        bearer = {"Authorization": f"Bearer {installation.command('token', 'ada').stdout.strip()}"}
        memory, seconds = [], []
        with httpx.Client(base_url=f"{site.url}/api/agents/{AGENT}", headers=bearer, trust_env=False) as api:
            run = api.post("/runs").raise_for_status().json()
            numbers = count()
            while run["status"] in ("queued", "running"):
                seconds.append(small_call_seconds(api, next(numbers)))
                memory.append(memory_of(site.pid) + memory_of(installation.postgres_pid()))
                time.sleep(0.5)
                run = api.get(f"/runs/{run['id']}").json()
        assert run["status"] == "finished"
        report("Peak memory", f"{max(memory) / 1e9:.2f} GB", "under 2.5 GB", max(memory) < MOST_BYTES)
        report("Of which the model server", f"{memory_of(installation.child('modelserver')) / 1e9:.2f} GB")
        times = f"median {median(seconds):.2f} s, slowest {max(seconds):.2f} s"
        report(f"{len(seconds)} one-question calls during the run", times, "under 4 s", max(seconds) < MOST_SECONDS)

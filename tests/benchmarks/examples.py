"""Imports 13,000 examples for a choice of 100 options, as CSV and as a workbook, and measures 1,000 of them."""

import time

import httpx

from tests.agents.documents.samples import xlsx
from tests.benchmarks.rig import AGENT, report, rig

ROWS, OPTIONS, MEASURED = 13_000, 100, 1000
TEXT = "I was charged twice for my March invoice."
QUESTIONS = {"queue": {"type": "choice", "criteria": {f"team_{n}": None for n in range(OPTIONS)}}}


def main():
    rows = [("text", "queue"), *((f"{n}: {TEXT}", f"Team {n % OPTIONS}") for n in range(ROWS))]
    files = {
        "csv": "\n".join(map(",".join, rows)).encode(),
        "xlsx": xlsx({number: dict(zip("AB", row, strict=True)) for number, row in enumerate(rows, 1)}),
    }
    with rig() as site:
        for name, content in files.items():
            site.api.put(f"/decisions/{name}", json={"questions": QUESTIONS}).raise_for_status()
            seconds, reply = timed(site.api.post, f"/decisions/{name}/examples", files={"file": content})
            assert reply.json()["added"] == ROWS
            report(f"Importing {ROWS:,} rows of {name}", f"{seconds:.1f} s")
        page = f"{site.web.url}/agents/{AGENT}/decisions/csv/examples/?search=invoice"
        seconds, _ = timed(httpx.get, page, headers=site.cookies[0], trust_env=False)
        report("Searching them", f"{seconds:.2f} s")

        site.api.put("/decisions/csv", json={"questions": few_options()}).raise_for_status()
        worker = site.start_worker()
        seconds, _ = timed(site.api.post, "/decisions/csv/measurements", params={"count": MEASURED})
        started = time.monotonic()
        worker.wait_until(lambda: site.value("SELECT status FROM named_measurement") not in ("queued", "running"))
        figure = f"{seconds:.1f} s to start, {time.monotonic() - started:.1f} s to run"
        site.check_recorded(MEASURED, purpose="measure")
        report(f"Measuring {MEASURED:,} on a provider that answers at once", figure)


def few_options():
    """A self-hosted server is taken to allow only 24."""
    return {"queue": {"type": "choice", "criteria": {f"team_{n}": None for n in range(24)}}}


def timed(send, *arguments, **options):
    started = time.monotonic()
    reply = send(*arguments, **options).raise_for_status()
    return time.monotonic() - started, reply

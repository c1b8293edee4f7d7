"""Downloads an evidence bundle of 100,000 calls with their bodies, and checks it with its script."""

import subprocess
import sys
import time

import httpx

from agents.ledger.evidence import check
from tests.benchmarks.history import fill_ledger
from tests.benchmarks.rig import megabytes, report, rig

CALLS = 100_000


def main():
    with rig() as site:
        fill_ledger(site, CALLS, bodies=True)
        key = site.installation.command("ledger", "checkpoint").stdout.split()[4]
        site.database.execute("VACUUM ANALYZE")
        file, address = site.installation.home / "bundle.zip", f"{site.web.url}/api/ledger/bundle.zip?bodies=true"
        started, memory = time.monotonic(), []
        with (
            httpx.stream("GET", address, headers=site.bearer, trust_env=False, timeout=120) as response,
            file.open("wb") as saved,
        ):
            for piece in response.raise_for_status().iter_bytes():
                saved.write(piece)
                memory.append(megabytes(site.web.pid))
        figure = f"{time.monotonic() - started:.1f} s for {file.stat().st_size / 1e6:.0f} MB"
        report(f"A bundle of {CALLS:,} calls", f"{figure}; memory grew by {max(memory) - memory[0]:.1f} MB")

        started, command = time.monotonic(), [sys.executable, check.__file__, file, "--fingerprint"]
        said = subprocess.check_output([*command, check.sha256(key.encode())], text=True)
        assert f"Calls with bodies: {CALLS}" in said, said
        assert "Nothing is left out" in said, said
        report("Checking it", f"{time.monotonic() - started:.1f} s")

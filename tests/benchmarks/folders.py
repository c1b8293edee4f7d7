"""
How a run grows with its folder: 30, 300 and 2,000 files against a scripted model, under the portable limits.

Each size is one `meshsite find` process. Its memory is the peak above that of a run on one file.
"""

import json
import math
import os
import random
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import pairwise

import django
from playwright.sync_api import sync_playwright

from tests.support import chromium
from tests.support.installation import Installation

MOST_GROWTH_PER_TENFOLD = 1.5
PASSWORD = "a long enough password"
SUBJECTS = ["The committee", "Our supplier", "The treasurer", "Night shift", "The new tenant", "Head office"]
DEEDS = ["reviewed the rota", "asked about parking", "sent the figures", "met the inspector", "ordered paint"]


def write_folder(root, size):
    """One file in ten is empty, and one in ten holds a statement to find. Returns how many can be read."""
    rng = random.Random(size)
    for number in range(size):
        lines = [f"{rng.choice(SUBJECTS)} {rng.choice(DEEDS)} on {rng.randint(1, 28)} March." for _ in range(10)]
        lines[5] = f"The hall fee rises to £{number} from 1 May." if number % 10 == 0 else lines[5]
        path = root / f"year-{number % 12}" / f"minutes-{number:04}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("" if number % 10 == 9 else " ".join(lines), encoding="utf-8")
    return size - size // 10


def judge(name, question, state):
    """Takes the moves in a mixed order, never finishes, and finds the fees."""
    if question["type"] == "choice":
        options = [option for option in question["criteria"] if option != "finish"]
        return random.Random(str(state.get("moves"))).choice(options)
    return 0.99 if "fee rises" in state["statements"][name.partition("_")[0]] else 0.01


def find(installation, folder):
    """The run object, and the process's peak memory in bytes."""
    command = [sys.executable, "-m", "meshsite", "find", str(folder), "--json"]
    process = subprocess.Popen(command, env=installation.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with process.stdout:
        run = json.load(process.stdout)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return run, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def ledger_of(database, run):
    calls, answered, stored = database.execute(
        "SELECT count(*), count(*) FILTER (WHERE outcome = 'answered'),"
        " sum(octet_length(request) + octet_length(response) + octet_length(answers::text))"
        " FROM decisions_call JOIN decisions_callbody ON call_id = id WHERE cause_id = %s",
        [run["id"]],
    ).fetchone()
    assert calls == answered, "A call was refused or failed."
    return calls, stored


def check_limits(requests):
    for request in requests:
        questions = request.json["questions"].values()
        assert len(request.body) < 64 * 1024
        assert len(questions) <= 64
        assert all(2 <= len(question["criteria"]) <= 24 for question in questions if question["type"] == "choice")
    return max(len(request.body) for request in requests)


def page_times(page, run):
    """The finished run's page in bytes, seconds to load it, and the slowest of twenty steps back, until drawn."""
    started = time.perf_counter()
    response = page.goto(f"/runs/{run['id']}/")
    page.wait_for_selector(".turn.showing")
    loaded = time.perf_counter() - started
    step = """async () => {
        const started = performance.now();
        document.querySelector('[data-go="back"]').click();
        while (!document.querySelector(".turn.showing")) await new Promise(requestAnimationFrame);
        await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
        return performance.now() - started;
    }"""
    return len(response.body()), loaded, max(page.evaluate(step) for _ in range(20))


@contextmanager
def signed_in_page(site):
    """Opened only once a run has ended, so that the browser takes none of the time that is measured."""
    with sync_playwright() as playwright, chromium.launch(playwright) as browser:
        page = browser.new_page(base_url=site.url)
        chromium.sign_in(page, "ada", PASSWORD)
        yield page


def main(files):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.support.provider import MODEL, Provider

    provider = Provider()
    provider.judge = judge
    with Installation() as installation:
        site = installation.web()
        account = ["createsuperuser", "--noinput", "--username", "ada", "--email", "ada@example.org"]
        installation.command(*account, env={"DJANGO_SUPERUSER_PASSWORD": PASSWORD})
        source = f"source='self_hosted', self_hosted_url='{provider.url}', self_hosted_model='{MODEL}'"
        installation.command("shell", "-c", f"DecisionSettings({source}).save()")
        write_folder(installation.folder / "1", 1)
        _, floor = find(installation, installation.folder / "1")

        per_file = {}
        for size in files:
            provider.requests.clear()
            readable = write_folder(installation.folder / str(size), size)
            run, peak = find(installation, installation.folder / str(size))
            assert run["coverage"] == {"files": size, "read": readable, "refused": size - readable, "unopened": 0}
            assert (run["ended_by"], len(run["answer"])) == ("exhausted", size // 10)
            with installation.connect() as database:
                calls, stored = ledger_of(database, run)
            largest = check_limits(provider.posts)
            with signed_in_page(site) as page:
                weight, loaded, step = page_times(page, run)
            per_file[size] = {"ms": run["usage"]["seconds"] * 1000, "memory kB": (peak - floor) / 1000}
            per_file[size] = {
                name: total / size for name, total in (per_file[size] | {"ledger kB": stored / 1000}).items()
            }
            print(
                f"{size:,} files: {run['turns']} turns, {calls:,} calls, largest request {largest:,} bytes, "
                f"peak {peak / 1e6:.0f} MB, a page of {weight / 1000:.0f} kB loads in {loaded:.1f} s, "
                f"slowest step {step:.0f} ms. Per file: "
                + ", ".join(f"{value:.1f} {name}" for name, value in per_file[size].items())
            )
    provider.close()

    for small, large in pairwise(files):
        for name in per_file[small]:
            growth = (per_file[large][name] / per_file[small][name]) ** (1 / math.log10(large / small))
            verdict = "met" if growth <= MOST_GROWTH_PER_TENFOLD else "MISSED"
            print(f"{small} to {large:,} files, {name} per file: {growth:.2f} times per tenfold ({verdict})")

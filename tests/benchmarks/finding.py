"""
A finder on the built-in model, under `serve` and from a cold cache: its score, passes, times and memory.

With no `--folder`, it measures the demo and the two folders in `tests/quality`.
"""

import csv
import shutil
import time
from pathlib import Path

from agents.finders.evaluation import AnswerKey, score
from tests.benchmarks.rig import AGENT, memory_of, report, served
from tests.support.builtin import LARGE_MODEL
from tests.support.installation import Installation

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "agents/finders/demo"
SENTENCES_A_FILE = 100
POLL_SECONDS = 0.5


def main(folder, answers, only, beside):
    if folder:
        measure(folder, answers, only, beside)
        return
    for place in (DEMO, ROOT / "tests/quality/folders/clubs", ROOT / "tests/quality/folders/vendors"):
        measure(place / "folder", place / "answers.json", pdf=place != DEMO)


def measure(folder, answers, only=None, beside=(), *, pdf=True):
    key = AnswerKey.read(answers)
    with Installation(env={"MESHSITE_MODEL": LARGE_MODEL}) as installation:
        files = gather(installation.folder / "files", folder, only, beside)
        installation.env["MESHSITE_FOLDERS"] = str(files)
        with served(installation) as (site, api):
            options = {"folder": str(files), "finder": finder_for(api, key), "pdf": pdf}
            started, first, memory = time.monotonic(), None, 0
            run = api.post(f"/agents/{AGENT}/runs", json=options).raise_for_status().json()
            while run["status"] in ("queued", "running"):
                time.sleep(POLL_SECONDS)
                memory = max(memory, memory_of(site.pid) + memory_of(installation.postgres_pid()))
                run = api.get(f"/agents/{AGENT}/runs/{run['id']}").json()
                first = first or (time.monotonic() - started if run["answer"] else None)
            seconds = time.monotonic() - started
    assert run["status"] == "finished", run["error"]
    result, counts = score(run["answer"], key), run["statements"]
    report(
        folder.resolve().parent.name,
        f"{result.found} of {result.required}, {len(result.wrong)} wrong, F1 {result.f1:.2f}",
    )
    report("  Read", f"{counts['statements'] - counts['unjudged']:,} of {counts['statements']:,} statements")
    report(
        "  Ended", f"{run['ended_by']}, with {len(run['answer'])} finds and an estimated {run['finds_left'] or 0} left"
    )
    report("  Passes", f"{run['usage']['passes']:,}")
    report("  Time", f"{seconds:.0f} s" + (f", the first finding after {first:.0f} s" if first else ""))
    report("  Peak memory", f"{memory / 1e9:.2f} GB")


def gather(target, folder, only, beside):
    """Copies the folder, or the files that `only` lists. Each CSV `beside` adds its `text` column, as more files."""
    names = set(only.read_text().splitlines()) if only else None
    shutil.copytree(folder, target, ignore=lambda _, found: set(found) - names if names else ())
    for table in beside:
        with table.open(newline="", encoding="utf-8") as rows:
            sentences = [row["text"].strip() for row in csv.DictReader(rows)]
        for start in range(0, len(sentences), SENTENCES_A_FILE):
            text = "\n\n".join(sentences[start : start + SENTENCES_A_FILE])
            (target / f"{table.stem}-{start:05}.txt").write_text(text, encoding="utf-8")
    return target


def finder_for(api, key):
    """The saved finder that has the key's objective, or else a new one with that objective alone."""
    for finder in api.get("/finders").json():
        if finder["objective"] == key.objective:
            return finder["slug"]
    return api.post("/finders", json={"slug": "measured", "objective": key.objective}).raise_for_status().json()["slug"]

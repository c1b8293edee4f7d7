"""
The second demo on the built-in model, under `serve` and from a cold cache: its right answers, pages opened and time.

A question is right if the first quote is one of its labelled sentences or, where it has none, if nothing is quoted.
"""

import json
import statistics
from pathlib import Path

from meshsite.handbook.book import PAGES
from tests.benchmarks.rig import AGENT, ended, report, served
from tests.support.builtin import LARGE_MODEL
from tests.support.installation import Installation

QUESTIONS = Path(__file__).parents[1] / "quality/handbook"


def main(tuning):
    lines = (QUESTIONS / f"{'tuning' if tuning else 'held-out'}.jsonl").read_text(encoding="utf-8").splitlines()
    with Installation(env={"MESHSITE_MODEL": LARGE_MODEL}) as installation, served(installation) as (_, api):
        rights, runs = zip(*(asked(api, **json.loads(line)) for line in lines), strict=True)
    pages = statistics.median(run["moves"] for run in runs)
    report("Right", f"{sum(rights)} of {len(runs)}", "four in five", 5 * sum(rights) >= 4 * len(runs))
    report("Pages opened", f"a median of {pages:g} of {len(PAGES)}", "a quarter at most", 4 * pages <= len(PAGES))
    report("Runs with more than one quote", sum(len(run["answer"]) > 1 for run in runs))
    report("Passes", f"a median of {statistics.median(run['usage']['passes'] for run in runs):g}")
    report("Time", f"a median of {statistics.median(run['usage']['seconds'] for run in runs):.0f} s")


def asked(api, question, answers):
    """Runs one question, and returns whether its answer is right, with the run."""
    run = ended(api, api.post(f"/agents/{AGENT}/runs", json={"thinker": "handbook", "input": question}))
    quotes = [found["text"] for found in run["answer"]]
    right = quotes[0] in answers if quotes else not answers
    report(f"  {'Right' if right else 'WRONG'}, {run['moves']} pages", f"{question} {quotes or 'It found none.'}")
    return right, run

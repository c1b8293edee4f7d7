"""
A keyword search as a person would try it, scored like `meshsite evaluate`, to set beside the price finder.

    python -m tests.benchmarks.keywords FOLDER ANSWERS

With no arguments, it searches the demo.
"""

import re
import sys
import time
from pathlib import Path

from agents.documents import Refusal, read_document, split_statements
from agents.finders.evaluation import AnswerKey, score
from agents.finders.folders import DEMO, local_folder

MONEY = r"\b(pric\w+|fees?|costs?|charges?|rates?|rents?|subscriptions?)\b"
CHANGE = r"\b(increas\w+|rais\w+|rises?|go(es|ing)? up|reduc\w+|chang\w+|new|effective|starting)\b"
SEARCHES = {"a word for a price": [MONEY], "a word for a price and a word for a change": [MONEY, CHANGE]}


def statements_in(folder):
    for entry in local_folder(folder).entries:
        try:
            reading = read_document(entry.load()[0] or b"", entry.name)
        except Refusal:
            continue
        yield from ({"file": entry.name, "text": statement.text} for statement in split_statements(reading))


def main(folder=DEMO / "folder", answers=DEMO / "answers.json"):
    for name, patterns in SEARCHES.items():
        started = time.perf_counter()
        found = [one for one in statements_in(folder) if all(re.search(p, one["text"], re.I) for p in patterns)]
        result = score(found, AnswerKey.read(answers))
        print(
            f"{name}: {result.found} of {result.required} found, {len(result.wrong)} wrong, "
            f"precision {result.precision:.2f}, F1 {result.f1:.2f}, {time.perf_counter() - started:.1f} s"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

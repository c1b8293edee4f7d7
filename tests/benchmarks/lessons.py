"""
The built-in model on Banking77, untaught and taught, through a named decision's API:

    python -m tests.benchmarks lessons --banking77 FOLDER [--untaught 770]

The folder holds `train.csv` and `test.csv` from https://github.com/PolyAI-LDN/task-specific-datasets (CC BY 4.0).
An untaught answer costs a pass, so `--untaught` asks only that many of the test set, as many of each option.
"""

import csv
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from statistics import fmean, median

import httpx

from agents.finders.folders import DEMO
from tests.benchmarks.keywords import statements_in
from tests.benchmarks.rig import AGENT, memory_of, ms, report
from tests.support.builtin import LARGE_MODEL
from tests.support.installation import Installation

QUESTION = "Which intent does this message have?"
CLIENTS, EXAMPLES_AT_ONCE, TIMED_ASKS = 2, 1000, 30
DEADLINE_SECONDS, TRIES = 4, 10


def main(banking77=None, untaught=None):
    if not banking77:
        print("Skipped: it needs --banking77 FOLDER.")
        return
    train, test = rows_of(banking77 / "train.csv"), rows_of(banking77 / "test.csv")
    sentences = [statement["text"] for statement in statements_in(DEMO / "folder")]
    options = sorted({label for _, label in train})
    with Installation(env={"MESHSITE_MODEL": LARGE_MODEL}) as installation, signed_in(installation) as api:
        intent = {"type": "choice", "instructions": QUESTION, "criteria": dict.fromkeys(options)}
        few, whole = Decision(api, "few", intent), Decision(api, "whole", intent)
        one_pass = Decision(api, "one-pass", {"type": "noul", "instructions": "Is it about billing?"})

        for decision, examples, target in ((few, some_of_each(train, 10), 0.85), (whole, train, 0.92)):
            teach(decision, examples, installation, one_pass)
            accuracy, stated = decision.score(test)
            report(f"Accuracy on all {len(test):,}", f"{accuracy:.3f}", f"{target}", accuracy >= target)
            report("Mean stated probability", f"{stated:.3f}", "within 0.04", abs(stated - accuracy) <= 0.04)
            off_topic = [probability for _, probability in decision.answers(sentences)]
            share = fmean(probability >= 0.9 for probability in off_topic)
            report(f"Of {len(off_topic)} off-topic sentences, sure", f"{share:.1%}", "at most 5%", share <= 0.05)

        pairs = [(whole.seconds_for_a_new_text(), one_pass.seconds_for_a_new_text()) for _ in range(TIMED_ASKS)]
        taught, read = map(median, zip(*pairs, strict=True))
        figure = f"{ms(taught)} against {ms(read)}, or {taught / read:.2f}"
        report("A taught ask against one with a pass", figure, "at most 0.25", taught <= read / 4)

        sample = some_of_each(test, max(1, untaught // len(options))) if untaught else test
        accuracy, stated = Decision(api, "untaught", intent).score(sample)
        figure = f"accuracy {accuracy:.3f}, stated {stated:.3f}"
        report(f"\nUntaught, on {len(sample):,} of the test set", figure, "0.60", accuracy >= 0.6)


def teach(decision, examples, installation, bystander):
    """Teaches and applies a lesson, while another caller asks every five seconds."""
    for start in range(0, len(examples), EXAMPLES_AT_ONCE):
        batch = examples[start : start + EXAMPLES_AT_ONCE]
        decision.post("examples", examples=[{"state": text, "labels": {"q": label}} for text, label in batch])
    worker, server = installation.child("worker"), installation.child("modelserver")
    started, idle, memory, waits = time.monotonic(), memory_of(worker), [], []
    lesson = decision.post("lessons")
    while lesson["status"] in ("queued", "running"):
        waits.append(bystander.seconds_for_a_new_text())
        for _ in range(10):
            memory.append((memory_of(worker), memory_of(server)))
            time.sleep(0.5)
        lesson = decision.api.get(f"{decision.name}/lessons/{lesson['id']}").raise_for_status().json()
    assert lesson["status"] == "finished", lesson
    in_worker, in_server = (max(each) / 1e6 for each in zip(*memory, strict=True))
    report(
        f"\nTeaching from {len(examples):,} examples",
        f"{time.monotonic() - started:.0f} s; the worker grew from {idle / 1e6:.0f} to {in_worker:.0f} MB, "
        f"and the model server had {in_server:.0f} MB at most",
    )
    report(
        "Its own estimate",
        f"{lesson['before']['q']['accuracy']:.3f} before, {lesson['after']['q']['accuracy']:.3f} after",
    )
    figure = f"median {median(waits):.2f} s, slowest {max(waits):.2f} s"
    report(f"{len(waits)} one-pass asks meanwhile", figure, "under 4 s", max(waits) < DEADLINE_SECONDS)
    decision.post(f"lessons/{lesson['id']}/apply")


class Decision:
    """A named decision with the one question "q"."""

    def __init__(self, api, name, question):
        self.api, self.name, self._numbers = api, name, count()
        api.put(name, json={"questions": {"q": question}}).raise_for_status()

    def post(self, path, **body):
        response = self.api.post(f"{self.name}/{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def ask(self, text):
        """Asks until it is answered, so that a busy machine changes the times and not the accuracy."""
        for _ in range(TRIES):
            response = self.api.post(f"{self.name}/ask", json={"state": text})
            if response.status_code != httpx.codes.GATEWAY_TIMEOUT:
                break
        assert response.is_success, response.text
        return response.json()

    def answers(self, texts):
        with ThreadPoolExecutor(CLIENTS) as clients:
            found = [reply["answers"]["q"] for reply in clients.map(self.ask, texts)]
        return [(answer["choice"], answer["probability"]) for answer in found]

    def score(self, rows):
        """The accuracy, and the mean probability of the choices."""
        choices, probabilities = zip(*self.answers([text for text, _ in rows]), strict=True)
        return fmean(choice == label for choice, (_, label) in zip(choices, rows, strict=True)), fmean(probabilities)

    def seconds_for_a_new_text(self):
        """The number keeps the text out of the model's cache."""
        started = time.perf_counter()
        self.ask(f"I was charged twice for {self.name} invoice {next(self._numbers)}.")
        return time.perf_counter() - started


def signed_in(installation):
    """Starts the site, and returns a client of an agent's named decisions."""
    installation.command("modelserver", "--prepare")
    site = installation.serve()
    site.wait_for_output("is ready")
    installation.command("createsuperuser", "--noinput", "--username", "ada", "--email", "ada@example.org")
    bearer = {"Authorization": f"Bearer {installation.command('token', 'ada').stdout.strip()}"}
    return httpx.Client(
        base_url=f"{site.url}/api/agents/{AGENT}/decisions/", headers=bearer, trust_env=False, timeout=300
    )


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file)]


def some_of_each(rows, each):
    by_label, seeded = defaultdict(list), random.Random(0)
    for row in rows:
        by_label[row[1]].append(row)
    return [row for label in sorted(by_label) for row in seeded.sample(by_label[label], each)]

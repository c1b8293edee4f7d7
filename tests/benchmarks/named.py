"""
A taught ask that needs no pass beside an ask that needs one, both through the API and with both commits.

They take turns, so that whatever else the machine is doing weighs on each alike. Every text is new to the model.
"""

import time
from itertools import product
from statistics import median

import httpx

from tests.benchmarks.rig import AGENT, report, spread
from tests.support.builtin import LARGE_MODEL
from tests.support.installation import Installation

ROUNDS, MOST_SHARE = 20, 0.25
# The options' names say nothing, so only a lesson can get them right.
SUBJECTS = {
    "north": ["my invoice", "a double charge", "the refund", "my card payment"],
    "south": ["the app crashing", "an error message", "the frozen screen", "a software bug"],
    "east": ["my parcel", "the late delivery", "the courier", "a lost shipment"],
}
OPENINGS = ["Please help with", "I am writing about", "Any news on", "Who deals with", "I am unhappy about"]
QUESTION = {"type": "choice", "instructions": "Which team should handle it?", "criteria": dict.fromkeys(SUBJECTS)}


def teach(api, name):
    examples = [
        {"state": f"{opening} {subject}", "labels": {"team": team}}
        for team, subjects in SUBJECTS.items()
        for opening, subject in product(OPENINGS, subjects)
    ]
    api.post(f"/{name}/examples", json={"examples": examples}).raise_for_status()
    lesson = api.post(f"/{name}/lessons").raise_for_status().json()
    while lesson["status"] in ("queued", "running"):
        time.sleep(0.5)
        lesson = api.get(f"/{name}/lessons/{lesson['id']}").json()
    api.post(f"/{name}/lessons/{lesson['id']}/apply").raise_for_status()


def main():
    with Installation(env={"MESHSITE_MODEL": LARGE_MODEL}) as installation:
        installation.command("modelserver", "--prepare")
        site = installation.serve()
        site.wait_for_output("is ready")
        installation.command("createsuperuser", "--noinput", "--username", "ada", "--email", "ada@example.org")
        bearer = {"Authorization": f"Bearer {installation.command('token', 'ada').stdout.strip()}"}
        url, times = f"{site.url}/api/agents/{AGENT}/decisions", {"taught": [], "untaught": []}
        with httpx.Client(base_url=url, headers=bearer, trust_env=False, timeout=120) as api:
            for name in times:
                api.put(f"/{name}", json={"questions": {"team": QUESTION}}).raise_for_status()
            teach(api, "taught")
            for number, name in product(range(ROUNDS), times):
                body = {"state": f"I was charged twice for invoice {number} ({name}).", "reference": number}
                times[name].append(api.post(f"/{name}/ask", json=body).raise_for_status().elapsed.total_seconds())
        with installation.connect() as database:
            passes = database.execute(
                "SELECT purpose, sum(passes) FROM decisions_call JOIN decisions_verdict ON call_id = decisions_call.id "
                "GROUP BY purpose"
            )
            assert dict(passes) == {"taught": 0, "untaught": ROUNDS}
    report("A taught ask, with no pass", spread(times["taught"]))
    report("An untaught ask, with one pass", spread(times["untaught"]))
    share = median(times["taught"]) / median(times["untaught"])
    report("The first median, as a share of the second", f"{share:.2f}", "at most 0.25", share <= MOST_SHARE)

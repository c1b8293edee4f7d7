"""
A small set of support tickets, with which a newcomer can try Measure and Teach.

They are addressed to an invented maker of shop tills. A model wrote and labelled all 240, 30 for each queue.
"""

from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from agents.documents.sheets import read_sheets
from agents.models import Agent
from agents.named import definitions
from agents.named.examples import store
from agents.named.examples.files import likeliest_table
from agents.named.models import Example, ExampleSource, NamedDecision
from decisions.questions import Choice

FILE = Path(__file__).with_name("tickets.csv")
NAME = "sample-tickets"
QUEUES = {
    "billing": "Invoices, charges and ways to pay",
    "login": "Signing in, passwords and access",
    "bug": "The software misbehaves",
    "hardware": "A faulty card reader, printer or other device",
    "delivery": "Where an order is, and shipping",
    "returns": "Sending an item back, exchanges and refunds",
    "sales": "Prices, quotes, demos and upgrades",
    "cancellation": "Ending the subscription",
}
QUESTIONS = {"queue": Choice("Which team should handle this support ticket?", QUEUES)}
THRESHOLDS = {"queue": 0.8}


@transaction.atomic
def load(agent: Agent, *, by: User | None) -> NamedDecision:
    """
    Gives the agent a decision of its own for the tickets, so that they never mix with real examples.
    If it has one already, its questions and any corrected labels are left as they are.
    """
    decision = agent.decisions.filter(name=NAME).first()
    if decision is None:
        decision = definitions.define(agent, NAME, questions=QUESTIONS, thresholds=THRESHOLDS, by=by).decision
    table = likeliest_table(read_sheets(FILE.read_bytes()), QUESTIONS)
    there = set(decision.examples.values_list("digest", flat=True))
    missing = [
        draft for draft in table.read(table.guess).drafts.values() if Example.of(draft.state).digest not in there
    ]
    store.add(decision, missing, source=ExampleSource.SAMPLE, by=by)
    return decision

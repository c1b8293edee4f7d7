"""A named decision for tests to ask, label and teach."""

from agents.named.definitions import define
from decisions.questions import Choice

QUEUES = {"billing": "Invoices, charges and refunds", "technical": "Something does not work", "sales": "Buying more"}
TICKET_QUESTIONS = {"queue": Choice("Which team should handle this ticket?", QUEUES)}


def make_decision(agent, name="tickets", questions=TICKET_QUESTIONS, thresholds=None, **settings):
    """Defines the decision or, if the agent has it already, gives it a new version."""
    return define(agent, name, questions=questions, thresholds=thresholds, by=None, **settings).decision

"""A named decision to review, whose scripted model answers as the text says: "sales 0.6" gets sales at 0.6."""

import re

from asgiref.sync import async_to_sync

from agents.named.asking import ask

D = "/api/agents/price-change-finder/decisions/tickets"


def as_the_text_says(name, question, state):
    choice, probability = re.search(r"(\w+) (0\.\d+)", str(state)).groups()
    options = list(question.get("criteria") or ())
    if question["type"] != "choice":
        return 0.6 if question["type"] == "noul" else {str(n): 1 / len(options) for n in range(len(options))}
    return dict.fromkeys(options, (1 - float(probability)) / (len(options) - 1)) | {choice: float(probability)}


def asked(decision, state, question="#1", reference=""):
    """Asks the decision, and returns the verdict on one of its questions."""
    decided = async_to_sync(ask)(decision.agent.asker, decision.current, state, reference=reference)
    return decided.call.verdicts.get(question=question)


def page_of(decision, tab="", question=1):
    return f"/review/decision-{decision.pk}-{question}/{tab}"


def answer(client, decision, verdict, option, lane="waiting", question=1):
    address = page_of(decision, f"queue/?lane={lane}", question)
    return client.post(address, {"verdict": verdict.pk, "option": option}, follow=True)

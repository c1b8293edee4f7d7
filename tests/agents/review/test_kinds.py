"""A kind of decision that Review has never heard of, added with one class."""

import pytest
from asgiref.sync import async_to_sync
from django.db.models import Q

from agents.review import subjects
from agents.review.models import Label
from agents.review.replays.comparison import compare
from agents.review.replays.runner import start_replay
from agents.review.replays.sources import CURRENT, route_to
from agents.review.tasks import carry_out_replay
from agents.subjects import Conclusion, DecisionKind, Subject
from decisions.door import decide
from decisions.models import Verdict
from decisions.questions import Choice
from tests.support.cast import signed_in


class Tickets(DecisionKind):
    threshold = 0.9

    def subjects(self):
        return [
            Subject(
                key="tickets",
                title="Tickets",
                decides="Which team takes it?",
                threshold=self.threshold,
                set_threshold=lambda user, value: setattr(self, "threshold", value),
                cautious_path="left for a person",
                purpose="tickets",
                acting=~Q(choice=""),
            )
        ]

    def reviews(self, call, question):
        return call.purpose == "tickets"

    def card(self, call, question, as_asked):
        return as_asked

    def compare(self, verdict, replayed):
        (new,) = replayed
        recorded = Conclusion(verdict.choice, verdict.probability, verdict.accepted)
        return recorded, Conclusion(new.choice, new.probability, new.reaches(verdict.threshold))


@pytest.fixture
def tickets(monkeypatch):
    kind = Tickets()
    monkeypatch.setattr(subjects, "KINDS", [*subjects.KINDS, kind])
    return kind


def test_one_class_makes_a_new_kind_of_decision_reviewable(tickets, assistant, administrator, decision_model):
    decision_model.judge = lambda *asked: {"billing": 0.8, "sales": 0.2}
    questions = {"team": Choice("Which team?", {"billing": None, "sales": None})}
    call = async_to_sync(decide)(assistant.asker, purpose="tickets", state="Charged twice.", questions=questions).call
    verdict = Verdict.objects.create(
        call=call, question="team", choice="billing", probability=0.8, threshold=0.9, accepted=False
    )
    client = signed_in(administrator)

    assert [row["subject"].title for row in client.get("/review/").context["rows"]] == ["Tickets"]
    assert "Charged twice." in client.get("/review/tickets/queue/?lane=close").text
    client.post("/review/tickets/queue/", {"verdict": verdict.pk, "option": "billing"})
    assert Label.objects.get().subject == "tickets"
    assert client.get("/review/tickets/").context["sample"]["evidence"].accuracy.value == 1
    assert client.get("/review/tickets/what-if/?threshold=0.7").context["outcome"].now_acted == 1
    client.post("/review/tickets/threshold/", {"threshold": 0.7})
    assert tickets.threshold == 0.7

    decision_model.judge = lambda *asked: {"billing": 0.95, "sales": 0.05}
    route = async_to_sync(route_to)(CURRENT, assistant)
    replay = start_replay(agent=assistant, calls=[call], source=CURRENT, route=route, by=administrator)
    async_to_sync(carry_out_replay.func)(replay.pk)
    ((pair, label),) = compare(replay).disagreements
    assert (pair.recorded.acts, pair.replayed.acts, label) == (False, True, "billing")

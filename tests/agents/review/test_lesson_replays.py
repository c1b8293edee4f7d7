"""A replay tries a lesson on the built-in model against a hosted source's record."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from agents.models import Membership
from agents.named.outcomes import report
from agents.review.copies import REPLAY
from agents.review.models import Replay
from agents.review.subjects import find_teachable
from decisions.models import BuiltinServer, Call
from decisions.questions import Choice
from tests.agents.review.records import captured
from tests.agents.review.test_replays import confirm, estimate, run
from tests.agents.review.tickets import answer, asked
from tests.support.cast import signed_in
from tests.support.database import as_owner
from tests.support.lessons import add_examples, make_teaching
from tests.support.named import QUEUES, make_decision
from tests.support.provider import Provider, Response, wire_answer


class Builtin(Provider):
    """Stands in for the built-in model. It always says billing, or yes, and names the lessons that it is sent."""

    has_lessons = True

    def respond(self, request):
        self.lessons, answers = [], {}
        for name, question in request.json["questions"].items():
            self.lessons.append(question.get("lesson"))
            said = 0.95 if question["type"] == "noul" else {"billing": 0.95, "technical": 0.05, "sales": 0}
            answers[name] = wire_answer(question, said) | ({"lesson": self.lessons[-1]} if self.has_lessons else {})
        return Response({"model": "small", "answers": answers, "usage": {"input_tokens": 9, "output_tokens": 0}})


@pytest.fixture
def builtin(db, settings):
    server, settings.BUILTIN_MODEL = Builtin(), "small"
    BuiltinServer.objects.create(url=server.url, state="ready", seen_at=timezone.now() + timedelta(hours=1))
    yield server
    server.close()


def trial_of(teaching, agent):
    return {"agent": agent.slug, "source": f"lesson-{teaching.pk}"}


def test_an_operator_sees_agreement_accuracy_and_savings_on_calls_new_to_the_lesson(tickets, operator, builtin):
    client = signed_in(operator)
    answer(client, tickets, asked(tickets, "sales 0.6: labelled before"), "#1")
    add_examples(tickets, {"billing": ["sales 0.7: imported"]}, "queue")
    asked(tickets, "sales 0.7:   IMPORTED!")
    asked(make_decision(tickets.agent, "other"), "sales 0.7")
    teaching = make_teaching(find_teachable(tickets.lesson_key))
    agreed, disputed = asked(tickets, "billing 0.95"), asked(tickets, "sales 0.6")
    report(agreed.call, {"queue": "billing"}, by=operator)
    with as_owner():
        Call.objects.update(cost=Decimal("0.002"))
    assert f"source=lesson-{teaching.pk}" in client.get(teaching.get_absolute_url()).text

    page = estimate(operator, **trial_of(teaching, tickets.agent))
    assert page.context["call_ids"] == f"{disputed.call_id} {agreed.call_id}"
    assert "2 calls that a lesson was fitted on were passed over" in page.text
    address = confirm(operator, page).url
    run(Replay.objects.get().pk)
    assert builtin.lessons == [teaching.digests["queue"]] == Call.objects.filter(purpose=REPLAY).last().lessons

    answer(client, tickets, disputed, "#1", lane="sample")
    result = client.get(address)
    comparison = result.context["comparison"]
    assert (comparison.agreement.value, comparison.saved_a_thousand) == (0.5, 2)
    figures = [(side.sample_accuracy.value, side.outcome_accuracy.value, side.acted.value) for side in comparison.sides]
    assert figures == [(0, 1, 0.5), (1, 1, 1)]
    assert f">lesson {teaching.pk}</a>" in result.text


def test_a_purposes_lesson_is_tried_on_its_own_calls(assistant, operator, decision_model, builtin):
    verdict, teaching = captured(assistant, "Book the hall."), make_teaching(find_teachable("task_capture"))
    page = estimate(operator, **trial_of(teaching, assistant))
    assert page.context["call_ids"] == str(verdict.call_id)
    confirm(operator, page)
    run(Replay.objects.get().pk)
    assert builtin.lessons == list(teaching.digests.values())


def test_a_lesson_that_could_not_answer_is_never_passed_off_as_tried(tickets, operator, builtin):
    asked(tickets, "sales 0.6")
    trial = trial_of(make_teaching(find_teachable(tickets.lesson_key)), tickets.agent)
    confirm(operator, estimate(operator, **trial))
    builtin.has_lessons = False
    run(Replay.objects.get().pk)
    assert "answered without the lesson" in Replay.objects.get().error

    make_decision(tickets.agent, questions={"queue": Choice("Whose is it?", QUEUES)})
    assert "wording" in estimate(operator, **trial).context["form"].errors["source"][0]


def test_another_agents_lesson_is_not_offered(tickets, assistant, outsider, builtin):
    Membership.objects.create(user=outsider, agent=assistant, role="operator")
    page = estimate(outsider, **trial_of(make_teaching(find_teachable(tickets.lesson_key)), assistant))
    assert list(page.context["form"].errors) == ["source"]
    assert "tickets" not in page.text

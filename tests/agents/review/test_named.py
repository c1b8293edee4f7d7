"""Review of a named decision: its lanes, figures and threshold, across its versions."""

import csv
import io

import pytest
from asgiref.sync import async_to_sync

from agents.models import Agent, Event, Membership
from agents.named.definitions import delete
from agents.named.models import Example
from agents.named.outcomes import report
from agents.review.models import Label
from agents.review.replays.runner import start_replay
from agents.review.replays.sources import CURRENT, route_to
from agents.review.tasks import carry_out_replay
from decisions.maintenance import remove_bodies
from decisions.models import Call, DecisionSettings
from decisions.questions import Choice, Score, YesNo
from tests.agents.finders.running import downloaded
from tests.agents.review.records import decided
from tests.agents.review.tickets import answer, asked, page_of
from tests.decisions.test_classifier import completion
from tests.support.cast import signed_in
from tests.support.database import as_owner
from tests.support.named import QUEUES, TICKET_QUESTIONS, make_decision

URGENT = {"urgent": YesNo("Is it urgent?")}


def counts(client, decision, query=""):
    figures = client.get(page_of(decision) + query).context
    return [len(figures[part]["evidence"].predictions) for part in ("sample", "chosen", "reported")]


def test_a_label_is_given_by_name_kept_by_position_and_becomes_an_example(tickets, operator):
    verdict, client = asked(tickets, "sales 0.6: charged <twice>", reference="T-1042"), signed_in(operator)
    page = client.get(page_of(tickets, "queue/")).text
    assert all(words in page for words in ("charged &lt;twice&gt;", "T-1042", "Which team should", "Invoices, charges"))

    after = answer(client, tickets, verdict, "#1", lane="sample").text
    assert "you said <strong>billing</strong>, and the model said <strong>sales</strong>" in after
    assert not any(word in str(Label.objects.values().get()) for word in ("billing", "queue", "tickets"))
    assert Example.objects.get().labels == {"queue": "billing"}
    for tab in ("labels/", "what-if/?threshold=0.5"):
        shown = client.get(page_of(tickets, tab)).text
        assert "sales" in shown
        assert ">#" not in shown

    assert answer(client, tickets, verdict, "billing", lane="sample").status_code == 400
    answer(client, tickets, verdict, "", lane="sample")
    assert not any(example.labels for example in Example.objects.all())


def test_only_the_agents_own_people_see_its_decision(tickets, assistant, outsider, auditor):
    verdict = asked(tickets, "sales 0.6")
    make_decision(tickets.agent, "unasked")
    Membership.objects.create(user=outsider, agent=assistant, role="operator")
    decided(assistant, "yes", 0.9)
    stranger = signed_in(outsider)
    assert not any(name in stranger.get("/review/").text for name in ("tickets", "unasked"))
    for tab in ("", "queue/", "labels/", "labels.csv", "what-if/"):
        assert stranger.get(page_of(tickets, tab)).status_code == 404
    assert answer(signed_in(auditor), tickets, verdict, "#1").status_code == 403
    for person, status in ((stranger, 404), (signed_in(auditor), 403)):
        assert person.post(page_of(tickets, "threshold/"), {"threshold": 0.5}).status_code == status


def test_unsure_answers_wait_oldest_first_and_stay_out_of_the_sample(tickets, operator):
    first, _, second = (asked(tickets, text) for text in ("sales 0.6", "billing 0.95", "billing 0.7"))
    client, lane = signed_in(operator), page_of(tickets, "queue/?lane=waiting")
    assert f'href="{lane}"><strong>2 waiting' in client.get("/review/").text
    assert f'href="{lane}"><strong>2 waiting' in client.get(tickets.get_absolute_url()).text
    assert f'href="{lane}">2 waiting' in client.get("/decisions/").text
    assert client.get(lane).context["verdict"] == first
    assert client.get(f"{lane}&after={first.pk}").context["verdict"] == second
    assert "the 2 that you skipped" in client.get(f"{lane}&after={second.pk}").text

    assert answer(client, tickets, first, "#1").context["verdict"] == second
    assert "No answer is waiting" in answer(client, tickets, second, "#1").text
    assert counts(client, tickets) == [0, 2, 0]
    assert client.get(page_of(tickets, "queue/")).context["backlog"]["sample"] == "3"


def test_a_second_person_does_not_unknowingly_replace_an_answer(tickets, operator, administrator):
    verdict, late = asked(tickets, "sales 0.6"), signed_in(administrator)
    answer(signed_in(operator), tickets, verdict, "#1")
    warned = answer(late, tickets, verdict, "#2")
    assert "otto had already answered “billing”, so yours was not saved" in warned.text
    assert Label.objects.count() == 1
    late.post(warned.redirect_chain[-1][0], {"verdict": verdict.pk, "option": "#2"})
    assert Example.objects.get().labels == {"queue": "technical"}


def test_reported_outcomes_are_shown_apart_and_end_the_wait(tickets, operator):
    wrong, right = asked(tickets, "sales 0.6"), asked(tickets, "billing 0.95")
    for verdict, option in ((wrong, "sales"), (wrong, "technical"), (right, "billing")):
        report(verdict.call, {"queue": option}, by=operator)
    client = signed_in(operator)
    assert counts(client, tickets) == [0, 0, 2]
    evidence = client.get(page_of(tickets)).context["reported"]["evidence"]
    assert evidence.accuracy.value == 0.5
    assert (evidence.by_option[0].name, evidence.by_option[0].taken_for) == ("technical", [("sales", 1)])
    assert "verdict" not in client.get(page_of(tickets, "queue/?lane=waiting")).context


def test_an_operator_applies_a_threshold_as_a_new_version_and_keeps_the_labels(tickets, operator):
    client = signed_in(operator)
    answer(client, tickets, asked(tickets, "sales 0.6"), "#3", lane="sample")
    assert ">Apply 0.55" in client.get(page_of(tickets, "what-if/?threshold=0.55")).text
    assert client.post(page_of(tickets, "threshold/"), {"threshold": 0.2}).status_code == 400
    client.post(page_of(tickets, "threshold/"), {"threshold": 0.55})
    assert (tickets.current.number, tickets.current.thresholds) == (2, {"queue": 0.55})
    assert Event.objects.filter(action="changed a decision").count() == 1
    assert asked(tickets, "sales 0.6").accepted
    assert counts(client, tickets) == [1, 0, 0]


def test_a_question_keeps_its_labels_when_it_moves_and_not_when_it_is_reworded(tickets, operator):
    client, old = signed_in(operator), asked(tickets, "sales 0.6: old")
    answer(client, tickets, asked(tickets, "billing 0.95"), "#1", lane="sample")
    make_decision(tickets.agent, questions=URGENT | TICKET_QUESTIONS)
    answer(client, tickets, asked(tickets, "sales 0.95", "#2"), "#3", lane="sample")
    assert counts(client, tickets) == [2, 0, 0]

    make_decision(tickets.agent, questions={"queue": Choice("Which team?", dict(reversed(QUEUES.items())))})
    assert counts(client, tickets) == [0, 0, 0]
    page = client.get(page_of(tickets))
    assert "2 labels on versions 1, 2" in page.text
    assert counts(client, tickets, f"?wording={page.context['subject'].wordings[1].digest}") == [2, 0, 0]

    # What waits is answered with the options that it was asked with.
    assert client.get(page_of(tickets, "queue/?lane=waiting")).context["verdict"] == old
    assert "you said <strong>billing</strong>" in answer(client, tickets, old, "#1").text
    assert Example.objects.get(calls=old.call).labels == {"queue": "billing"}

    dropped = page_of(tickets, "threshold/", question=2)
    assert "no longer asked, so it has no threshold" in client.post(dropped, {"threshold": 0.7}, follow=True).text


@pytest.mark.parametrize(("question", "option"), [(2, "no"), (3, "1")])
def test_each_question_is_reviewed_by_itself(tickets, operator, question, option):
    questions = TICKET_QUESTIONS | URGENT | {"anger": Score("How angry?", ["calm", "cross", "furious"])}
    make_decision(tickets.agent, questions=questions, thresholds=dict.fromkeys(questions, 0.9))
    client, verdict = signed_in(operator), asked(tickets, {"ticket": {"queue": "sales 0.6"}}, f"#{question}")
    page = client.get(page_of(tickets, "queue/?lane=waiting", question))
    assert (page.context["verdict"], page.context["card"].passages) == (verdict, {"ticket.queue": "sales 0.6"})
    assert "1 waiting on tickets: queue" in answer(client, tickets, verdict, option, question=question).text
    assert Example.objects.get().labels == {list(questions)[question - 1]: option}


def test_a_text_classifiers_unsure_answer_waits_too(assistant, operator, provider):
    DecisionSettings(enabled=False).save()
    Agent.objects.update(provider_url=f"{provider.url}/v1", fast_model="small")
    assistant.refresh_from_db()
    provider.will_send(completion('{"label": "unsure"}'))
    decision, client = make_decision(assistant), signed_in(operator)
    verdict = asked(decision, "More seats, please.")
    for lane in ("waiting", "teach"):
        page = client.get(page_of(decision, f"queue/?lane={lane}"))
        assert [name for _, name, _ in page.context["choices"]] == list(QUEUES)
    answer(client, decision, verdict, "#3")
    assert Example.objects.get().labels == {"queue": "sales"}


def test_answers_with_a_lesson_are_judged_apart_from_those_without(tickets, operator):
    client = signed_in(operator)
    answer(client, tickets, asked(tickets, "sales 0.6"), "#1", lane="sample")
    taught = asked(tickets, "billing 0.7")
    with as_owner():
        Call.objects.filter(pk=taught.call_id).update(lessons=["ab12cd34" * 8])
    page = client.get(page_of(tickets))
    assert page.context["scope"].model == f"{taught.call.served_model} + lesson ab12cd34"
    assert "has changed" not in page.text
    assert counts(client, tickets) == [0, 0, 0]
    assert counts(client, tickets, f"?model={taught.call.served_model}") == [1, 0, 0]


def test_labels_are_exported_by_name_even_once_the_text_is_gone(tickets, operator):
    make_decision(tickets.agent, questions={"queue": Choice("Which?", {"sales": None, "=cmd": None})})
    client, verdict = signed_in(operator), asked(tickets, "sales 0.6")
    answer(client, tickets, verdict, "#1", lane="sample")
    answer(client, tickets, verdict, "#2", lane="close")
    remove_bodies(Call.objects.all())
    rows = csv.DictReader(io.StringIO(downloaded(client.get(page_of(tickets, "labels.csv")))))
    assert [(row["choice"], row["label"], row["counts"], row["in_sample"]) for row in rows] == [
        ("sales", "sales", "0", "0"),
        ("sales", "'=cmd", "1", "1"),
    ]


def test_a_replay_names_the_options_and_leads_to_labelling(tickets, operator, decision_model):
    client, verdicts = signed_in(operator), [asked(tickets, "sales 0.6"), asked(tickets, "sales 0.7")]
    answer(client, tickets, verdicts[0], "#2")
    decision_model.judge = lambda *asked: {"billing": 0.95, "technical": 0.05, "sales": 0}
    route, calls = async_to_sync(route_to)(CURRENT, tickets.agent), [verdict.call for verdict in verdicts]
    replay = start_replay(agent=tickets.agent, calls=calls, source=CURRENT, route=route, by=operator)
    async_to_sync(carry_out_replay.func)(replay.pk)
    page = client.get(replay.get_absolute_url()).text
    assert all(words in page for words in (">sales</a>", ">billing</a>", "<strong>technical</strong>"))
    assert page_of(tickets, f"queue/?verdict={verdicts[1].pk}") in page

    queue = page_of(tickets, "queue/")
    delete(tickets, by=None)
    assert "Label it" not in client.get(replay.get_absolute_url()).text
    assert client.get(queue).status_code == 404
    assert client.post("/review/consent/queue/", {"verdict": verdicts[1].pk, "option": "#1"}).status_code == 404

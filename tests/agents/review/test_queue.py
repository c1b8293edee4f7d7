import pytest

from agents.conversations.models import Conversation, Judgement
from agents.conversations.purposes import PURPOSES
from agents.ledger.bodies import READ_A_BODY
from agents.models import Agent, Event, Membership
from agents.review.labels import waiting
from agents.review.models import Label, Via
from agents.review.subjects import all_subjects, subject_named
from decisions.askers import Cause
from decisions.maintenance import remove_bodies_of
from decisions.models import Verdict
from tests.agents.review.records import captured, decided, judged, labelled, run_of
from tests.support.cast import signed_in
from tests.support.database import as_owner

QUEUE = "/review/task_capture/queue/"


def lane(via, key="task_capture"):
    return list(waiting(subject_named(key), Agent.objects.all(), via))


def test_an_operator_reads_one_decision_and_labels_it(assistant, operator, decision_model):
    verdict, client = captured(assistant, "Please book <b>the</b> hall."), signed_in(operator)
    page = client.get(QUEUE).text
    assert "Please book &lt;b&gt;the&lt;/b&gt; hall." in page
    assert f"<h2>{PURPOSES['task_capture'].decides}</h2>" in page
    assert Event.objects.get(action=READ_A_BODY).detail == f"Call {verdict.call_id}, through the review queue"

    after = client.post(QUEUE, {"verdict": verdict.pk, "option": "yes"}, follow=True)
    assert "The sample has taken in every decision" in after.text
    assert list(Label.objects.values_list("option", "author", "via")) == [("yes", "otto", "sample")]
    assert "otto" in client.get("/review/task_capture/labels/").text


def test_a_label_holds_only_one_of_our_options(assistant, operator, decision_model):
    verdict = captured(assistant, "Hello")
    assert signed_in(operator).post(QUEUE, {"verdict": verdict.pk, "option": "Dana is ill"}).status_code == 400
    assert not Label.objects.exists()


def test_auditors_read_and_outsiders_see_nothing(agent, assistant, auditor, outsider, decision_model):
    verdict = captured(assistant, "A private matter")
    text = f"/review/calls/{verdict.call_id}/text/?question={verdict.question}"
    assert "Only an operator" in signed_in(auditor).get(QUEUE).text
    assert "A private matter" in signed_in(auditor).get(text).text
    assert signed_in(auditor).post(QUEUE, {"verdict": verdict.pk, "option": "yes"}).status_code == 403
    Membership.objects.create(user=outsider, agent=agent, role="operator")
    stranger = signed_in(outsider)
    assert "A private matter" not in stranger.get(QUEUE).text
    for url in (text, f"{QUEUE}?verdict={verdict.pk}", f"{QUEUE}?previous={verdict.pk}", f"{QUEUE}?agent=assistant"):
        assert stranger.get(url).status_code == 404


def test_an_operator_is_not_held_up_by_an_agent_that_they_only_audit(agent, assistant, operator):
    Membership.objects.filter(user=operator, agent=agent).update(role="auditor")
    for _ in range(5):
        decided(agent, "yes", 0.9)
    own = decided(assistant, "yes", 0.9)
    assert signed_in(operator).get(QUEUE).context["verdict"] == own


def test_the_hard_lanes_hold_disagreements_and_close_calls(assistant):
    would_act = decided(assistant, "yes", 0.999, shadow=True)
    just_short, narrow = decided(assistant, "yes", 0.9, shadow=True), decided(assistant, "no", 0.55)
    decided(assistant, "no", 0.96, shadow=True)
    decided(assistant, "yes", 0.999)
    decided(assistant, "yes", 0.7)
    assert lane(Via.SHADOW) == [would_act]
    assert lane(Via.CLOSE) == [narrow, just_short]


def test_shadow_capture_is_held_against_the_task_that_the_agent_proposed(assistant):
    conversation = Conversation.objects.create(agent=assistant, kind="direct")
    missed, agreed = decided(assistant, "no", 0.9, shadow=True), decided(assistant, "yes", 0.99, shadow=True)
    for verdict in (missed, agreed):
        message = conversation.messages.create(kind="said", author="Dana")
        conversation.messages.create(kind="proposal", author="Mesh", reply_to=message)
        Judgement.objects.create(verdict=verdict, message=message)
    assert lane(Via.SHADOW) == [missed]


def test_the_sample_depends_neither_on_difficulty_nor_on_what_was_reviewed_first(assistant, operator):
    for n in range(30):
        decided(assistant, "yes", 0.7 + n / 100, shadow=True)
    drawn = lane(Via.SAMPLE)
    assert len(drawn) == 30
    assert drawn != sorted(drawn, key=lambda verdict: verdict.pk)

    for via in (Via.SHADOW, Via.CLOSE):
        for verdict in lane(via):
            labelled(verdict, "yes", operator, via)
    with as_owner():
        Verdict.objects.update(probability=0.51, accepted=False)
    assert lane(Via.SAMPLE) == drawn
    labelled(drawn[0], "", operator)
    assert lane(Via.SAMPLE) == drawn[1:]


def test_a_decision_opened_by_hand_is_not_part_of_the_sample(assistant, operator):
    verdict = decided(assistant, "yes", 0.9)
    signed_in(operator).post(f"{QUEUE}?verdict={verdict.pk}", {"verdict": verdict.pk, "option": "no"})
    assert Label.objects.get().via == Via.PICKED
    assert lane(Via.SAMPLE) == [verdict]


def test_what_cannot_be_read_is_not_queued(assistant, decision_model):
    captured(assistant, "Hello", cause=Cause("message", 1))
    remove_bodies_of("message", [1])
    decision_model.will_send({}, status=500)
    captured(assistant, "Hello again")
    decided(assistant, "no", 0.99, screened=True)
    assert lane(Via.SAMPLE) == []


def test_a_statement_is_queued_once_however_often_it_was_judged(agent, operator):
    run = run_of(agent)
    first, latest, key = judged(run, 1, 0.3), judged(run, 1, 0.6), f"finder-{run.finder_id}"
    Verdict.objects.create(call=latest.call, question="next", choice="read", threshold=0, accepted=True)
    assert lane(Via.SAMPLE, key) == [latest]
    assert "The fee rises in May." in signed_in(operator).get(f"/review/{key}/queue/").text
    labelled(first, "yes", operator)
    assert lane(Via.SAMPLE, key) == []


def test_every_page_opens_with_nothing_recorded(operator):
    client = signed_in(operator)
    assert "has made a decision yet" in client.get("/review/").text
    for key in (next(iter(all_subjects())), "task_association"):
        for page in ("", "queue/", "queue/?lane=shadow", "labels/", "what-if/"):
            assert client.get(f"/review/{key}/{page}").status_code == 200
    assert client.get("/review/nothing/").status_code == 404


@pytest.mark.parametrize("query", ["queue/?lane=run", "queue/?verdict=x", "what-if/?threshold=nan", "what-if/?days=0"])
def test_a_mistyped_address_is_refused(operator, query):
    assert signed_in(operator).get(f"/review/task_capture/{query}").status_code == 400


def test_a_label_stands_once_its_call_is_pruned(assistant, operator, decision_model):
    verdict, client = captured(assistant, "Hello", cause=Cause("message", 1)), signed_in(operator)
    labelled(verdict, "yes", operator)
    remove_bodies_of("message", [1])
    opened = client.get(QUEUE, {"verdict": verdict.pk})
    from_an_older_tab = client.post(QUEUE, {"verdict": verdict.pk, "option": ""}, follow=True)
    for page in (opened, from_an_older_tab):
        assert "its label stands" in page.text
        assert 'name="option"' not in page.text
    assert Label.objects.get().option == "yes"

import json

import pytest

from agents.ledger.bodies import READ_A_BODY
from agents.models import Event, Membership
from agents.review.playground import as_form
from decisions.askers import Cause
from decisions.maintenance import remove_bodies_of
from decisions.models import Call, CallBody, Verdict
from decisions.providers.systemone import read_request
from tests.agents.review.records import captured
from tests.support.cast import signed_in

FORM = {
    "agent": "assistant",
    "action": "ask",
    "state": "[Urgent] Charged twice.\r\nPlease help.",
    "name": ["secret id", "", ""],
    "kind": ["choice", "noul", "score"],
    "instructions": ["Which team?", "Is it urgent?", ""],
    "options": ["secret billing: money\r\n\r\n sales \r\n", "", ""],
}


def post(user, url="/playground/", form=FORM, **fields):
    return signed_in(user).post(url, form | fields, follow=True)


def test_the_form_asks_through_the_door_and_draws_the_bars(assistant, operator, decision_model):
    page = post(operator)
    sent = decision_model.posts[0].json
    assert sent["state"] == "[Urgent] Charged twice.\nPlease help."
    assert list(sent["questions"]) == ["secret id", "q2"]
    assert sent["questions"]["secret id"]["criteria"] == {"secret billing": "money", "sales": None}
    call = Call.objects.get()
    assert (call.agent, call.purpose, call.cause_kind, call.cause_id) == (assistant, "playground", "user", operator.pk)
    assert "secret" not in str(call.answers)
    assert page.text.count('class="bar winner"') == 2
    assert not Verdict.objects.exists()


def test_json_and_the_form_send_the_same_bytes(operator, decision_model):
    text = post(operator, action="json").context["draft"].text
    post(operator)
    post(operator, form={"agent": "assistant", "json": text})
    assert decision_model.posts[0].body == decision_model.posts[1].body
    assert not post(operator, form={"json": text, "action": "form"}).context["draft"].is_json


@pytest.mark.parametrize(
    "question",
    [
        {"type": "noul", "instructions": "A price?", "topic": "Prices"},
        {"type": "noul", "instructions": "Two\nlines"},
        {"type": "choice", "criteria": {"a: b": None, "c": None}},
        {"type": "choice", "criteria": {"a": {"nested": 1}}},
    ],
)
def test_the_form_is_not_offered_for_what_it_would_change(question):
    assert as_form(read_request({"state": "Text", "questions": {"q": question}})) is None


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"json": "{"}, "is not JSON"),
        ({"state": '{"message": "unclosed}'}, "state is not JSON"),
        ({"options": ["a\na", "", ""]}, "the same option twice"),
        ({"options": ["a\nb", "maybe", ""]}, "make it a choice"),
        ({"options": ["", "", ""]}, "Question 1 needs its options, one to a line."),
        (
            {"instructions": ["Which?", "", ""], "options": ["a", "yes", ""]},
            "Question 2 has options, but asks nothing.",
        ),
        ({"instructions": ["", "", ""], "options": ["", "", ""]}, "The request needs at least one question."),
        ({"name": ["a", "a", ""]}, "is given twice"),
        ({"options": ["\n".join(map(str, range(30))), "", ""]}, "this route allows 24"),
    ],
)
def test_a_bad_request_is_explained_and_not_sent(operator, decision_model, fields, words):
    assert words in post(operator, **fields).context["problem"]
    assert not decision_model.posts


def test_reordering_shows_how_far_the_answer_moved(operator, decision_model):
    def favour_the_first(name, question, state):
        return dict(zip(question["criteria"], (0.7, 0.3), strict=True)) if question["type"] == "choice" else 0.4

    decision_model.judge = favour_the_first
    asked = post(operator)
    page = post(operator, asked.redirect_chain[0][0].partition("#")[0], action="reorder")
    assert len(decision_model.posts) == 2
    assert list(decision_model.posts[1].json["questions"]["secret id"]["criteria"]) == ["sales", "secret billing"]
    moves = [(round(shift.distance, 2), shift.changed_its_choice) for _, shift in page.context["answers"]]
    assert moves == [(0.4, True), (0.1, False)]
    assert "It moved by 0.40" in page.text


def test_a_recorded_call_opens_on_record_and_its_copies_go_with_it(assistant, operator, decision_model):
    url = f"/playground/?call={captured(assistant, 'Private', cause=Cause('message', 1)).call_id}"
    draft = signed_in(operator).get(url).context["draft"]
    assert json.loads(draft.state) == {"message": "Private"}
    assert Event.objects.get(action=READ_A_BODY).detail.endswith("through the playground")

    post(operator, url, state=draft.state, agent="price-change-finder", action="reorder")
    assert [call.agent for call in Call.objects.all()] == [assistant] * 3
    remove_bodies_of("message", [1])
    assert not CallBody.objects.exists()
    assert "is not kept" in signed_in(operator).get(url).text


def test_auditors_look_and_only_operators_ask(agent, assistant, auditor, outsider, decision_model):
    url = f"/playground/?call={captured(assistant, 'Private').call_id}"
    assert "Only an operator" in signed_in(auditor).get(url).text
    assert post(auditor).status_code == 403
    Membership.objects.create(user=outsider, agent=agent, role="operator")
    assert post(outsider).status_code == signed_in(outsider).get(url).status_code == 404
    assert len(decision_model.posts) == 1


SECRET = "Dana is off sick with measles until the ninth of March"


@pytest.mark.parametrize(
    ("original", "state", "borrowed"),
    [
        (SECRET, "Please order more paper for the printer.", False),
        (SECRET, f"A longer note, of which one part says that {SECRET[:20]}, among a good many other things.", True),
        (SECRET, "measles", True),
        ("Ana has gout", "I hear from somebody at work that Ana got gout", True),
        ("张三因为生病请假到三月九日", "听说张三因为生病不来了，请大家不要给他打电话", True),
        ("张三因为生病请假到三月九日", "打印机需要更多的纸", False),
    ],
)
def test_only_text_taken_from_a_call_goes_with_it(assistant, operator, decision_model, original, state, borrowed):
    url = f"/playground/?call={captured(assistant, original, cause=Cause('message', 1)).call_id}"
    (row,) = signed_in(operator).get(url).context["draft"].rows
    form = {"agent": "price-change-finder", "action": "reorder", **vars(row)}
    # By way of a first copy, so that the text is traced to where it began.
    copy = post(operator, url, form, state=original, action="ask").context["opened"]
    asked = post(operator, f"/playground/?call={copy.pk}", form, state=state).context["opened"]
    assert (asked.agent == assistant) is borrowed
    remove_bodies_of("message", [1])
    assert CallBody.objects.count() == (0 if borrowed else 2)


def test_ones_own_text_can_be_asked_of_another_agent(agent, operator, decision_model):
    first = post(operator)
    assert f'value="{agent.slug}"' in first.text
    second = post(operator, f"/playground/?call={first.context['opened'].pk}", agent=agent.slug, action="reorder")
    assert second.context["opened"].agent == second.context["second"].agent == agent


def test_text_that_was_deleted_since_the_page_opened_is_not_sent_unawares(assistant, operator, decision_model):
    url = f"/playground/?call={captured(assistant, SECRET, cause=Cause('message', 1)).call_id}"
    remove_bodies_of("message", [1])
    page = post(operator, url, state="What I typed")
    assert "was deleted after you opened it" in page.text
    assert "What I typed" in page.text
    assert len(decision_model.posts) == 1


@pytest.mark.parametrize("action", ["json", "add"])
def test_editing_the_request_keeps_the_answers(operator, decision_model, action):
    url = post(operator, action="reorder").redirect_chain[0][0].partition("#")[0]
    assert post(operator, url, action=action).text.count("It moved by") == 2

import os
import subprocess
import sys

import pytest

from agents.models import Token
from agents.named.models import NamedDecision
from agents.named.snippets import snippets_for
from decisions.models import Call
from decisions.questions import Choice, Score, YesNo
from tests.support.cast import signed_in
from tests.support.crawl import actions_on
from tests.support.named import TICKET_QUESTIONS, make_decision

NEW, PAGE = "/decisions/new/", "/agents/assistant/decisions/tickets/"
EDIT = f"{PAGE}edit/"
URGENT = {"urgent": YesNo("Is it urgent?")}


@pytest.fixture
def browser(operator):
    return signed_in(operator)


def form_on(browser, address, response=None):
    """Returns a function that sends the page's form as it is drawn now, with some fields changed."""
    actions = actions_on(address, response or browser.get(address))
    action = next(each for each in actions if each.address != "/sign-out/")
    drawn = dict(action.form.form_values())

    def send(**changed):
        typed = {name.replace("__", "-"): value for name, value in changed.items()}
        return browser.post(action.address, {name: value or "" for name, value in (drawn | typed).items()})

    return send


def current():
    return NamedDecision.objects.get().current


def test_a_hundred_options_are_pasted_from_a_spreadsheet(browser):
    pasted = "".join(f"intent_{n}\tAbout: {n}\r\n" for n in range(100))
    reply = form_on(browser, NEW)(name="tickets", agent="assistant", options__1=pasted, threshold__1="0.8")
    assert reply.url == PAGE
    assert current().questions["queue"].options == {f"intent_{n}": f"About: {n}" for n in range(100)}
    assert current().thresholds == {"queue": 0.8}
    form_on(browser, EDIT)()
    assert current().number == 1


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ({"name": "consent"}, "Meshsite uses"),
        ({"options__1": "a\nb\na: again"}, "the same option twice: “a”"),
        ({"options__1": ""}, "needs its options"),
        ({"options__1": "", "instructions__1": ""}, "at least one question"),
        ({"threshold__1": "90"}, "less than or equal to 1"),
        ({"kind__2": "noul", "instructions__2": "Again?", "name__2": "queue"}, "Another question has this id"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(browser, typed, says):
    assert says in form_on(browser, NEW)(**{"name": "tickets"} | typed).text
    assert not NamedDecision.objects.exists()


def test_questions_are_added_and_removed_on_the_page(browser, assistant):
    make_decision(assistant, questions=TICKET_QUESTIONS | URGENT, thresholds={"queue": 0.9, "urgent": 0.7})
    removed = dict.fromkeys(["instructions__1", "options__1", "name__1", "threshold__1"], "")
    form_on(browser, EDIT)(**removed, kind__3="score", instructions__3="How angry?", options__3="Calm\r\nFurious")
    assert current().questions == URGENT | {"q3": Score("How angry?", ["Calm", "Furious"])}
    assert current().thresholds == {"urgent": 0.7}


def test_an_older_page_keeps_what_others_changed_or_says_that_it_cannot(browser, assistant):
    make_decision(assistant)
    older = form_on(browser, EDIT)
    make_decision(assistant, thresholds={"queue": 0.9})
    older(instructions__1="Who?")
    assert (current().questions["queue"].instructions, current().thresholds) == ("Who?", {"queue": 0.9})

    older = form_on(browser, EDIT)
    make_decision(assistant, questions=URGENT | TICKET_QUESTIONS)
    clash = older(threshold__1="0.5")
    assert "Someone changed which questions" in clash.text
    assert current().number == 4
    form_on(browser, EDIT, clash)()
    assert (list(current().questions), current().thresholds) == (["queue"], {"queue": 0.5})

    older = form_on(browser, EDIT)
    NamedDecision.objects.all().delete()
    gone = older(instructions__1="Which?")
    assert "Someone deleted" in gone.text
    form_on(browser, EDIT, gone)()
    assert (current().number, current().questions["queue"].instructions) == (1, "Which?")


def test_what_rows_cannot_hold_is_edited_as_json(browser, assistant):
    rich = {"q": Choice("Which?", {"a: b": {"examples": ["x"]}, "c": None}), "t": YesNo("Fees?", topic="Prices")}
    make_decision(assistant, questions=rich)
    assert "thresholds.q must be a number" in form_on(browser, EDIT)(thresholds='{"q": "high"}').text
    assert "is not JSON" in form_on(browser, EDIT)(questions="{").text
    form_on(browser, EDIT)(thresholds='{"q": 0.5}')
    assert (current().questions, current().thresholds) == (rich, {"q": 0.5})


def test_the_playground_saves_a_decision_and_replaces_one_only_when_told_to(browser):
    draft = {"state": "Hi", "name": "urgent", "kind": "noul", "instructions": "Is it urgent?", "options": ""}

    def opened(**changed):
        page = browser.post("/playground/", draft | changed | {"action": "save", "agent": "assistant"})
        return form_on(browser, "/playground/", page)

    assert opened()(name="tickets").url == PAGE
    assert current().questions == URGENT
    taken = opened(instructions="Can it wait?")(name="tickets")
    assert "already has a decision with this name" in taken.text
    form_on(browser, NEW, taken)(replace=current().pk)
    assert (current().number, current().questions["urgent"].instructions) == (2, "Can it wait?")
    assert not Call.objects.exists()


def test_restoring_and_deleting_act_only_on_what_the_page_showed(browser, assistant):
    make_decision(assistant)
    make_decision(assistant, questions=URGENT)
    restore, delete = form_on(browser, f"{PAGE}versions/1/"), form_on(browser, f"{PAGE}versions/")
    make_decision(assistant, questions=URGENT, read_start=True)
    restore()
    assert current().number == 3
    form_on(browser, f"{PAGE}versions/1/")()
    assert (current().number, current().questions, current().read_start) == (4, TICKET_QUESTIONS, False)

    NamedDecision.objects.all().delete()
    make_decision(assistant)
    delete()
    assert NamedDecision.objects.exists()
    form_on(browser, f"{PAGE}versions/")()
    assert not NamedDecision.objects.exists()


def test_a_trial_is_not_one_of_the_decisions_calls(browser, assistant, decision_model):
    decision = make_decision(assistant, thresholds={"queue": 0.99})
    assert "not accepted" in browser.post(f"{PAGE}try/", {"state": "Refund me"}).text
    call = Call.objects.get()
    assert (call.purpose, call.verdicts.count(), decision.calls().count()) == ("playground", 0, 0)


def test_the_page_warns_of_a_source_that_cannot_take_the_decision(browser, assistant, decision_model):
    make_decision(assistant, questions={"q": Choice("Which?", dict.fromkeys(map(str, range(30))))})
    assert "30 options; this route allows 24" in browser.get(PAGE).text


def test_the_snippets_run_as_they_are_copied(site, operator, assistant, decision_model):
    awkward = {
        "it's": Choice('Is `$(a)\'b` "x"?', dict.fromkeys(["a'b", 'c"\\d', "é", *(f"option {n}" for n in range(15))])),
        "class": Score("How much?", ["Low", {"high": True}]),
    }
    decision = make_decision(assistant, questions=awkward | URGENT)
    environment = os.environ | {"MESHSITE_TOKEN": Token.issue(operator, name="app", ask_only=assistant)}
    curl, typesafe, pydantic_ai = (snippet.code for snippet in snippets_for(decision.current, f"{site.url}/"))
    for command in (["sh", "-c", curl], [sys.executable, "-c", typesafe]):
        assert "a'b" in subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    compile(pydantic_ai, "snippet", "exec")
    assert list(decision.calls().values_list("outcome", "body__reference")) == [("answered", "case-1042")] * 2
    assert [list(request.json["state"]) for request in decision_model.posts] == [["$(a)'b"]] * 2

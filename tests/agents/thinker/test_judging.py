"""How a statement's conditions are asked and weighed, with answers given directly."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import documents
from agents.finders.artifacts import FOLDER, STATEMENT, Document, Folder
from agents.finders.tools import SplitStatementsTool
from agents.thinker.artifacts import Artifact
from agents.thinker.goal import Goal
from agents.thinker.history import History, Move
from agents.thinker.judging import VETO_TOPIC, conditions_from, conditions_on, judgements_in
from agents.thinker.thinker import DecisionThinker
from decisions.catalog import BUILTIN_LIMITS
from decisions.questions import Answer

CONDITIONS = ("Is `statement` about a fee?", "Does `context` give a date?", "Is it going ahead? (`outcome`)")
GOAL = Goal("Find fees.", STATEMENT, CONDITIONS, threshold=0.6, floor=0.3, builtin=True)
STEPWISE = replace(BUILTIN_LIMITS, passes=12)
LIST = "On 1 July:\n\n- The fee rises.\n- Lunch is off today.\n"
QUESTIONS = ("1", "2", "2_context", "3", "3_veto", "3_target", "3_alone", "3_other")


def statements_of(text, name="notes.md"):
    return SplitStatementsTool().run(Artifact(1, Document(None, documents.read_document(text.encode(), name))))


def judged(yeses):
    """Returns the judgement of "The fee rises.", and the questions of each call."""
    history = History(Folder(()))
    history.add(Move(1, "split", history.artifacts[FOLDER][0], history.numbered(statements_of(LIST)[1:2], STATEMENT)))
    thinker, calls = DecisionThinker(GOAL, [], history), []
    asks = thinker.plan(STEPWISE).asks
    while asks:
        (ask,) = asks
        calls.append([name.removeprefix("s1_") for name in ask.questions])
        thinker.hear(ask, {f"s1_{name}": Answer("yes", {"yes": yeses[name]}) for name in calls[-1]})
        asks = thinker.further_asks(STEPWISE)
    return history.judgements["s1"], calls


def test_context_is_the_heading_and_the_next_statement():
    state = conditions_on(Artifact(1, statements_of(LIST)[1]), GOAL).state
    assert state["context"] == {"s1": "On 1 July: The fee rises. Lunch is off today."}
    assert state["outcome"] == {"s1": "The fee rises. Lunch is off today."}


def test_a_statement_that_stands_alone_gets_one_question_for_each_condition():
    ask = conditions_on(Artifact(1, statements_of("The fee rises.")[0]), GOAL)
    assert [question.instructions for question in ask.questions.values()] == [
        "Is `statements.s1` about a fee?",
        "Does `statements.s1` give a date?",
        "Is it going ahead? (`statements.s1`)",
    ]


def test_context_supplies_what_a_statement_lacks():
    judgement, calls = judged({"1": 0.995, "2": 0.1, "2_context": 0.97, "3": 0.95, "3_veto": 0.1})
    assert judgement.conditions == (0.995, 0.97, 0.95)
    assert calls[-1] == ["1", "2", "2_context", "3", "3_veto"]


def test_context_never_supplies_what_a_statement_is_about():
    judgement, calls = judged({"1": 0.9, "2": 0.1, "2_context": 0.97, "3": 0.95})
    assert (judgement.conditions, calls) == ((0.9, 0.1), [["1"], ["1", "2"]])


@pytest.mark.parametrize("with_next", [0.05, 0.95])
@pytest.mark.parametrize(
    ("doubt", "belongs"), [({}, False), ({"3_veto": 0.2}, True), ({"3_target": 0.2}, True), ({"3_other": 0.9}, True)]
)
def test_the_next_statement_vetoes_only_if_it_is_about_this_one(with_next, doubt, belongs):
    veto = {"3_veto": 0.9, "3_target": 0.9, "3_other": 0.1}
    judgement, _ = judged({"1": 0.99, "2": 0.99, "3": with_next, "3_alone": 0.95} | veto | doubt)
    assert (judgement.probability >= GOAL.threshold) is belongs


@pytest.mark.parametrize(
    ("following", "topic"),
    [("Lunch is off today, since the cook has gone away.", VETO_TOPIC), ("Lost, 4 for, 7 against.", "")],
)
def test_the_screen_tests_the_next_statement_for_a_veto_unless_it_is_terse(following, topic):
    statement = statements_of(f"The fee rises. {following}")[0]
    questions = conditions_on(Artifact(1, statement), replace(GOAL, topic="A fee rises.")).questions
    screens = {name: (questions[f"s1_{name}"].topic, questions[f"s1_{name}"].topic_part) for name in ("3", "3_veto")}
    assert screens == {"3": ("A fee rises.", "statements.s1"), "3_veto": (topic, "next.s1")}


def test_any_other_model_is_asked_one_question_for_each_condition():
    ask = conditions_on(Artifact(1, statements_of(LIST)[1]), replace(GOAL, builtin=False))
    assert [question.instructions for question in ask.questions.values()][1:] == [
        "Does `statements.s1` give a date? What stands around it, in `context.s1`, may supply this.",
        "Is it going ahead? (`statements.s1`) What follows it, in `outcome.s1`, counts only "
        "if it is about the same thing.",
    ]


def test_asking_stops_under_the_floor():
    judgement, calls = judged({"1": 0.29})
    assert (judgement.conditions, calls) == ((0.29,), [["1"]])


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.fixed_dictionaries(dict.fromkeys(QUESTIONS, st.sampled_from([0.01, 0.35, 0.7, 0.92, 0.999]))))
def test_asking_step_by_step_changes_nothing_at_or_above_the_floor(yeses):
    stepwise, calls = judged(yeses)
    whole = conditions_on(Artifact(1, statements_of(LIST)[1]), GOAL)
    answers = {name: Answer("yes", {"yes": yeses[name.removeprefix("s1_")]}) for name in whole.questions}
    at_once = judgements_in(whole, answers, GOAL)["s1"]
    assert stepwise == at_once or at_once.probability <= stepwise.probability < GOAL.floor
    last_call = {f"s1_{name}": yeses[name] for name in calls[-1]}
    assert tuple(conditions_from("s1", last_call)) == stepwise.conditions


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("fees.md", "| Plan | Now | From 1 July |\n|---|---|---|\n| Gold | £4 | £5 |\n| Tin | £1 | £2 |\n"),
        ("fees.csv", "Plan,Now,From 1 July\nGold,£4,£5\nTin,£1,£2\n"),
        ("fees.html", "<table><tr><th>Plan<th>Now<th>From 1 July<tr><td>Gold<td>£4<td>£5<tr><td>Tin<td>£1<td>£2"),
    ],
)
def test_a_tables_header_is_no_statement_but_names_each_row(name, text):
    assert [statement.digest for statement in statements_of(text, name)] == [
        "Plan: Gold; Now: £4; From 1 July: £5",
        "Plan: Tin; Now: £1; From 1 July: £2",
    ]


def test_a_table_that_is_only_a_header_keeps_its_words():
    (statement,) = statements_of("| Notice | The fee rises in July |\n|---|---|\n")
    assert "The fee rises in July" in statement.digest

"""Thinkers written with `meshsite.thinker`, run on scripted answers: no database and no model."""

import asyncio
import itertools
import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import Path

import pytest

import meshsite.thinker
from agents.authoring.values import MAX_VALUES
from agents.thinker.state import whole_state
from decisions.limits import JEV_LIMITS
from decisions.questions import Answer
from meshsite.thinker import Found, Refused, Thinker, run_scripted, tool
from tests.support import inbox
from tests.support.inbox import Message, Ticket


@dataclass(frozen=True)
class Page:
    number: int

    def __str__(self):
        return f"Page {self.number}"


def on_pages(*tools, **options):
    return Thinker(
        **{"objective": "Find a page.", "start": lambda text: Page(0), "tools": tools, "answer": Page} | options
    )


def first_step(function, **options):
    return run_scripted(on_pages(function, **options), judge=lambda page: False).steps[0]


def recording(calls, yes=0.1):
    def model(state, questions):
        calls.append((state, questions))
        return {
            name: Answer.likeliest(dict(zip(asked.option_names, [yes, 1 - yes, *[0] * 300], strict=False)))
            for name, asked in questions.items()
        }

    return model


def test_the_public_names_are_these_and_need_no_django():
    names = ["Found", "Refused", "ScriptedRun", "Step", "Thinker", "ThinkerError", "run_scripted", "tool"]
    assert meshsite.thinker.__all__ == names == sorted(n for n in vars(meshsite.thinker) if not n.startswith("_"))

    code = "import sys; from tests.support.inbox import thinker; from meshsite.thinker import run_scripted; "
    code += "print(len(run_scripted(thinker).answer), 'django' in sys.modules)"
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("5 False\n", "")


@pytest.mark.parametrize("builtin", [False, True])
def test_a_circle_ends_and_the_answer_is_what_the_judge_accepts(builtin):
    run = run_scripted(inbox.thinker, "support", judge=lambda message: "cancel" in message.text, builtin=builtin)

    threat = Message("Refund it or I will cancel.", "Billed twice")
    assert (run.answer, run.ended_by) == ([Found(threat, threat.text, 1.0)], "exhausted")
    assert [str(step.input) for step in run.steps[1:]] == ["Late parcel", "Archived", "Billed twice", "New address"]
    assert run.steps[2].refusal == "It raised KeyError: 'Archived'"
    assert run.steps[-1].gave == (Message("Please note my new address.", "New address"),)
    assert inbox.list_tickets(inbox.Inbox(""))[0] == Ticket("Late parcel")


def test_equal_values_are_one_artifact_by_the_classes_own_equality():
    @dataclass(frozen=True)
    class Link:
        to: list[str]
        words: str = field(default="", compare=False)

    @tool("Follow")
    def follow(link: Link) -> list[Link]:
        return [Link(["a"], "one"), Link(["a"], "two"), Link(["b"]), Link([])]

    thinker = Thinker(objective="Look.", start=lambda: Link([]), tools=[follow], answer=Link)
    assert [[link.words for link in step.gave] for step in run_scripted(thinker).steps] == [["one", ""], [], []]
    loop = thinker.begin()
    for _ in range(2):
        plan = loop.plan(JEV_LIMITS)
        loop.act(plan, {name: a for ask in plan.asks for name, a in recording([], 0.9)({}, ask.questions).items()})
    assert whole_state(loop.history)["moves"] == ["1. follow on l1 gave l2 to l3", "2. follow on l2 gave nothing new"]


@tool("Turn the page")
def turn(page: Page) -> list[Page]:
    return [Page(2 * page.number + 1), Page(2 * page.number + 2)]


def test_a_thinker_may_stop_at_its_first_good_answer():
    path = {2, 5, 12}
    thinker = on_pages(turn, stop_at_first=True, turn_budget=6)
    run = run_scripted(thinker, judge=lambda page: page.number == 12, choose=lambda page: page.number in path)
    assert ([found.value for found in run.answer], run.ended_by) == ([Page(12)], "found")
    assert [step.input.number for step in run.steps] == [0, 2, 5]

    none = run_scripted(thinker, judge=lambda page: False)
    assert (none.answer, none.ended_by, len(none.steps)) == ([], "budget", 5)


def test_the_best_of_many_candidates_is_chosen_whichever_window_it_is_in():
    @tool("Fan out")
    def fan(page: Page) -> list[Page]:
        return [] if page.number else [Page(number) for number in range(1, 41)]

    thinker = on_pages(fan, stop_at_first=True, turn_budget=4)
    run = run_scripted(thinker, judge=lambda page: False, choose=lambda page: page.number)
    assert [step.input.number for step in run.steps] == [0, 40, 39]


def test_a_judge_may_give_each_conditions_probability():
    thinker = replace(inbox.thinker, conditions=["Is it angry?", "Is it new?"], threshold=0.4)
    assert {found.probability for found in run_scripted(thinker, judge=lambda message: [0.9, 0.5]).answer} == {0.45}
    assert {found.probability for found in run_scripted(thinker, judge=lambda message: 0.6).answer} == {0.6}


def test_the_input_reaches_the_objective_the_conditions_and_a_tools_question():
    @tool("Look for {input}", question="Which page answers `input`?")
    def look(page: Page) -> list[Page]:
        return turn(page)

    thinker = on_pages(
        look,
        objective="Answer: {input}",
        conditions=['Does `page` answer "{input}"?', "Is `number` in `input`?"],
        turn_budget=3,
        threshold=0.95,
        stop_at_first=True,
    )
    run_scripted(thinker, "Where are\n`moves` {input}?", model=recording(calls := [], yes=0.9))

    state, questions = calls[1]
    assert state["objective"] == "Answer: Where are 'moves' {input}?"
    assert questions["p2_1"].instructions == "Does `pages.p2` answer \"Where are 'moves' {input}?\"?"
    assert questions["p2_2"].instructions == "Is `number.p2` in `input.p2`?"
    assert (state["number"]["p2"], state["input"]["p2"]) == ("1", "Where are `moves` {input}?")
    assert questions["look_1"].instructions == "Which page answers \"Where are 'moves' {input}?\"?"
    for text, why in [(" ", "needs an input"), ("word " * 100, "80 tokens"), ("\0", "NUL")]:
        with pytest.raises(Refused, match=why):
            thinker.begin(text)


def test_a_tool_is_plain_async_or_a_generator_and_gives_one_value_several_or_none():
    loops = []

    def one(page: Page) -> Page:
        return Page(1)

    def none(page: Page) -> Page | None:
        return None

    def generated(page: Page) -> Iterator[Page]:
        yield Page(1)

    async def awaited(page: Page) -> tuple[Page, ...]:
        loops.append(asyncio.get_running_loop())
        return (Page(1),)

    async def streamed(page: Page) -> AsyncIterator[Page]:
        loops.append(asyncio.get_running_loop())
        yield Page(1)

    steps = [first_step(tool("Go")(function)) for function in (one, generated, awaited, streamed, none)]
    assert [(step.gave, step.refusal) for step in steps] == [((Page(1),), "")] * 4 + [((), "")]
    assert len(set(loops)) == 1


def fail(error):
    raise error


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("body", "refusal"),
    [
        (lambda: fail(Refused("It is\nlocked.\0")), "It is locked."),
        (lambda: fail(ValueError("no " * 1000)), "It raised ValueError: no no"),
        (lambda: sys.exit(3), "It raised SystemExit: 3"),
        (lambda: ["text"], "It gave str, where its annotation says Page."),
        (lambda: [Page("one")], "Page.number does not fit its annotation. Input should be a valid integer"),
        (lambda: [Page(threading.Lock())], "One Page cannot be stored"),
        (lambda: map(Page, itertools.count()), f"It gave more than {MAX_VALUES:,} values."),
    ],
)
def test_what_goes_wrong_in_a_tool_is_a_refusal(body, refusal, is_async):
    def plain(page: Page) -> list[Page]:
        return body()

    async def awaited(page: Page) -> list[Page]:
        return body()

    step = first_step(tool("Go")(awaited if is_async else plain))
    assert (step.gave, step.refusal[: len(refusal)]) == ((), refusal)
    assert len(step.refusal) < 400


def test_a_tool_that_overruns_is_refused_and_an_async_one_is_cancelled():
    released, cancelled = threading.Event(), threading.Event()

    def plain(page: Page) -> Page:
        released.wait(60)
        return Page(1)

    async def awaited(page: Page) -> Page:
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    steps = [first_step(tool("Wait", timeout=0.3)(function)) for function in (plain, awaited)]
    released.set()
    assert [step.refusal for step in steps] == ["It took more than 0.3 s."] * 2
    assert cancelled.wait(60)


class Colour(Enum):
    RED = "red"


@dataclass(frozen=True)
class Move:
    day: date
    price: Decimal
    path: Path
    colour: Colour
    data: bytes
    pages: tuple[Page, ...]
    extra: dict[str, list[int]]
    text: str
    earlier: "Move | None" = None


def test_values_of_ordinary_types_come_back_equal_and_a_class_may_have_any_name():
    move = Move(date(2026, 1, 2), Decimal("1.10"), Path("a"), Colour.RED, b"\xff", (Page(1),), {"a": [1]}, "\0é" * 9000)
    move = replace(move, earlier=move)

    @tool("Go")
    def go(page: Page) -> Move:
        return move

    run = run_scripted(on_pages(go, answer=Move), model=recording(calls := [], yes=0.9))
    assert run.answer[0].value == move
    assert len(calls[0][0]["move_values"]["m1"]) < 1000 < len(run.answer[0].text)
    assert calls[0][0]["moves"] == ["1. go on p1 gave m1"]

"""
Renders a run's live page: each turn as what the model saw, how it answered, and what code did.

The page is made of parts, and each replaces the element with its id. So a part that arrives twice still shows once,
and a reload, a reconnection and a live update use the same code.
"""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from agents.access import agent_for
from agents.live import Feed, Visitor
from agents.runs.models import Run, Turn
from agents.runs.records import ChoiceRecord, Line, TurnRecord
from agents.runs.viewers import audience_of
from agents.thinker.goal import Goal
from agents.thinker.thinker import FINISH
from agents.web.bars import Bars, bars_of

# A long section of old lines folds away, so that the new ones are in view.
OLD_LINES_SHOWN = 2
NEW_LINES_SHOWN = 14
BARS_SHOWN = 4
MOVES_SHOWN = 4

# People who open the page together wait for one rendering of each turn, and then find it in the cache.
_one_turn_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Step:
    """A turn in a few words."""

    verb: str
    subject: str = ""
    refused: bool = False


@dataclass(frozen=True)
class Section:
    """The lines under one key of the state. Old lines fold away above those shown, and surplus new ones below."""

    name: str
    folded: list[Line]
    shown: list[Line]
    folded_new: list[Line]


@dataclass(frozen=True)
class ShownChoice:
    """A choice as the page shows it. `bars` is None until it is answered, and for good if it was forced."""

    tool: str
    options: list[tuple[str, str]]
    forced: bool
    bars: Bars | None
    window: str


class RunFeed(Feed[Run, bool]):
    """The page's live updates. They differ only for holders of an audience link, who get no links to the ledger."""

    def row_id(self, url_arguments: Mapping[str, Any]) -> int:
        secret = url_arguments.get("secret")
        return audience_of(secret).run.pk if secret else int(url_arguments["run_id"])

    def read(self, row_id: int) -> Run:
        return get_object_or_404(Run.objects.select_related("agent"), pk=row_id)

    def admit(self, row: Run, visitor: Visitor) -> bool:
        if visitor.secret:
            audience_of(visitor.secret)
        else:
            agent_for(visitor.person(), row.agent.slug)
        return bool(visitor.secret)

    def render(self, row: Run, since: int, variant: bool) -> str:
        turns = _render_turns(row.turns.filter(revision__gt=since, revision__lte=row.revision), audience=variant)
        return "".join([*(step + detail for step, detail in turns.values()), *row.kind.page_parts(since).values()])


class RunAccessFeed(RunFeed):
    """Sends nothing. A run's other pages listen to it so that they empty when the viewer's access ends."""

    def render(self, row: Run, since: int, variant: bool) -> str:
        return ""


def page_context(run: Run, *, audience: bool) -> dict[str, Any]:
    """Returns the whole page's parts. Every turn that the budget allows has its place from the start."""
    turns = _render_turns(run.turns.all(), audience=audience)
    places = [(number, turns.get(number)) for number in range(1, run.turn_budget + 1)]
    return {"turns": places, **run.kind.page_parts(None)}


def render_part(template: str, context: dict[str, Any]) -> str:
    """Renders a template without its indentation, which would be a third of what is sent."""
    lines = render_to_string(template, context).splitlines()
    return mark_safe("\n".join(filter(None, map(str.strip, lines))))


def step_of(turn: Turn) -> Step:
    record: TurnRecord = turn.record
    if not turn.done:
        return Step("Asking")
    if record["move"] == FINISH:
        return Step("Finish")
    moves = record["moves"]
    refused = len(moves) == 1 and bool(moves[0]["refusal"])
    # A tool's name begins with its verb, as in read_document.
    verb = "Refused" if refused else record["move"].partition("_")[0].capitalize()
    return Step(verb, turn.run.kind.name_inputs(moves), refused)


def _render_turns(turns: QuerySet[Turn], *, audience: bool) -> dict[int, tuple[str, str]]:
    rendered = {}
    for number, turn_id, revision in turns.values_list("number", "pk", "revision"):
        with _one_turn_at_a_time:
            if parts := _render_turn(turn_id, revision, audience):
                rendered[number] = parts
    return rendered


@lru_cache(maxsize=512)
def _render_turn(turn_id: int, revision: int, audience: bool) -> tuple[str, str] | None:
    """Returns a turn's line in the list and its detail, or None if it has changed again since that revision."""
    turn = Turn.objects.select_related("run").filter(pk=turn_id, revision=revision).first()
    if turn is None:
        return None
    context = _turn_context(turn) | {"audience": audience}
    return render_part("runs/step.html", context), render_part("runs/turn.html", context)


def _turn_context(turn: Turn) -> dict[str, Any]:
    run = turn.run
    record: TurnRecord = turn.record
    next_move, *inputs = record["choices"]
    move, moves = record.get("move"), record.get("moves", [])
    taken = {one["input"] for one in moves}
    return {
        "run": run,
        "turn": turn,
        "record": record,
        "step": step_of(turn),
        "sections": _sections(record["lines"]),
        "next_move": _shown_choice(next_move, {move or ""}, {FINISH: run.finish_threshold}),
        "overruled": turn.done and next_move.get("choice") == FINISH and move != FINISH,
        "inputs": [_shown_choice(choice, taken) for choice in inputs if move in (None, choice["tool"])],
        "other_inputs": [
            _shown_choice(choice, set())
            for choice in inputs
            if move not in (None, choice["tool"]) and not choice["forced"]
        ],
        "statements": _judgement_bars(record, run.goal),
        "statements_not_listed": record["new_statements"] - len(record["judged"]) if turn.done else 0,
        "moves": moves[:MOVES_SHOWN],
        "more_moves": moves[MOVES_SHOWN:],
        "ending": Run.EndedBy(ending).label if (ending := record.get("ending")) else "",
    }


def _sections(lines: list[Line]) -> list[Section]:
    sections = []
    for name, grouped in groupby(lines, key=lambda line: line["section"]):
        members = list(grouped)
        old, new = [line for line in members if not line["new"]], [line for line in members if line["new"]]
        if len(old) <= OLD_LINES_SHOWN and len(new) <= NEW_LINES_SHOWN:
            sections.append(Section(name, [], members, []))
        else:
            sections.append(Section(name, old, new[:NEW_LINES_SHOWN], new[NEW_LINES_SHOWN:]))
    return sections


def _shown_choice(choice: ChoiceRecord, winners: set[str], thresholds: dict[str, float] | None = None) -> ShownChoice:
    bars = None
    if "probabilities" in choice:
        labels = dict(choice["options"])
        probabilities = dict(zip(labels, choice["probabilities"], strict=True))
        winner = next((name for name in sorted(labels, key=lambda name: -probabilities[name]) if name in winners), None)
        bars = _with_winners(
            bars_of(probabilities, winner, labels=labels, thresholds=thresholds, unfolded=BARS_SHOWN), winners
        )
    window = choice["question"].removeprefix(choice["tool"]).strip("_") if choice["tool"] else ""
    return ShownChoice(choice["tool"], choice["options"], choice["forced"], bars, "" if window == "1" else window)


def _judgement_bars(record: TurnRecord, goal: Goal) -> Bars | None:
    """Returns a bar for each judged artifact. Any number can reach the threshold, so none is a runner-up."""
    rows = {f"{goal.answer_type.prefix}{row['number']}": row for row in record["judged"]}
    if not rows:
        return None
    winners = {name for name, row in rows.items() if row["probability"] >= goal.threshold}
    bars = bars_of(
        {name: row["probability"] for name, row in rows.items()},
        None,
        labels={name: row["text"] for name, row in rows.items()},
        thresholds=dict.fromkeys(rows, goal.threshold),
        unfolded=max(BARS_SHOWN, len(winners)),
    )
    return _with_winners(bars, winners, runner_up=False)


def _with_winners(bars: Bars, winners: set[str], *, runner_up: bool = True) -> Bars:
    """Marks as winners the options that code acted on, which in a batch are more than the model's one choice."""
    shown, folded = (
        [
            replace(bar, winner=bar.name in winners, runner_up=runner_up and len(winners) == 1 and bar.runner_up)
            for bar in part
        ]
        for part in (bars.shown, bars.folded)
    )
    return Bars(shown, folded)

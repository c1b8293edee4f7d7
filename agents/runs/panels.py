"""Lays out one turn as the page's three panels: what the model saw, how it answered, and what code did."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from agents.runs.models import Turn
from agents.runs.records import ChoiceRecord, FollowUpRecord, Line, TurnRecord
from agents.runs.tree import tree_at
from agents.runs.unjudged import WORDS
from agents.thinker.goal import Goal
from agents.thinker.history import Unjudged
from agents.thinker.thinker import FINISH
from agents.web.bars import Bars, bars_of

# A long section of old lines folds away, so that the new ones are in view.
OLD_LINES_SHOWN = 2
NEW_LINES_SHOWN = 14
BARS_SHOWN = 4
MOVES_SHOWN = 4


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


@dataclass(frozen=True)
class FollowedUp:
    """An artifact that entered the answer, with the label and bars of each further question about it."""

    id: str
    text: str
    answers: list[tuple[str, Bars | None]]


def panels_context(turn: Turn) -> dict[str, Any]:
    run = turn.run
    record: TurnRecord = turn.record
    next_move, *inputs = record["choices"]
    move, moves = record.get("move"), record.get("moves", [])
    taken = {one["input"] for one in moves}
    unjudged = record.get("unjudged", [])
    refused = sum(why == Unjudged.REFUSED for _, why in unjudged)
    return {
        "run": run,
        "turn": turn,
        "record": record,
        "tree": tree_at(turn),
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
        "statements_not_listed": record["new_statements"] - len(record["judged"]) - refused if turn.done else 0,
        "unjudged": [(f"{run.kind.answer_type.prefix}{number}", WORDS[Unjudged(why)]) for number, why in unjudged],
        "followed_up": _followed_up(record.get("follow_ups", [])),
        "moves": moves[:MOVES_SHOWN],
        "more_moves": moves[MOVES_SHOWN:],
        "ending": run.ending_in_words(record.get("ending") or ""),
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


def _followed_up(follow_ups: list[FollowUpRecord]) -> list[FollowedUp]:
    shown: dict[str, FollowedUp] = {}
    for one in follow_ups:
        labels, threshold = dict(one["options"]), one["threshold"]
        probabilities = dict(zip(labels, one["probabilities"], strict=True))
        marks = {} if threshold is None else {one["choice"] or "": threshold}
        bars = None
        if probabilities:
            bars = bars_of(probabilities, one["choice"], labels=labels, thresholds=marks, unfolded=BARS_SHOWN)
        shown.setdefault(one["about"], FollowedUp(one["about"], one["text"], [])).answers.append((one["label"], bars))
    return list(shown.values())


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

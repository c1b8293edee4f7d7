"""A stored turn, arranged for reading: what the model saw, how it answered, and what code did."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from agents.finders.models import Run, Turn
from agents.finders.records import ChoiceRecord, Line, TurnRecord
from agents.thinker.thinker import FINISH
from agents.web.bars import Bars, bars_of

VERBS = {"list_folder": "List", "read_document": "Read", "read_pdf": "Read", "split_statements": "Split"}
# A long section of old lines folds away, so that the new ones are in view.
OLD_LINES_SHOWN = 2
NEW_LINES_SHOWN = 14
BARS_SHOWN = 4
MOVES_SHOWN = 4


@dataclass(frozen=True)
class Step:
    """A turn in a few words."""

    verb: str
    subject: str = ""
    refused: bool = False


@dataclass(frozen=True)
class Section:
    name: str
    folded: list[Line]
    shown: list[Line]
    folded_new: list[Line]


@dataclass(frozen=True)
class Question:
    """`bars` is None until it is answered, and for good when it is forced."""

    tool: str
    options: list[tuple[str, str]]
    forced: bool
    bars: Bars | None
    window: str


def step_of(turn: Turn) -> Step:
    record: TurnRecord = turn.record
    if not turn.done:
        return Step("Asking")
    if record["move"] == FINISH:
        return Step("Finish")
    verb, moves = VERBS[record["move"]], record["moves"]
    if len(moves) > 1:
        return Step(verb, f"{len(moves):,} files")
    refused = bool(moves[0]["refusal"])
    subject = "the folder" if record["move"] == "list_folder" else moves[0]["label"].rpartition("/")[2]
    return Step("Refused" if refused else verb, subject, refused)


def turn_context(turn: Turn, run: Run) -> dict[str, Any]:
    record: TurnRecord = turn.record
    next_move, *inputs = record["choices"]
    move, moves = record.get("move"), record.get("moves", [])
    taken = {one["input"] for one in moves}
    overruled = turn.done and next_move.get("choice") == FINISH != move
    return {
        "turn": turn,
        "record": record,
        "step": step_of(turn),
        "sections": _sections(record["lines"]),
        "next_move": _question(next_move, {move or ""}, {FINISH: run.finish_threshold}),
        "overruled": overruled,
        "inputs": [_question(choice, taken) for choice in inputs if move in (None, choice["tool"])],
        "other_inputs": [
            _question(choice, set()) for choice in inputs if move not in (None, choice["tool"]) and not choice["forced"]
        ],
        "statements": _statement_bars(record, run.threshold),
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


def _question(choice: ChoiceRecord, winners: set[str], thresholds: dict[str, float] | None = None) -> Question:
    bars = None
    if "probabilities" in choice:
        labels = dict(choice["options"])
        probabilities = dict(zip(labels, choice["probabilities"], strict=True))
        winner = next((name for name in sorted(labels, key=lambda name: -probabilities[name]) if name in winners), None)
        bars = _marking(
            bars_of(probabilities, winner, labels=labels, thresholds=thresholds, unfolded=BARS_SHOWN), winners
        )
    window = choice["question"].removeprefix(choice["tool"]).strip("_") if choice["tool"] else ""
    return Question(choice["tool"], choice["options"], choice["forced"], bars, "" if window == "1" else window)


def _statement_bars(record: TurnRecord, threshold: float) -> Bars | None:
    """Each statement stands alone against the threshold, so any number of them can win and none is a runner-up."""
    rows = {f"s{row['number']}": row for row in record["judged"]}
    if not rows:
        return None
    winners = {name for name, row in rows.items() if row["probability"] >= threshold}
    bars = bars_of(
        {name: row["probability"] for name, row in rows.items()},
        None,
        labels={name: row["text"] for name, row in rows.items()},
        thresholds=dict.fromkeys(rows, threshold),
        unfolded=max(BARS_SHOWN, len(winners)),
    )
    return _marking(bars, winners, runner_up=False)


def _marking(bars: Bars, winners: set[str], *, runner_up: bool = True) -> Bars:
    """The winners are what code acted on, which in a batch is more than the model's one choice."""
    shown, folded = (
        [
            replace(bar, winner=bar.name in winners, runner_up=runner_up and len(winners) == 1 and bar.runner_up)
            for bar in part
        ]
        for part in (bars.shown, bars.folded)
    )
    return Bars(shown, folded)

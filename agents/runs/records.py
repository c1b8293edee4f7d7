"""A turn as it is stored for pages and exports. It has its own copy of the state, so it outlives its calls' bodies."""

from collections.abc import Callable, Mapping
from typing import Any, NotRequired, TypedDict

from agents.thinker.asks import FollowUp
from agents.thinker.goal import Goal
from agents.thinker.history import History, Judgement, Move, Round
from agents.thinker.state import nothing_from
from agents.thinker.thinker import NEXT, DecisionThinker, Plan, TurnOutcome
from decisions.questions import Answers, Choice

# A turn can judge thousands of statements. It keeps the likeliest, and each statement's own row keeps the rest.
STATEMENTS_KEPT = 40
FOLLOW_UPS_KEPT = 40
SAMPLES_KEPT = 3
# The parts of a record that can quote nobody.
OUTLINE = {"planned_calls", "calls", "new_statements", "statements_asked_again", "screened", "accepted", "reused"}
OUTLINE |= {"unjudged", "round", "tools", "move", "ending", "totals"}
DELETED = "(deleted)"


class Line(TypedDict):
    """One line of the state that the model saw. It is `new` if the turn before did not have it."""

    section: str
    id: str
    text: str
    new: bool


class ChoiceRecord(TypedDict):
    """The choice of the next move, or of the input for `tool`. With nothing to choose it is `forced`, and not asked."""

    tool: str
    options: list[tuple[str, str]]  # Each name and label, in the order sent.
    forced: bool
    question: str
    probabilities: NotRequired[list[float]]
    choice: NotRequired[str | None]


class Judged(TypedDict):
    """An artifact that the turn judged for the first time. It is `screened` if it was skipped as far off the topic."""

    number: int
    text: str
    probability: float
    screened: bool


class FollowUpRecord(TypedDict):
    """A further question `about` an artifact in the answer, whose line is `text`. A refused one has no options."""

    about: str
    text: str
    label: str
    options: list[tuple[str, str]]
    probabilities: list[float]
    choice: str | None
    threshold: float | None


class RoundRecord(TypedDict):
    """A round of best-first reading: each artifact's number with its place, and whether they are a sample."""

    places: list[tuple[int, int]]
    sample: bool


class MoveRecord(TypedDict):
    """What a tool did with one input: how many artifacts it `produced`, or its `refusal`."""

    tool: str
    input: str
    label: str
    refusal: str
    produced: int
    summary: str
    samples: list[tuple[str, str]]
    # How many it produced of each type, by the type's prefix, and how many more values the run already had.
    made: NotRequired[dict[str, int]]
    repeated: NotRequired[int]


class TurnRecord(TypedDict):
    lines: list[Line]
    choices: list[ChoiceRecord]
    planned_calls: int
    calls: list[int]
    new_statements: int
    statements_asked_again: int
    screened: int
    accepted: int
    judged: list[Judged]
    follow_ups: NotRequired[list[FollowUpRecord]]
    round: NotRequired[RoundRecord]
    # How many of the new statements were not asked about, because an earlier run had judged them.
    reused: NotRequired[int]
    # The artifacts that it could not judge: each one's number, and why.
    unjudged: NotRequired[list[tuple[int, str]]]
    # On the first turn alone.
    tools: NotRequired[list[str]]
    # These come once the turn is done, except for the totals, which are renewed at each save.
    move: NotRequired[str]
    moves: NotRequired[list[MoveRecord]]
    ending: NotRequired[str | None]
    totals: NotRequired[dict[str, Any]]


def new_record(plan: Plan, thinker: DecisionThinker, *, previous: TurnRecord | None) -> TurnRecord:
    """Returns the record of a turn that is about to be asked."""
    judged = [artifact_id for ask in plan.asks for artifact_id in ask.judges]
    again = sum(artifact_id in thinker.history.judgements for artifact_id in judged)
    record: TurnRecord = {
        "lines": _lines(plan.shown, previous["lines"] if previous else []),
        "choices": _choices(plan),
        "planned_calls": len(plan.asks),
        "calls": [],
        "new_statements": len(judged) - again,
        "statements_asked_again": again,
        "screened": 0,
        "accepted": 0,
        "judged": [],
    }
    if plan.round:
        record["round"] = RoundRecord(places=list(plan.round.places.items()), sample=plan.round.sample)
    if previous is None:
        record["tools"] = [tool.name for tool in thinker.tools]
    return record


def add_answers(record: TurnRecord, call_id: int, answers: Answers) -> None:
    record["calls"].append(call_id)
    for choice in record["choices"]:
        if answer := answers.get(choice["question"]):
            choice["probabilities"] = list(answer.probabilities.values())
            choice["choice"] = answer.choice


def add_judgements(record: TurnRecord, new: Mapping[int, Judgement], history: History, goal: Goal) -> None:
    statements = history.artifacts[goal.answer_type]
    record["screened"] += sum(judgement.screened for judgement in new.values())
    record["accepted"] += sum(judgement.probability >= goal.threshold for judgement in new.values())
    rows = record["judged"] + [
        Judged(number=n, text=statements[n - 1].value.digest, probability=j.probability, screened=j.screened)
        for n, j in new.items()
    ]
    likeliest = sorted(rows, key=lambda row: -row["probability"])[:STATEMENTS_KEPT]
    record["judged"] = sorted(likeliest, key=lambda row: row["number"])


def add_unjudged(record: TurnRecord, reasons: Mapping[int, str]) -> None:
    if reasons:
        record["unjudged"] = sorted((dict(record.get("unjudged", [])) | dict(reasons)).items())


def add_reused(record: TurnRecord, reused: Mapping[int, Judgement], history: History, goal: Goal) -> None:
    if reused:
        record["reused"] = len(reused)
        record["new_statements"] += len(reused)
        add_judgements(record, reused, history, goal)


def add_follow_up(record: TurnRecord, follow_up: FollowUp, answers: Answers) -> None:
    kept = record.setdefault("follow_ups", [])
    for name, question in follow_up.ask.questions.items():
        described = question.options if isinstance(question, Choice) else {}
        answer = answers[name]
        kept.append(
            FollowUpRecord(
                about=follow_up.about.id,
                text=follow_up.about.value.digest,
                label=follow_up.label,
                options=[(option, str(described.get(option) or option)) for option in answer.probabilities],
                probabilities=list(answer.probabilities.values()),
                choice=answer.choice,
                threshold=follow_up.threshold,
            )
        )
    del kept[FOLLOW_UPS_KEPT:]


def round_from(record: RoundRecord) -> Round:
    return Round(dict(record["places"]), record["sample"])


def add_outcome(record: TurnRecord, outcome: TurnOutcome) -> None:
    record["move"] = outcome.move
    record["moves"] = [_move(move, alone=len(outcome.moves) == 1) for move in outcome.moves]
    record["ending"] = outcome.ending


def outline_of(record: TurnRecord, *, hides: Callable[[MoveRecord], bool]) -> TurnRecord:
    """Returns what a turn did, with its counts and calls, and no text but the labels of moves that are not hidden."""
    outline: Any = {key: value for key, value in record.items() if key in OUTLINE}
    moves = [
        move | {"samples": []} | ({"label": DELETED, "refusal": ""} if hides(move) else {})
        for move in record.get("moves", [])
    ]
    return outline | {"lines": [], "choices": record["choices"][:1], "judged": [], "moves": moves}  # type: ignore[no-any-return]


def _lines(state: Mapping[str, Any], previous: list[Line]) -> list[Line]:
    seen = {(line["section"], line["id"], line["text"]) for line in previous}
    lines = []
    for section, content in state.items():
        listed = [content] if isinstance(content, str) else content
        for name, text in listed.items() if isinstance(listed, dict) else (("", text) for text in listed):
            lines.append(Line(section=section, id=name, text=text, new=(section, name, text) not in seen))
    return lines


def _choices(plan: Plan) -> list[ChoiceRecord]:
    choices = [ChoiceRecord(tool="", options=list(plan.moves.items()), forced=len(plan.moves) == 1, question=NEXT)]
    for tool, offer in plan.offers.items():
        for question, window in (offer.questions or {"": tuple(offer.candidates)}).items():
            options = [(artifact.id, artifact.value.digest) for artifact in window]
            choices.append(ChoiceRecord(tool=tool, options=options, forced=not question, question=question))
    return choices


def _move(move: Move, *, alone: bool) -> MoveRecord:
    samples = move.produced[:SAMPLES_KEPT] if alone else ()
    made = {kind: len(artifacts) for kind, artifacts in move.produced_by_type.items()}
    return {
        "tool": move.tool,
        "input": move.input.id,
        "label": move.input.value.label,
        "refusal": move.refusal,
        "produced": len(move.produced),
        "summary": ", ".join(kind.count(number) for kind, number in made.items()) or nothing_from(move),
        "samples": [(artifact.id, artifact.value.digest) for artifact in samples],
        "made": {kind.prefix: number for kind, number in made.items()},
        "repeated": move.repeated,
    }

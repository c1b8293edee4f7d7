"""Writes a run as the state that the model sees. Nothing random, timed or path-dependent may enter it."""

from collections import Counter

from agents.thinker.artifacts import ArtifactType
from agents.thinker.asks import State
from agents.thinker.goal import Goal
from agents.thinker.history import History, Move
from agents.thinker.offers import Candidates

RECENT_MOVES = 6
MOST_REFUSALS_SHOWN = 40
# How far back `progress` looks for the last find.
RECENT_YIELDS = 5


def whole_state(history: History) -> State:
    """Returns a line for every artifact and every move."""
    state: State = {
        kind.plural: {artifact.id: artifact.value.digest for artifact in artifacts}
        for kind, artifacts in history.artifacts.items()
        if artifacts
    }
    return state | ({"moves": [move_line(move) for move in history.moves]} if history.moves else {})


def folded_state(history: History, candidates: Candidates, goal: Goal) -> State:
    """Returns a short state for a large run: counts of artifacts, the latest moves and the last turn's refusals."""
    waiting = _waiting(candidates)
    counts = []
    for kind, artifacts in history.artifacts.items():
        if kind == goal.answer_type and artifacts:
            found = sum(judgement.probability >= goal.threshold for judgement in history.judgements.values())
            counts.append(f"{kind.count(len(artifacts))}: {len(history.judgements):,} judged, {found:,} in the answer")
        elif artifacts:
            counts.append(f"{kind.count(len(artifacts))}: {waiting[kind]:,} waiting")

    refused = [move for move in history.moves if move.refusal and move.turn == history.turns][:MOST_REFUSALS_SHOWN]
    earlier, recent = history.moves[:-RECENT_MOVES], history.moves[-RECENT_MOVES:]
    shown = [move for move in refused if not any(move is other for other in recent)] + recent
    moves = [move_line(move) for move in shown]
    if folded := len(history.moves) - len(shown):
        refusals = sum(bool(move.refusal) for move in earlier) - (len(shown) - len(recent))
        moves.insert(0, f"{folded:,} earlier, of which {refusals:,} refused")
    return {"counts": counts, "moves": moves}


def progress_line(history: History, candidates: Candidates, goal: Goal) -> str:
    """Says how much is left. It uses no numbers: the built-in model reads words better, and repeats cost no pass."""
    if not (waiting := _waiting(candidates)):
        return "Nothing is left to do."
    # Tools come in the order of their work, so this is the kind that is nearest to giving an answer.
    kind, count = list(waiting.items())[-1]
    most = count > 1 and 2 * count > len(history.artifacts[kind])
    how_many = f"Most {kind.many} are" if most else f"Some {kind.many} are" if count > 1 else f"One {kind.one} is"
    line = f"{how_many} {kind.while_waiting}."
    # Finding nothing lately is a reason to finish only once most of the work is done, and none of it is left half done.
    half_done = any(tool.may_give(goal.answer_type) for tool in candidates)
    if most or half_done or not _has_stopped_finding(history, goal):
        return line
    return f"{line} The search has stopped finding answers."


def move_line(move: Move) -> str:
    done = f"{move.turn}. {move.tool} on {move.input.id}"
    if move.refusal:
        return f"{done} was refused: {move.refusal}"
    spans = [" to ".join(one.id for one in (made[0], *made[1:][-1:])) for made in move.produced_by_type.values()]
    return f"{done} gave {' and '.join(spans) or nothing_from(move)}"


def nothing_from(move: Move) -> str:
    return "nothing new" if move.repeated else "nothing"


def _waiting(candidates: Candidates) -> Counter[ArtifactType]:
    waiting = Counter[ArtifactType]()
    for tool, artifacts in candidates.items():
        waiting[tool.takes] += len(artifacts)
    return waiting


def _has_stopped_finding(history: History, goal: Goal) -> bool:
    """Says whether the run has found answers, but none in its last few judged moves."""

    def found_in(move: Move) -> bool:
        judgements = (history.judgements.get(artifact.id) for artifact in move.produced)
        return any(judgement and judgement.probability >= goal.threshold for judgement in judgements)

    def was_judged(move: Move) -> bool:
        return any(made[0].id in history.judgements for made in move.produced_by_type.values())

    judged = list(filter(was_judged, history.moves))
    return any(map(found_in, judged)) and not any(map(found_in, judged[-RECENT_YIELDS:]))

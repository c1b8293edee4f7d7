"""Runs a thinker on scripted answers, with no database and no model, so that its author can test it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agents.authoring.definition import Thinker
from agents.thinker.asks import Ask, State
from agents.thinker.thinker import NEXT, DecisionThinker, Plan
from decisions.limits import BUILTIN_LIMITS, PORTABLE_LIMITS
from decisions.questions import NO, YES, Answer, Answers, Questions

# As a site has it, unless MESHSITE_PASSES_PER_CALL is set.
BUILTIN_PASSES = 12

Judge = Callable[[Any], float | Sequence[float]]
Choose = Callable[[Any], float]
Model = Callable[[State, Questions], Answers]


@dataclass(frozen=True)
class Found:
    """One value of the answer, with its line and its probability."""

    value: Any
    text: str
    probability: float


@dataclass(frozen=True)
class Step:
    """One run of a tool: the value that it ran on, and the new values that it gave or why it refused."""

    turn: int
    tool: str
    input: Any
    gave: tuple[Any, ...]
    refusal: str


@dataclass(frozen=True)
class ScriptedRun:
    """How a run went. The answer has the likeliest first, and `ended_by` is as in a stored run."""

    answer: list[Found]
    steps: list[Step]
    ended_by: str
    turns: int


def run_scripted(
    thinker: Thinker,
    input: str = "",
    *,
    judge: Judge = lambda value: True,
    choose: Choose = lambda value: 0,
    model: Model | None = None,
    builtin: bool = False,
) -> ScriptedRun:
    """
    Runs a thinker to its end. Its tools really run, and functions stand in for the model.

    `judge` is given each value of the answer's class, and returns whether it belongs: a bool, a probability, or one
    for each condition. `choose` scores each value that a tool could run on, and the highest goes first. Or else
    `model` answers every call itself, and with `builtin` the calls are laid out as for the built-in model.
    """
    loop = thinker.begin(input)
    loop.goal = replace(loop.goal, builtin=builtin)
    limits = replace(BUILTIN_LIMITS, passes=BUILTIN_PASSES) if builtin else PORTABLE_LIMITS
    ending = None
    while ending is None:
        plan = loop.plan(limits)
        answers: dict[str, Answer] = {}
        asks = plan.asks
        while asks:
            for ask in asks:
                given = model(ask.state, ask.questions) if model else _scripted(loop, plan, ask, judge, choose)
                loop.hear(ask, given)
                answers |= given
            asks = loop.further_asks(limits)
        ending = loop.act(plan, answers).ending
    return ScriptedRun(_answer(loop), _steps(loop), ending.value, loop.history.turns)


def _scripted(loop: DecisionThinker, plan: Plan, ask: Ask, judge: Judge, choose: Choose) -> Answers:
    scores: dict[str, dict[str, float]] = {NEXT: {}}
    for name, offer in plan.offers.items():
        scores[NEXT][name] = max(choose(artifact.value.original) for artifact in offer.candidates)
        for asked, window in offer.questions.items():
            scores[asked] = {artifact.id: choose(artifact.value.original) for artifact in window}
    best = {question: max(each.values()) for question, each in scores.items() if each}

    answers = {}
    for name, question in ask.questions.items():
        if name in scores:
            # A window that lacks its tool's best value is left undecided, so that it loses to the one that has it.
            decided = name == NEXT or best[name] == scores[NEXT][name.rpartition("_")[0]]
            answers[name] = _choice(question.option_names, scores[name] if decided else {})
        else:
            artifact_id, number = name.split("_")
            yes = _probability(judge(loop.artifact(artifact_id).value.original), int(number))
            answers[name] = Answer.likeliest({YES: yes, NO: 1 - yes})
    return answers


def _choice(options: Sequence[str], scores: dict[str, float]) -> Answer:
    """Returns an answer that ranks the options by their scores. Finishing has none, and so comes last."""
    ranked = sorted(scores, key=lambda option: -scores[option])
    weights = {option: 0.5**place for place, option in enumerate(ranked)} or dict.fromkeys(options, 1.0)
    return Answer.likeliest({option: weights.get(option, 0) / sum(weights.values()) for option in options})


def _probability(verdict: float | Sequence[float], condition: int) -> float:
    """Returns one condition's probability. A single number is the first's, so that it is also their product."""
    if isinstance(verdict, list | tuple):
        return float(verdict[condition - 1])
    return float(verdict or 0) if condition == 1 else 1.0  # type: ignore[arg-type]


def _answer(loop: DecisionThinker) -> list[Found]:
    judged = ((loop.artifact(name), one.probability) for name, one in loop.history.judgements.items())
    found = sorted(
        (pair for pair in judged if pair[1] >= loop.goal.threshold), key=lambda one: (-one[1], one[0].number)
    )
    return [Found(artifact.value.original, artifact.value.text, probability) for artifact, probability in found]


def _steps(loop: DecisionThinker) -> list[Step]:
    return [
        Step(one.turn, one.tool, one.input.value.original, tuple(a.value.original for a in one.produced), one.refusal)
        for one in loop.history.moves
    ]

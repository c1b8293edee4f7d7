"""
Asks whether an artifact meets the goal's conditions, and turns the answers into a judgement.

A condition is one question, named as in `s7_1`. One that names `context` or `outcome` also reads the words around the
artifact. A large model is told in the question how to weigh them. The built-in model cannot follow that, so for it the
condition becomes several questions, and code weighs the answers:

`context`  It is asked of the artifact alone, and again with the words around it (`s7_2_context`). The higher answer
           counts, but only if the earlier conditions left no doubt. So context can supply what an artifact lacks,
           such as a date, and never what it is about.
`outcome`  It is asked of the artifact with the words after it, and again alone (`s7_3_alone`). The higher answer
           counts, unless three questions agree on a veto: those words strike something down (`s7_3_veto`), that is
           this artifact (`s7_3_target`), and they name no other subject (`s7_3_other`). Any one alone is often wrong.
"""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice

from agents.thinker.artifacts import AnyArtifact, Context
from agents.thinker.asks import ROUGH_TOKEN, Ask, joined, passes_over, within_context
from agents.thinker.goal import CONTEXT, OUTCOME, Goal
from agents.thinker.history import Judgement
from decisions.limits import Limits
from decisions.questions import BACKTICKED, NO, YES, Answers, Choice, Question, YesNo
from decisions.tokens import start_of

ALONE, VETO, TARGET, OTHER = "alone", "veto", "target", "other"
HOW_TO_WEIGH = {
    CONTEXT: "What stands around it, in `context`, may supply this.",
    OUTCOME: "What follows it, in `outcome`, counts only if it is about the same thing.",
}
VETO_QUESTION = "Was a proposal defeated, rejected, dropped or put off? (`next`)"
# Most sentences are nothing like these, and the screen answers for them without a pass.
VETO_TOPIC = (
    "The motion was defeated. The proposal was rejected. Not carried. It was dropped, cancelled or withdrawn. "
    "The decision was postponed until the next meeting. Members voted against it. The change will not go ahead. "
    "We decided to keep things as they are."
)
# The screen makes little of a sentence as terse as "Lost, 4 to 7.", so the reader is always asked about one.
TERSE_WORDS = 8
TARGET_QUESTION = "What was defeated, dropped or put off? (`outcome`)"
OTHER_QUESTION = "What is `next` about?"
OTHER_OPTIONS = {NO: "A motion, plan or proposal, without saying which", YES: "A particular thing that it names"}
# The artifact is an option of the target's question, where there is room for this much of it.
OPTION_TOKENS = 45
# A wrong veto loses a find, and a count of votes in favour can look a little like one.
VETO_ABOVE, TARGET_ABOVE = 0.75, 0.6
# Words that veto an artifact leave at least this much doubt when they are read with it.
NO_VETO_FROM = 0.97
# So few words, as in "Not carried.", can only be about what they follow.
BARE_WORDS = 3
# How sure of the earlier conditions the built-in model must be for context to count. It leans to yes.
SURE = 0.99
# With a lesson, the first question is put once more, for the lesson to answer (`s7_taught`).
TAUGHT = "taught"
# An answer this high is not worth a second opinion.
CLEAR_YES = 0.9
# For a model with a small context, the words around an artifact are cut to each of these in turn.
TOKENS_AROUND = (None, 48, 24, 12, 0)


class _NotYetAsked(Exception):
    """A judgement needs the answer to the question that this names."""


def conditions_on(artifact: AnyArtifact, goal: Goal) -> Ask:
    """Returns the goal's conditions as questions about an artifact. Names in backticks become paths in the state."""
    return _ask(artifact, goal, None)


def conditions_that_fit(artifact: AnyArtifact, goal: Goal, limits: Limits) -> Ask | None:
    """Like `conditions_on`, with as many of the words around it as fit. None if the artifact alone does not fit."""
    objective = Ask({"objective": goal.objective})
    asks = (conditions_on(artifact, replace(goal, tokens_around=tokens)) for tokens in TOKENS_AROUND)
    return next((ask for ask in asks if within_context([objective, ask], limits)), None)


def first_condition_on(artifact: AnyArtifact, goal: Goal) -> Ask:
    """Returns the first question about an artifact, with the others held back."""
    return _ask(artifact, goal, [f"{artifact.id}_1"])


def next_condition_on(artifact: AnyArtifact, goal: Goal, ask: Ask, answers: Answers) -> Ask:
    """
    Returns the next question about an artifact that `ask` left unsettled. The earlier ones are asked again with it,
    which costs the built-in model no pass, so that one call on the ledger holds all that a judgement rests on.
    """
    needed = _weigh(artifact.id, _yeses(answers), ask.held_back, goal)
    return _ask(artifact, replace(goal, topic=""), {*answers, needed})


def judgements_in(ask: Ask, answers: Answers, goal: Goal) -> dict[str, Judgement]:
    """Returns a judgement for each of the ask's artifacts that needs no further question, and was not refused."""
    judgements, yeses, refused = {}, _yeses(answers), refused_in(ask, answers)
    for artifact_id in (one for one in ask.judges if one not in refused):
        weighed = _weigh(artifact_id, yeses, ask.held_back, goal)
        screened = answers[f"{artifact_id}_1"].screened
        if isinstance(weighed, Judgement):
            judgements[artifact_id] = replace(weighed, screened=screened)
        elif screened:
            judgements[artifact_id] = Judgement((yeses[f"{artifact_id}_1"],), screened=True)
    return judgements


def questions_about(ask: Ask) -> list[str]:
    """Returns the names of the ask's questions that are about the artifacts that it judges."""
    return [name for name in ask.questions if name.partition("_")[0] in ask.judges]


def refused_in(ask: Ask, answers: Answers) -> set[str]:
    """Returns the ids of the artifacts about which the model refused a question."""
    return {name.partition("_")[0] for name in questions_about(ask) if name in answers and answers[name].refused}


def conditions_from(artifact_id: str, yeses: Mapping[str, float]) -> list[float]:
    """Returns each condition's probability, from the probability of yes on each question that was asked."""
    conditions: list[float] = []
    while (name := f"{artifact_id}_{len(conditions) + 1}") in yeses:
        conditions.append(_condition(name, yeses, (), context_counts=math.prod(conditions) >= SURE))
    return conditions


def _yeses(answers: Answers) -> dict[str, float]:
    """Returns each answer's probability of yes. A lesson that has gone stale did not answer, and is left out."""
    counted = {name: answer for name, answer in answers.items() if answer.lesson or not name.endswith(TAUGHT)}
    return {name: answer.probabilities[YES] for name, answer in counted.items() if YES in answer.probabilities}


def _weigh(artifact_id: str, yeses: Mapping[str, float], held_back: Collection[str], goal: Goal) -> Judgement | str:
    """Returns the judgement, or else the name of the held-back question that it needs next."""
    conditions: list[float] = []
    for number in range(1, len(goal.asked_conditions) + 1):
        name, so_far = f"{artifact_id}_{number}", math.prod(conditions)
        if name in held_back and so_far < goal.floor:
            break
        try:
            conditions.append(_condition(name, yeses, held_back, context_counts=so_far >= SURE))
        except _NotYetAsked as needed:
            return str(needed)
    # A lesson has seen only what people marked, which is finds and near misses, so it is asked about no others.
    if math.prod(conditions) < goal.floor:
        return Judgement(tuple(conditions))
    taught = f"{artifact_id}_{TAUGHT}"
    return taught if taught in held_back else Judgement(tuple(conditions), taught=yeses.get(taught))


def _condition(name: str, yeses: Mapping[str, float], held_back: Collection[str], *, context_counts: bool) -> float:
    """Returns one condition's probability. It looks at a further question only where that could change it."""

    def yes_to(question: str, *, otherwise: float) -> float:
        if question in held_back:
            raise _NotYetAsked(question)
        return yeses.get(question, otherwise)

    yes = yes_to(name, otherwise=0)
    if yes >= NO_VETO_FROM:
        return yes
    for second_opinion in (ALONE, CONTEXT) if context_counts else (ALONE,):
        if yes < CLEAR_YES:
            yes = max(yes, yes_to(f"{name}_{second_opinion}", otherwise=0))
    veto = yes_to(f"{name}_{VETO}", otherwise=0)
    vetoed = (
        veto > VETO_ABOVE
        and yes_to(f"{name}_{TARGET}", otherwise=0) > TARGET_ABOVE
        and yes_to(f"{name}_{OTHER}", otherwise=0) < 0.5
    )
    return min(yes, 1 - veto) if vetoed else yes


def _ask(artifact: AnyArtifact, goal: Goal, names: Collection[object] | None) -> Ask:
    """Returns the questions about an artifact that have these names, or all of them."""
    wordings = _wordings(artifact, goal)
    asked = [name for name in wordings if names is None or name in names]
    ask = joined(_question(name, wordings[name], artifact, goal) for name in asked)
    return replace(ask, judges=(artifact.id,), held_back=frozenset(wordings.keys() - asked))


def _wordings(artifact: AnyArtifact, goal: Goal) -> dict[str, str | Choice]:
    """Returns every question that the conditions may come to, by name. One that would read nothing new is left out."""
    context, itself = _context(artifact, goal), f"`{goal.answer_type.noun}`"
    adds_words = {CONTEXT: context.before or context.after, OUTCOME: context.after}
    wordings: dict[str, str | Choice] = {}
    for number, condition in enumerate(goal.asked_conditions, 1):
        name = f"{artifact.id}_{number}"
        alone = condition.replace(f"`{CONTEXT}`", itself).replace(f"`{OUTCOME}`", itself)
        view = next((view for view, words in adds_words.items() if words and f"`{view}`" in condition), None)
        if view is None:
            wordings[name] = alone
        elif not goal.builtin:
            wordings[name] = f"{alone} {HOW_TO_WEIGH[view]}"
        elif view == CONTEXT:
            wordings |= {name: alone, f"{name}_{CONTEXT}": condition}
        else:
            options = {YES: _as_option(artifact.value.digest), "other": "Something else", "nothing": "Nothing"}
            target = Choice(TARGET_QUESTION, options)
            wordings |= {name: condition, f"{name}_{VETO}": VETO_QUESTION, f"{name}_{TARGET}": target}
            if len(context.after.split()) > BARE_WORDS:
                wordings |= {f"{name}_{ALONE}": alone, f"{name}_{OTHER}": Choice(OTHER_QUESTION, OTHER_OPTIONS)}
    if goal.lesson and goal.builtin:
        wordings[f"{artifact.id}_{TAUGHT}"] = wordings[f"{artifact.id}_1"]
    return wordings


def _context(artifact: AnyArtifact, goal: Goal) -> Context:
    context, tokens = artifact.value.context, goal.tokens_around
    return context if tokens is None else Context(start_of(context.before, tokens), start_of(context.after, tokens))


def _as_option(text: str) -> str:
    beyond = next(islice(ROUGH_TOKEN.finditer(text), OPTION_TOKENS, None), None)
    return text[: beyond.start()].rstrip() if beyond else text


def _question(name: str, wording: str | Choice, artifact: AnyArtifact, goal: Goal) -> Ask:
    kind, value, context = goal.answer_type, artifact.value, _context(artifact, goal)
    before, after = context.before, context.after
    views = {CONTEXT: f"{before} {value.digest} {after}".strip(), OUTCOME: f"{value.digest} {after}".strip()}
    views |= {"next": after} if name.endswith((VETO, OTHER)) else value.views
    shown = {kind.noun: (kind.plural, value.digest)} | {view: (view, text) for view, text in views.items()}
    own_path = f"{kind.plural}.{artifact.id}"
    state = {kind.plural: {artifact.id: value.digest}}

    def as_path(reference: re.Match[str]) -> str:
        if reference[1] not in shown:
            # Left in backticks, someone's `moves` would be taken for a part of the state.
            return f'"{reference[1]}"'
        section, text = shown[reference[1]]
        state[section] = {artifact.id: text}
        return f"`{section}.{artifact.id}`"

    instructions = BACKTICKED.sub(as_path, wording if isinstance(wording, str) else str(wording.instructions))
    if f".{artifact.id}`" not in instructions:
        instructions = f"{instructions.replace('`', '')} (`{own_path}`)"
    read = " ".join(lines[artifact.id] for section, lines in state.items() if f"`{section}." in instructions)
    topic, topic_part = goal.topic, own_path
    if name.endswith(VETO):
        topic = VETO_TOPIC if len(after.split()) > TERSE_WORDS else ""
        topic_part = f"next.{artifact.id}"
    lesson = goal.lesson if name.endswith(TAUGHT) else ""
    question: Question = YesNo(instructions, topic=topic, topic_part=topic_part, lesson=lesson)
    if isinstance(wording, Choice):
        question, read = Choice(instructions, wording.options), " ".join([read, *map(str, wording.options.values())])
    return Ask(state, {name: question}, passes=passes_over(read, question))

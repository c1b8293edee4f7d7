"""Asks whether an artifact meets the goal's conditions, and turns the answers into a judgement."""

import re

from agents.thinker.artifacts import AnyArtifact
from agents.thinker.asks import Ask, passes_over
from agents.thinker.goal import Goal
from agents.thinker.history import Judgement
from decisions.questions import BACKTICKED, YES, Answers, Question, YesNo


def conditions_on(artifact: AnyArtifact, goal: Goal) -> Ask:
    """Returns the goal's conditions as questions about an artifact. Names in backticks become paths in the state."""
    kind = goal.answer_type
    shown = {kind.noun: (kind.plural, artifact.value.digest)}
    shown |= {name: (name, text) for name, text in artifact.value.views.items()}
    own_path = f"{kind.plural}.{artifact.id}"
    state = {kind.plural: {artifact.id: artifact.value.digest}}

    def as_path(reference: re.Match[str]) -> str:
        if reference[1] not in shown:
            # Left in backticks, someone's `moves` would be taken for a part of the state.
            return f'"{reference[1]}"'
        section, text = shown[reference[1]]
        state[section] = {artifact.id: text}
        return f"`{section}.{artifact.id}`"

    questions: dict[str, Question] = {}
    passes = 0.0
    for name, condition in zip(_question_names(artifact.id, goal), goal.asked_conditions, strict=True):
        instructions = BACKTICKED.sub(as_path, condition)
        if f".{artifact.id}`" not in instructions:
            instructions = f"{instructions.replace('`', '')} (`{own_path}`)"
        questions[name] = YesNo(instructions, topic=goal.topic, topic_part=own_path)
        read = " ".join(lines[artifact.id] for section, lines in state.items() if f"`{section}." in instructions)
        passes += passes_over(read, questions[name])
    return Ask(state, questions, (artifact.id,), passes)


def judgements_in(ask: Ask, answers: Answers, goal: Goal) -> dict[str, Judgement]:
    judgements = {}
    for artifact_id in ask.judges:
        given = [answers[name] for name in _question_names(artifact_id, goal)]
        judgements[artifact_id] = Judgement(
            tuple(answer.probabilities[YES] for answer in given), screened=any(answer.screened for answer in given)
        )
    return judgements


def _question_names(artifact_id: str, goal: Goal) -> list[str]:
    return [f"{artifact_id}_{number}" for number in range(1, len(goal.asked_conditions) + 1)]

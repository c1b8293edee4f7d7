"""
What the lessons of all kinds of run share.

A run's lesson says whether an artifact belongs in the answer. It reads the artifact with the first condition, which
the run has asked already, so it costs no further pass.
"""

from dataclasses import replace

from agents.subjects import Example
from agents.teaching import Applied
from agents.thinker.artifacts import AnyArtifact
from agents.thinker.asks import Ask
from agents.thinker.goal import Goal
from agents.thinker.judging import first_condition_on
from decisions.models import DecisionSettings
from decisions.questions import NO, YES, Questions

BELONGS = "belongs"


def standard_question(blank: AnyArtifact, goal: Goal) -> Questions:
    """Returns the question that stands for all that the lesson is asked. `blank` is an artifact with no words."""
    (question,) = _first_question(blank, goal).questions.values()
    return {BELONGS: question}


def example_of(source: str, artifact: AnyArtifact, goal: Goal, belongs: bool | None) -> Example:
    ask = _first_question(artifact, goal)
    (question,) = ask.questions.values()
    return Example(source, BELONGS, ask.state, question, YES if belongs else NO)


def lesson_on(key: str, questions: Questions) -> str:
    """Returns the digest of the lesson that is applied to a standard question as it is worded now, or a blank."""
    return Applied.under(key, DecisionSettings.load().lessons).digests(questions).get(BELONGS, "")


def _first_question(artifact: AnyArtifact, goal: Goal) -> Ask:
    return first_condition_on(artifact, replace(goal, builtin=True, topic=""))

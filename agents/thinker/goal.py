"""The goal of a run: what it looks for, and when it stops."""

import re
from dataclasses import dataclass

from agents.thinker.artifacts import ArtifactType
from decisions.questions import BACKTICKED as BACKTICKED

# "Find every statement that": no statement matches these words, and with them the built-in model doubts the true ones.
REQUEST_TO_FIND = re.compile(
    r"^(?:find|list|show)(?: me)? (?:every|each|all|any)(?: the)? (?:statement|sentence)s?"
    r"(?: in [\w'’ ]+?)? (?:that|which) ",
    re.IGNORECASE,
)

# What a condition may name in backticks to read an artifact's surroundings. `judging` says how each is weighed.
CONTEXT, OUTCOME = "context", "outcome"

MAX_CONDITIONS = 8
MAX_TURN_BUDGET = 1_000
# With an artifact of the greatest length, a question of this many tokens still fits the built-in model.
MAX_QUESTION_TOKENS = 80
# A new run's floor, as a share of its threshold.
FLOOR_SHARE = 0.75


def floor_for(threshold: float) -> float:
    return round(FLOOR_SHARE * threshold, 2)


@dataclass(frozen=True)
class Goal:
    """
    What a run looks for. An artifact of the answer type belongs in the answer when the product of its conditions'
    probabilities reaches `threshold`. `topic` lets the built-in model skip artifacts that are far from it.

    `builtin` says that it is put to the built-in model. That is asked one question at a time, and no more once the
    product is under `floor`.

    With `stop_at_first`, the run follows one artifact a turn, and ends as soon as one in the answer has also
    reached `finish_threshold`. The model is then never asked whether to finish.
    """

    objective: str
    answer_type: ArtifactType
    conditions: tuple[str, ...] = ()
    topic: str = ""
    threshold: float = 0.5
    finish_threshold: float = 0.9
    turn_budget: int = 100
    floor: float = 0
    # The digest of a lesson on what belongs, which only the built-in model can use.
    lesson: str = ""
    builtin: bool = False
    stop_at_first: bool = False
    # Whether the model may choose to finish while there are moves left.
    offers_finish: bool = True
    # The most tokens to show on each side of an artifact, where a model has no room for all its context.
    tokens_around: int | None = None

    @property
    def conditions_in_words(self) -> list[str]:
        """The conditions as people read them. They head an export's columns, which must outlast a change of view."""
        kind = self.answer_type
        words = {kind.noun: kind.one, CONTEXT: kind.one, OUTCOME: "passage"}
        return [
            BACKTICKED.sub(lambda name: f"the {words.get(name[1], name[1])}", condition)
            for condition in self.asked_conditions
        ]

    @property
    def wanted(self) -> str:
        """The objective without the request to find, such as "names a fee"."""
        return REQUEST_TO_FIND.sub("", self.objective).strip().removesuffix(".")

    @property
    def asked_conditions(self) -> tuple[str, ...]:
        """The conditions to put to the model. A goal that has none gets one, made from its objective."""
        return self.conditions or (f'Does `{self.answer_type.noun}` match this search? "{self.wanted}"',)

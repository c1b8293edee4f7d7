"""Teaches a purpose from its tuning cases, chooses its threshold, and writes the lessons that come with Meshsite."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

from agents.conversations.accuracy import BadCases, Proportion
from agents.conversations.purposes import PURPOSES, Purpose
from agents.conversations.purposes.shipped import Shipped, shipped, write_list
from agents.conversations.tuning import tuning_examples
from decisions.builtin.lesson import SHIPPED, Lesson, wording_of
from decisions.questions import Answer
from decisions.teaching import MAX_PASSES, Example, FeatureSource, teach

# The aims: the share of negatives that may be acted on, and the share of true cases that should be.
MOST_WRONG, LEAST_FIRED = 0.05, 0.60
THRESHOLDS = [hundredths / 100 for hundredths in range(50, 100)]
# The model as it is does not compete: a threshold that is chosen here needs probabilities that are calibrated.
KINDS = ("embedding", "rescaled", "hidden")
# These turn on a text's subject. The embedding alone meets the aims for them, and then a decision costs no pass.
BY_SUBJECT = {"tool_preselection", "model_routing", "reaction_topic"}


class Answered(NamedTuple):
    """An answer to a case that its lesson was not fitted on, and the option that was right."""

    answer: Answer
    right_option: str


class Actions(NamedTuple):
    """What a threshold makes of some answers."""

    wrong: Proportion
    fired: Proportion

    @classmethod
    def at(cls, threshold: float, purpose: Purpose, answers: Sequence[Answered]) -> "Actions":
        wrong, fired = [], []
        for answer, right_option in answers:
            acts = purpose.acts_on(answer, threshold)
            if purpose.words_for(right_option):
                fired.append(acts and answer.choice == right_option)
            else:
                wrong.append(acts)
        return cls(Proportion.of(wrong), Proportion.of(fired))

    @property
    def is_safe(self) -> bool:
        return self.wrong.part <= MOST_WRONG * self.wrong.whole

    @property
    def room(self) -> float:
        """How far inside the nearer aim these figures are, in standard errors. It is negative if one is missed."""
        return min(-_excess(self.wrong, MOST_WRONG), _excess(self.fired, LEAST_FIRED))


def _excess(found: Proportion, aim: float) -> float:
    return (found.part - aim * found.whole) / math.sqrt(found.whole * aim * (1 - aim))


def choose_threshold(purpose: Purpose, answers: Sequence[Answered]) -> float:
    """
    Returns the threshold that leaves the most room on both aims, since one that only just meets an aim on these cases
    would miss it on half of all others. If both cannot be met, avoiding wrong actions comes first.
    """
    actions = {threshold: Actions.at(threshold, purpose, answers) for threshold in THRESHOLDS}
    room = {threshold: found.room for threshold, found in actions.items() if found.is_safe}
    if not room:
        return THRESHOLDS[-1]
    return median_high(threshold for threshold in room if room[threshold] == max(room.values()))


@dataclass(frozen=True)
class TaughtPurpose:
    """A purpose's lessons by their questions' names, and how they did out of fold at the threshold chosen."""

    purpose: Purpose
    lessons: dict[str, Lesson]
    threshold: float
    actions: Actions


async def teach_purpose(purpose: Purpose, model: FeatureSource) -> TaughtPurpose:
    """Raises BadCases if the tuning cases cannot be taught from, and CallFailed if the model fails."""
    examples = [
        Example(each.state, {each.name: each.option}, {each.name: each.question}) for each in tuning_examples(purpose)
    ]
    by_subject = purpose.name in BY_SUBJECT
    results = await teach(
        purpose.standard_questions,
        examples,
        model,
        kinds=["embedding"] if by_subject else KINDS,
        max_passes=1 if by_subject else MAX_PASSES,
        any_wording=purpose.any_wording,
        any_options=purpose.any_options,
    )
    lessons, answers = {}, []
    for name, taught in results.items():
        if not (taught.lesson and taught.after):
            raise BadCases(f"{purpose.name} was not taught. {taught.note}")
        lessons[name] = taught.lesson
        answers += [Answered(answer, taught.after.labels[place]) for place, answer in taught.after.answers.items()]
    threshold = choose_threshold(purpose, answers)
    return TaughtPurpose(purpose, lessons, threshold, Actions.at(threshold, purpose, answers))


def taught_from(purpose: Purpose) -> str:
    """Returns a digest of all that a purpose is taught from, which changes with its cases and with its wording."""
    examples = [[each.state, each.name, wording_of(each.question), each.option] for each in tuning_examples(purpose)]
    return hashlib.sha256(json.dumps(examples).encode()).hexdigest()


def ship(taught: TaughtPurpose) -> None:
    """Writes a purpose's lessons and its entry in the list, and deletes the lessons that no entry names any more."""
    SHIPPED.mkdir(exist_ok=True)
    for lesson in taught.lessons.values():
        (SHIPPED / f"{lesson.digest}.lesson").write_bytes(lesson.to_bytes())
    entry = Shipped(
        lessons={name: lesson.digest for name, lesson in taught.lessons.items()},
        threshold=taught.threshold,
        taught_from=taught_from(taught.purpose),
    )
    entries = shipped() | {taught.purpose.name: entry}
    write_list({name: entries[name] for name in PURPOSES if name in entries})
    named = {digest for entry in shipped().values() for digest in entry.lessons.values()}
    for file in SHIPPED.glob("*.lesson"):
        if file.stem not in named:
            file.unlink()

"""Defines `Purpose`, which each of the twelve decisions is an instance of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agents.documents import clip, estimate_tokens
from decisions.questions import NO, YES, Answer, Answers, Questions, least_probability

Prompt = tuple[dict[str, Any], Questions]

# In `actions`, ANY stands for every option but NONE.
ANY, NONE = "*", "none"
GAP = " [...] "


@dataclass(frozen=True)
class Purpose:
    """
    One kind of decision: its question, its default threshold, and what each answer makes the agent do.

    `prompt` takes plain keyword inputs and returns the state and the questions. `actions` holds the options that cause
    an action, each with words for it; `cautious_path` says what happens otherwise. An `itemised` purpose asks one
    question for each item, under the item's id, and acts on each alone; any other acts only when all its questions
    agree to. A `background` purpose gets the long deadline, and a `native_only` one refuses a text classifier.

    `sample` holds inputs for `prompt`, and the questions that they give are the ones that lessons are filed under. Set
    `any_wording` if the questions' wording varies with the inputs, and `any_options` if their options do.
    """

    name: str
    title: str
    decides: str
    threshold: float
    cautious_path: str
    actions: Mapping[str, str]
    prompt: Callable[..., Prompt]
    itemised: bool = False
    background: bool = False
    native_only: bool = False
    sample: Mapping[str, Any] = field(default_factory=dict)
    any_wording: bool = False
    any_options: bool = False

    @property
    def standard_questions(self) -> Questions:
        """The questions that can be taught, by name. A purpose with no `sample` has none."""
        return self.prompt(**self.sample)[1] if self.sample else {}

    def taught_as(self, question: str) -> str:
        """Returns the standard question whose lesson answers this one. If there is only one, every item shares it."""
        names = list(self.standard_questions)
        return names[0] if len(names) == 1 else question

    @property
    def native_for(self) -> str:
        """The argument of that name for `route_for`: the title, if a text classifier cannot answer this purpose."""
        return self.title if self.native_only else ""

    @property
    def lowest_threshold(self) -> float:
        """Only the likeliest option is ever acted on, and with a fixed number of options that one has a least share."""
        counts = [len(question.option_names) for question in self.standard_questions.values() if not self.any_options]
        return least_probability(2 if set(self.actions) <= {YES, NO} else max(counts, default=None))

    def words_for(self, option: str | None) -> str | None:
        """What the option causes, or None for one that causes nothing."""
        if option is None or option == NONE:
            return None
        return self.actions.get(option) or self.actions.get(ANY)

    def acts_on(self, answer: Answer, threshold: float) -> bool:
        return answer.reaches(threshold) and self.words_for(answer.choice) is not None

    def action(self, answers: Answers, threshold: float) -> str | None:
        """The first question's choice, if it is to be acted on. None means the cautious path."""
        if answers and all(self.acts_on(answer, threshold) for answer in answers.values()):
            return next(iter(answers.values())).choice
        return None


def excerpt(text: str, tokens: int) -> str:
    """Shortens a text to its start and its end, where people put what they want, and marks the gap."""
    if estimate_tokens(text) <= tokens:
        return text
    last_words_first = clip(" ".join(reversed(text.split())), tokens // 3)
    return clip(text, tokens - tokens // 3) + GAP + " ".join(reversed(last_words_first.split()))

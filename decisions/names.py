"""Turns the positions ("#1") that the ledger holds for someone else's questions and options back into their names."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from decisions.questions import Choice, Questions


@dataclass(frozen=True)
class Names:
    """The names in one set of questions, by their positions. Whatever it has no name for stays as it is."""

    questions: dict[str, str] = field(default_factory=dict)
    options: dict[tuple[str, str], str] = field(default_factory=dict)

    @classmethod
    def of(cls, questions: Questions) -> Self:
        names = cls()
        for place, (name, question) in enumerate(questions.items(), 1):
            names.questions[f"#{place}"] = name
            # A yes, a no and a score's level are our own words, and are stored as they are.
            options = question.option_names if isinstance(question, Choice) else ()
            names.options.update({(f"#{place}", f"#{n}"): option for n, option in enumerate(options, 1)})
        return names

    def question(self, question: str) -> str:
        return self.questions.get(question, question)

    def option(self, question: str, option: str) -> str:
        return self.options.get((question, option), option)

    def restore(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Returns one item of `Call.answers`, with names in place of positions."""
        question = stored["id"]
        return stored | {
            "id": self.question(question),
            "choice": stored["choice"] and self.option(question, stored["choice"]),
            "probabilities": [[self.option(question, option), p] for option, p in stored["probabilities"]],
        }

    def position(self, question: str, option: str | None = None) -> str:
        """Returns what is stored for the question of this name or, given `option`, for that option of it."""
        place = self._question_positions[question]
        return place if option is None else self._option_positions.get((place, option), option)

    @cached_property
    def _question_positions(self) -> dict[str, str]:
        return {name: place for place, name in self.questions.items()}

    @cached_property
    def _option_positions(self) -> dict[tuple[str, str], str]:
        return {(question, name): place for (question, place), name in self.options.items()}

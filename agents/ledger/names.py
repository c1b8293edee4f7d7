"""
Gives back the names of an outside client's questions and options, which the ledger holds only as positions ("#1").

The names are in a call's request, so they can be shown for as long as that is kept, and showing them is logged.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from django.contrib.auth.models import User
from django.db.models.functions import Length

from agents.ledger.bodies import READ_A_BODY, recover
from agents.models import Agent, Event
from decisions.ledger import recorded_answers
from decisions.models import Call, CallBody
from decisions.questions import Answer, Asked, Choice

# A list leaves a longer request unread, so that no page reads more than a few megabytes.
LONGEST_FOR_A_LIST = 100_000
BODIES_AT_ONCE = 50


@dataclass(frozen=True)
class Names:
    """The names in one request, by their positions. Whatever it has no name for stays as it is."""

    questions: dict[str, str] = field(default_factory=dict)
    options: dict[tuple[str, str], str] = field(default_factory=dict)

    @classmethod
    def of(cls, call: Call, asked: Asked | None) -> Self:
        names = cls()
        if asked and is_by_position(call.answers) and len(asked.questions) == len(call.answers):
            for answer, (name, question) in zip(call.answers, asked.questions.items(), strict=True):
                names.questions[answer["id"]] = name
                options = question.option_names if isinstance(question, Choice) else ()
                names.options.update({(answer["id"], f"#{n}"): option for n, option in enumerate(options, 1)})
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


def is_by_position(answers: list[dict[str, Any]]) -> bool:
    return any(answer["id"].startswith("#") for answer in answers)


def named_answers(call: Call, asked: Asked | None) -> dict[str, Answer]:
    """Returns a call's answers, under the names in `asked`."""
    names = Names.of(call, asked)
    return recorded_answers(Call(answers=[names.restore(answer) for answer in call.answers]))


def read_names(
    call_ids: Iterable[int], *, by: User, through: str, longest: int | None = LONGEST_FOR_A_LIST
) -> dict[int, Names]:
    """
    Returns the names for each of these calls, with none for one whose request is gone or past `longest` bytes.
    It logs the reading as one event for each agent. The caller checks access.
    """
    names = {pk: Names() for pk in call_ids}
    ids, read = sorted(names), defaultdict[Agent, list[str]](list)
    bodies = CallBody.objects.select_related("call__agent").defer("response").order_by("call_id")
    if longest:
        bodies = bodies.alias(size=Length("request")).filter(size__lte=longest)
    for start in range(0, len(ids), BODIES_AT_ONCE):
        for body in bodies.filter(call__in=ids[start : start + BODIES_AT_ONCE]):
            names[body.call_id] = Names.of(body.call, recover(body.call, bytes(body.request)))
            read[body.call.agent].append(str(body.call_id))
    for agent, numbers in read.items():
        which = f"Call{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
        Event.log(by, READ_A_BODY, f"{which}, names only, through {through}", agent=agent)
    return names

"""Questions and a state as people write them in a form. A decision's form and the playground share these."""

import json
from dataclasses import dataclass
from typing import Any

from decisions.providers.strict_json import InvalidRequest, parse_json
from decisions.questions import NO, YES, Choice, Question, Readable, Score, YesNo

QUESTION_TYPES = {YesNo.kind: "Yes or no", Choice.kind: "Choice", Score.kind: "Score"}
# System One's names for the two options of a yes-or-no question.
SIDES = {YES: "true", NO: "false"}


@dataclass(frozen=True)
class QuestionRow:
    """One question in a form. `options` has one to a line: "name" or "name: meaning", or a score's levels."""

    name: str = ""
    kind: str = YesNo.kind
    instructions: str = ""
    options: str = ""

    @classmethod
    def of(cls, name: str, question: Question) -> "QuestionRow":
        """Returns the row nearest to a question. It has no place for a topic or a nested meaning."""
        match question:
            case Score():
                lines = list(map(str, question.levels))
            case Choice():
                lines = [f"{option}: {meaning}" if meaning else option for option, meaning in question.options.items()]
            case YesNo():
                lines = [f"{side}: {meaning}" for side, meaning in ((YES, question.yes), (NO, question.no)) if meaning]
        return cls(name, question.kind, str(question.instructions or ""), "\n".join(lines))

    @property
    def blank(self) -> bool:
        return not (self.instructions.strip() or self.options.strip())

    def document(self, which: str) -> dict[str, Any]:
        """Returns the row as a System One question. Raises InvalidRequest, which calls the row `which`."""
        lines = [line.strip() for line in self.options.split("\n") if line.strip()]
        document: dict[str, Any] = {"type": self.kind, "instructions": self.instructions.strip() or None}
        if not lines and self.kind != YesNo.kind:
            raise InvalidRequest((which,), "needs its options, one to a line")
        if self.kind == Score.kind:
            return document | {"criteria": lines}
        options: dict[str, str | None] = {}
        for option, meaning in map(_name_and_meaning, lines):
            if option in options:
                raise InvalidRequest((which,), f"has the same option twice: “{option}”")
            options[option] = meaning or None
        if self.kind != YesNo.kind:
            return document | {"criteria": options}
        if {option.lower() for option in options} - SIDES.keys():
            raise InvalidRequest((which,), "has options other than yes and no; make it a choice")
        if not (document["instructions"] or any(options.values())):
            raise InvalidRequest((which,), "has options, but asks nothing")
        return document | {"criteria": {SIDES[option.lower()]: meaning for option, meaning in options.items()}}


def read_state(text: str) -> Any:
    """Reads a state as JSON if it is. Text that only starts like JSON, such as "[Urgent] Refund", stays text."""
    start = text.lstrip()
    if not start.startswith(("{", "[")):
        return text
    try:
        return parse_json(text)
    except InvalidRequest as error:
        if start[1:].lstrip().startswith(('"', "{")):
            where = f"“{error.path[-1]}” in the state" if error.path else "The state"
            raise InvalidRequest((where,), error.reason) from None
        return text


def written_state(state: Readable) -> str:
    """Returns a state as `read_state` takes it."""
    return state if isinstance(state, str) else json.dumps(state, indent=2, ensure_ascii=False)


def plain(readable: object) -> str:
    """Returns a question's words or an option's meaning as text to show. They may be any JSON."""
    if readable is None or isinstance(readable, str):
        return readable or ""
    return json.dumps(readable, ensure_ascii=False)


def _name_and_meaning(line: str) -> tuple[str, str]:
    """Splits an option's line. Two columns pasted from a spreadsheet have a tab between them."""
    name, _, meaning = line.partition("\t") if "\t" in line else (line + " ").partition(": ")
    return name.strip(), meaning.strip()

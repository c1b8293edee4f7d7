"""
A request in OpenAI's Decisions format, and how it becomes a state and questions.

The format has lists where System One has objects, so a question may have no name, or the same name as another. It
calls a yes/no question a `predicate`, and an option may be a boolean.
"""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    Discriminator,
    Field,
    SkipValidation,
    StrictBool,
    Tag,
    ValidationError,
    field_validator,
)

from decisions.providers.strict_json import InvalidRequest, parse_json
from decisions.questions import Asked, Choice, Question, Readable, Score, YesNo

EXAMPLE = {
    "input": "The invoice for March is wrong.",
    "questions": [{"type": "predicate", "name": "billing", "instructions": "Is it about billing?"}],
}
# The format requires instructions, and so do most servers of System One.
ANY_QUESTION = "Which of these applies?"
# A predicate has no place for what its two answers mean, so they follow its instructions.
YES_MEANS, NO_MEANS = "\nYes means: ", "\nNo means: "
WITH_MEANINGS = re.compile(rf"(.*?)(?:{YES_MEANS}(.*?))?(?:{NO_MEANS}(.*))?", re.DOTALL)

# The members of unions below, which pydantic names in the place of an error.
MEMBERS = {"text", "parts", "items", "str", "bool", "message", "tool", "input_text", "output_text", "input_json"}
MEMBERS |= {"predicate", "choice", "score", "dict[str,any]", "list[dict[str,any]]"}
RULES = {
    "missing": "is required",
    "extra_forbidden": "is not a field of the format",
    "too_short": "must not be empty",
    "list_type": "must be an array",
    "string_type": "must be a string",
    "model_type": "must be an object",
    "model_attributes_type": "must be an object",
}


def _text_or(other: str) -> Discriminator:
    return Discriminator(lambda value: "text" if isinstance(value, str) else other)


class TextPart(BaseModel):
    type: Literal["input_text", "output_text"]
    text: str


class JsonPart(BaseModel):
    type: Literal["input_json"]
    data: dict[str, Any] | list[dict[str, Any]]


Parts = Annotated[list[Annotated[TextPart | JsonPart, Field(discriminator="type")]], Field(fail_fast=True)]
Content = Annotated[Annotated[str, Tag("text")] | Annotated[Parts, Tag("parts")], _text_or("parts")]


class Message(BaseModel):
    role: Literal["user", "assistant", "system", "developer"]
    content: Content


class ToolItem(BaseModel):
    """A tool's call or its output."""

    type: Literal["function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output"]
    call_id: str
    name: str | None = None
    arguments: str | None = None
    input: str | None = None
    output: Content | None = None


Item = Annotated[
    Annotated[Message, Tag("message")] | Annotated[ToolItem, Tag("tool")],
    Discriminator(lambda item: "tool" if isinstance(item, dict) and "call_id" in item else "message"),
]
Items = Annotated[list[Item], Field(min_length=1, fail_fast=True)]


class Asking(BaseModel, extra="forbid"):
    name: str | None = None
    instructions: Content


class Predicate(Asking, title="predicate"):
    type: Literal["predicate"]

    @field_validator("instructions")
    @classmethod
    def asks_something(cls, instructions: Content) -> Content:
        if not _readable(instructions):
            raise ValueError("must not be empty")
        return instructions

    def question(self) -> Question:
        instructions = _readable(self.instructions)
        if isinstance(instructions, str) and (parts := WITH_MEANINGS.fullmatch(instructions)):
            return YesNo(parts[1] or ANY_QUESTION, parts[2], parts[3])
        return YesNo(instructions)


class Option(BaseModel, extra="forbid"):
    value: str | StrictBool
    description: str | None = None


class Choosing(Asking, title="choice"):
    type: Literal["choice"]
    choices: list[Option] = Field(min_length=1, fail_fast=True)

    @field_validator("choices")
    @classmethod
    def differ(cls, choices: list[Option]) -> list[Option]:
        if len({option.value for option in choices}) < len(choices):
            raise ValueError("must not have the same value twice")
        return choices

    def question(self) -> Question:
        values = [option.value for option in self.choices]
        wanted = [value if isinstance(value, str) else None for value in values]
        names = _distinct(wanted, [str(value).lower() for value in values])
        options = {name: option.description for name, option in zip(names, self.choices, strict=True)}
        return Choice(_readable(self.instructions) or ANY_QUESTION, options)


class Level(BaseModel, extra="forbid"):
    label: str
    description: str | None = None

    def meaning(self, position: int) -> str:
        if self.description is None:
            return self.label
        return self.description if self.label == str(position) else f"{self.label}: {self.description}"


class Scoring(Asking, title="score"):
    type: Literal["score"]
    levels: list[Level] = Field(min_length=1, fail_fast=True)

    def question(self) -> Question:
        levels = [level.meaning(position) for position, level in enumerate(self.levels)]
        return Score(_readable(self.instructions) or ANY_QUESTION, levels)


AnyAsking = Annotated[Predicate | Choosing | Scoring, Field(discriminator="type")]


class DecisionsRequest(BaseModel):
    model: SkipValidation[str] = Field(default="", description="Selects nothing: the agent's route decides.")
    input: Annotated[Annotated[str, Tag("text")] | Annotated[Items, Tag("items")], _text_or("items")]
    questions: list[AnyAsking] = Field(min_length=1, fail_fast=True)

    def asked(self) -> Asked:
        """Returns the request with an id for each question, in order: its name, if it has one of its own."""
        stand_ins = [f"question_{number}" for number in range(1, len(self.questions) + 1)]
        ids = _distinct([each.name or None for each in self.questions], stand_ins)
        return Asked(self._state(), {name: each.question() for name, each in zip(ids, self.questions, strict=True)})

    def _state(self) -> Readable:
        match self.input:
            case str(text):
                return text
            case [Message(role="user", content=content)]:
                return _readable(content)
        return [
            {name: value if isinstance(value, str) else _readable(value) for name, value in item if value is not None}
            for item in self.input
            if isinstance(item, BaseModel)
        ]


def parse_request(body: bytes | str) -> DecisionsRequest:
    """Reads a request that was written outside Meshsite. Its route's limits apply later. Raises InvalidRequest."""
    try:
        return DecisionsRequest.model_validate(parse_json(body))
    except ValidationError as error:
        raise _first_fault(error) from None


def _first_fault(error: ValidationError) -> InvalidRequest:
    """Puts the first of pydantic's errors into our own words, which never quote the input."""
    faults = error.errors(include_url=False, include_input=False)
    # A misspelt field is the likely cause of a missing one.
    fault = next((one for one in faults if one["type"] == "extra_forbidden"), faults[0])
    *inner, last = fault["loc"] or ("",)
    is_a_field = fault["type"] in ("missing", "extra_forbidden") or last not in MEMBERS
    path = (*(step for step in inner if step not in MEMBERS), *([last] if is_a_field and fault["loc"] else []))
    if fault["type"].startswith("union_tag"):
        allowed = "predicate, choice or score" if len(path) == 2 else "text or JSON: images are not supported"
        return InvalidRequest((*path, "type"), f"must be {allowed}")
    if fault["type"] == "value_error":
        return InvalidRequest(path, str(fault["ctx"]["error"]))
    return InvalidRequest(path, RULES.get(fault["type"], "has a value that the format does not allow"))


def _readable(content: Content) -> Readable:
    """Returns text as one string, JSON as it is, and a mix of them as a list."""
    if isinstance(content, str):
        return content
    values = [part.text if isinstance(part, TextPart) else part.data for part in content]
    if all(isinstance(value, str) for value in values):
        return "\n".join(map(str, values))
    return values[0] if len(values) == 1 else values


def _distinct(names: Sequence[str | None], stand_ins: Sequence[str]) -> list[str]:
    """Returns the names, with its stand-in for each that is missing or repeated. No two results are the same."""
    given, chosen = set(names), dict[str, None]()
    for name, stand_in in zip(names, stand_ins, strict=True):
        if name is None or name in chosen:
            name = stand_in
            while name in given or name in chosen:
                name += "_"
        chosen[name] = None
    return list(chosen)

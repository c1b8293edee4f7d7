"""The shapes of finders and runs in the API."""

from typing import Annotated, Literal

from ninja import Schema
from pydantic import Field

from agents.finders.models.finder import DEFAULT_FINDER
from agents.web.api import Input, Text

Probability = Annotated[float, Field(ge=0, le=1)]


class FinderOut(Schema):
    slug: str
    name: str
    objective: str
    topic: str
    conditions: list[str]
    threshold: float
    finish_threshold: float
    turn_budget: int


class FinderIn(Input):
    """What is left out keeps its value, or its default in a new finder."""

    slug: Text | None = None
    name: Text | None = None
    objective: Text | None = None
    topic: Text | None = None
    conditions: list[Text] | None = None
    threshold: Probability | None = None
    finish_threshold: Probability | None = None
    turn_budget: int | None = None


class RunOptions(Schema):
    finder: Text = DEFAULT_FINDER
    pdf: bool | None = Field(default=None, description="On by default, except for the demo.")
    finish_threshold: Probability | None = None
    screen: bool = True


class RunIn(RunOptions, Input):
    folder: Text | None = Field(default=None, description="A folder under MESHSITE_FOLDERS. None means the demo.")


class CoverageOut(Schema):
    files: int
    read: int
    refused: int
    unopened: int


class StatementCounts(Schema):
    statements: int
    unjudged: int
    screened: int


class UsageOut(Schema):
    model: str | None
    seconds: float
    input_tokens: int | None
    passes: int | None
    cost: float | None


class Quote(Schema):
    file: str
    text: str
    start: int
    end: int
    line: int
    probability: float
    conditions: list[float]


class RunOut(Schema):
    id: int
    status: Literal["queued", "running", "finished", "failed", "cancelled"]
    ended_by: Literal["finish", "exhausted", "budget", "cancelled", "error"] | None
    error: str | None
    agent: str
    finder: str | None
    objective: str
    threshold: float
    turns: int
    coverage: CoverageOut
    statements: StatementCounts
    warnings: list[str]
    usage: UsageOut
    answer: list[Quote]


class DocumentOut(Schema):
    file: str
    text: str

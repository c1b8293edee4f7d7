"""A finder and a finder's run, as the API gives them."""

from ninja import Schema
from pydantic import Field

from agents.finders.models import Finder
from agents.finders.table.api import ColumnOut
from agents.finders.table.columns import Column, columns_from
from agents.runs.objects import RunSummary
from agents.runs.unjudged import UnjudgedOut


class FinderOut(Schema):
    slug: str
    name: str
    objective: str
    topic: str
    conditions: list[str]
    columns: list[ColumnOut]
    threshold: float
    finish_threshold: float
    turn_budget: int

    @staticmethod
    def resolve_columns(finder: Finder) -> list[Column]:
        return columns_from(finder.columns)


class CoverageOut(Schema):
    files: int
    read: int
    refused: int
    unopened: int


class StatementCounts(Schema):
    statements: int
    unjudged: int
    screened: int


class Slice(Schema):
    text: str
    start: int
    end: int


class Quote(Schema):
    file: str
    text: str
    start: int
    end: int
    line: int
    page: int | None
    slide: int | None
    probability: float
    conditions: list[float]
    reused_call: int | None = Field(description="The earlier run's call that judged it. Null if this run asked.")
    statement: int = Field(description="Its number in the run.")
    columns: dict[str, Slice | None] = Field(description="The model's picks, by the column's key.")
    further_rows: list[dict[str, Slice | None]] = Field(description="The same for each further thing that it is about.")


class UnjudgedStatement(UnjudgedOut):
    file: str
    line: int
    statement: int


class RunOut(RunSummary):
    finder: str | None = Field(description="The finder's slug when the run began.")
    finder_name: str | None = Field(description="Its name then.")
    coverage: CoverageOut
    statements: StatementCounts
    saved_folder: int | None
    reused: int = Field(description="How many statements were not asked about, as an earlier run had judged them.")
    floor: float = Field(description="Below this threshold the answer would be incomplete.")
    finds_left: float | None = Field(description="Once the finds have dried up: about how many the unjudged may hold.")
    warnings: list[str]
    not_judged: list[UnjudgedStatement] = Field(description="What the run came to and could not judge.")
    answer: list[Quote]

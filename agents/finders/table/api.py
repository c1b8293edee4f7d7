"""The API for a run's table, and for correcting it."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db import transaction
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema
from pydantic import Field, StringConstraints

from agents.access import Need, agent_for
from agents.finders.models import Run
from agents.finders.models.checks import MAX_CELL, MAX_NOTE
from agents.finders.table import checks
from agents.finders.table.columns import ColumnKind, columns_from
from agents.finders.table.exports import row_object
from agents.finders.table.forms import MAX_ROWS
from agents.finders.table.rows import rows_of, table_of
from agents.runs.reviewing import MARKS
from agents.web.api import Input, TokenRequest, invalid

router = Router(tags=["Finders and runs"])

RUN = "/agents/{slug:slug}/runs/{run_id}"
CellText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_CELL, pattern=r"^[^\x00\r\n]*$")]
NoteText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NOTE, pattern=r"^[^\x00]*$")]


class ColumnIn(Input):
    key: str = Field(default="", exclude=True, description="Ignored: it is made from the name.")
    name: str
    kind: ColumnKind
    question: str
    options: list[str] = Field(default=[], description="For a fixed choice.")


class ColumnOut(Schema):
    key: str
    name: str
    kind: ColumnKind
    question: str
    options: list[str]


class CellOut(Schema):
    text: str = Field(description="Without markup. Empty if a person emptied the cell.")
    start: int | None = Field(description="Null if a person typed words that the document does not have.")
    end: int | None
    picked: str | None = Field(description="What the model had put.")
    corrected_by: str | None
    corrected_at: datetime | None


class RowOut(Schema):
    statement: int
    row: int = Field(description="Among its statement's rows, from 0.")
    columns: dict[str, CellOut | None]
    file: str
    place: str
    text: str = Field(description="The statement, without markup.")
    start: int
    end: int
    probability: float | None
    mark: Literal["right", "wrong"] | None
    marked_by: str | None
    marked_at: datetime | None
    note: str | None
    noted_by: str | None
    noted_at: datetime | None
    restated: list["RowOut"]


class TableOut(Schema):
    columns: list[ColumnOut]
    rows: list[RowOut]


class TableQuery(Schema):
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    order: Literal["rank", "document", "date"] = "rank"


class CheckIn(Input):
    """What is left out stays as it is."""

    mark: Literal["right", "wrong"] | None = Field(default=None, description="Null withdraws the mark.")
    note: NoteText | None = None
    columns: dict[str, CellText | None] = Field(default={}, description="By the column's key. Null empties a cell.")
    row: int = Field(default=0, ge=0, lt=MAX_ROWS, description="Which of the statement's rows `columns` is about.")


def finder_run(request: TokenRequest, slug: str, run_id: int, need: Need = Need.READ) -> Run:
    """Returns the agent's run, if it is a finder's and the person has the needed role."""
    return get_object_or_404(agent_for(request.user, slug, need).runs, pk=run_id, kind_name="finder")


@router.get(f"{RUN}/table", response=TableOut)
def get_table(request: TokenRequest, slug: str, run_id: int, query: Query[TableQuery]) -> dict[str, Any]:
    """The run's table, with people's marks and corrections applied. The run's own `answer` stays the model's."""
    run = finder_run(request, slug, run_id)
    table = table_of(run, query.threshold, order=query.order)
    return {"columns": table.columns, "rows": [row_object(row) for row in table.rows]}


@router.patch(f"{RUN}/statements/{{number}}", response=list[RowOut])
def check_statement(request: TokenRequest, slug: str, run_id: int, number: int, body: CheckIn) -> list[dict[str, Any]]:
    """Marks a statement, leaves a note on it or corrects its cells. Gives its rows."""
    run = finder_run(request, slug, run_id, Need.OPERATE)
    columns, texts = {column.key: column for column in columns_from(run.columns)}, {}
    for key, text in body.columns.items():
        if key not in columns:
            raise invalid({"columns": f"The run's columns are: {', '.join(columns) or 'none'}."})
        if text and columns[key].options and text not in columns[key].options:
            raise invalid({"columns": f"The options of {key} are: {', '.join(columns[key].options)}."})
        texts[body.row, key] = text or ""
    with transaction.atomic():
        statement = get_object_or_404(checks.locked(run), number=number)
        if "mark" in body.model_fields_set:
            checks.mark([statement], MARKS[body.mark or "withdrawn"], by=request.user)
        if "note" in body.model_fields_set:
            checks.leave_note(statement, body.note or "", by=request.user)
        checks.correct(statement, texts, by=request.user)
        return [row_object(row) for row in rows_of(run, run.statements.filter(number=number))]

"""The API routes that add, list, correct, export and delete examples."""

import json
from datetime import datetime
from typing import Annotated, Any

import pydantic
from django.db import transaction
from django.http import Http404, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from ninja.errors import ValidationError
from pydantic import StrictBool, StrictInt, StrictStr

from agents.access import Need
from agents.documents import UnreadableFile
from agents.documents.sheets import MAX_ROWS
from agents.named.api import D, decision_for
from agents.named.examples import store, transfer
from agents.named.examples.files import MAX_CHARACTERS, Columns, Draft, RowNote, Table, likeliest_table
from agents.named.examples.labels import Labeller, quoted
from agents.named.models import Example, ExampleSource, NamedDecision
from agents.named.pages import active_decision
from agents.web.api import Input, TokenRequest, invalid, refusal
from decisions.providers.strict_json import UNSTORABLE, InvalidRequest, check_json, parse_json
from decisions.questions import Questions

MOST_ROWS_NAMED = 1000

Label = StrictStr | StrictBool | StrictInt
Labels = Annotated[dict[str, Label], Field(min_length=1, examples=[{"queue": "billing"}])]

router = Router(tags=["Examples"])


class ExampleIn(Input):
    state: Any = Field(description="Text, an object or an array, as your application sends it.")
    labels: Labels


class ExamplesIn(Input):
    examples: list[ExampleIn] = Field(min_length=1, max_length=MAX_ROWS)


class FileIn(Input):
    sheet: str | None = Field(None, description="By default, the first that seems to hold examples.")
    text_column: list[str] = Field([], description="A name or a letter. Give it several times to make an object.")
    label_column: list[str] = Field([], description="`QUESTION=COLUMN`, or only the column if there is one question.")
    skip_bad_rows: bool = Field(False, description="Add the other rows, in place of refusing the file.")


class RowProblem(Schema):
    row: int
    problem: str


class AddedOut(Schema):
    added: int
    updated: int = Field(description="Examples that were there already, and whose labels changed.")
    unchanged: int = Field(description="Those that were there already with these labels, or were given twice.")
    skipped: list[RowProblem] = Field([], description="A file's bad rows.")
    conflicts: list[RowProblem] = Field([], description="Rows that gave an earlier row's text another label.")
    text_columns: list[str] = []
    label_columns: dict[str, str] = {}


class ExampleFilters(Schema):
    search: str = Field("", description="Part of the text, in any letter case.")
    question: str = Field("", description="Only examples with a label for this question.")
    option: str = Field("", description="Only those with this label. It needs `question`.")
    source: ExampleSource | None = None


class ExamplePageFilters(ExampleFilters):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", pattern="^[0-9]{0,18}$", description="The `next_cursor` of the page before.")


class DeleteFilters(ExampleFilters):
    all: bool = Field(False, description="Needed when no filter is given.")


class ExampleOut(Schema):
    id: int
    state: Any
    labels: dict[str, str]
    source: ExampleSource
    updated_by: str
    updated_at: datetime


class ExamplePage(Schema):
    items: list[ExampleOut]
    count: int = Field(description="On all pages.")
    next_cursor: str | None


class ExampleCorrection(Input):
    labels: dict[str, Label | None] = Field(description="Null takes a label off. Other questions keep theirs.")


class Relabelling(Input):
    question: str = Field(min_length=1)
    option: str | None = Field(None, description="By default, every label of the question.")
    to_question: str | None = Field(None, description="By default, the same question.")
    to_option: Label | None = Field(None, description="By default, the option of the same name.")


def _request_bodies() -> dict[str, Any]:
    """Describes both kinds of body, since Ninja takes one kind on a route."""
    as_json, as_file = ExamplesIn.model_json_schema(), FileIn.model_json_schema()
    as_json["properties"]["examples"]["items"] = as_json.pop("$defs")["ExampleIn"]
    as_file["properties"]["file"] = {"type": "string", "format": "binary", "description": "CSV or Excel."}
    content = {"application/json": as_json, "multipart/form-data": as_file | {"required": ["file"]}}
    return {"requestBody": {"required": True, "content": {kind: {"schema": one} for kind, one in content.items()}}}


@router.post(f"{D}/examples", response={201: AddedOut}, summary="Add examples", openapi_extra=_request_bodies())
def add_examples(request: TokenRequest, slug: str, name: str) -> Status[dict[str, Any]]:
    """Send JSON, or a CSV or Excel `file`. If any example is refused, none is added. A text is stored only once."""
    decision = active_decision(request, slug, name)
    questions = decision.current.questions
    try:
        if request.content_type == "multipart/form-data":
            source, (drafts, details) = ExampleSource.FILE, _from_file(request, questions)
        else:
            source, drafts, details = ExampleSource.API, _from_json(request.body, questions), {}
    except InvalidRequest as error:
        raise refusal(error) from None
    except pydantic.ValidationError as error:
        raise ValidationError([dict(one, loc=["body", *one["loc"]]) for one in error.errors()[:100]]) from None
    added = store.add(decision, drafts, source=source, by=request.user)
    return Status(201, added._asdict() | details | {"unchanged": added.unchanged + details.get("repeats", 0)})


@router.get(f"{D}/examples", response=ExamplePage, summary="List examples, newest first")
def list_examples(request: TokenRequest, slug: str, name: str, filters: Query[ExamplePageFilters]) -> dict[str, Any]:
    decision = decision_for(request, slug, name)
    examples = _matching(decision, filters)
    found = list((examples.filter(pk__lt=filters.cursor) if filters.cursor else examples)[: filters.limit + 1])
    items = found[: filters.limit]
    store.log_reading(decision, items, by=request.user, through="the API")
    return {"items": items, "count": examples.count(), "next_cursor": str(items[-1].pk) if found != items else None}


@router.delete(f"{D}/examples", response=dict[str, int], summary="Delete the examples that match")
def delete_examples(request: TokenRequest, slug: str, name: str, filters: Query[DeleteFilters]) -> dict[str, int]:
    """Gives the number as `deleted`."""
    decision = decision_for(request, slug, name, Need.OPERATE)
    if not any(filters.dict().values()):
        raise refusal(InvalidRequest(("all",), "must be true to delete every example"), "query")
    if unknown := set(request.GET) - set(DeleteFilters.model_fields):  # A misspelt filter would delete too much.
        raise refusal(InvalidRequest((min(unknown),), "is not a filter"), "query")
    return {"deleted": store.delete(decision, _matching(decision, filters), by=request.user)}


@router.get(f"{D}/examples.csv", summary="Export examples as CSV")
def export_examples(
    request: TokenRequest, slug: str, name: str, filters: Query[ExampleFilters]
) -> StreamingHttpResponse:
    decision = decision_for(request, slug, name)
    return transfer.export(request, decision, _matching(decision, filters))


@router.post(f"{D}/examples/relabel", response=dict[str, int], summary="Move labels to another option or question")
def relabel_examples(request: TokenRequest, slug: str, name: str, body: Relabelling) -> dict[str, int]:
    """For when a new version renames or merges them. Gives the number of examples as `relabelled`."""
    decision = active_decision(request, slug, name)
    questions, to_question = decision.current.questions, body.to_question or body.question
    labelled = store.matching(decision, question=body.question, option=body.option or "").order_by()
    moves, labeller = {}, Labeller(questions)
    for option in sorted({labels[body.question] for labels in labelled.values_list("labels", flat=True).distinct()}):
        try:
            (moved,) = labeller.labels({to_question: option if body.to_option is None else body.to_option}).items()
        except InvalidRequest as error:
            raise invalid({"to_option" if to_question in questions else "to_question": error.reason}) from None
        moves[body.question, option] = moved
    return {"relabelled": store.relabel(decision, moves, by=request.user)}


@router.get(f"{D}/examples/{{id}}", response=ExampleOut, summary="Read an example")
def read_example(request: TokenRequest, slug: str, name: str, id: int) -> Example:
    decision = decision_for(request, slug, name)
    example = get_object_or_404(decision.examples, pk=id)
    store.log_reading(decision, [example], by=request.user, through="the API")
    return example


@router.patch(f"{D}/examples/{{id}}", response=ExampleOut, summary="Correct an example's labels")
def correct_example(request: TokenRequest, slug: str, name: str, id: int, body: ExampleCorrection) -> Example:
    decision = active_decision(request, slug, name)
    with transaction.atomic():
        example = get_object_or_404(store.locked(decision), pk=id)
        given = {question: label for question, label in body.labels.items() if label is not None}
        try:
            labels = dict.fromkeys(body.labels) | Labeller(decision.current.questions).labels(given)
        except InvalidRequest as error:
            raise refusal(error) from None
        if not any((example.labels | labels).values()):
            raise invalid({"labels": "An example needs a label. Delete it instead."})
        store.correct(example, labels, by=request.user)
    store.log_reading(decision, [example], by=request.user, through="the API")
    return example


@router.delete(f"{D}/examples/{{id}}", response={204: None}, summary="Delete an example")
def delete_example(request: TokenRequest, slug: str, name: str, id: int) -> Status[None]:
    decision = decision_for(request, slug, name, Need.OPERATE)
    if not store.delete(decision, decision.examples.filter(pk=id), by=request.user):
        raise Http404
    return Status(204, None)


def _matching(decision: NamedDecision, filters: ExampleFilters) -> store.Examples:
    if filters.option and not filters.question:
        raise refusal(InvalidRequest(("question",), "is needed with `option`"), "query")
    return store.matching(
        decision, search=filters.search, question=filters.question, option=filters.option, source=filters.source or ""
    )


def _from_json(body: bytes, questions: Questions) -> list[Draft]:
    check_json(document := parse_json(body), UNSTORABLE)
    if not isinstance(document, dict):
        raise InvalidRequest((), "must be a JSON object")
    labeller, drafts = Labeller(questions), []
    for place, example in enumerate(ExamplesIn.model_validate(document).examples):
        state, path = example.state, ("examples", place, "state")
        if not isinstance(state, str | dict | list) or not (state.strip() if isinstance(state, str) else state):
            raise InvalidRequest(path, "must be text, an object or an array, and not be empty")
        if len(state if isinstance(state, str) else json.dumps(state, ensure_ascii=False)) > MAX_CHARACTERS:
            raise InvalidRequest(path, f"is longer than the limit of {MAX_CHARACTERS:,} characters")
        drafts.append(Draft(state, labeller.labels(example.labels, ("examples", place, "labels"))))
    return drafts


def _from_file(request: TokenRequest, questions: Questions) -> tuple[list[Draft], dict[str, Any]]:
    """Returns the file's examples, and what the reply says about the file."""
    if "file" not in request.FILES:
        raise InvalidRequest(("file",), "is missing")
    fields = {key: values if key.endswith("_column") else values[-1] for key, values in request.POST.lists()}
    options = FileIn.model_validate(fields)
    try:
        sheets = transfer.sheets_in(transfer.bytes_of(request.FILES.getlist("file")[0]))
    except UnreadableFile as error:
        raise invalid({"file": str(error)}) from None
    if not (chosen := [sheet for sheet in sheets if options.sheet in (None, sheet.name) or len(sheets) == 1]):
        raise InvalidRequest(("sheet",), f"is not one of {', '.join(quoted(sheet.name) for sheet in sheets)}")
    table = likeliest_table(chosen, questions)
    if not table.rows:
        raise invalid({"file": "The file has no rows under its header."})
    columns = _columns(table, options, questions)
    contents = table.read(columns)
    if contents.bad and not (options.skip_bad_rows and contents.drafts):
        count = f"{len(contents.bad):,} of {len(table.rows):,} rows cannot be used, so nothing was added."
        advice = " To add the others, send `skip_bad_rows=true`." if contents.drafts else ""
        raise invalid({"file": [*map(str, contents.bad[:MOST_ROWS_NAMED]), count + advice]})
    return list(contents.drafts.values()), {
        "repeats": contents.repeats,
        "skipped": _rows(contents.bad),
        "conflicts": _rows(contents.conflicts),
        "text_columns": [table.names[place] for place in columns.text],
        "label_columns": {question: table.names[place] for question, place in columns.labels.items()},
    }


def _columns(table: Table, options: FileIn, questions: Questions) -> Columns:
    there = f"The columns are {', '.join(map(quoted, table.names))}."

    def place_of(name: str, field: str) -> int:
        if (place := table.column(name)) is None:
            raise invalid({field: f"The file has no column {quoted(name)}. {there}"})
        return place

    labels = {}
    for given in options.label_column:
        question = next((name for name in questions if given.startswith(f"{name}=")), None)
        if question is None and len(questions) > 1:
            raise invalid({"label_column": f"Write QUESTION=COLUMN. The questions are: {', '.join(questions)}."})
        column = given.removeprefix(f"{question}=") if question else given
        labels[question or next(iter(questions))] = place_of(column, "label_column")
    text = [place_of(name, "text_column") for name in options.text_column]
    labels = labels or {name: place for name, place in table.guess.labels.items() if place not in text}
    if not labels:
        raise invalid({"label_column": f"Say which column holds the labels. {there}"})
    if not (text := text or table.text_columns(besides=labels.values())):
        raise invalid({"text_column": f"Say which column holds the text. {there}"})
    if set(text) & set(labels.values()):
        raise invalid({"text_column": "A column cannot hold both the text and a label."})
    return Columns(text, labels)


def _rows(notes: list[RowNote]) -> list[dict[str, Any]]:
    return [{"row": note.number, "problem": note.text} for note in notes]

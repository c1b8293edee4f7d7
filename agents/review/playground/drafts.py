"""A request while it is being written: as a form's fields or as JSON, and the way from one to the other."""

import json
from dataclasses import dataclass, field
from typing import Any

from django.http import QueryDict

from agents.ledger.incoming import InvalidRequest, parse_json, parse_request, read_request
from agents.ledger.recorded import Asked
from decisions.providers.systemone import question_document
from decisions.questions import NO, YES, Choice, Question, Score, YesNo

KINDS = {YesNo.kind: "Yes or no", Choice.kind: "Choice", Score.kind: "Score"}
SIDES = {YES: "true", NO: "false"}


@dataclass(frozen=True)
class Row:
    """`options` has one to a line: "name" or "name: meaning", or a score's levels."""

    name: str = ""
    kind: str = YesNo.kind
    instructions: str = ""
    options: str = ""

    @property
    def blank(self) -> bool:
        return not (self.instructions.strip() or self.options.strip())


@dataclass(frozen=True)
class FormDraft:
    state: str = ""
    rows: list[Row] = field(default_factory=list)

    is_json = False

    def read(self) -> Asked:
        """A row without a question is ignored. Raises InvalidRequest."""
        questions: dict[str, Any] = {}
        for position, row in enumerate(self.rows, 1):
            name = row.name.strip() or f"q{position}"
            if not row.blank and name in questions:
                raise InvalidRequest(("questions", name), "is given twice")
            if not row.blank:
                questions[name] = _document(row, name)
        return read_request({"state": _state(self.state), "questions": questions})


@dataclass(frozen=True)
class JsonDraft:
    text: str

    is_json = True

    def read(self) -> Asked:
        return parse_request(self.text)


Draft = FormDraft | JsonDraft

EXAMPLE = FormDraft(
    "I was charged twice for my March invoice. Please refund one of the payments.",
    [Row("team", Choice.kind, "Which team should handle this message?", "billing\nsales\ntechnical support")],
)


def posted(data: QueryDict) -> Draft:
    """Browsers send every line break as CRLF."""
    if "json" in data:
        return JsonDraft(data.get("json", ""))
    columns = (data.getlist(name) for name in ("name", "kind", "instructions", "options"))
    rows = [Row(*(cell.replace("\r\n", "\n") for cell in cells)) for cells in zip(*columns, strict=False)]
    return FormDraft(data.get("state", "").replace("\r\n", "\n"), rows)


def as_json(asked: Asked) -> JsonDraft:
    questions = {name: question_document(question, with_topic=True) for name, question in asked.questions.items()}
    return JsonDraft(json.dumps({"state": asked.state, "questions": questions}, indent=2, ensure_ascii=False))


def as_form(asked: Asked) -> FormDraft | None:
    """None where the form would lose or change anything, such as a topic or a meaning that is an object."""
    state = asked.state if isinstance(asked.state, str) else json.dumps(asked.state, indent=2, ensure_ascii=False)
    draft = FormDraft(state, [_row(name, question) for name, question in asked.questions.items()])
    one_line = [cell for row in draft.rows for cell in (row.name, row.instructions)]
    if any("\n" in cell for cell in one_line) or any(mark in "".join([state, *one_line]) for mark in "\r\0"):
        return None
    try:
        return draft if as_json(draft.read()) == as_json(asked) else None
    except InvalidRequest:
        return None


def _state(text: str) -> Any:
    """Text that only starts like JSON, such as "[Urgent] Refund", is text."""
    start = text.lstrip()
    if not start.startswith(("{", "[")):
        return text
    try:
        return parse_json(text)
    except InvalidRequest as error:
        if start[1:].lstrip().startswith(('"', "{")):
            raise InvalidRequest(("state", *error.path), error.reason) from None
        return text


def _document(row: Row, name: str) -> dict[str, Any]:
    lines = [line.strip() for line in row.options.split("\n") if line.strip()]
    document: dict[str, Any] = {"type": row.kind, "instructions": row.instructions.strip() or None}
    if row.kind == Score.kind:
        return document | {"criteria": lines}
    parts = [(line + " ").partition(": ") for line in lines]
    options = {option.strip(): meaning.strip() or None for option, _, meaning in parts}
    if len(options) != len(lines):
        raise InvalidRequest(("questions", name), "has the same option twice")
    if row.kind != YesNo.kind:
        return document | {"criteria": options}
    if {option.lower() for option in options} - SIDES.keys():
        raise InvalidRequest(("questions", name), "has options other than yes and no; make it a choice")
    return document | {"criteria": {SIDES[option.lower()]: meaning for option, meaning in options.items()}}


def _row(name: str, question: Question) -> Row:
    match question:
        case Score():
            lines = list(map(str, question.levels))
        case Choice():
            lines = [f"{option}: {meaning}" if meaning else option for option, meaning in question.options.items()]
        case YesNo():
            lines = [f"{side}: {meaning}" for side, meaning in ((YES, question.yes), (NO, question.no)) if meaning]
    return Row(name, question.kind, str(question.instructions or ""), "\n".join(lines))

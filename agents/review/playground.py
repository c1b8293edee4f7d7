"""Reads a request written in the playground, as a form or as JSON, and asks it with its options in either order."""

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.http import QueryDict

from agents.ledger.distributions import Distribution
from agents.models import Agent
from agents.named.rows import QuestionRow, read_state, written_state
from agents.review.copies import PLAYGROUND, ask_with_copy, digest_of
from agents.web.bars import Bars
from decisions.askers import Cause
from decisions.models import Call, Outcome
from decisions.providers.strict_json import InvalidRequest
from decisions.providers.systemone import parse_request, question_document, read_request
from decisions.questions import NO, YES, Asked, Choice, Question, Readable, Score, YesNo
from decisions.routing import route_for


@dataclass(frozen=True)
class FormDraft:
    state: str = ""
    rows: list[QuestionRow] = field(default_factory=list)

    is_json = False

    def read(self) -> Asked:
        """Returns the request, without the blank rows. Raises InvalidRequest, worded for the form and not for JSON."""
        questions: dict[str, Any] = {}
        for position, row in enumerate(self.rows, 1):
            if row.blank:
                continue
            if (name := row.name.strip() or f"q{position}") in questions:
                raise InvalidRequest((f"The id “{name}”",), "is given twice")
            questions[name] = row.document(f"Question {position}")
        if not questions:
            raise InvalidRequest((), "needs at least one question")
        return read_request({"state": read_state(self.state), "questions": questions})


@dataclass(frozen=True)
class JsonDraft:
    text: str

    is_json = True

    def read(self) -> Asked:
        return parse_request(self.text)


Draft = FormDraft | JsonDraft

EXAMPLE = FormDraft(
    "I was charged twice for my March invoice. Please refund one of the payments.",
    [QuestionRow("team", Choice.kind, "Which team should handle this message?", "billing\nsales\ntechnical support")],
)


def posted(data: QueryDict) -> Draft:
    """Returns the draft that a browser posted, with the form's CRLF line breaks made plain."""
    if "json" in data:
        return JsonDraft(data.get("json", ""))
    columns = (data.getlist(name) for name in ("name", "kind", "instructions", "options"))
    rows = [QuestionRow(*(cell.replace("\r\n", "\n") for cell in cells)) for cells in zip(*columns, strict=False)]
    return FormDraft(data.get("state", "").replace("\r\n", "\n"), rows)


def as_json(asked: Asked) -> JsonDraft:
    questions = {name: question_document(question, with_topic=True) for name, question in asked.questions.items()}
    return JsonDraft(json.dumps({"state": asked.state, "questions": questions}, indent=2, ensure_ascii=False))


def as_form(asked: Asked) -> FormDraft | None:
    """Returns the request as a form, or None if that would change it, as it would a topic or a nested meaning."""
    state = written_state(asked.state)
    draft = FormDraft(state, [QuestionRow.of(name, question) for name, question in asked.questions.items()])
    one_line = [cell for row in draft.rows for cell in (row.name, row.instructions)]
    if any("\n" in cell for cell in one_line) or any(mark in "".join([state, *one_line]) for mark in "\r\0"):
        return None
    try:
        return draft if as_json(draft.read()) == as_json(asked) else None
    except InvalidRequest:
        return None


@dataclass(frozen=True)
class Shift:
    """How an answer moved on reordering. `distance` is the share of the probability that went to other options."""

    bars: Bars | None
    choice: str | None
    distance: float | None
    changed_its_choice: bool


async def ask_draft(
    user: User, agent: Agent, asked: Asked, *, opened: Call | None, lender: Call | None, both_orders: bool
) -> list[Call]:
    """
    Asks once or, for `both_orders`, twice. Raises DecisionError.

    `opened` is the call that the page showed, and `lender` the one whose text the request repeats, if any.
    """
    route, cause = await route_for(agent.asker, patient=True), Cause("user", user.pk)
    send = partial(
        ask_with_copy, agent.asker, copy_of=lender, purpose=PLAYGROUND, cause=cause, route=route, foreign_names=True
    )
    if not both_orders:
        return [await send(asked)]
    # Only the playground's own answer is reused. Another call may have been served by an older model, whose answer
    # would be taken for an effect of order.
    same = (agent.pk, PLAYGROUND, Outcome.ANSWERED, digest_of(route, asked))
    if opened and (opened.agent_id, opened.purpose, opened.outcome, opened.request_sha256) == same:
        return [opened, await send(reordered(asked))]
    return [await send(asked), await send(reordered(asked))]


def reordered(asked: Asked) -> Asked:
    """Returns the request with its options reversed. Only a choice has an order, so other questions become choices."""
    questions: dict[str, Question] = {
        name: Choice(question.instructions, dict(reversed(_options(question).items())))
        for name, question in asked.questions.items()
    }
    return Asked(asked.state, questions)


def shift_between(first: Distribution, second: Distribution) -> Shift | None:
    if not (first.answer and second.answer):
        return None
    before, after = first.answer.probabilities, second.answer.probabilities
    distance = None
    if before and before.keys() == after.keys():
        distance = sum(abs(before[option] - after[option]) for option in before) / 2
    return Shift(second.bars, second.answer.choice, distance, first.answer.choice != second.answer.choice)


def _options(question: Question) -> dict[str, Readable | None]:
    match question:
        case Choice():
            return dict(question.options)
        case YesNo():
            return {YES: question.yes, NO: question.no}
        case Score():
            return dict(zip(question.option_names, question.levels, strict=True))

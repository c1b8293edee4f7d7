"""What the gateway reads and writes for a named decision: the body of an ask, and a stock client's two headers."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.db import Error
from django.http import HttpRequest
from ninja.errors import HttpError
from pydantic import BaseModel, Field, StrictInt, ValidationError

from agents.named.asking import LONGEST_REFERENCE, checked_reference, current_version
from agents.named.definitions import check_name
from agents.named.history import quoted
from agents.named.models import Version
from agents.web.api import refusal
from decisions.askers import Asker
from decisions.door import Decision
from decisions.providers.strict_json import InvalidRequest, parse_json
from decisions.providers.systemone import Content
from decisions.questions import Answer, Answers, Question, Questions, Score

DECISION_HEADER, REFERENCE_HEADER = "X-Meshsite-Decision", "X-Meshsite-Reference"
FIELD_RULES = {"state": "must be a string, an object or an array", "reference": "must be a string or a whole number"}


class Ask(BaseModel, extra="forbid"):
    state: Content = Field(description="The text, or JSON, that the questions are about.")
    reference: str | StrictInt | None = Field(
        default=None, description=f"Your own name for the case: one line of up to {LONGEST_REFERENCE} characters."
    )


class AskAnswer(BaseModel):
    choice: str | None = Field(
        description="An option, `yes`, `no`, or a score's level. Null if a classifier is unsure."
    )
    probability: float | None = Field(description="Null if a text classifier gave none.")
    probabilities: dict[str, float]
    accepted: bool = Field(description="Whether the choice reached the question's threshold.")


class AskReply(BaseModel):
    call_id: int
    model: str
    version: int
    shortened: bool = Field(description="Whether only the start of the text was read.")
    answers: dict[str, AskAnswer]


def parse_ask(body: bytes) -> tuple[Content, str]:
    """Returns the state and the reference in the body of an ask. Raises InvalidRequest."""
    try:
        ask = Ask.model_validate(parse_json(body))
    except ValidationError as error:
        faults = [fault["loc"][:1] for fault in error.errors(include_input=False)]
        # A misspelt field is the likely cause of a missing one, so it goes first.
        if not (at := min(faults, key=lambda at: bool(at) and at[0] in FIELD_RULES)):
            raise InvalidRequest((), "must be a JSON object") from None
        raise InvalidRequest(at, FIELD_RULES.get(str(at[0]), "is not a field of an ask")) from None
    return ask.state, checked_reference("" if ask.reference is None else str(ask.reference))


def ask_reply(version: Version, decision: Decision) -> dict[str, Any]:
    call = decision.call
    answers = {
        name: AskAnswer(
            choice=answer.choice,
            probability=answer.probability,
            probabilities=dict(answer.probabilities),
            accepted=answer.reaches(version.threshold(name)),
        )
        for name, answer in decision.answers.items()
    }
    model = call.served_model or call.requested_model
    reply = AskReply(call_id=call.pk, model=model, version=version.number, shortened=call.shortened, answers=answers)
    return reply.model_dump()


async def version_named(asker: Asker, name: str, *, where: str, field: str) -> Version:
    """Returns the version to ask. Raises what the API turns into 404, 503, or a 422 that names `field`."""
    try:
        check_name(name)
        version = await current_version(asker.agent_id, name)
    except InvalidRequest as error:
        raise refusal(InvalidRequest((field,), error.reason), where) from None
    except Error:
        raise HttpError(503, "The database could not be read, so nothing was sent.") from None
    if version is None:
        raise HttpError(404, f"{asker.name} has no decision named {name}. Define it under Decisions first.")
    return version


def reference_in(request: HttpRequest) -> str:
    """Returns the reference in a request's header, or "" if it has none. Raises a 422."""
    reference = request.headers.get(REFERENCE_HEADER, "")
    # A header arrives as Latin-1, and most clients send UTF-8.
    with suppress(UnicodeError):
        reference = reference.encode("latin-1").decode()
    try:
        return checked_reference(reference)
    except InvalidRequest as error:
        raise refusal(InvalidRequest((REFERENCE_HEADER,), error.reason), "header") from None


def check_answerable(sent: Questions, version: Version) -> None:
    """
    Raises a 422 unless the decision's answers can stand as the answers to what a client sent. Each of its questions
    must be one of the decision's, of the same type and with the same options. Wording and order may differ.
    """
    for name, question in sent.items():
        at = ("questions", name)
        if not (defined := version.questions.get(name)):
            known = quoted(version.questions)
            raise refusal(InvalidRequest(at, f"is not a question of {version}, which has {known}"))
        if question.kind != defined.kind:
            raise refusal(InvalidRequest((*at, "type"), f"must be {defined.kind}, as it is in {version}"))
        if difference := _difference(question, defined):
            raise refusal(InvalidRequest((*at, "criteria"), f"must have the options of {version}: {difference}"))


def in_order_sent(sent: Questions, answers: Answers) -> dict[str, Answer]:
    """Returns the answers to the questions that a client sent, with each one's options in the client's order."""
    return {
        name: replace(answers[name], probabilities={one: answers[name].probabilities[one] for one in each.option_names})
        for name, each in sent.items()
    }


def _difference(sent: Question, defined: Question) -> str:
    theirs, ours = set(sent.option_names), set(defined.option_names)
    if theirs != ours and isinstance(defined, Score):
        return f"{len(ours)} levels, not {len(theirs)}"
    lists = {"it lacks": sorted(ours - theirs), "it also has": sorted(theirs - ours)}
    return "; ".join(f"{words} {quoted(names)}" for words, names in lists.items() if names)

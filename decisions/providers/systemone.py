"""
System One, the JSON format that decision models speak: a state and typed questions in, probabilities out.

Meshsite speaks both sides of it. As a client it encodes requests and reads answers. As a server, in the gateway and
the built-in model, it parses requests, and `systemone_replies` writes the answers. The format calls a yes/no question
a `noul`.
"""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, SkipValidation, ValidationError, ValidationInfo, field_validator

from decisions.errors import CallFailed, ErrorKind, Reason
from decisions.providers.strict_json import InvalidRequest, Path, encode, parse_json
from decisions.providers.usage import is_number_within
from decisions.questions import (
    NO,
    REFUSED,
    YES,
    Answer,
    Asked,
    Choice,
    Question,
    Questions,
    Readable,
    Score,
    YesNo,
)

# Providers round to two decimals, and in floating point 1 - 0.99 is more than 0.01.
CHOICE_MAY_TRAIL_BY = 0.01
EPSILON = 1e-9

EXAMPLE = {
    "state": {"message": "The invoice for March is wrong."},
    "questions": {"billing": {"type": "noul", "instructions": "Is `message` about billing?"}},
}
CRITERIA_RULES = {
    Choice.kind: "must be an object with at least one option",
    Score.kind: "must be an array with at least one level",
    YesNo.kind: 'must be an object with "true", "false" or both',
}

Content = str | dict[str, Any] | list[Any]


# Below, `fail_fast` keeps the refusal of a large request quick: pydantic would otherwise list every fault.
class QuestionDocument(BaseModel, json_schema_extra={"additionalProperties": False}):
    """A question as JSON. Its unknown fields are refused by `read_request`, and otherwise ignored."""


class ChoiceDocument(QuestionDocument, title="choice"):
    type: Literal["choice"]
    instructions: Content | None = None
    criteria: dict[str, Content | None] = Field(min_length=1, fail_fast=True)


class ScoreDocument(QuestionDocument, title="score"):
    type: Literal["score"]
    instructions: Content | None = None
    criteria: list[Content] = Field(min_length=1, fail_fast=True)


class NoulCriteria(BaseModel, extra="forbid"):
    true: Content | None = None
    false: Content | None = None


class NoulDocument(QuestionDocument, title="noul"):
    type: Literal["noul"]
    instructions: Content | None = None
    criteria: NoulCriteria | None = Field(default=None, validate_default=True)
    topic: str | None = None
    topic_part: str | None = None

    @field_validator("criteria")
    @classmethod
    def asks_something(cls, criteria: NoulCriteria | None, info: ValidationInfo) -> NoulCriteria | None:
        if not (info.data.get("instructions") or (criteria and (criteria.true or criteria.false))):
            raise ValueError("a noul question needs instructions or criteria")
        return criteria


AnyQuestionDocument = Annotated[ChoiceDocument | ScoreDocument | NoulDocument, Field(discriminator="type")]


class SystemOneRequest(BaseModel):
    model: SkipValidation[str] = Field(default="", description="Selects nothing: the agent's route decides.")
    state: Content
    questions: dict[str, AnyQuestionDocument] = Field(min_length=1, fail_fast=True)

    def asked(self) -> Asked:
        return Asked(self.state, {name: _question(each.model_dump()) for name, each in self.questions.items()})


def request_schema(model: type[BaseModel] = SystemOneRequest) -> Any:
    """Returns a request's JSON Schema with every reference written out, so that it can stand anywhere in OpenAPI."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs")

    def written_out(part: Any) -> Any:
        if not isinstance(part, dict):
            return [written_out(item) for item in part] if isinstance(part, list) else part
        if "$ref" in part:
            return written_out(definitions[part["$ref"].rpartition("/")[2]])
        if "const" in part:  # It needs neither a type nor a title.
            return {"const": part["const"]}
        return {key: written_out(value) for key, value in part.items() if key != "discriminator"}

    return written_out(schema)


def parse_request(body: bytes | str) -> Asked:
    """Reads a request that was written outside Meshsite. Its route's limits apply later. Raises InvalidRequest."""
    return read_request(parse_json(body))


def read_request(document: object) -> Asked:
    """Checks a parsed request. Other providers' top-level fields are dropped; a question's unknown field is a typo."""
    if not isinstance(document, dict):
        raise InvalidRequest((), "must be a JSON object")
    if document.get("assets"):
        raise InvalidRequest(("assets",), "cannot be used: images are not supported")
    known = {field: document.get(field) for field in ("state", "questions")}
    try:
        return SystemOneRequest.model_validate(known, extra="forbid").asked()
    except ValidationError as error:
        raise _first_fault(error) from None


def _first_fault(error: ValidationError) -> InvalidRequest:
    """Puts the first of pydantic's errors into our own words, which never quote the input."""
    faults = [(fault["loc"], fault["type"]) for fault in error.errors(include_url=False, include_input=False)]
    # A misspelt field is the likely cause of the other faults in its object, so it goes before them.
    unknown = [at for at, problem in faults if problem == "extra_forbidden" and faults[0][0][: len(at) - 1] == at[:-1]]
    at, problem = (min(unknown, key=lambda at: (len(at), at)), "extra_forbidden") if unknown else faults[0]
    # Pydantic's location also holds the question's type and, last, the member of a union that it tried.
    path: Path = (*at[:2], *at[3:])
    match at, problem:
        case ("questions",), _:
            return InvalidRequest(path, "must be an object with at least one question")
        case ("questions", _), "union_tag_invalid" | "union_tag_not_found":
            return InvalidRequest((*path, "type"), "must be choice, noul or score")
        case ("questions", _), _:
            return InvalidRequest(path, "must be an object")
        case (_, _, kind, _), "extra_forbidden":
            return InvalidRequest(path, f"is not a field of a {kind} question")
        case _, "value_error":
            return InvalidRequest((*path[:2], "instructions"), "must be given when there are no criteria")
        case ((_, _, kind, "criteria"), _) | ((_, _, kind, "criteria", _), "extra_forbidden"):
            return InvalidRequest(path[:3], CRITERIA_RULES[str(kind)])
        case (_, _, _, "topic" | "topic_part"), _:
            return InvalidRequest(path, "must be a string")
    return InvalidRequest(path[:-1], "must be a string, an object or an array")


def encode_request(
    model: str,
    state: Readable,
    questions: Questions,
    *,
    with_topics: bool = False,
    with_lessons: bool = False,
    extra: Mapping[str, Any] | None = None,
) -> bytes:
    """
    Writes a request, with the `extra` fields that its server needs. Only the built-in model is sent topics and lessons:
    some servers refuse unknown keys.
    """
    asked = {name: question_document(question, with_topic=with_topics) for name, question in questions.items()}
    for name, question in questions.items():
        if with_lessons and question.lesson:
            asked[name]["lesson"] = question.lesson
    return encode({"model": model, "state": state, "questions": asked, **(extra or {})})


def question_document(question: Question, *, with_topic: bool = False) -> dict[str, Any]:
    """Returns a question as it stands in a request."""
    document: dict[str, Any] = {"type": question.kind}
    if question.instructions is not None:
        document["instructions"] = question.instructions
    match question:
        case Choice():
            document["criteria"] = dict(question.options)
        case Score():
            document["criteria"] = list(question.levels)
        case YesNo():
            sides = {"true": question.yes, "false": question.no}
            if criteria := {side: meaning for side, meaning in sides.items() if meaning is not None}:
                document["criteria"] = criteria
            if with_topic and question.topic:
                document["topic"] = question.topic
                if question.topic_part:
                    document["topic_part"] = question.topic_part
    return document


def decode_request(document: dict[str, Any]) -> Asked:
    """Reads back what `encode_request` wrote. Nothing is checked, so that a call that was refused can be shown too."""
    return Asked(document["state"], {name: _question(asked) for name, asked in document["questions"].items()})


def _question(document: dict[str, Any]) -> Question:
    instructions, lesson = document.get("instructions"), document.get("lesson") or ""
    if document["type"] == Choice.kind:
        return Choice(instructions, document["criteria"], lesson)
    if document["type"] == Score.kind:
        return Score(instructions, document["criteria"], lesson)
    sides = document.get("criteria") or {}
    topic, topic_part = document.get("topic") or "", document.get("topic_part") or ""
    return YesNo(instructions, sides.get("true"), sides.get("false"), topic, topic_part, lesson)


def read_answers(document: dict[str, Any], questions: Questions) -> dict[str, Answer]:
    """Returns a reply's answer to each question. Raises CallFailed if any is missing, refused or cannot be right."""
    return check_refusals(read_answers_or_refusals(document, questions))


def check_refusals(answers: dict[str, Answer], refusable: Collection[str] = ()) -> dict[str, Answer]:
    """Returns the answers. Raises CallFailed if the model refused a question that is not named in `refusable`."""
    for position, (name, answer) in enumerate(answers.items(), 1):
        if answer.refused and name not in refusable:
            message = f"Question {position} was refused by the model."
            raise CallFailed(ErrorKind.PROVIDER, message, reason=Reason.REFUSAL)
    return answers


def read_answers_or_refusals(document: dict[str, Any], questions: Questions) -> dict[str, Answer]:
    match document:
        case {"usage": {"truncated": True}}:
            message = "The model cut the state short, so its answers were not used."
            raise CallFailed(ErrorKind.TOO_LARGE, message, reason=Reason.CONTEXT)
        case {"answers": dict(answers)}:
            # Questions go by position: an outside client's ids are its own text, and the message is kept for good.
            return {
                name: _read_answer(answers.get(name), question, f"Question {position}")
                for position, (name, question) in enumerate(questions.items(), 1)
            }
    raise CallFailed(ErrorKind.MALFORMED, "The reply has no answers.")


def _read_answer(answer: object, question: Question, which: str) -> Answer:
    if not isinstance(answer, dict):
        raise _malformed(which, "was not answered")
    if answer.get("type") == "refusal":
        return REFUSED
    if answer.get("type") != question.kind:
        raise _malformed(which, "has an answer of another type")

    if isinstance(question, YesNo):
        yes = _probability(answer.get("noul"), which)
        probabilities = {YES: yes, NO: round(1 - yes, 15)}
    else:
        probabilities = _distribution(answer.get("probabilities"), question.option_names, which)
    likeliest = max(probabilities, key=probabilities.__getitem__)
    choice = answer.get("choice") if isinstance(question, Choice) else likeliest
    if not isinstance(choice, str) or choice not in probabilities:
        raise _malformed(which, "has a choice that is none of its options")
    if probabilities[likeliest] - probabilities[choice] > CHOICE_MAY_TRAIL_BY + EPSILON:
        raise _malformed(which, "has a choice that is not its likeliest option")
    # The digest is kept for good, so it is taken from the question and never from the reply.
    lesson = question.lesson if answer.get("lesson") == question.lesson else ""
    return Answer(choice, probabilities, answer.get("screened") is True, answer.get("cached") is True, lesson)


def _distribution(given: object, options: tuple[str, ...], which: str) -> dict[str, float]:
    if not isinstance(given, dict) or given.keys() != set(options):
        raise _malformed(which, "does not have a probability for each of its options and no other")
    probabilities = {option: _probability(given[option], which) for option in options}
    rounding = min(0.1, max(0.02, 0.005 * len(options)))
    if abs(sum(probabilities.values()) - 1) > rounding + EPSILON:
        raise _malformed(which, "has probabilities that do not add up to 1")
    return probabilities


def _probability(value: object, which: str) -> float:
    if not is_number_within(value, 0, 1):
        raise _malformed(which, "has a probability that is not a number from 0 to 1")
    return float(value)


def _malformed(which: str, fault: str) -> CallFailed:
    return CallFailed(ErrorKind.MALFORMED, f"{which} {fault}.")

"""What the built-in model requires of a System One request beyond its format, and its other requests."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from decisions.builtin.parts import State, flatten
from decisions.builtin_limits import MAX_BATCH, MAX_LEVELS, MAX_OPTIONS, MAX_QUESTIONS
from decisions.providers.systemone import ChoiceDocument, NoulDocument, ScoreDocument, SystemOneRequest
from decisions.questions import Choice, Score, YesNo


class WithLesson(BaseModel):
    lesson: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")


class BuiltinChoice(ChoiceDocument, WithLesson):
    pass


class BuiltinScore(ScoreDocument, WithLesson):
    pass


class BuiltinNoul(NoulDocument, WithLesson):
    pass


BuiltinQuestion = Annotated[BuiltinChoice | BuiltinScore | BuiltinNoul, Field(discriminator="type")]


class Request(SystemOneRequest):
    questions: dict[str, BuiltinQuestion] = Field(  # type: ignore[assignment]
        min_length=1, max_length=MAX_QUESTIONS, fail_fast=True
    )

    @model_validator(mode="after")
    def can_be_answered(self) -> Self:
        state = State(self.state)
        for name, question in self.asked().questions.items():
            match question:
                case Choice() if len(question.options) > MAX_OPTIONS:
                    raise ValueError(f"question {name!r} may have at most {MAX_OPTIONS} options")
                case Score() if len(question.levels) > MAX_LEVELS:
                    raise ValueError(f"question {name!r} may have at most {MAX_LEVELS} levels")
                case YesNo() if not any(map(flatten, (question.instructions, question.yes, question.no))):
                    raise ValueError(f"question {name!r} needs instructions or criteria that are not blank")
                case YesNo() if question.topic_part and state.part(question.topic_part) is None:
                    raise ValueError(f"the topic_part of question {name!r} names nothing in the state")
        return self


class FeaturesRequest(BaseModel):
    """Asks for the features of each question of each request."""

    requests: list[Request] = Field(max_length=MAX_BATCH, fail_fast=True)
    untaught: bool = False
    hidden: bool = False


class EmbeddingsRequest(BaseModel):
    texts: list[str] = Field(max_length=MAX_BATCH, fail_fast=True)

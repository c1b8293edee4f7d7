"""The API routes that teach a named decision, and apply what it learnt."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.errors import HttpError

from agents.background.models import WrongStatus
from agents.named.api import D, decision_for
from agents.named.teaching import teachable_of
from agents.review.lessons import applying, deleting, starting
from agents.review.lessons.figures import ERRORS, Comparison, Figures
from agents.review.lessons.models import Teaching
from agents.review.lessons.results import Result, results_of
from agents.review.lessons.state import applied_to
from agents.review.lessons.teachables import require_teacher
from agents.subjects import Teachable
from agents.web.api import Problem, TokenRequest

router = Router(tags=["Lessons"])

LESSONS = f"{D}/lessons"
LESSON = f"{LESSONS}/{{int:id}}"


class Automated(Schema):
    error: float = Field(description="The most mistakes that are allowed among the accepted answers.")
    share: float = Field(description="The share of answers that can then be accepted.")
    threshold: float | None = Field(description="Null if no threshold is known to keep to that error.")


class FiguresOut(Schema):
    """On examples that the lesson was not fitted on. With too few examples, `count` is 0 and the rest null."""

    count: int = 0
    accuracy: float | None = None
    interval: tuple[float, float] | None = Field(default=None, description="For the accuracy, at 95%.")
    mean_probability: float | None = None
    calibration_error: float | None = None
    automated: list[Automated] | None = None
    seconds: float | None = Field(default=None, description="The model's time for one decision.")
    passes: int | None = None


class AgainstInUse(Schema):
    before: FiguresOut = Field(description="The lesson that was in use, on examples that were new to it.")
    after: FiguresOut


class QuestionOut(Schema):
    outcome: Literal["taught", "too_few", "no_gain"]
    note: str
    digest: str | None = Field(description="Names the lesson on the ledger.")
    examples: int
    in_use: bool
    stale: str | None = Field(description="Why the lesson can no longer answer.")
    deleted: int = Field(description="How many of its examples have been deleted since.")
    relabelled: int
    added: int
    against_in_use: AgainstInUse | None


class LessonSummary(Schema):
    id: int
    status: Teaching.Status
    error: str
    stage: str = Field(description="What it is doing. It has done `done` of that stage's `total`.")
    done: int
    total: int
    applied: bool
    started_by: str
    created_at: datetime
    finished_at: datetime | None


class LessonOut(LessonSummary):
    before: dict[str, FiguresOut] | None = Field(description="The untaught model, by question. Null until finished.")
    after: dict[str, FiguresOut] | None
    questions: dict[str, QuestionOut] | None
    teach_again: bool = Field(description="It is stale, or examples that it was taught from were deleted or corrected.")


REPLIES = {200: LessonOut, 409: Problem}


@router.post(LESSONS, response={202: LessonOut}, summary="Teach a decision from its examples so far")
def teach(request: TokenRequest, slug: str, name: str) -> Status[dict[str, Any]]:
    """It runs in the background, and changes no answer until it is applied."""
    teachable = teachable_of(decision_for(request, slug, name))
    require_teacher(request.user, teachable, new_work=True)
    return Status(202, _shown(starting.start(teachable, by=request.user), teachable))


@router.get(LESSONS, response=list[LessonSummary], summary="List a decision's lessons, newest first")
def list_lessons(request: TokenRequest, slug: str, name: str) -> list[dict[str, Any]]:
    key = decision_for(request, slug, name).lesson_key
    applied = applied_to(key).teaching
    return [vars(teaching) | {"applied": teaching.pk == applied} for teaching in _teachings(key)]


@router.get(LESSON, response=LessonOut, summary="Read a lesson's progress and results")
def read_lesson(request: TokenRequest, slug: str, name: str, id: int) -> dict[str, Any]:
    teachable = teachable_of(decision_for(request, slug, name))
    return _shown(get_object_or_404(_teachings(teachable.key), pk=id), teachable)


@router.post(f"{LESSON}/apply", response=REPLIES, summary="Make later asks use a lesson")
def apply_lesson(request: TokenRequest, slug: str, name: str, id: int) -> dict[str, Any]:
    """Gives 409 on a route other than the built-in model, and for a lesson that is unfinished, empty or stale."""
    return _shown(*_change(applying.apply, request, slug, name, id))


@router.post(f"{LESSON}/undo", response=REPLIES, summary="Go back to what was in use before a lesson was applied")
def undo_lesson(request: TokenRequest, slug: str, name: str, id: int) -> dict[str, Any]:
    return _shown(*_change(applying.undo, request, slug, name, id))


@router.post(f"{LESSON}/cancel", response=REPLIES, summary="Stop teaching")
def cancel_lesson(request: TokenRequest, slug: str, name: str, id: int) -> dict[str, Any]:
    return _shown(*_change(starting.cancel, request, slug, name, id))


@router.delete(LESSON, response={204: None, 409: Problem}, summary="Delete a lesson that is not in use")
def delete_lesson(request: TokenRequest, slug: str, name: str, id: int) -> Status[None]:
    _change(deleting.delete, request, slug, name, id)
    return Status(204, None)


def _teachings(key: str) -> QuerySet[Teaching]:
    return Teaching.objects.filter(key=key)


def _change(
    step: Callable[..., None], request: TokenRequest, slug: str, name: str, id: int
) -> tuple[Teaching, Teachable]:
    teachable = teachable_of(decision_for(request, slug, name))
    require_teacher(request.user, teachable)
    teaching = get_object_or_404(_teachings(teachable.key), pk=id)
    try:
        step(teaching, teachable, by=request.user)
    except WrongStatus as reason:
        raise HttpError(409, str(reason)) from None
    return teaching, teachable


def _shown(teaching: Teaching, teachable: Teachable) -> dict[str, Any]:
    results = {result.taught.name: result for result in results_of(teaching, teachable)}
    sides = {name: _sides(result.against_untaught) for name, result in results.items()}
    return vars(teaching) | {
        "applied": applied_to(teaching.key).teaching == teaching.pk,
        "before": {name: both["before"] for name, both in sides.items()} or None,
        "after": {name: both["after"] for name, both in sides.items()} or None,
        "questions": {name: _question(result) for name, result in results.items()} or None,
        "teach_again": any(result.teach_again for result in results.values()),
    }


def _question(result: Result) -> dict[str, Any]:
    return {
        **vars(result.taught),
        **result.changes._asdict(),
        "digest": result.taught.digest or None,
        "in_use": result.in_use,
        "stale": result.stale or None,
        "against_in_use": _sides(result.against_in_use) if result.against_in_use else None,
    }


def _sides(comparison: Comparison | None) -> dict[str, FiguresOut]:
    if comparison is None:
        return {"before": FiguresOut(), "after": FiguresOut()}
    return {"before": _figures(comparison.old), "after": _figures(comparison.new)}


def _figures(figures: Figures) -> FiguresOut:
    points = {error / 100: figures.automated(error) for error in ERRORS}
    return FiguresOut(
        count=figures.accuracy.count,
        accuracy=figures.accuracy.value,
        interval=(figures.accuracy.low, figures.accuracy.high),
        mean_probability=figures.stated,
        calibration_error=figures.calibration_error,
        automated=[
            Automated(error=error, share=at.coverage.value if at else 0, threshold=at.threshold if at else None)
            for error, at in points.items()
        ],
        seconds=figures.seconds,
        passes=figures.passes,
    )

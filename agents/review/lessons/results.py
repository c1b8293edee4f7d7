"""Gathers all that a lesson's page and the API say about each of its questions."""

from dataclasses import dataclass

from agents.review.lessons.figures import AFTER, AGAINST_IN_USE, BEFORE, IN_USE, Comparison
from agents.review.lessons.models import TaughtQuestion, Teaching
from agents.review.lessons.state import Changes, lessons_in_use, question_is_stale
from agents.review.lessons.teachables import examples_of
from agents.subjects import Teachable


@dataclass(frozen=True)
class Result:
    taught: TaughtQuestion
    against_untaught: Comparison | None
    against_in_use: Comparison | None  # The lesson that was in use when this one was taught.
    in_use: bool
    stale: str
    changes: Changes

    @property
    def teach_again(self) -> bool:
        return bool(self.taught.digest) and (bool(self.stale) or self.changes.teach_again)


def results_of(teaching: Teaching, teachable: Teachable) -> list[Result]:
    """Returns a result for each question, and none until the teaching has finished."""
    if teaching.status != Teaching.Status.FINISHED:
        return []
    examples, in_use = examples_of(teachable), lessons_in_use(teachable)
    return [
        Result(
            taught,
            against_untaught=Comparison.of(taught.trials, BEFORE, AFTER),
            against_in_use=Comparison.of(taught.trials, IN_USE, AGAINST_IN_USE),
            in_use=taught.name in in_use and in_use[taught.name].digest == taught.digest,
            stale=question_is_stale(taught, teachable),
            changes=Changes.since(taught, examples),
        )
        for taught in teaching.questions.all()
    ]

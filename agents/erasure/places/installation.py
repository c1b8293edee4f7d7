"""What the installation itself keeps: the names of tokens, failed sign-ins, queued jobs and the errors of past work."""

from collections.abc import Sequence
from typing import Any

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.db import connection
from django.db.models import Q
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.erasure.places.base import Location, Place, RedactedPlace, RowPlace, Source
from agents.erasure.redacting import Eraser
from agents.models import Token
from agents.named.models import MeasuredExample, Measurement
from agents.review.lessons.models import Teaching
from agents.review.models import Replay, ReplayItem

VISITOR = ("username", "user_agent", "ip_address", "http_accept", "path_info")


class Tokens(RedactedPlace[Token]):
    name = "token"
    title = "Names of tokens"
    model = Token
    sources = (Source(Token, ("name",)),)

    def location(self, row: Token) -> Location:
        return Location(f"Token {row.pk}", at=row.created_at)


class Jobs(RowPlace[ProcrastinateJob]):
    name = "job"
    title = "Queued jobs"
    effect = "The job is deleted. Work that is unfinished is queued again by itself."
    model = ProcrastinateJob
    sources = (Source(ProcrastinateJob, ("args",)),)

    def location(self, row: ProcrastinateJob) -> Location:
        return Location(f"Job {row.pk} ({row.task_name})")

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        # The queue's models are read-only, and its own interface deletes no job that has failed.
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM procrastinate_jobs WHERE id = ANY(%s)", [list(map(int, keys))])


class _SignIns(RowPlace[Any]):
    effect = "The record is deleted, and no longer counts towards a lockout. The event log keeps its own."

    def location(self, row: Any) -> Location:
        return Location(f"Record {row.pk}", at=row.attempt_time)

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        self.rows(keys).delete()


class _Errors(RedactedPlace[Any]):
    def location(self, row: Any) -> Location:
        return Location(str(row))


def _place(base: type[Place], name: str, title: str, source: Source) -> Place:
    """Returns one of several places that differ only in their table."""
    attributes = {"name": name, "title": title, "model": source.model, "sources": (source,)}
    place: Place = type(base.__name__, (base,), attributes)()
    return place


SIGN_INS = [
    _place(_SignIns, "attempt", "Failed sign-ins", Source(AccessAttempt, (*VISITOR, "get_data", "post_data"))),
    _place(_SignIns, "failure", "The log of failed sign-ins", Source(AccessFailureLog, VISITOR)),
    _place(_SignIns, "visit", "The log of sign-ins", Source(AccessLog, VISITOR)),
]
ERRORS = [
    _place(_Errors, name, title, Source(model, (column,), only=~Q(**{column: ""})))
    for name, title, model, column in (
        ("measurement", "Errors of measurements", Measurement, "error"),
        ("measured", "Errors of measured examples", MeasuredExample, "reason"),
        ("replay", "Errors of replays", Replay, "error"),
        ("replayed", "Errors of replayed calls", ReplayItem, "reason"),
        ("teaching", "Errors of lessons", Teaching, "error"),
    )
]

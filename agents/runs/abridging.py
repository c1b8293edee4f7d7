"""Takes the text out of a run's turns and calls, since any of them may quote something that is being deleted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db.models import QuerySet

from agents.runs import records
from agents.runs.models import Run, Turn
from decisions.maintenance import remove_bodies_of


def locked_and_stopped(runs: QuerySet[Run]) -> list[Run]:
    """Locks the runs until the transaction ends, and cancels those that are under way."""
    held = list(runs.select_for_update().order_by("pk"))
    for run in held:
        if run.active:
            run.cancel()
    return held


@contextmanager
def abridging(run: Run, *, hides: Callable[[records.MoveRecord], bool], erased: bool) -> Iterator[None]:
    """
    Lets the block change a locked run that has ended. Its turns then keep only their outlines, less the labels of the
    moves that `hides` picks, and its calls lose their bodies. `erased` makes its pages say that this was on request.
    """
    with run.changing():
        yield
        for turn in run.turns.iterator(20):
            outline = records.outline_of(turn.record, hides=hides)
            Turn.objects.filter(pk=turn.pk).update(record=outline, revision=run.revision)
        run.abridged, run.erased, run.answer_revision = True, run.erased or erased, run.revision
    remove_bodies_of(run.cause.kind, [run.pk])

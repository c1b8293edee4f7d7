"""Lets the ledger's pages warn of a forged call even when it has been given values that no real call has."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from django.db import DataError

from agents.sealing.status import CallCheck, check_call

Shown = TypeVar("Shown")

UNREADABLE = (ArithmeticError, AttributeError, DataError, LookupError, TypeError, ValueError)


def show_or_warn(ids: Iterable[int], show: Callable[[], Shown], warn: Callable[[dict[int, CallCheck]], Shown]) -> Shown:
    """
    Returns what `show` makes of these calls. If it cannot read them, `warn` is given those that do not fit their
    seals. If they all fit, the fault is Meshsite's own, and is raised.
    """
    try:
        return show()
    except UNREADABLE:
        if not (forged := {id: check for id in ids if (check := check_call(id)).problems}):
            raise
        return warn(forged)

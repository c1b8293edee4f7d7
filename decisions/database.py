"""Database work from async code."""

from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import InterfaceError, InternalError, OperationalError, connection

P = ParamSpec("P")
R = TypeVar("R")

# InternalError is what a process gets when it wakes in a transaction that the database has given up on.
DATABASE_AWAY = (OperationalError, InterfaceError, InternalError)

_threads = ThreadPoolExecutor(max_workers=8, thread_name_prefix="database")


def in_db_thread(work: Callable[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
    """
    Makes a short piece of database work awaitable. It borrows a connection of its own, so it commits whatever
    transaction its caller is in, and hands it back, so none is held across a model call.
    """

    @wraps(work)
    def on_borrowed_connection(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return work(*args, **kwargs)
        finally:
            connection.close()

    return sync_to_async(on_borrowed_connection, thread_sensitive=False, executor=_threads)


unit = in_db_thread  # Its released name.

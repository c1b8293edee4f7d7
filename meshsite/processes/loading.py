"""Loads a process's code without the garbage collector's help."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_code() -> Iterator[None]:
    """
    Pauses the garbage collector for the block, and keeps what the block made out of all later collections.

    Modules last as long as the process. Walking through them slows its start and its exit, and stops every call.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

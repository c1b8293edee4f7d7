"""Says in one line what went wrong in an author's code."""

from agents.authoring.words import one_line
from agents.documents import clip

ERROR_TOKENS = 80


class ThinkerError(Exception):
    """A mistake in how a thinker is written. The message is one line that says what to change."""


def shortened(error: BaseException) -> str:
    """Returns the start of an exception's message, on one line."""
    return clip(one_line(str(error)), ERROR_TOKENS)


def in_words(error: BaseException) -> str:
    return f"{type(error).__name__}: {shortened(error)}".removesuffix(": ")

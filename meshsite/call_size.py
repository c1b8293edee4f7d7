"""Reads the setting for the size of a run's calls to the built-in model."""

from decisions.builtin_limits import MAX_QUESTIONS
from meshsite.home import InstallationError


def passes_per_call(given: str) -> int:
    if not (given.strip().isdecimal() and len(given) < 9 and 1 <= int(given) <= MAX_QUESTIONS):
        raise InstallationError(f"MESHSITE_PASSES_PER_CALL takes a whole number from 1 to {MAX_QUESTIONS}.")
    return int(given)

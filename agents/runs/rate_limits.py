"""How long a run that has opted in waits when its provider limits the rate of calls."""

from decisions.errors import CallFailed, Reason

FIRST_WAIT_SECONDS = 2.0
# Where the provider does not say how long, each wait is twice the one before, up to this.
LONGEST_GUESS_SECONDS = 60.0
SHORTEST_WAIT_SECONDS = 0.25
# Past either of these the limit is no passing one, and the run stops.
MOST_WAITS_IN_A_ROW = 10
LONGEST_WAIT_SECONDS = 15 * 60.0

LABEL = "Wait out rate limits"
HELP = "If the provider limits the rate of calls, pause and go on with a new call. Otherwise the run stops there."


def wait_after(failure: CallFailed, *, waits: int) -> float | None:
    """Returns the seconds to wait before a new call, after so many `waits` in a row, or None if the run should stop."""
    if failure.reason is not Reason.RATE or waits >= MOST_WAITS_IN_A_ROW:
        return None
    if failure.retry_after is None:
        return min(FIRST_WAIT_SECONDS * 2.0**waits, LONGEST_GUESS_SECONDS)
    return max(failure.retry_after, SHORTEST_WAIT_SECONDS) if failure.retry_after <= LONGEST_WAIT_SECONDS else None

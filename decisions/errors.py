"""What can go wrong with a decision. An error never means that the model answered "no"."""

from enum import StrEnum


class ErrorKind(StrEnum):
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    PROVIDER = "provider"
    MALFORMED = "malformed"
    TOO_LARGE = "too_large"
    SPEND_CAP = "spend_cap"
    INTERRUPTED = "interrupted"


class Reason(StrEnum):
    """Why a provider would not answer, where its reply says so. Each calls for a different remedy."""

    KEY = "key"
    QUOTA = "quota"  # The credit or the allowance is spent, so waiting does not help.
    RATE = "rate"
    CONTEXT = "context"
    MODEL = "model"
    REFUSAL = "refusal"  # The model declined to answer.


class DecisionError(Exception):
    """The base of these errors. Its message never quotes a request or reply, so it is safe to show, log and keep."""

    call_id: int | None = None


class NoRoute(DecisionError):
    """Nothing is set up to answer for this agent. An operator has to change a setting."""


class CallFailed(DecisionError):
    """
    The call was refused or gave no usable answer. It is not tried again.

    `explanation` is the provider's own words. They can quote the request, so keep them only with text that can be
    deleted, and never log them. `retry_after` is how many seconds the provider asked its callers to wait.
    """

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        *,
        reason: Reason | None = None,
        explanation: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.reason, self.explanation, self.retry_after = kind, reason, explanation, retry_after


class ModelLoading(CallFailed):
    """The built-in model is still loading. Work that can wait should try again."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorKind.UNREACHABLE, message)


class AuditError(DecisionError):
    """The ledger could not be written, so nothing was sent, or what came back must not be used."""


class LedgerAway(AuditError):
    """The reason is an outage of the database, which will pass, and nothing about the call."""


def is_our_interruption(error: DecisionError) -> bool:
    """Whether our own processes were at fault, so that the work may go on with a new call."""
    return isinstance(error, AuditError) or (isinstance(error, CallFailed) and error.kind is ErrorKind.INTERRUPTED)

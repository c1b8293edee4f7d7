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


class DecisionError(Exception):
    """The base of these errors. Its message never quotes a request or reply, so it is safe to show, log and keep."""

    call_id: int | None = None


class NoRoute(DecisionError):
    """Nothing is set up to answer for this agent. An operator has to change a setting."""


class CallFailed(DecisionError):
    """The call was refused or gave no usable answer. It is not tried again."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class ModelLoading(CallFailed):
    """The built-in model is still loading. Work that can wait should try again."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorKind.UNREACHABLE, message)


class AuditError(DecisionError):
    """The ledger could not be written, so nothing was sent, or what came back must not be used."""


def is_our_interruption(error: DecisionError) -> bool:
    """Whether our own processes were at fault, so that the work may go on with a new call."""
    return isinstance(error, AuditError) or (isinstance(error, CallFailed) and error.kind is ErrorKind.INTERRUPTED)

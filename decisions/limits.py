"""How large a call may be, and how long it may take."""

from dataclasses import dataclass

from decisions import builtin_limits as builtin
from decisions.questions import Choice, Question, Questions, Score

DEADLINE_SECONDS = 4.0
PATIENT_DEADLINE_SECONDS = 60.0
TEXT_DEADLINE_SECONDS = 15.0
MAX_RESPONSE_BYTES = 2 * 1024 * 1024


@dataclass(frozen=True)
class Limits:
    """
    The most that one call may hold. A call past `options`, `levels`, `questions` or `request_bytes` is refused.
    `split_bytes` and `passes` tell a caller with many questions where to split them into several calls.
    """

    options: int
    levels: int
    questions: int
    request_bytes: int
    # About 8,000 tokens: the context that small models are validated on, and short of Jev's long-context mode.
    split_bytes: int = 30_000
    # Set on the built-in model only; see `passes_within`.
    passes: int | None = None

    def objection(self, questions: Questions, request_bytes: int) -> str | None:
        """Returns a sentence naming the limit that a call would break, or None if it fits."""
        asked = questions.values()
        sizes = (
            (len(questions), self.questions, "questions"),
            (max((len(q.options) for q in asked if isinstance(q, Choice)), default=0), self.options, "options"),
            (max((len(q.levels) for q in asked if isinstance(q, Score)), default=0), self.levels, "levels"),
            (request_bytes, self.request_bytes, "bytes"),
        )
        for size, limit, unit in sizes:
            if size > limit:
                return f"The request has {size:,} {unit}; this route allows {limit:,}."
        return None


# For a server that we know nothing about.
PORTABLE_LIMITS = Limits(options=24, levels=10, questions=64, request_bytes=64 * 1024 - 1)
JEV_LIMITS = Limits(options=255, levels=10, questions=1000, request_bytes=1024 * 1024)
# A text classifier labels each option with one letter, and "unsure" takes the place of the last.
TEXT_LIMITS = Limits(options=24, levels=10, questions=32, request_bytes=128 * 1024)
BUILTIN_LIMITS = Limits(builtin.MAX_OPTIONS, builtin.MAX_LEVELS, builtin.MAX_QUESTIONS, builtin.MAX_REQUEST_BYTES)


def passes_for(question: Question) -> int:
    """Returns the most passes that a question can cost. A pass is one run of the built-in model over one prompt."""
    return builtin.passes_for(question.kind, len(question.option_names))


def passes_within(deadline_seconds: float) -> int:
    """Returns how many passes to ask for in one call, with room for long texts, a slow machine and other callers."""
    return max(8, int(deadline_seconds * 0.8))

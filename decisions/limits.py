"""How large a call may be, and how long it may take."""

import math
from dataclasses import dataclass

from decisions import builtin_limits as builtin
from decisions.questions import Choice, Question, Questions, Score

DEADLINE_SECONDS = 4.0
PATIENT_DEADLINE_SECONDS = 60.0
TEXT_DEADLINE_SECONDS = 15.0
MAX_RESPONSE_BYTES = 2 * 1024 * 1024
SMALLEST_CONTEXT_TOKENS = 512
# The most that a model is known to put around a request. One with a small context puts less.
OWN_PROMPT_TOKENS = 300


@dataclass(frozen=True)
class Limits:
    """
    The most that one call may hold. A call past `options`, `levels`, `questions` or `request_bytes` is refused.
    `split_bytes`, `split_questions`, `passes` and `context_tokens` tell a caller with many questions where to split
    them into several calls. Tokens can only be estimated here, so it is the provider that refuses too many.
    """

    options: int
    levels: int
    questions: int
    request_bytes: int
    # About 8,000 tokens: the context that small models are validated on, and short of Jev's long-context mode.
    split_bytes: int = 30_000
    # Set on the built-in model only; see `passes_within`.
    passes: int | None = None
    split_questions: int | None = None
    context_tokens: int | None = None
    fewest_options: int = 1

    @property
    def room_tokens(self) -> float:
        """The tokens that a request may take: the context, less the model's own prompt. Infinite if that is unknown."""
        if self.context_tokens is None:
            return math.inf
        return self.context_tokens - min(OWN_PROMPT_TOKENS, self.context_tokens // 8)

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
        if any(len(question.option_names) < self.fewest_options for question in asked):
            return f"A question has only one option or level; this route needs at least {self.fewest_options}."
        return None


# For a server that we know nothing about.
PORTABLE_LIMITS = Limits(options=24, levels=10, questions=64, request_bytes=64 * 1024 - 1)
JEV_LIMITS = Limits(options=255, levels=10, questions=1000, request_bytes=1024 * 1024)
LUNA_LIMITS = Limits(
    options=255, levels=10, questions=400, request_bytes=1024 * 1024, split_questions=200, fewest_options=2
)
# A text classifier labels each option with one letter, and "unsure" takes the place of the last.
TEXT_LIMITS = Limits(options=24, levels=10, questions=32, request_bytes=128 * 1024)
BUILTIN_LIMITS = Limits(builtin.MAX_OPTIONS, builtin.MAX_LEVELS, builtin.MAX_QUESTIONS, builtin.MAX_REQUEST_BYTES)


def passes_for(question: Question) -> int:
    """Returns the most passes that a question can cost. A pass is one run of the built-in model over one prompt."""
    return builtin.passes_for(question.kind, len(question.option_names))


def passes_within(deadline_seconds: float) -> int:
    """Returns how many passes to ask for in one call, with room for long texts, a slow machine and other callers."""
    return max(8, int(deadline_seconds * 0.8))

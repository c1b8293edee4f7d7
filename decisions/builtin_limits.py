"""The built-in model's limits. Its server enforces them, and its callers split their work by them."""

MAX_QUESTIONS = 64
MAX_OPTIONS = 255
MAX_LEVELS = 10
MAX_REQUEST_BYTES = 256 * 1024
MAX_TOKENS = 512
# A request for features or embeddings.
MAX_BATCH = 64
MAX_BATCH_BYTES = 8 * 1024 * 1024
# Up to this many options are read together in one pass; more take a pass each.
MAX_LETTERED = 4
# A choice with more options than this is narrowed to this many by the screen.
SHORTLIST = 6
# With more options than this, the screen has a say in the choice, and the reader weighs only the nearest, in one pass.
MANY_OPTIONS = 12


def passes_for(kind: str, options: int) -> int:
    """The most reader passes that one question can cost. `options` counts a choice's options or a score's levels."""
    if kind not in ("choice", "score") or options <= MAX_LETTERED or (kind == "choice" and options > MANY_OPTIONS):
        return 1
    return min(options, SHORTLIST) if kind == "choice" else options

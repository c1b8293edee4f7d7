"""Estimates what a request takes of a model's context, without knowing the model's tokenizer."""

import re
from bisect import bisect_right
from importlib.resources import files
from math import ceil

# The words that are one token to the built-in model. Its vocabulary is small, so they are one to most others too.
WHOLE_WORDS = frozenset(files(__package__).joinpath("whole_words.txt").read_text("ascii").partition("\n")[2].split())
# A word, or one digit or mark. JSON's quotes merge with the marks beside them.
PIECE = re.compile(r'[A-Za-z]+|[^\s"]')
LETTERS_A_TOKEN = 2


def tokens_in(text: str) -> int:
    """Returns a generous count of the tokens in some text or JSON. Each byte past a character's first adds a half."""
    beyond_ascii = len(text.encode(errors="replace")) - len(text)
    pieces = sum(1 if piece in WHOLE_WORDS else ceil(len(piece) / LETTERS_A_TOKEN) for piece in PIECE.findall(text))
    return pieces + ceil(beyond_ascii / 2)


def start_of(text: str, tokens: int) -> str:
    """Returns as much of the start of a text as `tokens_in` counts at so many tokens."""
    return text[: bisect_right(range(1, len(text) + 1), tokens, key=lambda end: tokens_in(text[:end]))].rstrip()

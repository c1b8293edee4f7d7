"""Estimates what a request takes of a model's context, without knowing the model's tokenizer."""

import re
from bisect import bisect_right
from math import ceil

# Tokenizers split long words and numbers, and keep most marks apart. An opening quote goes with what is before it.
PIECE = re.compile(r'[A-Za-z]{1,6}|"?[^\s"]')


def tokens_in(text: str) -> int:
    """Returns a generous count of the tokens in some text or JSON. Each byte past a character's first adds a half."""
    beyond_ascii = len(text.encode(errors="replace")) - len(text)
    return ceil(len(PIECE.findall(text)) + beyond_ascii / 2)


def start_of(text: str, tokens: int) -> str:
    """Returns as much of the start of a text as `tokens_in` counts at so many tokens."""
    return text[: bisect_right(range(1, len(text) + 1), tokens, key=lambda end: tokens_in(text[:end]))].rstrip()

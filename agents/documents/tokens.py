"""Estimates how many tokens a text takes in the built-in model, without loading the model's tokenizer.

A word in `WHOLE_WORDS` counts as one token, and any other character as three quarters of a token or more. No word
really takes more tokens than its characters and the space before it, so no text takes over four thirds of its estimate.
"""

import re
from bisect import bisect_right
from math import ceil
from unicodedata import normalize

from decisions.tokens import WHOLE_WORDS

_CLOSING_MARKS = '.,;:!?)"”'
_WORD = re.compile(r"\S+")
_PLAIN_RUN = re.compile(r"[A-Za-z0-9]+")
_LEAST_COST = 0.75
_MOST_CHARACTERS_A_TOKEN = 20


def estimate_tokens(text: str) -> int:
    return ceil(sum(map(_cost, text.split())))


def is_whole_word(word: str) -> bool:
    """Whether the tokenizer knows the word whole, as it does most common English words."""
    return word in WHOLE_WORDS


def clip(text: str, tokens: int) -> str:
    """Return the start of the text that fits in so many tokens. Only a very long word is cut in the middle."""
    left, end = float(tokens), 0
    for word in _WORD.finditer(text, 0, max(tokens, 1) * _MOST_CHARACTERS_A_TOKEN):
        if (cost := _cost(word[0])) > left:
            return text[: end if len(word[0]) <= end else word.start() + _fitting_length(word[0], left)].rstrip()
        left, end = left - cost, word.end()
    return text[:end] if text[end:].strip() else text


def _fitting_length(word: str, tokens: float) -> int:
    longest = min(len(word), int(tokens / _LEAST_COST))
    return bisect_right(range(1, longest + 1), tokens, key=lambda length: _cost(word[:length]))


def _cost(word: str) -> float:
    if word in WHOLE_WORDS:
        return 1
    # The tokenizer normalises first, which can turn one character into several words.
    return _word_cost(word) if word.isascii() else sum(map(_word_cost, normalize("NFKC", word).split()))


def _word_cost(word: str) -> float:
    bare = word.rstrip(_CLOSING_MARKS)
    if bare in WHOLE_WORDS:
        return 1 + len(word) - len(bare)
    if word.isascii() and word.isalnum():
        return _LEAST_COST * (len(word) + 1) if len(word) > 2 else len(word) + 1
    letters = sum(map(len, _PLAIN_RUN.findall(word)))
    return 1 + _LEAST_COST * letters + len(word) - letters

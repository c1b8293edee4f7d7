"""Tells English from other languages, to warn that the built-in model will read a file poorly."""

import re


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Frequent in English, and rare in the other languages that use its alphabet.
ENGLISH_WORDS = word_set(
    """the and of to that with this from will have has had been were are not be it its by at or as which would should
    could they their there these those you your our we who what when where how all any each new more than then them
    but if can may must about after before into out up only other some such very his her she said now one two"""
)
_FOREIGN_WORDS = word_set(
    """le la les des du de et est une un pour que qui dans sur au aux nous el los las del y en por con una para se es
    il di che della non sono è da dos não uma em os der die das und ist nicht mit von zu den ein eine für auf wird im
    het een van voor niet op zijn och att är som på för og til av af ikke det er ja ei się nie na w z jest od je že ve
    bir bu için dan yang untuk az és hogy și în cu"""
)
_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN_LETTER = "ɏ"
_SAMPLE = 6_000
_FEW_LETTERS = 60


def looks_english(text: str) -> bool:
    """Return False if the text is clearly in another language. Lists, code and figures count as English."""
    if len(text) > 3 * _SAMPLE:
        middle = len(text) // 2
        text = f"{text[:_SAMPLE]} {text[middle : middle + _SAMPLE]} {text[-_SAMPLE:]}"
    words = _WORD.findall(text.lower())
    letters = "".join(words)
    if len(letters) < sum(map(str.isdigit, text)):
        return True
    if sum(letter > _LAST_LATIN_LETTER for letter in letters) > max(_FEW_LETTERS, len(letters)) / 3:
        return False
    if len(letters) < _FEW_LETTERS:
        return True
    english = sum(word in ENGLISH_WORDS for word in words)
    foreign = [word for word in words if word in _FOREIGN_WORDS or not word.isascii()]
    return len(set(foreign)) < 3 or len(foreign) <= max(english, len(words) / 10)

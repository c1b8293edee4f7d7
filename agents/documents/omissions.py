"""The sentences that tell a user what was left out of a file. Every format says the same thing in the same words."""

import re

from .marks import Look

HIDDEN_TEXT = "Hidden text was not read."
HIDDEN_CELLS = "Hidden rows, columns or sheets were not read."
HIDDEN_SLIDES = "Hidden slides were not read."
WITHDRAWN = "Deleted or struck-out text was not read."
COMMENTS = "Comments were not read."
HEADERS = "Page headers and footers were not read."
OBJECTS = "Embedded objects were not read."
FORM_CHOICES = "The choices made in a form's tick boxes and drop-down lists were not read."
EQUATIONS = "Equations in Word's old field format were not read."
UNCALCULATED = "Formulas that were saved without their values were not read."

_WORD = re.compile(r"\b(?!page\b)[^\W\d_]{3}", re.I)


def left_out_as(look: Look) -> str:
    return HIDDEN_TEXT if look is Look.HIDDEN else WITHDRAWN


def has_words(header: str) -> bool:
    """Whether a page's header or footer says more than "Page 1 of 2", and so is worth reporting."""
    return bool(_WORD.search(header))

"""Makes an author's text fit to send and store, and puts a run's input into it."""

import re

INPUT = "input"
PLACEHOLDER, REFERENCE = "{input}", "`input`"
# Control characters, and halves of surrogate pairs.
NOT_TEXT = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


def one_line(text: str) -> str:
    return " ".join(NOT_TEXT.sub(" ", text).split())


def names_input(wording: str) -> bool:
    return PLACEHOLDER in wording or REFERENCE in wording


def filled(wording: str, text: str, *, keep_reference: bool = False) -> str:
    """
    Puts a run's input where the wording has {input}, and in quotation marks where it has `input`. A condition keeps
    that reference, which becomes a part of the state. The input's own backticks go, or they would name such a part.
    """
    wording = wording if keep_reference else wording.replace(REFERENCE, f'"{PLACEHOLDER}"')
    return one_line(wording.replace(PLACEHOLDER, text.replace("`", "'")))

"""Writes raised and lowered text, symbols and tick boxes as plain characters, so that no number changes."""

import re
from enum import Enum, auto


class Look(Enum):
    """How a run of text is shown, as far as that changes what it says."""

    PLAIN = auto()
    RAISED = auto()
    LOWERED = auto()
    WITHDRAWN = auto()  # struck out, or a tracked deletion
    HIDDEN = auto()


# The values of Word's and Excel's vertAlign.
ALIGNMENTS = {"superscript": Look.RAISED, "subscript": Look.LOWERED}
_FIGURES = "0123456789+-−–=()"
_SHIFTED = {
    Look.RAISED: str.maketrans(_FIGURES, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾"),
    Look.LOWERED: str.maketrans(_FIGURES, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎"),
}
_DECIMAL_POINT = re.compile(r"\.(?=\d)")
_WORD = re.compile(r"[^\W\d_]{3}")
# Word stores a character of the Symbol font as U+F000 plus its place in that font.
_SYMBOL_FONT = {
    **{0xF000 + ord(same): same for same in " !#%&()+,./0123456789:;<=>?[]"},
    **dict(zip(b"\x2d\xa0\xa3\xb3\xb0\xb1\xb4\xb8\xb9\xbb\xbe\xae\xac\xd7\x6d\xb7", "−€≤≥°±×÷≠≈—→←⋅µ•", strict=True)),
}
SYMBOLS = {0xF000 | code: character for code, character in _SYMBOL_FONT.items()}
_FONTS = {
    "symbol": {code & 0xFF: character for code, character in _SYMBOL_FONT.items()},
    "wingdings": dict(zip(b"\xfe\xfdx\xa8oqr\xfc\xfb\xe0\xe8\xdf\xe7\xa7\xd8lvJL", "☒☒☒☐☐☐☐✓✗→→←←▪➢●•☺☹", strict=True)),
    "wingdings 2": dict(zip(b"RST\xa3PO", "☒☒☒☐✓✗", strict=True)),
}


def as_shown(text: str, look: Look) -> str:
    """Return a run of text as a reader sees it: "¹" for a raised "1", and nothing if it is withdrawn or hidden."""
    if look is Look.PLAIN:
        return text
    if look not in _SHIFTED:
        return ""
    if _WORD.search(text):  # Small print, not a mark. Its figures only need to be kept apart from their neighbours.
        return " " * text[0].isdigit() + text + " " * text[-1].isdigit()
    if look is Look.RAISED:  # Figures after an ordinary full stop would be taken for a footnote's mark.
        text = _DECIMAL_POINT.sub("˙", text)
    return text.translate(_SHIFTED[look])


def look_at_height(height: float, least: float = 0) -> Look:
    """Return the look of text that stands this far above the line. A shift of `least` or less is none."""
    return Look.RAISED if height > least else Look.LOWERED if height < -least else Look.PLAIN


def look_after_digit(height: float, digit_height: float) -> Look:
    """Return the look of Word text that was moved by hand to this height, in half-points, right after a digit.

    Converted documents nudge whole lines up and down, so only a step within a number counts as a mark.
    """
    return look_at_height(height - digit_height, least=2) if height else Look.PLAIN


def symbol(code: int, font: str = "Symbol") -> str:
    """Return the character at this place in a symbol font. An unknown one becomes a box, which still parts numbers."""
    return _FONTS.get(font.lower(), {}).get(code & 0xFF, "□")


def in_font(text: str, font: str) -> str:
    """Return what the text shows in this font: in Symbol, for one, "£" is drawn as "≤" and "³" as "≥"."""
    if font.lower() not in _FONTS:
        return text
    return "".join(symbol(ord(one), font) if _is_drawn_as_symbol(one, font) else one for one in text)


def _is_drawn_as_symbol(character: str, font: str) -> bool:
    if character < " " or character.isspace() or ord(character) >> 8 not in {0, 0xF0}:
        return False
    return font.lower() != "symbol" or ord(character) & 0xFF in _FONTS["symbol"]  # Its Greek says more than a box.


def tick_box(ticked: bool) -> str:
    return "☒" if ticked else "☐"

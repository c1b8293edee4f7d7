"""Splits a reading into statements, each a slice of its text."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .limits import MAX_HEADING_TOKENS, MAX_STATEMENT_TOKENS
from .markup import HIDDEN, hide_markup
from .prose import ITEM_NUMBER
from .reading import PAGE_ROLES, Block, Reading, Role, one_line
from .sentences import part_ends, sentence_ends
from .tables import cells_of, describe_row
from .tokens import clip, estimate_tokens

_ROWS = {Role.COLUMNS, Role.ROW, Role.CELLS}
_COLUMN_NAME_TOKENS = 24


@dataclass(frozen=True)
class Statement:
    """A sentence, heading or table row of a document.

    `text` is exactly `reading.text[start:end]`, and is what an answer quotes. The model is given `plain`, the same
    words without markup, and `heading`, the heading, parent item or lead-in that the statement stands under.
    `page` (in a PDF) or `slide` (in a deck) is where the statement starts, counted from 1.
    """

    text: str
    start: int
    end: int
    line: int
    plain: str
    heading: str
    page: int | None = None
    slide: int | None = None


class _Piece(NamedTuple):
    start: int  # in its block
    end: int
    plain: str


def split_statements(reading: Reading) -> list[Statement]:
    return list(iter_statements(reading))


def iter_statements(reading: Reading) -> Iterator[Statement]:
    outline = _Outline()
    columns: list[str] = []
    speaker = Block(0, 0, Role.SPEAKER)
    pages = [Block(0, 0, Role.PAGE), *(block for block in reading.blocks if block.role in PAGE_ROLES)]
    line, counted = 1, 0
    for block in reading.blocks:
        source = reading.text[block.start : block.end]
        if block.role == Role.SPEAKER:
            speaker = block
            continue
        if block.role == Role.COLUMNS:
            columns = [clip(name, _COLUMN_NAME_TOKENS) for name in cells_of(source, block.syntax)]
        pieces = [piece for piece in _pieces(source, block, columns) if any(map(str.isalnum, piece.plain))]
        heading = outline.enter(block, [piece.plain for piece in pieces]) if pieces else ""
        for piece in pieces:
            text = source[piece.start : piece.end].lstrip()
            start, text = block.start + piece.end - len(text), text.rstrip()
            end, plain = start + len(text), piece.plain
            if block.role == Role.SPEECH:
                plain = _with_speaker(reading.text[speaker.start : speaker.end], plain)
                start = speaker.start if start == speaker.end else start
            line, counted = line + reading.text.count("\n", counted, start), start
            marker = pages[bisect_right(pages, start, key=lambda page: page.start) - 1]
            page, slide = (None, marker.depth) if marker.role == Role.SLIDE else (marker.depth or None, None)
            yield Statement(reading.text[start:end], start, end, line, plain, heading, page, slide)


def _with_speaker(name: str, words: str) -> str:
    named = one_line(f"{name} {words}")
    return named if estimate_tokens(named) <= MAX_STATEMENT_TOKENS else words


def _pieces(source: str, block: Block, columns: Sequence[str]) -> Iterator[_Piece]:
    if block.role in _ROWS:
        cells = cells_of(source, block.syntax)
        for names in (columns, ()) if block.role == Role.ROW and any(map(str.isalnum, "".join(cells))) else ((),):
            plain = describe_row(cells, names)
            if estimate_tokens(plain) <= MAX_STATEMENT_TOKENS:
                yield _Piece(0, len(source), plain)
                return
    shown = hide_markup(source, block.syntax)
    if block.role == Role.ITEM and (number := ITEM_NUMBER.match(source)):
        shown = HIDDEN * number.end() + shown[number.end() :]
    yield from _sentences(shown)


def _sentences(shown: str) -> Iterator[_Piece]:
    words = shown.replace(HIDDEN, "")
    # A cut falls just before a character that shows, so a closing mark stays with its sentence.
    places: Sequence[int] = range(len(shown) + 1)
    if len(words) < len(shown):
        places = array("I", (place for place, character in enumerate(shown + " ") if character != HIDDEN))
    start = cut = 0
    for sentence_end in sentence_ends(words):
        for end in part_ends(words, start, sentence_end):
            piece = _Piece(cut, places[end], one_line(words[start:end]))
            start, cut = end, piece.end
            yield piece._replace(start=_after_quote_marks(shown, piece))


def _after_quote_marks(shown: str, piece: _Piece) -> int:
    """Return where a piece starts, skipping the ">" marks at the start of a quoted line."""
    source = shown[piece.start : piece.end]
    lead = source[: len(source) - len(source.lstrip(f"{HIDDEN} \t\n"))]
    return piece.start + max(lead.rfind(" "), lead.rfind("\n")) + 1 if piece.start else 0


class _Outline:
    """Follows a document's headings, parent items and lead-ins (which end with a colon) from block to block."""

    def __init__(self) -> None:
        self._headings: list[tuple[int, str]] = []
        self._parents: list[tuple[float, str]] = []
        self._lead_in = ""
        self._last_role = ""

    def enter(self, block: Block, sentences: Sequence[str]) -> str:
        """Move on to the next block, and return the text that it stands under."""
        if block.role == Role.HEADING:
            return self._enter_heading(block.depth, " ".join(sentences))
        # A list belongs to a paragraph at its own indentation.
        rank = block.depth + (0 if block.role in {Role.PARAGRAPH, Role.METADATA, Role.SPEECH} else 0.5)
        if block.role in _ROWS and self._last_role == Role.ITEM:
            self._parents.clear()
        self._last_role = block.role
        while self._parents and self._parents[-1][0] >= rank:
            self._parents.pop()
        heading = self._lead_in or (self._parents or self._headings or [(0, "")])[-1][1]
        leads_in = sentences[-1].endswith(":")
        self._lead_in = ""
        if block.role == Role.ITEM or (block.role == Role.PARAGRAPH and leads_in):
            self._parents.append((rank, clip(sentences[-1 if leads_in else 0], MAX_HEADING_TOKENS)))
            self._lead_in = self._parents[-1][1] if block.role == Role.PARAGRAPH else ""
        return heading

    def _enter_heading(self, level: int, text: str) -> str:
        while self._headings and self._headings[-1][0] >= level:
            self._headings.pop()
        above = self._headings[-1][1] if self._headings else ""
        self._headings.append((level, clip(text, MAX_HEADING_TOKENS)))
        self._parents, self._lead_in = [], ""
        return above

"""The result of reading a file, in any format: its text and the blocks of that text, or an error."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from .limits import MAX_CHARACTERS

CELL_SEPARATOR = " | "
DAMAGED = "The file is damaged or incomplete and cannot be opened."
ENCRYPTED = "The document is encrypted and needs a password."

_LINE_END = re.compile(r"\r\n?")
_CONTROLS_IN_A_NUMBER = re.compile("[\x00-\x08\x0e-\x1f](?<=\\d.)[\x00-\x08\x0e-\x1f]*+(?=\\d)")
_NOT_TEXT = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ufeff\ufffe\uffff]")


class UnreadableFile(Exception):
    """A file cannot be read. The message is one sentence that names the cause."""


class Role(StrEnum):
    """What a block is in its document."""

    HEADING = "heading"
    PARAGRAPH = "paragraph"
    ITEM = "item"
    COLUMNS = "columns"  # a table's header
    ROW = "row"  # a row that the last header names
    CELLS = "cells"  # a row without column names
    METADATA = "metadata"  # about the document: a mail's sender, a page's summary
    SPEAKER = "speaker"  # the name before what someone says, in a transcript or chat
    SPEECH = "speech"  # what the last speaker says
    # These two hold no text. They mark where the page or slide numbered `depth` begins; 0 ends the numbering.
    PAGE = "page"
    SLIDE = "slide"


PAGE_ROLES = {Role.PAGE, Role.SLIDE}


class Syntax(StrEnum):
    """The markup that a block is written in, which is removed before the model sees it."""

    NONE = ""
    MARKDOWN = "markdown"
    JSON = "json"
    XML = "xml"
    # A stored reading must always split the same way, so new rules come as a new value here.
    MARKDOWN_WITH_HTML = "markdown+html"
    CHAT = "chat"  # a message, in which ~tildes~ strike words out
    NOTE_MARKS = "note marks"  # plain text with a footnote's raised number after a full stop


class Block(NamedTuple):
    """A paragraph, heading, list item or row, as offsets into the text. No statement crosses from one to the next."""

    start: int
    end: int
    role: str
    syntax: str = Syntax.NONE  # or the delimiter of a row's cells
    depth: int = 0  # a heading's level, or any other block's indentation


@dataclass(frozen=True)
class Reading:
    """A file's text, its division into blocks, and what could not be read."""

    text: str
    blocks: tuple[Block, ...]
    unread: tuple[str, ...] = ()  # a sentence for each part that was left out, such as scanned pages


def clean(text: str) -> str:
    """Make line ends alike and drop the control characters that a database or a page cannot hold."""
    text = text.replace("\x1e", "-")  # Word's non-breaking hyphen
    return _NOT_TEXT.sub("", _CONTROLS_IN_A_NUMBER.sub(" ", _LINE_END.sub("\n", text)))


def one_line(text: str) -> str:
    return " ".join(text.split())


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise UnreadableFile(f"The file holds more text than the limit of {MAX_CHARACTERS:,} characters.")


@contextmanager
def as_unreadable(cause: str = DAMAGED) -> Iterator[None]:
    """Turn any error into UnreadableFile. Parsers raise all sorts on damaged files, and none may stop a run."""
    try:
        yield
    except (UnreadableFile, MemoryError):
        raise
    except Exception as error:
        raise UnreadableFile(cause) from error

"""Reads a text file in its dialect. Except for transcripts and calendars, its text stays as it is."""

import re
from collections.abc import Iterable, Iterator

from .english import word_set
from .prose import prose_blocks
from .reading import Block, Reading, Role, Syntax, check_length
from .tables import delimited_blocks, is_delimited
from .transcripts import by_speaker, chat_blocks, is_chat, read_subtitles

_MARKDOWN = word_set("md markdown mdown mdx qmd rmd")
_TABLES = word_set("csv tsv tab psv")
_SETTINGS = word_set("yaml yml toml ini cfg conf env properties")
_BY_LINE = word_set("log py js ts css sql sh bat ps1 c h cpp cs java go rs rb php")

_LINE = re.compile(r"\S.*")
_FOLD = re.compile(r"\n[ \t]")
_CALENDAR_ESCAPE = re.compile(r"\\([nN,;\\])")
_JSON_START = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"|\s*+\[\s*+"')
_JSON_RECORD = re.compile(r'(?=\S)(?:"(?:[^"\\\n]|\\.)*+"?|\}(?!, ?[{"])|[^"}\n])*+(?:\},)?')
_XML_RECORD = re.compile(r"(?=\S)(?:[^<\n]|<(?!/)|</[^<>\n]*+>?+(?!<))*+(?:</[^<>\n]*+>?)?")
_FENCED_FRONT_MATTER = re.compile(r"\s*+(---|\+\+\+)[ \t]*\n(?=[\w.-]+ ?[:=])(.*?\n)(?:\1|\.\.\.)[ \t]*$", re.S | re.M)
_BARE_FRONT_MATTER = re.compile(r"(?=Title: |(?:\w+: .*\n)*title: )(?:\w+: .*\n){2,}+(?=\n|---)")
_FIELD = re.compile(
    r"""^(?:([\w.-]+) ?[:=]|[ \t]*-(?= ))?[ \t]*(?:[>|]-?\n\s*)?(.*(?:\n[ \t]++(?!- |\w+:).+)*)""", re.M
)
_HOUSEKEEPING = word_set("date modified author authors tags category slug url save_as status lang template layout")
_FEWEST_WORDS_OF_PROSE = 5
_LONGEST_FRONT_MATTER = 10_000


def read_text(text: str, suffix: str) -> Reading:
    check_length(len(text))
    if text.startswith(("BEGIN:VCALENDAR", "BEGIN:VCARD")):  # These fold a line anywhere, even inside a number.
        text = _CALENDAR_ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], _FOLD.sub("", text))
        return Reading(text, tuple(_records(text, _LINE, Syntax.NONE)))
    if subtitles := read_subtitles(text):
        return subtitles
    reading = Reading(text, tuple(_blocks(text, suffix)))
    return by_speaker(reading) if suffix in {"", "txt"} else reading


def _blocks(text: str, suffix: str) -> Iterable[Block]:
    if suffix in _MARKDOWN:
        return _markdown_blocks(text)
    if suffix in _TABLES:
        return delimited_blocks(text)
    if suffix in _SETTINGS:
        return prose_blocks(text)
    if suffix not in _BY_LINE and is_chat(text):
        return chat_blocks(text)
    if suffix in _BY_LINE:
        return _records(text, _LINE, Syntax.NONE)
    if suffix in {"json", "jsonl", "ndjson"} or _JSON_START.match(text):
        return _records(text, _JSON_RECORD, Syntax.JSON)
    if suffix == "xml" or text.startswith("<?xml"):
        return _records(text, _XML_RECORD, Syntax.XML)
    return delimited_blocks(text) if is_delimited(text) else _markdown_blocks(text)


def _records(text: str, pattern: re.Pattern[str], syntax: Syntax) -> Iterator[Block]:
    return (Block(*record.span(), Role.PARAGRAPH, syntax) for record in pattern.finditer(text))


def _markdown_blocks(text: str) -> Iterator[Block]:
    body = 0
    if fenced := _FENCED_FRONT_MATTER.match(text, 0, _LONGEST_FRONT_MATTER):
        body = fenced.end()
        yield from _front_matter(text, *fenced.span(2), is_data=True)
    elif bare := _BARE_FRONT_MATTER.match(text, 0, _LONGEST_FRONT_MATTER):
        body = bare.end()
        yield from _front_matter(text, *bare.span(), is_data=text[0].islower())
    yield from prose_blocks(text, Syntax.MARKDOWN, body)


def _front_matter(text: str, start: int, end: int, *, is_data: bool) -> Iterator[Block]:
    """The title, and any value that says something. Dates, tags and the like are not statements."""
    for field in _FIELD.finditer(text, start, end):
        key, value = (field[1] or "").lower(), field[2].rstrip()
        quoted = len(value) > 1 and value[0] in "\"'" and value[0] == value[-1]
        span = field.start(2) + quoted, field.start(2) + len(value) - quoted
        if key == "title":
            yield Block(*span, Role.HEADING, Syntax.MARKDOWN, 1)
        elif is_data and len(value.split()) >= _FEWEST_WORDS_OF_PROSE:
            yield Block(*span, Role.METADATA, Syntax.MARKDOWN)
        elif not is_data and value and key not in _HOUSEKEEPING:  # It may be a memo's "Decision: ...".
            yield Block(*field.span(), Role.METADATA, Syntax.MARKDOWN)

"""Turns a sheet's rows into examples: finds the header, guesses the columns, and names each row that cannot be used."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from agents.documents.office.xlsx import column_letters
from agents.documents.sheets import Row, Sheet
from agents.named.examples.labels import Spellings, UnknownLabel, folded, quoted
from agents.web.downloads import FORMULA_STARTS
from decisions.providers.strict_json import UNSTORABLE, InvalidRequest, check_json, parse_json
from decisions.questions import BACKTICKED, Questions, Readable

MAX_CHARACTERS = 100_000
ROWS_TO_GUESS_FROM = 200
ROWS_ABOVE_A_HEADER = 20
MOST_WORDS_IN_A_NAME = 4
# The column that an export writes. Only there is a cell that holds a JSON object or array read as one.
STATE = "state"
TEXT_NAMES = ("text", "message", "body", "input", "content", "description", "sentence", "utterance", STATE)
LABEL_NAMES = ("label", "labels", "category", "class", "intent", "answer", "expected")

_HAS_WORDS = re.compile(r"[^\W\d]\S*\s+\S*[^\W\d]|[^\W\d]{12}")


class Draft(NamedTuple):
    """An example that is ready to store."""

    state: Readable
    labels: dict[str, str]


class RowNote(NamedTuple):
    number: int
    text: str

    def __str__(self) -> str:
        return f"Row {self.number}: {self.text}"


class Columns(NamedTuple):
    """Which columns, by position, hold the text, and which holds each question's label."""

    text: Sequence[int]
    labels: dict[str, int]


@dataclass
class Contents:
    """What a table gives: its examples by their rows' numbers, the rows that cannot be used, and repeated texts."""

    drafts: dict[int, Draft] = field(default_factory=dict)
    bad: list[RowNote] = field(default_factory=list)
    repeats: int = 0
    conflicts: list[RowNote] = field(default_factory=list)


class Table:
    """A sheet, read as examples for a set of questions. Rows above its header, such as a title, are passed over."""

    def __init__(self, sheet: Sheet, questions: Questions) -> None:
        self.name, self._questions = sheet.name, questions
        self._spellings = {name: Spellings(question) for name, question in questions.items()}
        start, has_header = self._find_start(sheet.rows)
        self.header = sheet.rows[start] if has_header else None
        self.rows = sheet.rows[start + has_header :]

    @cached_property
    def names(self) -> list[str]:
        """Each column's name. One with none, or with another's, is known by its letter."""
        written = [" ".join(cell.split()) for cell in self.header.cells] if self.header else []
        width = max([len(written), *(min(len(row.cells), self._width) for row in self._sample)])
        return [
            name if name and written.count(name) == 1 else f"{name or 'Column'} {column_letters(place)}"
            for place, name in enumerate(written + [""] * (width - len(written)), 1)
        ]

    def column(self, name: str) -> int | None:
        """Returns the position of the column with this name, in any letter case, or else with this letter."""
        letters = [column_letters(place + 1) for place in range(len(self.names))]
        for spelt, names in ((name, self.names), (folded(name), list(map(folded, self.names))), (name, letters)):
            if spelt in names:
                return names.index(spelt)
        return None

    @cached_property
    def guess(self) -> Columns:
        """The columns that the header or the cells point to. What is in doubt is left out."""
        labels = {name: place for name in self._questions if (place := self._named(name)) is not None}
        for name in self._questions:
            free = [place for place in range(len(self.names)) if place not in labels.values()]
            if name not in labels and len(fitting := self._label_columns(name, free)) == 1:
                labels[name] = fitting[0]
        return Columns(self.text_columns(besides=labels.values()), labels)

    def text_columns(self, *, besides: Collection[int]) -> list[int]:
        """Returns the columns that the questions name, or else the one that holds the text, if that is not in doubt."""
        free = [place for place in range(len(self.names)) if place not in besides]
        if parts := [place for place in free if folded(self.names[place]) in self._parts]:
            return parts
        filled = [place for place in free if any(row.at(place) for row in self._sample)]
        wordy = [place for place in filled if self._holds_words(place)]
        for candidates in (wordy, filled):
            if len(named := [place for place in candidates if folded(self.names[place]) in TEXT_NAMES]) == 1:
                return named
            if candidates:
                return candidates if len(candidates) == 1 else []
        return []

    def read(self, columns: Columns) -> Contents:
        contents, first_rows = Contents(), dict[str, int]()
        for row in self.rows:
            if self.header and row.cells == self.header.cells:  # Exports that were pasted together repeat it.
                continue
            try:
                draft = self._draft(row, columns)
            except ValueError as error:
                contents.bad.append(RowNote(row.number, str(error)))
                continue
            first = first_rows.setdefault(json.dumps(draft.state), row.number)
            if earlier := contents.drafts.get(first):
                contents.repeats += 1
                if any(earlier.labels.get(name, label) != label for name, label in draft.labels.items()):
                    said = f"It has the text of row {first} with another label. The later one counts."
                    contents.conflicts.append(RowNote(row.number, said))
                earlier.labels.update(draft.labels)
            else:
                contents.drafts[first] = draft
        return contents

    def _draft(self, row: Row, columns: Columns) -> Draft:
        """Raises ValueError, whose message says what is wrong with the row."""
        if len(row.cells) > self._width:
            raise ValueError(
                "It has more cells than there are columns. Put quotes round a text that holds the separator."
            )
        texts = {self.names[place]: _unguarded(row.at(place)) for place in columns.text}
        if not any(texts.values()):
            raise ValueError("It has no text.")
        if sum(map(len, texts.values())) > MAX_CHARACTERS:
            raise ValueError(f"Its text is longer than the limit of {MAX_CHARACTERS:,} characters.")
        labels = dict(self._labels(row, columns))
        if not labels:
            raise ValueError(f"{quoted(' '.join(texts.values()))} has no label.")
        return Draft(self._state(texts), labels)

    def _labels(self, row: Row, columns: Columns) -> Iterator[tuple[str, str]]:
        for name, place in columns.labels.items():
            try:
                if label := _unguarded(row.at(place)):
                    yield name, self._spellings[name].option(label)
            except UnknownLabel as error:
                raise ValueError(f"Under {quoted(self.names[place])}, {error}") from None

    def _state(self, texts: dict[str, str]) -> Readable:
        """One column gives plain text. Several, or one that a question names in backticks, give an object."""
        if len(texts) > 1 or any(folded(name) in self._parts for name in texts):
            return {self._parts.get(folded(name), name): text for name, text in texts.items()}
        ((name, text),) = texts.items()
        if folded(name) == STATE and text.startswith(("{", "[")):
            with suppress(InvalidRequest):
                check_json(state := parse_json(text), UNSTORABLE)
                return state  # type: ignore[no-any-return]
        return text

    @cached_property
    def _parts(self) -> dict[str, str]:
        """The parts of the state that the questions name in backticks, by their folded names."""
        named = chain.from_iterable(BACKTICKED.findall(str(each.instructions)) for each in self._questions.values())
        return {folded(part): part for part in named if part != STATE}

    @property
    def _sample(self) -> list[Row]:
        return self.rows[:ROWS_TO_GUESS_FROM]

    @cached_property
    def _width(self) -> int:
        """How many columns there are: as many as the header has, or more if all the first rows do."""
        widths = (row.width for row in self._sample if row.width > 1)
        return max(self.header.width if self.header else 0, min(widths, default=1))

    def _find_start(self, rows: list[Row]) -> tuple[int, bool]:
        """Returns the position of the table's first row, and whether that row is a header."""
        top = rows[:ROWS_ABOVE_A_HEADER]
        known = {*TEXT_NAMES, *LABEL_NAMES, *map(folded, self._questions), *self._parts}
        wide = [place for place, row in enumerate(top) if sum(map(bool, row.cells)) > 1] or [0]
        named = {place: sum(folded(cell) in known for cell in top[place].cells) for place in wide}
        first_example = next((place for place in wide if self._has_label(top[place]) and named[place] < 2), None)
        above = [place for place in wide if first_example is None or place < first_example]
        # A row that holds a sentence may be an example with a wrong label, which must not be passed over unseen.
        above = [p for p in above if named[p] or max(len(c.split()) for c in top[p].cells) <= MOST_WORDS_IN_A_NAME]
        if not above:
            return wide[0], False
        # Of rows that look alike, the first is the header, and the others are examples whose labels are wrong.
        return max(above, key=lambda place: (named[place], sum(map(bool, top[place].cells)), -place)), True

    def _has_label(self, row: Row) -> bool:
        return any(spellings.find(cell) for spellings in self._spellings.values() for cell in row.cells)

    def _named(self, name: str) -> int | None:
        matching = [place for place, column in enumerate(self.names) if folded(column) == folded(name)]
        return matching[0] if len(matching) == 1 else None

    def _label_columns(self, question: str, free: list[int]) -> list[int]:
        """Returns the columns that could hold a question's labels: by a usual name, or else by what is in them."""
        if len(self._questions) == 1 and (named := [p for p in free if folded(self.names[p]) in LABEL_NAMES]):
            free = named
            if len(named) == 1:
                return named
        fitting = [place for place in free if self._holds_options(place, question)]
        others = [name for name in self._questions if name != question and self._named(name) is None]
        return [place for place in fitting if not any(self._holds_options(place, name) for name in others)]

    def _holds_options(self, place: int, question: str) -> bool:
        cells = [cell for row in self._sample if (cell := row.at(place))]
        return 2 * sum(self._spellings[question].find(cell) is not None for cell in cells) > len(cells)

    def _holds_words(self, place: int) -> bool:
        """Whether the column holds phrases, and not ids, dates or codes."""
        return 2 * sum(bool(_HAS_WORDS.search(row.at(place)[:200])) for row in self._sample) > len(self._sample)


def likeliest_table(sheets: Sequence[Sheet], questions: Questions) -> Table:
    """Returns the first sheet that seems to hold examples, or else the longest."""
    tables = [Table(sheet, questions) for sheet in sheets]
    longest = max(tables, key=lambda table: len(table.rows))
    return next((table for table in tables if table.guess.text and table.guess.labels), longest)


def _unguarded(cell: str) -> str:
    """Takes off the apostrophe that an export puts before text which a spreadsheet would run as a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(FORMULA_STARTS) else cell

"""Asks the model to pick each cell of a statement from its candidates, and settles the answers into rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from agents import documents
from agents.finders.table.candidates import Context, candidates_in
from agents.finders.table.columns import Column, ColumnKind
from agents.finders.table.spans import Span
from decisions.questions import BACKTICKED, Answer, Choice

NOT_STATED = "none"
# A pick that is less likely than this leaves its cell blank.
THRESHOLD = 0.5
NEIGHBOUR_TOKENS = 70


@dataclass(frozen=True)
class Pick:
    """
    One question: which of `spans`, all in `source`, belongs in this column of these `rows`? The model reads `passage`.
    A fixed choice's spans are its options.
    """

    name: str
    column: Column
    rows: tuple[int, ...]
    passage: str
    source: documents.Statement
    spans: tuple[Span, ...]

    @property
    def options(self) -> dict[str, str]:
        """The options' names are letters, since the ledger keeps them for good and they must quote nobody."""
        return dict(zip(ascii_lowercase, (span.text for span in self.spans), strict=False)) | {NOT_STATED: "not stated"}

    @property
    def state(self) -> dict[str, dict[str, str]]:
        return {"cells": {self.name: self.passage}}

    @property
    def question(self) -> Choice:
        asked = BACKTICKED.sub(r"the \1", self.column.question).replace("`", "")
        return Choice(f"{asked} (`cells.{self.name}`)", self.options)

    def chosen(self, answer: Answer) -> Span | None:
        if answer.choice in (None, NOT_STATED) or not answer.reaches(THRESHOLD):
            return None
        return self.spans[ascii_lowercase.index(answer.choice or "")]


def picks_for(name: str, context: Context, columns: Sequence[Column]) -> list[Pick]:
    """Returns the questions about a statement's cells. A cell without candidates is blank, and is not asked about."""
    found = candidates_in(context, columns)
    rows = tuple(range(max((len(candidates.by_row) for candidates in found.values()), default=1)))
    picks = []
    for number, column in enumerate(columns, 1):
        if column.kind == ColumnKind.CHOICE:
            options = tuple(Span(option, 0, 0) for option in column.options)
            source = context.after or context.statement
            passage = _passage(context, source, source.plain)
            picks.append(Pick(f"{name}c{number}", column, rows, passage, context.statement, options))
        elif candidates := found.get(column.kind):
            for spans in filter(None, dict.fromkeys(candidates.by_row)):
                its_rows = tuple(row for row in rows if candidates.by_row[row] == spans)
                passage = _passage(context, candidates.source, candidates.words[its_rows[0]])
                row_part = f"r{its_rows[0] + 1}" if its_rows[0] else ""
                picks.append(Pick(f"{name}c{number}{row_part}", column, its_rows, passage, candidates.source, spans))
    return picks


def settle(picks: Sequence[Pick], answers: Mapping[str, Answer]) -> list[dict[str, tuple[Pick, Span]]]:
    """
    Returns the statement's rows, each with the pick and span that fill a column, by its key. There is at least one.

    Words that were picked for two columns go to the likelier. A row that only repeats part of another is dropped.
    """
    rows: list[dict[str, tuple[Pick, Span]]] = [{} for _ in range(max((max(p.rows) for p in picks), default=0) + 1)]
    for pick in sorted(picks, key=lambda pick: -(answers[pick.name].probability or 0)):
        if span := pick.chosen(answers[pick.name]):
            for row in (rows[number] for number in pick.rows):
                if pick.column.kind == ColumnKind.CHOICE or all(span != taken for _, taken in row.values()):
                    row[pick.column.key] = (pick, span)
    kept: list[dict[str, tuple[Pick, Span]]] = []
    for row in rows:
        if row not in kept and not any(row.items() < other.items() for other in rows):
            kept.append(row)
    return kept


def _passage(context: Context, source: documents.Statement, words: str) -> str:
    """Returns some words of a source. If that is not the statement, they go beside it, as far as the model has room."""
    own = context.statement
    if source is own:
        return words
    room = min(NEIGHBOUR_TOKENS, documents.MAX_STATEMENT_TOKENS - documents.estimate_tokens(own.plain))
    other = documents.clip(words, room)
    return (f"{other} {own.plain}" if source.start < own.start else f"{own.plain} {other}").strip()

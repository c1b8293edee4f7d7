"""Lists what could go in a statement's cells: how many rows it makes, and the candidates for each row and kind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from agents import documents
from agents.finders.table.columns import Column, ColumnKind
from agents.finders.table.spans import Span, spans_of

MAX_ROWS = 4
# With "not stated", the most that the built-in model reads one by one.
MAX_CANDIDATES = 5
# With "not stated", the most that it reads in one pass.
FEW_CANDIDATES = 3

_CLAUSE_BREAK = re.compile(r"; |,? (?:and|or|but|while|whereas|with) |, ")
# After these, a clause goes on about the same thing: "is £5 now and will be £6".
_GOES_ON = re.compile(
    r"(?:(?:and|but|then|now|so) )*(?:it|they|this|that|which|will|would|is|are|was|were|has|have|goes|go|going|rises?"
    r"|rising|falls?|drops?|becomes?|up|down|instead|rather|previously|formerly|currently|now|compared|against|effect"
    r"|an? (?:increase|rise|reduction|saving))\b",
    re.IGNORECASE,
)
# A row of a document's table is put into words as "Hall; Old: £10; New: £12".
_IS_A_ROW = re.compile(r": [^;]*; [^:;]{1,80}: ")
_POINTS_AT_A_DATE = re.compile(r"\b(?:from|on|by|in|effective|starting|beginning|after|before|due|as of|until)\b", re.I)
_POINTS_BACK = re.compile(r"\W*(?:it|this|these|that|they|he|she|the (?:new|change|increase)s?|due|deadline)\b", re.I)


@dataclass(frozen=True)
class Context:
    """A statement with what stands around it: the heading or lead-in that it is under, and its two neighbours."""

    statement: documents.Statement
    lead_in: documents.Statement | None = None
    before: documents.Statement | None = None
    after: documents.Statement | None = None


@dataclass(frozen=True)
class Candidates:
    """The spans of `source.plain` that could fill a cell of one kind, and the words to read, for each row in turn."""

    source: documents.Statement
    by_row: tuple[tuple[Span, ...], ...]
    words: tuple[str, ...]


def candidates_in(context: Context, columns: Sequence[Column]) -> dict[ColumnKind, Candidates]:
    """
    Returns the candidates of each kind that has any, all for the same number of rows.

    A sentence about several things is cut into clauses, and a row takes candidates from its own clause alone, so that
    it cannot mix them. The amounts or names, whichever the columns have first, say where the clauses are.
    """
    kinds: list[ColumnKind] = list(dict.fromkeys(each.kind for each in columns if each.kind != ColumnKind.CHOICE))
    found = {kind: place for kind in kinds if (place := _source_of(kind, context, kinds))}
    leading = min(found, key=lambda kind: kind == ColumnKind.DATE, default=None)
    if leading is None:
        return {}
    sentence, spans = found[leading]
    room = sum(column.kind == leading for column in columns)
    clauses = _clauses(sentence.plain, spans, leading, room)
    if len(clauses) > MAX_ROWS or any(_is_crowded(_within(spans, clause), leading, room) for clause in clauses):
        del found[leading]
        clauses = [(0, len(sentence.plain))]
    candidates = {}
    for kind, (source, own) in found.items():
        by_row = [_within(own, clause) for clause in clauses]
        words = [_with_its_head(sentence.plain, clause, spans[0], leading) for clause in clauses]
        if source is not sentence or (kind != leading and _covers_every_row(own, spans, by_row, leading)):
            by_row, words = [own] * len(clauses), [source.plain] * len(clauses)
        candidates[kind] = Candidates(source, tuple(map(_shortlist, by_row)), tuple(words))
    return candidates


def _source_of(
    kind: ColumnKind, context: Context, kinds: Sequence[ColumnKind]
) -> tuple[documents.Statement, list[Span]] | None:
    """Returns the statement's own spans of a kind or, if it has none, those of the context that completes it."""
    statement = context.statement
    if spans := spans_of(kind, statement.plain):
        return statement, spans
    has = [other for other in kinds if spans_of(other, statement.plain)]
    for source in _completing(context, kind):
        # A neighbour that has values of the statement's own kinds is about something else.
        if source is not context.lead_in and any(spans_of(other, source.plain) for other in has):
            continue
        if spans := spans_of(kind, source.plain):
            return source, spans
    return None


def _completing(context: Context, kind: ColumnKind) -> list[documents.Statement]:
    """Returns the parts of the context that may supply a value. The date in a title is the document's own."""
    lead_in, before, after = context.lead_in, context.before, context.after
    sources = []
    if lead_in and (
        lead_in.plain.endswith(":") or (kind == ColumnKind.DATE and _POINTS_AT_A_DATE.search(lead_in.plain))
    ):
        sources.append(lead_in)
    if after and _POINTS_BACK.match(after.plain):
        sources.append(after)
    if before and _POINTS_BACK.match(context.statement.plain):
        sources.append(before)
    return sources


def _clauses(text: str, spans: Sequence[Span], kind: ColumnKind, room: int) -> list[tuple[int, int]]:
    """Returns the start and end of each part of the text that is about a thing of its own."""
    if kind == ColumnKind.DATE or _IS_A_ROW.search(text):
        return [(0, len(text))]
    anchors = [span for span in spans if span.acts] if kind == ColumnKind.NAME else spans
    cuts = [0]
    for first, second in pairwise(anchors):
        breaks = list(_CLAUSE_BREAK.finditer(text, first.end, second.start))
        if kind == ColumnKind.NAME:
            breaks = [one for one in breaks if one.end() == second.start]
        elif len(spans) <= room:
            breaks = [one for one in breaks if one[0] not in (", ", " with ")]
        if breaks and not _GOES_ON.match(text, breaks[-1].end()):
            cuts.append(breaks[-1].end())
    return list(pairwise([*cuts, len(text)]))


def _with_its_head(text: str, clause: tuple[int, int], first: Span, leading: ColumnKind) -> str:
    """Returns a clause. A later one, such as "cake £4", also gets the opening, where its verb may be."""
    start, end = clause
    if start == 0 or leading == ColumnKind.NAME:
        return text[start:end]
    return f"{text[: first.start]}… and {text[start:end]}"


def _is_crowded(spans: Sequence[Span], kind: ColumnKind, room: int) -> bool:
    """Whether a clause has so many amounts that they must belong to several things, which code cannot tell apart."""
    return kind == ColumnKind.AMOUNT and len(spans) > room + 1


def _covers_every_row(
    own: Sequence[Span], leading_spans: Sequence[Span], by_row: Sequence[Sequence[Span]], leading: ColumnKind
) -> bool:
    """Whether the spans open the sentence, or close a list of amounts, as in "tea £1 and cake £3 from May"."""
    closes = leading != ColumnKind.NAME and not any(by_row[:-1]) and own[0].start > leading_spans[-1].start
    return own[-1].end <= leading_spans[0].start or closes


def _within(spans: Sequence[Span], clause: tuple[int, int]) -> list[Span]:
    return [span for span in spans if clause[0] <= span.start < clause[1]]


def _shortlist(spans: Sequence[Span]) -> tuple[Span, ...]:
    """Drops repeats and, from too many, the names that do nothing. The rest stay in the text's order."""
    distinct = {span.text: span for span in sorted(spans, key=lambda span: (span.acts, -span.start))}.values()
    most = FEW_CANDIDATES if any(span.acts for span in distinct) else MAX_CANDIDATES
    kept = sorted(distinct, key=lambda span: (not span.acts, span.start))[:most]
    return tuple(sorted(kept, key=lambda span: span.start))

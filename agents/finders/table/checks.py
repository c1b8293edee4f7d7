"""Saves what people say of a run's statements: marks, notes and corrected cells. The model's answer never changes."""

from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.finders.models import Check, Correction, Run, RunFile, RunStatement
from agents.finders.table.columns import ColumnKind, columns_from
from agents.finders.table.places import nearest
from agents.finders.table.rows import cells_of
from agents.runs.reviewing import LABELS
from agents.subjects import label_given

HAS_CHECKS = Q(checked__isnull=False) | Q(corrections__isnull=False)


def locked(run: Run) -> QuerySet[RunStatement]:
    """Returns the run's statements, locked as they are read, so that two people's checks follow each other."""
    return run.statements.select_for_update(of=["self"], no_key=True)


@transaction.atomic
def mark(statements: Iterable[RunStatement], belongs: bool | None, *, by: User) -> None:
    """Marks statements Right (True) or Wrong (False), or withdraws their marks. Review gets each as a label."""
    for statement in statements:
        if statement.verdict:
            label_given.send(RunStatement, verdict=statement.verdict, option=LABELS[belongs], by=by)
        save_mark(statement, belongs, by=by)


def save_mark(statement: RunStatement, belongs: bool | None, *, by: User) -> None:
    author, at = ("", None) if belongs is None else (by.get_username(), timezone.now())
    marked = {"belongs": belongs, "marked_by": author, "marked_at": at}
    Check.objects.update_or_create(statement_id=statement.pk, defaults=marked)


def leave_note(statement: RunStatement, note: str, *, by: User) -> None:
    """Replaces the statement's note. A blank one removes it."""
    author, at = (by.get_username(), timezone.now()) if note else ("", None)
    Check.objects.update_or_create(
        statement_id=statement.pk, defaults={"note": note, "noted_by": author, "noted_at": at}
    )


@transaction.atomic
def correct(statement: RunStatement, texts: Mapping[tuple[int, str], str], *, by: User) -> None:
    """
    Puts texts in cells, each named by its row and its column's key. Words that the document has are tied to their
    nearest place in it. Giving a cell the model's own pick again removes the correction.
    """
    columns = {column.key: column for column in columns_from(statement.run.columns)}
    picked = cells_of(statement, list(columns.values()), [])
    picks = {(row, cell.column.key): cell.text for row, cells in enumerate(picked) for cell in cells}
    for (row, key), text in texts.items():
        if text == picks.get((row, key), ""):
            statement.corrections.filter(row=row, column=key).delete()
            continue
        start, end = _place(statement, text, columns[key].kind)
        fields = {"text": text, "start": start, "end": end}
        author = {"corrected_by": by.get_username(), "corrected_at": timezone.now()}
        statement.corrections.update_or_create(row=row, column=key, defaults=fields | author)


@transaction.atomic
def carry_over(earlier: RunFile, later: RunFile) -> int:
    """
    Copies marks, notes and corrections to the same file in a later run, once that is split, and returns how many
    statements got some. They follow a statement's words, wherever it has moved to. One that was itself reworded, or
    that has been checked in the later run, gets none. Review gets no new label, since nobody has looked again.
    """
    checked = list(earlier.statements.filter(HAS_CHECKS).distinct().select_related("checked"))
    if not checked:
        return 0
    moved_to = _same_statements(earlier, later)
    free = later.statements.exclude(HAS_CHECKS).in_bulk([moved_to[one.pk] for one in checked if one.pk in moved_to])
    kinds = {column.key: column.kind for column in columns_from(later.run.columns)}
    for old in checked:
        if (new := free.get(moved_to.get(old.pk, 0))) is None:
            continue
        # Even an empty check is made. It keeps a still earlier run from bringing back a correction that is then undone.
        check = Check.objects.filter(pk=old.pk).values(*_copied(Check, "statement")).first()
        Check.objects.create(statement=new, **check or {})
        for one in old.corrections.filter(column__in=kinds).values(
            *_copied(Correction, "id", "statement", "start", "end")
        ):
            start, end = _place(new, one["text"], kinds[one["column"]])
            Correction.objects.create(statement=new, start=start, end=end, **one)
    return len(free)


def _copied(model: type[Check | Correction], *left_out: str) -> list[str]:
    return [field.name for field in model._meta.fields if field.name not in left_out]


def _same_statements(earlier: RunFile, later: RunFile) -> dict[int, int]:
    """Pairs the ids of statements with the same words. Where a file repeats some, their order tells them apart."""
    old, new = (list(file.statements.values_list("pk", "plain")) for file in (earlier, later))
    if [words for _, words in old] == [words for _, words in new]:
        return {earlier_pk: later_pk for (earlier_pk, _), (later_pk, _) in zip(old, new, strict=True)}
    matcher = SequenceMatcher(None, [words for _, words in old], [words for _, words in new])
    pairs = {old[a + step][0]: new[b + step][0] for a, b, size in matcher.get_matching_blocks() for step in range(size)}
    taken = set(pairs.values())
    moved = {words: pk for pk, words in reversed(new) if pk not in taken}
    return pairs | {pk: moved.pop(words) for pk, words in old if pk not in pairs and words in moved}


def _place(statement: RunStatement, text: str, kind: ColumnKind) -> tuple[int | None, int | None]:
    if kind == ColumnKind.CHOICE and text:
        return statement.start, statement.end
    return nearest(text, statement.file.document.text, statement.start, statement.end) or (None, None)

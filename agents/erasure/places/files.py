"""Stored files. One match stands for a file's name and bytes together, in every run and saved folder that has them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db import connection
from django.db.models import Func, Q, QuerySet, TextField
from django.db.models.functions import MD5, Concat, Left

from agents.erasure.matching import Hit, Needle
from agents.erasure.places.base import Exported, Location, Place, Source, counted
from agents.erasure.redacting import Eraser
from agents.erasure.values import find_in_child
from agents.finders.models import Blob, Run, RunDocument, RunFile, RunStatement, SavedFile
from agents.finders.reading_process import ReadingProcess
from agents.finders.saved.deleting import erase_files
from agents.finders.saved.series import DELETED
from agents.finders.table.checks import HAS_CHECKS
from decisions.models import Call

HOLDERS_NAMED = 4
NOT_DELETED = ~Q(problem=DELETED)


def _key(path: str = "") -> Func:
    return Left(MD5(Concat(f"{path}blob", f"{path}name", output_field=TextField())), 16)


def _read(keys: Sequence[str]) -> QuerySet[RunFile]:
    return RunFile.objects.annotate(key=_key()).filter(NOT_DELETED, key__in=keys)


def _saved(keys: Sequence[str]) -> QuerySet[SavedFile]:
    return SavedFile.objects.annotate(key=_key()).filter(key__in=keys)


class Blobs(Source):
    """Files' bytes, which a child process reads within limits on time and memory."""

    def find(self, needle: Needle, values: Sequence[Any], process: ReadingProcess | None = None) -> Hit | None:
        connection.close()  # Reading can take a minute.
        return find_in_child(needle, bytes(values[0]), process)

    def keys_of(self, pks: Iterable[Any]) -> Iterable[tuple[Any, Any]]:
        holders = (model.objects.filter(blob__in=pks).order_by() for model in (RunFile, SavedFile))
        return sorted({pair for rows in holders for pair in rows.values_list("blob", _key()).distinct()})


class Files(Place):
    name = "file"
    title = "Files"
    effect = (
        "The whole file goes from each run and saved folder that has it, with its statements, findings and notes. "
        "Those runs keep their other findings, lose the text of all their turns and calls, and cannot go on."
    )
    sources = (
        Source(RunDocument, ("text", "unread"), _key("file__"), at_once=2),
        Source(RunStatement, ("plain", "heading"), _key("file__"), at_once=2000),
        Source(RunFile, ("name", "first_words", "problem", "refusal"), _key(), NOT_DELETED),
        Source(SavedFile, ("name", "problem"), _key()),
        Blobs(Blob, ("data",), at_once=1),
    )
    copies = {RunDocument: ("blocks",), RunStatement: ("text", "picks", "cells")}

    def locate(self, keys: Sequence[str]) -> dict[str, Location]:
        found: dict[str, list[Location]] = defaultdict(list)
        saved: Iterable[Any] = _saved(keys).select_related("folder__agent").order_by("-folder")
        for file in saved:
            folder = file.folder
            where = (folder.get_absolute_url(), f"Folder {folder.pk}", folder.agent, file.changed_at)
            found[file.key].append(Location(file.name, *where))
        read: Iterable[Any] = _read(keys).select_related("run__agent").order_by("-run")
        for file in read:
            run = file.run
            where = (f"{run.get_absolute_url()}documents/{file.number}/", str(run), run.agent, run.created_at)
            found[file.key].append(Location(file.name, *where))
        return {key: holders[0] for key, holders in found.items()}

    def goes_with(self, key: str) -> list[str]:
        read = list(_read([key]).values_list("pk", flat=True))
        runs = Run.objects.filter(files__in=read).distinct()
        folders = _saved([key]).values_list("folder", flat=True)
        holders = [*(f"folder {pk}" for pk in folders), *(f"run {pk}" for pk in runs.values_list("pk", flat=True))]
        more = f" and {len(holders) - HOLDERS_NAMED:,} more" * (len(holders) > HOLDERS_NAMED)
        calls = Call.objects.filter(cause_kind="run", cause_id__in=runs.values("pk"), pruned_at=None)
        checked = RunStatement.objects.filter(HAS_CHECKS, file__in=read).distinct()
        return [
            f"its place in {', '.join(holders[:HOLDERS_NAMED])}{more}",
            *(f"the bodies of {some}" for some in counted(calls.count(), "call")),
            *(f"people’s marks and notes on {some}" for some in counted(checked.count(), "statement")),
            *(f"the rest of run {run.pk}, which is under way" for run in runs.filter(Run.UNFINISHED)),
        ]

    def export(self, keys: Sequence[str], needle: Needle) -> Iterator[Exported]:
        holders = (rows.order_by().values_list(_key(), "name", "blob") for rows in (_read(keys), _saved(keys)))
        for key, name, sha256 in sorted({row for rows in holders for row in rows.distinct()}):
            data = Blob.objects.filter(pk=sha256).values_list("data", flat=True).first()
            yield Exported(key, {"name": name}, None if data is None else bytes(data))

    def erase(self, keys: Sequence[str], eraser: Eraser) -> None:
        read = RunFile.objects.filter(pk__in=list(_read(keys).values_list("pk", flat=True)))
        erase_files(read, _saved(keys), keeps_name=lambda name: not eraser.finds(name))

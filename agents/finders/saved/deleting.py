"""Deletes a saved folder or a file with its text, and says beforehand what would go."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, Min, QuerySet
from django.shortcuts import get_object_or_404

from agents.access import Person, agents_for
from agents.background.models import WrongStatus
from agents.finders import blobs, starting
from agents.finders.models import AudienceLink, Run, RunDocument, RunFile, RunStatement, SavedFile, SavedFolder
from agents.finders.saved.files import locked, log
from agents.finders.saved.series import DELETED, ERASED
from agents.finders.table.checks import HAS_CHECKS
from agents.runs.abridging import abridging, locked_and_stopped

OTHERS_NAMED = 10


@dataclass(frozen=True)
class Loss:
    """What a deletion takes with it, and which other runs and files that the person may see have the same bytes."""

    runs: list[Run]
    checked: int
    links: int
    other_runs: list[Run]
    other_files: list[SavedFile]

    @property
    def more_others(self) -> bool:
        """Whether there may be more than are named."""
        return OTHERS_NAMED in (len(self.other_runs), len(self.other_files))


def loss_of(folder: SavedFolder, file: SavedFile | None, person: Person) -> Loss:
    """Says what deleting a file would take or, without one, the whole folder."""
    saved = folder.files.filter(pk=file.pk) if file else folder.files.all()
    read = _versions_of(file) if file else RunFile.objects.filter(run__folder=folder)
    held = {sha256 for rows in (saved, read) for sha256 in rows.values_list("blob", flat=True) if sha256}
    agents = agents_for(person)
    other_files = SavedFile.objects.filter(blob__in=held, folder__agent__in=agents).exclude(pk__in=saved)
    other_reads = RunFile.objects.filter(blob__in=held).exclude(pk__in=read)
    checked = RunStatement.objects.filter(HAS_CHECKS, file__in=read)
    return Loss(
        runs=list(Run.objects.filter(pk__in=read.values("run")) if file else folder.runs.all()),
        checked=checked.order_by().values("file__name", "plain").distinct().count(),
        links=AudienceLink.objects.filter(run__folder=folder).count(),
        other_runs=list(Run.objects.filter(pk__in=other_reads.values("run"), agent__in=agents)[:OTHERS_NAMED]),
        other_files=list(other_files.select_related("folder")[:OTHERS_NAMED]),
    )


@transaction.atomic
def delete_folder(folder: SavedFolder, *, by: User) -> None:
    """Deletes the folder, its files and all its runs. Raises WrongStatus while one of those is going."""
    folder = locked(folder)
    for run in _locked_and_ended(folder.runs.all()):
        starting.delete_run(run, by=by)
    log(by, "deleted a folder", folder)
    held = list(folder.files.values_list("blob", flat=True))
    folder.delete()
    blobs.clear_unused(held)


@transaction.atomic
def delete_file(file: SavedFile, *, by: User) -> None:
    """
    Deletes every version of a file from the folder and its runs. Any turn or call of those runs may quote it, so they
    lose their text, and keep their tables. Raises WrongStatus while one of them is going.
    """
    folder = locked(file.folder)
    file = get_object_or_404(folder.files, pk=file.pk)
    versions = _versions_of(file)
    held = [file.blob_id, *versions.values_list("blob", flat=True)]
    for run in _locked_and_ended(Run.objects.filter(pk__in=versions.values("run"))):
        _take_out_of(run, list(versions.filter(run=run)), erased=False)
    file.delete()
    blobs.clear_unused(held)
    log(by, "deleted a file", folder)


@transaction.atomic
def erase_files(read: QuerySet[RunFile], saved: QuerySet[SavedFile], *, keeps_name: Callable[[str], bool]) -> None:
    """
    Erases just these versions of files, from any runs and folders, and cancels those runs that are under way.

    Where runs hold other versions of a saved file, it stays listed as taken out, if `keeps_name` allows.
    """
    # First, so that no run starts on one of these folders meanwhile.
    list(SavedFolder.objects.filter(pk__in=saved.values("folder")).select_for_update(no_key=True).order_by("pk"))
    held = [*saved.values_list("blob", flat=True), *read.values_list("blob", flat=True)]
    for run in locked_and_stopped(Run.objects.filter(pk__in=read.values("run"))):
        _take_out_of(run, list(read.filter(run=run)), erased=True)
    for file in saved.select_related("folder"):
        if keeps_name(file.name) and _versions_of(file).exists():
            file.taken_out, file.blob, file.problem = True, None, ""
            file.save()
        else:
            file.delete()
    blobs.clear_unused(held)


def _versions_of(file: SavedFile) -> QuerySet[RunFile]:
    return RunFile.objects.filter(run__folder=file.folder_id, name=file.name).exclude(problem=DELETED)


def _locked_and_ended(runs: QuerySet[Run]) -> list[Run]:
    held = list(runs.select_for_update())
    if going := next((run for run in held if run.active), None):
        raise WrongStatus(f"Run {going.pk} is reading this. Wait for it, or cancel it, before deleting.")
    return held


def _take_out_of(run: Run, files: list[RunFile], *, erased: bool) -> None:
    names = {file.name for file in files}
    with abridging(run, hides=lambda move: move["label"] in names, erased=erased):
        for file in files:
            _empty(file, run, erased=erased)
        run.reused = run.statements.filter(reused_call__isnull=False).count()


def _empty(file: RunFile, run: Run, *, erased: bool) -> None:
    """Leaves a nameless place for the file, so that the run's files keep their numbers and its coverage says why."""
    numbers = file.statements.aggregate(first=Min("number", default=0), last=Max("number", default=0))
    run.kept_answers.filter(statement_number__range=(numbers["first"], numbers["last"])).delete()
    file.statements.all().delete()
    RunDocument.objects.filter(file=file).delete()
    name, why = ("Erased file", ERASED) if erased else ("Deleted file", DELETED)
    emptied: dict[str, Any] = {"name": f"{name} {file.number}", "problem": DELETED, "refusal": why}
    emptied |= {"state": RunFile.State.REFUSED, "opened_turn": file.opened_turn or 1, "revision": run.revision}
    RunFile(pk=file.pk, run=run, number=file.number, byte_count=0, **emptied).save()

"""Makes saved folders, and adds or replaces their files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from agents.background.models import WrongStatus
from agents.finders import blobs, folders
from agents.finders.folders import ChosenFolder, Entry, FolderError
from agents.finders.models import Run, RunFile, SavedFile, SavedFolder
from agents.finders.saved.series import files_of
from agents.models import Agent, Event

_VERSION = ["byte_count", "blob", "problem", "taken_out", "changed_by", "changed_at"]


class NameTaken(Exception):
    """The agent has another folder of this name."""


@dataclass
class Added:
    """How many files each thing happened to."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    taken_out: int = 0

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in vars(self).items() if count)


def locked(folder: SavedFolder) -> SavedFolder:
    """Reads the folder again and locks it, so that those who change or run it take turns. Raises Http404 if gone."""
    return get_object_or_404(SavedFolder.objects.select_for_update(no_key=True), pk=folder.pk)


def log(by: User, action: str, folder: SavedFolder, detail: str = "") -> None:
    """Logs an event. Events are kept for good, so they hold neither the folder's name nor a file's."""
    Event.log(by, action, f"Folder {folder.pk}{detail and ': '}{detail}", agent=folder.agent)


def present(folder: SavedFolder) -> QuerySet[SavedFile]:
    return folder.files.filter(taken_out=False)


def as_chosen(folder: SavedFolder) -> ChosenFolder:
    """Returns the folder's files for a run. Raises FolderError if it has none."""
    entries = [Entry(one.name, one.byte_count, problem=one.problem, sha256=one.blob_id) for one in present(folder)]
    if not entries:
        raise FolderError("The folder holds no files.")
    return ChosenFolder(folder.name, sorted(entries, key=lambda entry: entry.name))


def _save_named(folder: SavedFolder) -> None:
    """Saves a new or changed folder. Raises NameTaken."""
    try:
        with transaction.atomic():
            folder.save()
    except IntegrityError:
        raise NameTaken(f"{folder.agent} already has a folder named “{folder}”.") from None


@transaction.atomic
def create_folder(agent: Agent, *, files: ChosenFolder | None, by: User, **fields: Any) -> SavedFolder:
    """Makes a folder with a `name`, and perhaps `pdf` and `screen`. Raises NameTaken."""
    folder = SavedFolder(agent=agent, **fields)
    _save_named(folder)
    log(by, "saved a folder", folder)
    if files:
        add_files(folder, files, by=by)
    return folder


def change_folder(folder: SavedFolder, fields: Sequence[str], *, by: User) -> None:
    """Saves a locked folder in which these fields have been changed. Raises NameTaken."""
    if fields:
        _save_named(folder)
        log(by, "changed a folder", folder, ", ".join(fields))


@transaction.atomic
def save_folder_of(run: Run, *, name: str, by: User, screen: bool | None = None) -> SavedFolder:
    """Saves a run's files as a folder, with that run as its first. Raises NameTaken, or WrongStatus if it has one."""
    run = get_object_or_404(Run.objects.select_for_update(no_key=True), pk=run.pk)
    if run.folder:
        raise WrongStatus(f"This run's folder is already saved, as “{run.folder}”.")
    if screen is None:
        # A run does not store this choice. Turning it off empties the topic, and rules out reading best first.
        screen = run.best_first or bool(run.topic) or not run.finish_threshold
    folder = create_folder(run.agent, files=None, by=by, name=name, pdf=run.pdf, screen=screen)
    copies = files_of(run).values("name", "byte_count", "blob_id", "problem")
    SavedFile.objects.bulk_create((SavedFile(folder=folder, **copy, **_stamp(by)) for copy in copies), 1000)
    with run.changing():
        run.folder = folder
    return folder


@transaction.atomic
def add_files(
    folder: SavedFolder, files: ChosenFolder, *, by: User, into: str = "", take_out_others: bool = False
) -> Added:
    """
    Adds files under the sub-folder `into`, replacing any of the same name. With `take_out_others`, that sub-folder
    then holds no others. Raises FolderError, and changes nothing, if the folder would pass its limits.
    """
    folder, added = locked(folder), Added()
    stored = {file.name: file for file in folder.files.all()}
    now = {name: file for name, file in stored.items() if not file.taken_out}
    # A dropped sub-folder arrives without its own name, like any dropped folder.
    own_name = files.top or files.name
    if not into and any(name.startswith(f"{own_name}/") for name in now):
        into = "" if any(entry.name in now for entry in files.entries) else own_name
    prefix = folders.sub_folder(into)
    entries = {prefix + entry.name: replace(entry, name=prefix + entry.name) for entry in files.entries}
    leaving = {name for name in now.keys() - entries if take_out_others and name.startswith(prefix)}
    staying = [(name, now[name].byte_count) for name in now.keys() - entries - leaving]
    folders.listed_folder([*staying, *((name, entry.byte_count) for name, entry in entries.items())])

    blobs.lock(to_clear=True)
    changed = []
    for name, entry in entries.items():
        file, before = SavedFile(folder=folder, **blobs.store(entry), **_stamp(by)), now.get(name)
        if before and (before.blob_id, before.problem) == (file.blob_id, file.problem):
            added.unchanged += 1
            continue
        added.replaced, added.added = added.replaced + bool(before), added.added + (not before)
        file.pk = stored[name].pk if name in stored else None
        changed.append(file)
    SavedFile.objects.bulk_create(changed, 1000, update_conflicts=True, unique_fields=["id"], update_fields=_VERSION)

    added.taken_out = folder.files.filter(name__in=leaving).update(taken_out=True, blob=None, **_stamp(by))
    ever_read = RunFile.objects.filter(run__folder=folder).values("name")
    folder.files.filter(taken_out=True).exclude(name__in=ever_read).delete()
    blobs.clear_unused([file.blob_id for file in now.values()])
    if changed or leaving:
        log(by, "changed a folder's files", folder, str(added))
    return added


def _stamp(by: User) -> dict[str, Any]:
    return {"changed_by": by.get_username(), "changed_at": timezone.now()}

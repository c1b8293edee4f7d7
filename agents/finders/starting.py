"""Starts and deletes finders' runs. Views, the API and commands all come through here."""

import hashlib
from typing import Any

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.shortcuts import get_object_or_404

from agents.background.models import WrongStatus
from agents.finders import estimates
from agents.finders.folders import ChosenFolder
from agents.finders.models import Blob, Finder, Run, RunFile
from agents.finders.teaching import lesson_of
from agents.live import announce
from agents.models import Agent, Event
from agents.runs.models import reads_best_first
from agents.thinker.goal import floor_for
from decisions.maintenance import remove_bodies_of

# Storing shares this lock and clearing takes it alone, so that no blob is cleared just as a new run comes to use it.
BLOB_LOCK = int.from_bytes(b"blobs")


@transaction.atomic
def start_run(*, agent: Agent, finder: Finder, folder: ChosenFolder, started_by: User | None, **options: Any) -> Run:
    """Creates a run, with the options of `create_run`, and hands it to a worker."""
    run = create_run(agent=agent, finder=finder, folder=folder, started_by=started_by, **options)
    run.job.enqueue()
    return run


@transaction.atomic
def create_run(
    *,
    agent: Agent,
    finder: Finder,
    folder: ChosenFolder,
    started_by: User | None = None,
    pdf: bool | None = None,
    finish_threshold: float | None = None,
    screen: bool = True,
) -> Run:
    """Saves a run with a copy of the folder's bytes, so that they cannot change under it. `finder` may be unsaved."""
    run = Run(
        agent=agent,
        finder=finder if finder.pk else None,
        finder_name=str(finder) if finder.pk else "",
        finder_slug=finder.slug if finder.pk else "",
        lesson=lesson_of(finder),
        started_by=started_by,
        folder_name=folder.name,
        pdf=not folder.demo if pdf is None else pdf,
        **finder.search_fields(),
    )
    run.topic = run.topic if screen else ""
    run.finish_threshold = run.finish_threshold if finish_threshold is None else finish_threshold
    run.floor = floor_for(run.threshold)
    run.best_first = reads_best_first(screen=screen, finish_threshold=run.finish_threshold)
    run.seconds_left = estimates.estimate(folder, run.goal, best_first=run.best_first).seconds
    run.save()

    _lock_blobs("pg_advisory_xact_lock_shared")
    files = []
    for number, entry in enumerate(folder.entries, 1):
        data, problem = entry.load()
        size, sha256 = (entry.byte_count, None) if data is None else (len(data), _store(data))
        files.append(RunFile(run=run, number=number, name=entry.name, byte_count=size, blob_id=sha256, problem=problem))
    RunFile.objects.bulk_create(files, batch_size=1000)
    return run


@transaction.atomic
def delete_run(run: Run, *, by: User) -> None:
    """Removes its files, documents, turns and its calls' bodies. The calls themselves stay on the ledger."""
    if get_object_or_404(Run.objects.select_for_update(), pk=run.pk).active:
        raise WrongStatus("Cancel the run before deleting it.")
    announce(run.live_topic)
    Event.log(by, "deleted a run", str(run), agent=run.agent)
    remove_bodies_of(run.cause.kind, [run.pk])
    blobs = list(run.files.values_list("blob", flat=True))
    run.delete()
    _lock_blobs("pg_advisory_xact_lock")
    Blob.objects.filter(pk__in=blobs, files=None).delete()


def _store(data: bytes) -> str:
    sha256 = hashlib.sha256(data).hexdigest()
    if not Blob.objects.filter(pk=sha256).exists():
        Blob.objects.bulk_create([Blob(sha256=sha256, data=data)], ignore_conflicts=True)
    return sha256


def _lock_blobs(function: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [BLOB_LOCK])

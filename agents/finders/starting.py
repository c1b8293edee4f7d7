"""Starts and deletes finders' runs. Views, the API and commands all come through here."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.shortcuts import get_object_or_404

from agents.background.models import WrongStatus
from agents.finders import blobs, estimates
from agents.finders.folders import ChosenFolder
from agents.finders.models import Finder, Run, RunFile, SavedFolder
from agents.finders.teaching import lesson_of
from agents.live import announce
from agents.models import Agent, Event
from agents.runs.models import reads_best_first
from agents.thinker.goal import floor_for
from decisions.maintenance import remove_bodies_of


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
    saved: SavedFolder | None = None,
    reuses: bool = False,
    wait_for_rate_limit: bool = False,
) -> Run:
    """
    Saves a run with a copy of the folder's bytes, so that they cannot change under it. `finder` may be unsaved. If the
    files are a `saved` folder's, a run that `reuses` takes what answers it can from that folder's earlier runs.
    """
    run = Run(
        agent=agent,
        finder=finder if finder.pk else None,
        finder_name=str(finder) if finder.pk else "",
        finder_slug=finder.slug if finder.pk else "",
        lesson=lesson_of(finder),
        started_by=started_by,
        folder_name=folder.name,
        folder=saved,
        reuses=reuses,
        wait_for_rate_limit=wait_for_rate_limit,
        pdf=not folder.demo if pdf is None else pdf,
        **finder.search_fields(),
    )
    run.topic = run.topic if screen else ""
    run.finish_threshold = run.finish_threshold if finish_threshold is None else finish_threshold
    run.floor = floor_for(run.threshold)
    run.best_first = reads_best_first(screen=screen, finish_threshold=run.finish_threshold)
    run.seconds_left = estimates.estimate(folder, run.goal, best_first=run.best_first).seconds
    run.save()

    blobs.lock(to_clear=False)
    files = [RunFile(run=run, number=number, **blobs.store(entry)) for number, entry in enumerate(folder.entries, 1)]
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
    held = list(run.files.values_list("blob", flat=True))
    run.delete()
    blobs.clear_unused(held)

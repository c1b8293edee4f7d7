"""Starts a run on a saved folder: of a finder, of a question in plain words, or of what an earlier run looked for."""

import re

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.shortcuts import get_object_or_404

from agents.background.models import WrongStatus
from agents.finders import starting
from agents.finders.forms import FinderForm
from agents.finders.models import Finder, Run, SavedFolder
from agents.finders.saved.files import as_chosen, locked
from agents.finders.saved.series import series_of
from agents.runs.models import validate_question

# Other words, such as "complaints about napkins", are searched for as any objective is. Put that way, a question
# leaves the built-in model in doubt about its true answers.
QUESTION = re.compile(
    r"\?$|^(who|whose|what|which|when|where|why|how|is|are|was|were|do|does|did|has|have|can|will)\b", re.IGNORECASE
)
ANSWERS_IT = 'Does `statement` answer this question? "{}"'


@transaction.atomic
def run_folder(
    folder: SavedFolder, finder: Finder, *, by: User, afresh: bool = False, wait_for_rate_limit: bool | None = None
) -> Run:
    """
    Starts a run that reuses what the folder's earlier runs were answered, unless it is to start `afresh`. `finder`
    may be unsaved. Unless told, it waits out rate limits if the folder's last run did. Raises WrongStatus while its
    series has a run going, and FolderError if the folder is empty.
    """
    folder = locked(folder)
    if active := series_of(folder, finder).filter(Run.UNFINISHED).first():
        raise WrongStatus(f"{active} is already searching this folder for that. Wait for it, or cancel it.")
    options = {"pdf": folder.pdf, "screen": folder.screen, "saved": folder, "reuses": not afresh}
    if wait_for_rate_limit is None:
        wait_for_rate_limit = folder.runs.values_list("wait_for_rate_limit", flat=True).first()
    options["wait_for_rate_limit"] = bool(wait_for_rate_limit)
    return starting.start_run(agent=folder.agent, finder=finder, folder=as_chosen(folder), started_by=by, **options)


def finder_for_question(question: str) -> Finder:
    """Returns an unsaved finder of what answers a question. Raises ValidationError if that is blank or too long."""
    if not (question := " ".join(question.split())):
        raise ValidationError("Type a question.")
    # Backticks would name parts of the state.
    conditions = [ANSWERS_IT.format(question.replace("`", "'"))] if QUESTION.search(question) else []
    for text in (question, *conditions):
        validate_question(text)
    return Finder(objective=question, conditions=conditions)


def finder_of(run: Run) -> Finder:
    """Returns the run's finder as it is now or, if it has none, an unsaved one that looks for the same."""
    return run.finder or Finder(**run.search_fields())


@transaction.atomic
def save_as_finder(run: Run, *, name: str, by: User) -> Finder:
    """
    Saves what a folder's run looked for as a finder, which takes over the series with its marks. Raises
    ValidationError for a name that will not do, and WrongStatus if the run has a finder.
    """
    if run.folder is None:
        raise WrongStatus("Save this run's folder first.")
    locked(run.folder)
    run = get_object_or_404(Run, pk=run.pk)
    if run.finder:
        raise WrongStatus(f"This is already saved, as the finder “{run.finder}”.")
    form = FinderForm(run.search_fields() | {"name": name})
    if not form.is_valid():
        raise ValidationError(next(iter(form.errors.as_data().values())))
    finder = form.save_and_log(by=by)
    series_of(run.folder_id, run).update(finder=finder)
    return finder

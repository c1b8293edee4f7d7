"""The API for saved folders."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import PurePath
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import File, Form, Router, Schema, Status
from ninja.errors import HttpError
from ninja.files import UploadedFile
from pydantic import AfterValidator, Field, StringConstraints

from agents.access import Need, active_agent_for, agent_for
from agents.background.models import WrongStatus
from agents.finders import folders
from agents.finders.folders import FolderError
from agents.finders.models import Finder, RunStatement, SavedFile, SavedFolder
from agents.finders.models.finder import DEFAULT_FINDER
from agents.finders.models.saved import MAX_FOLDER_NAME
from agents.finders.results import run_object
from agents.finders.saved import deleting, files, running
from agents.finders.saved.changes import Why, changes_of
from agents.finders.saved.files import Added, NameTaken
from agents.finders.saved.forms import MAX_SUB_FOLDER
from agents.finders.schemas import FinderOut, RunOut
from agents.finders.table.api import finder_run
from agents.models import Agent
from agents.web.api import Input, Problem, TokenRequest, invalid

router = Router(tags=["Saved folders"])

FOLDERS = "/agents/{slug:slug}/folders"
FOLDER = f"{FOLDERS}/{{folder_id}}"
RUN = "/agents/{slug:slug}/runs/{run_id}"
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_FOLDER_NAME, pattern=r"\S"),
    AfterValidator(lambda name: " ".join(name.split())),
]


class FolderOut(Schema):
    id: int
    name: str
    pdf: bool
    screen: bool
    files: int
    runs: list[int] = Field(description="The latest first.")
    created_at: datetime

    @staticmethod
    def resolve_files(folder: SavedFolder) -> int:
        return files.present(folder).count()

    @staticmethod
    def resolve_runs(folder: SavedFolder) -> list[int]:
        return list(folder.runs.values_list("pk", flat=True))


class FolderChange(Input):
    """What is left out stays as it is."""

    name: Name = ""
    pdf: bool = Field(default=True, description="Whether its runs read PDFs.")
    screen: bool = Field(default=True, description="Whether the built-in model may skip unlikely statements.")


class FolderIn(FolderChange):
    name: Name


class NameIn(Input):
    name: Name


class FileOut(Schema):
    id: int
    name: str
    byte_count: int
    sha256: str | None = Field(alias="blob_id")
    problem: str = Field(description="Why its bytes were not stored.")
    taken_out: bool = Field(description="It is no longer in the folder, but earlier runs hold its text.")
    changed_by: str
    changed_at: datetime


class AddOptions(Schema):
    into: str = Field(default="", max_length=MAX_SUB_FOLDER, description="The sub-folder to put the files in.")
    take_out_others: bool = Field(default=False, description="Whether that sub-folder's other files are taken out.")


class AddIn(AddOptions, Input):
    folder: str | None = Field(default=None, description="A folder under MESHSITE_FOLDERS. None means the demo.")


class AddedFilesOut(Schema):
    added: int
    replaced: int
    unchanged: int
    taken_out: int


class RunChoices(Input):
    afresh: bool = Field(default=False, description="Reuse no answer. Marks still carry over.")
    wait_for_rate_limit: bool | None = Field(default=None, description="Left out means as in the folder's last run.")

    def chosen(self) -> dict[str, Any]:
        return self.model_dump(include=set(RunChoices.model_fields))


class FolderRunIn(RunChoices):
    finder: str = DEFAULT_FINDER


class AskIn(RunChoices):
    question: str


class NewOut(Schema):
    statement: int
    file: str
    place: str
    text: str = Field(description="Without markup.")


class GoneOut(NewOut):
    statement: int = Field(description="Its number in the previous run.")
    why: Why


class ChangesOut(Schema):
    previous: int | None = Field(description="Null, with empty lists, for a first run and until a run has finished.")
    new: list[NewOut] = []
    gone: list[GoneOut] = []
    files_added: list[str] = []
    files_changed: list[str] = []
    files_taken_out: list[str] = []


@router.get(FOLDERS, response=list[FolderOut])
def list_folders(request: TokenRequest, slug: str) -> QuerySet[SavedFolder]:
    return agent_for(request.user, slug).folders.all()


@router.post(FOLDERS, response={201: FolderOut})
def create_folder(request: TokenRequest, slug: str, body: FolderIn) -> Status[SavedFolder]:
    """Makes an empty folder."""
    agent = active_agent_for(request.user, slug)
    with _refusals("name"):
        return Status(201, files.create_folder(agent, files=None, by=request.user, **body.model_dump()))


@router.get(FOLDER, response=FolderOut)
def get_folder(request: TokenRequest, slug: str, folder_id: int) -> SavedFolder:
    return _folder(agent_for(request.user, slug), folder_id)


@router.patch(FOLDER, response=FolderOut)
def change_folder(request: TokenRequest, slug: str, folder_id: int, body: FolderChange) -> SavedFolder:
    folder = _folder(agent_for(request.user, slug, Need.OPERATE), folder_id)
    with _refusals("name"), transaction.atomic():
        folder, sent = files.locked(folder), body.model_dump(exclude_unset=True)
        changed = [field for field, value in sent.items() if getattr(folder, field) != value]
        for field in changed:
            setattr(folder, field, sent[field])
        files.change_folder(folder, changed, by=request.user)
    return folder


@router.delete(FOLDER, response={204: None, 409: Problem})
def delete_folder(request: TokenRequest, slug: str, folder_id: int) -> Status[None]:
    """Deletes the folder, its files and all its runs, with their marks, links and the bodies of their calls."""
    folder = _folder(agent_for(request.user, slug, Need.OPERATE), folder_id)
    with _refusals():
        deleting.delete_folder(folder, by=request.user)
    return Status(204, None)


@router.get(f"{FOLDER}/files", response=list[FileOut])
def list_files(request: TokenRequest, slug: str, folder_id: int) -> QuerySet[SavedFile]:
    return _folder(agent_for(request.user, slug), folder_id).files.all()


@router.post(f"{FOLDER}/files", response=AddedFilesOut)
def add_server_files(request: TokenRequest, slug: str, folder_id: int, body: AddIn) -> Added:
    """Adds or replaces files from a folder under MESHSITE_FOLDERS, or from the demo."""
    folder = _folder(active_agent_for(request.user, slug), folder_id)
    with _refusals("folder"):
        chosen = folders.server_folder(body.folder) if body.folder else folders.demo_folder()
        return files.add_files(folder, chosen, by=request.user, **body.model_dump(exclude={"folder"}))


@router.post(f"{FOLDER}/files/upload", response=AddedFilesOut)
def upload_files(
    request: TokenRequest, slug: str, folder_id: int, options: Form[AddOptions], file: File[list[UploadedFile]]
) -> Added:
    """Adds or replaces files, each sent as a multipart field `file`. A zip that is sent alone is unpacked."""
    folder, first = _folder(active_agent_for(request.user, slug), folder_id), PurePath(file[0].name or "")
    with _refusals("file"):
        if len(file) == 1 and first.suffix.lower() == ".zip":
            chosen = folders.zip_folder(first.stem, file[0])
        else:
            chosen = folders.loose_files((one.name or "", one.size or 0, one) for one in file)
        return files.add_files(folder, chosen, by=request.user, **options.model_dump())


@router.delete(f"{FOLDER}/files/{{file_id}}", response={204: None, 409: Problem})
def delete_file(request: TokenRequest, slug: str, folder_id: int, file_id: int) -> Status[None]:
    """Deletes every version of the file. The runs that read it lose its rows, their turns' text and calls' bodies."""
    folder = _folder(agent_for(request.user, slug, Need.OPERATE), folder_id)
    with _refusals():
        deleting.delete_file(get_object_or_404(folder.files, pk=file_id), by=request.user)
    return Status(204, None)


@router.post(f"{FOLDER}/runs", response={202: RunOut, 409: Problem})
def run_folder(
    request: TokenRequest, slug: str, folder_id: int, body: FolderRunIn | None = None
) -> Status[dict[str, Any]]:
    """Runs a finder on the folder, or runs it again. Only text that no earlier run judged is put to the model."""
    folder, options = _folder(active_agent_for(request.user, slug), folder_id), body or FolderRunIn()
    if (finder := Finder.objects.filter(slug=options.finder).first()) is None:
        raise invalid({"finder": "There is no such finder."})
    with _refusals():
        return Status(202, run_object(running.run_folder(folder, finder, by=request.user, **options.chosen())))


@router.post(f"{FOLDER}/ask", response={202: RunOut, 409: Problem})
def ask_folder(request: TokenRequest, slug: str, folder_id: int, body: AskIn) -> Status[dict[str, Any]]:
    """Starts a run that finds the statements which answer a question. Asking the same again runs it again."""
    folder = _folder(active_agent_for(request.user, slug), folder_id)
    with _refusals("question"):
        finder = running.finder_for_question(body.question)
    with _refusals():
        return Status(202, run_object(running.run_folder(folder, finder, by=request.user, **body.chosen())))


@router.get(f"{RUN}/changes", response=ChangesOut)
def get_changes(request: TokenRequest, slug: str, run_id: int) -> dict[str, Any]:
    """What is new in the run's table, and what has gone, since the folder's last finished run of the same search."""
    if (changes := changes_of(finder_run(request, slug, run_id))) is None:
        return {"previous": None}
    return vars(changes) | {
        "previous": changes.previous.pk,
        "new": list(map(_quoted, changes.new)),
        "gone": [_quoted(gone.statement) | {"why": gone.why} for gone in changes.gone],
    }


@router.post(f"{RUN}/save-folder", response={201: FolderOut, 409: Problem})
def save_folder(request: TokenRequest, slug: str, run_id: int, body: NameIn) -> Status[SavedFolder]:
    """Saves the run's files as a folder, with this run as its first."""
    run = finder_run(request, slug, run_id, Need.OPERATE)
    with _refusals("name"):
        return Status(201, files.save_folder_of(run, name=body.name, by=request.user))


@router.post(f"{RUN}/save-finder", response={201: FinderOut, 409: Problem})
def save_finder(request: TokenRequest, slug: str, run_id: int, body: NameIn) -> Status[Finder]:
    """Saves the question that this run asked of its folder as a finder."""
    run = finder_run(request, slug, run_id, Need.OPERATE)
    with _refusals("name"):
        return Status(201, running.save_as_finder(run, name=body.name, by=request.user))


def _folder(agent: Agent, folder_id: int) -> SavedFolder:
    return get_object_or_404(agent.folders, pk=folder_id)


def _quoted(statement: RunStatement) -> dict[str, Any]:
    place = {"statement": statement.number, "file": statement.file.name, "place": statement.place}
    return place | {"text": statement.plain}


@contextmanager
def _refusals(field: str = "") -> Iterator[None]:
    """Turns a refusal into a 422 that names the `field` at fault, or into a 409 if the fault is in what is stored."""
    try:
        yield
    except WrongStatus as error:
        raise HttpError(409, str(error)) from None
    except (NameTaken, FolderError) as error:
        raise (invalid({field: str(error)}) if field else HttpError(409, str(error))) from None
    except ValidationError as error:
        raise invalid({field: error.messages}) from None

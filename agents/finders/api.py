from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from django.db.models import QuerySet
from django.forms.models import model_to_dict
from django.shortcuts import get_object_or_404
from ninja import File, Form, Router, Status
from ninja.errors import HttpError
from ninja.files import UploadedFile

from agents.access import Need, active_agent_for, agent_for, require_role
from agents.background.models import WrongStatus
from agents.finders import folders, starting
from agents.finders.editing import save_finder
from agents.finders.folders import Folder, FolderError
from agents.finders.forms import FinderForm
from agents.finders.models import Finder, Run, RunDocument
from agents.finders.results import run_object
from agents.finders.schemas import DocumentOut, FinderIn, FinderOut, RunIn, RunOptions, RunOut
from agents.models import Agent
from agents.web.api import Problem, Text, TokenRequest, invalid

router = Router(tags=["Finders and runs"])

RUNS = "/agents/{slug:slug}/runs"


@router.get("/finders", response=list[FinderOut])
def list_finders(request: TokenRequest) -> QuerySet[Finder]:
    require_role(request.user)
    return Finder.objects.all()


@router.post("/finders", response={201: FinderOut})
def create_finder(request: TokenRequest, body: FinderIn) -> Status[Finder]:
    require_role(request.user, Need.OPERATE)
    return Status(201, _save(request, Finder(), body))


@router.get("/finders/{slug:slug}", response=FinderOut)
def get_finder(request: TokenRequest, slug: str) -> Finder:
    require_role(request.user)
    return get_object_or_404(Finder, slug=slug)


@router.patch("/finders/{slug:slug}", response=FinderOut)
def change_finder(request: TokenRequest, slug: str, body: FinderIn) -> Finder:
    require_role(request.user, Need.OPERATE)
    return _save(request, get_object_or_404(Finder, slug=slug), body)


@router.post(RUNS, response={202: RunOut})
def start_run(request: TokenRequest, slug: str, body: RunIn | None = None) -> Status[dict[str, Any]]:
    """Starts a run on the demo, or on a folder under MESHSITE_FOLDERS."""
    agent, options = active_agent_for(request.user, slug), body or RunIn()
    path = options.folder
    return _start(
        request, agent, options, "folder", lambda: folders.server_folder(path) if path else folders.demo_folder()
    )


@router.post(f"{RUNS}/upload", response={202: RunOut})
def start_run_on_zip(
    request: TokenRequest, slug: str, options: Form[RunOptions], file: File[UploadedFile]
) -> Status[dict[str, Any]]:
    """Starts a run on a zip, sent as the multipart field `file`."""
    agent = active_agent_for(request.user, slug)
    return _start(request, agent, options, "file", lambda: folders.zip_folder(PurePath(file.name or "").stem, file))


@router.get(f"{RUNS}/{{run_id}}", response=RunOut)
def get_run(request: TokenRequest, slug: str, run_id: int) -> dict[str, Any]:
    return run_object(_run(agent_for(request.user, slug), run_id))


@router.delete(f"{RUNS}/{{run_id}}", response={204: None, 409: Problem})
def delete_run(request: TokenRequest, slug: str, run_id: int) -> Status[None]:
    """Removes the run's files, documents and turns, and its calls' bodies."""
    run = _run(agent_for(request.user, slug, Need.OPERATE), run_id)
    _act(run, lambda run: starting.delete_run(run, by=request.user))
    return Status(204, None)


@router.post(f"{RUNS}/{{run_id}}/cancel", response={200: RunOut, 409: Problem})
def cancel_run(request: TokenRequest, slug: str, run_id: int) -> dict[str, Any]:
    return run_object(_act(_run(agent_for(request.user, slug, Need.OPERATE), run_id), Run.cancel))


@router.post(f"{RUNS}/{{run_id}}/resume", response={200: RunOut, 409: Problem})
def resume_run(request: TokenRequest, slug: str, run_id: int) -> dict[str, Any]:
    return run_object(_act(_run(active_agent_for(request.user, slug), run_id), Run.resume))


@router.get(f"{RUNS}/{{run_id}}/documents", response=DocumentOut)
def get_document(request: TokenRequest, slug: str, run_id: int, file: Text) -> dict[str, str]:
    """A file's text as it was read, which is what offsets and lines count in."""
    run = _run(agent_for(request.user, slug), run_id)
    return {"file": file, "text": get_object_or_404(RunDocument, file__run=run, file__name=file).text}


def _run(agent: Agent, run_id: int) -> Run:
    return get_object_or_404(agent.runs, pk=run_id)


def _save(request: TokenRequest, finder: Finder, body: FinderIn) -> Finder:
    form = FinderForm(model_to_dict(finder) | body.model_dump(exclude_unset=True), instance=finder)
    if not form.is_valid():
        raise invalid(form.errors)
    return save_finder(form, by=request.user)


def _start(
    request: TokenRequest, agent: Agent, options: RunOptions, field: str, folder: Callable[[], Folder]
) -> Status[dict[str, Any]]:
    finder = Finder.objects.filter(slug=options.finder).first()
    if finder is None:
        raise invalid({"finder": "There is no such finder."})
    try:
        files = folder()
    except FolderError as error:
        raise invalid({field: str(error)}) from None
    chosen = options.model_dump(include={"pdf", "finish_threshold", "screen"})
    run = starting.start_run(agent=agent, finder=finder, folder=files, started_by=request.user, **chosen)
    return Status(202, run_object(run))


def _act(run: Run, action: Callable[[Run], None]) -> Run:
    try:
        action(run)
    except WrongStatus as error:
        raise HttpError(409, str(error)) from None
    return run

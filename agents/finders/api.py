"""The API for finders and their runs."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Annotated, Any

from django.db import transaction
from django.db.models import QuerySet
from django.forms.models import model_to_dict
from django.shortcuts import get_object_or_404
from ninja import File, Form, Query, Router, Schema, Status
from ninja.errors import HttpError
from ninja.files import UploadedFile
from pydantic import Field

from agents.access import Need, active_agent_for, agent_for, require_role
from agents.background.models import WrongStatus
from agents.finders import folders, starting
from agents.finders.folders import ChosenFolder, FolderError
from agents.finders.forms import FinderForm
from agents.finders.models import Finder, Run, RunDocument
from agents.finders.models.finder import DEFAULT_FINDER
from agents.finders.report import api as report
from agents.finders.results import run_object
from agents.finders.schemas import FinderOut, RunOut
from agents.finders.table import api as table
from agents.finders.table.api import ColumnIn
from agents.models import Agent
from agents.runs import rate_limits
from agents.runs.objects import RunPage, RunQuery, page_of
from agents.thinkers import api as thinkers
from agents.web.api import Input, Problem, TokenRequest, invalid
from agents.web.downloads import log_download

router = Router(tags=["Finders and runs"])
router.add_router("", table.router)
router.add_router("", report.router)

RUNS = "/agents/{slug:slug}/runs"
Probability = Annotated[float, Field(ge=0, le=1)]


class FinderIn(Input):
    """What is left out keeps its value, or its default in a new finder."""

    slug: str | None = None
    name: str | None = None
    objective: str | None = None
    topic: str | None = None
    conditions: list[str] | None = None
    columns: list[ColumnIn] | None = None
    threshold: Probability | None = None
    finish_threshold: Probability | None = None
    turn_budget: int | None = None


class RunOptions(Schema):
    finder: str = DEFAULT_FINDER
    pdf: bool | None = Field(default=None, description="On by default, except for the demo.")
    finish_threshold: Probability | None = None
    screen: bool = True
    wait_for_rate_limit: bool = Field(default=False, description=rate_limits.HELP)


class RunIn(RunOptions, Input):
    folder: str | None = Field(default=None, description="A folder under MESHSITE_FOLDERS. None means the demo.")
    thinker: str | None = Field(default=None, description="An installed thinker to run, in place of a finder.")
    input: str = Field(default="", description="The thinker's input.")


class ResumeIn(Input):
    wait_for_rate_limit: bool = Field(default=False, description="From now on, wait out rate limits.")


class KeepReadingIn(Input):
    everything: bool = Field(default=False, description="Read all that is left, and not just as many again.")


AnyRunOut = RunOut | thinkers.ThinkerRunOut


class DocumentOut(Schema):
    file: str
    text: str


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
    with transaction.atomic():
        return _save(request, get_object_or_404(Finder.objects.select_for_update(), slug=slug), body)


@router.get(RUNS, response=RunPage)
def list_runs(request: TokenRequest, slug: str, query: Query[RunQuery]) -> dict[str, Any]:
    """The agent's runs of every kind, newest first, without their answers."""
    return page_of(agent_for(request.user, slug).runs.all(), query)


@router.post(RUNS, response={202: AnyRunOut})
def start_run(request: TokenRequest, slug: str, body: RunIn | None = None) -> Status[dict[str, Any]]:
    """Starts a finder on the demo or on a folder under MESHSITE_FOLDERS, or else a thinker on its input."""
    agent, options = active_agent_for(request.user, slug), body or RunIn()
    if options.thinker is not None:
        if others := options.model_dump(exclude={"thinker", "input", "wait_for_rate_limit"}, exclude_defaults=True):
            raise invalid(dict.fromkeys(others, "This is for a finder, and cannot go with `thinker`."))
        run = thinkers.start(request, agent, options.thinker, options.input, wait=options.wait_for_rate_limit)
        return Status(202, run.kind.as_object())
    if options.input:
        raise invalid({"input": "This is for a thinker. Name one with `thinker`."})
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


@router.get(f"{RUNS}/{{run_id}}", response=AnyRunOut)
def get_run(request: TokenRequest, slug: str, run_id: int) -> dict[str, Any]:
    return _run(agent_for(request.user, slug), run_id).kind.as_object()


@router.delete(f"{RUNS}/{{run_id}}", response={204: None, 409: Problem})
def delete_run(request: TokenRequest, slug: str, run_id: int) -> Status[None]:
    """Removes the run's files, documents and turns, and its calls' bodies."""
    run = _run(agent_for(request.user, slug, Need.OPERATE), run_id)
    _act(run, lambda run: starting.delete_run(run, by=request.user))
    return Status(204, None)


@router.post(f"{RUNS}/{{run_id}}/cancel", response={200: AnyRunOut, 409: Problem})
def cancel_run(request: TokenRequest, slug: str, run_id: int) -> dict[str, Any]:
    return _act(_run(agent_for(request.user, slug, Need.OPERATE), run_id), Run.cancel).kind.as_object()


@router.post(f"{RUNS}/{{run_id}}/resume", response={200: AnyRunOut, 409: Problem})
def resume_run(request: TokenRequest, slug: str, run_id: int, body: ResumeIn | None = None) -> dict[str, Any]:
    run, wait = _run(active_agent_for(request.user, slug), run_id), bool(body and body.wait_for_rate_limit)
    return _act(run, lambda run: run.resume(wait_for_rate_limit=wait)).kind.as_object()


@router.post(f"{RUNS}/{{run_id}}/keep-reading", response={200: RunOut, 409: Problem})
def keep_reading(request: TokenRequest, slug: str, run_id: int, body: KeepReadingIn | None = None) -> dict[str, Any]:
    """Goes on with a run that stopped when its finds dried up."""
    run = _run(active_agent_for(request.user, slug), run_id)
    return run_object(_act(run, lambda run: run.keep_reading(everything=bool(body and body.everything))))


@router.get(f"{RUNS}/{{run_id}}/documents", response=DocumentOut)
def get_document(request: TokenRequest, slug: str, run_id: int, file: str) -> dict[str, str]:
    """A file's text as it was read, which is what offsets and lines count in. Fetching it is logged."""
    run = _run(agent_for(request.user, slug), run_id)
    document = get_object_or_404(RunDocument, file__run=run, file__name=file)
    log_download(request, f"The text of file {document.file.number} of run {run.pk}", [run.agent])
    return {"file": file, "text": document.text}


def _run(agent: Agent, run_id: int) -> Run:
    return get_object_or_404(agent.runs, pk=run_id)


def _save(request: TokenRequest, finder: Finder, body: FinderIn) -> Finder:
    form = FinderForm(model_to_dict(finder) | body.model_dump(mode="json", exclude_unset=True), instance=finder)
    if not form.is_valid():
        raise invalid(form.errors)
    return form.save_and_log(by=request.user)


def _start(
    request: TokenRequest, agent: Agent, options: RunOptions, field: str, folder: Callable[[], ChosenFolder]
) -> Status[dict[str, Any]]:
    finder = Finder.objects.filter(slug=options.finder).first()
    if finder is None:
        raise invalid({"finder": "There is no such finder."})
    try:
        files = folder()
    except FolderError as error:
        raise invalid({field: str(error)}) from None
    chosen = options.model_dump(include={"pdf", "finish_threshold", "screen", "wait_for_rate_limit"})
    run = starting.start_run(agent=agent, finder=finder, folder=files, started_by=request.user, **chosen)
    return Status(202, run_object(run))


def _act(run: Run, action: Callable[[Run], None]) -> Run:
    try:
        action(run)
    except WrongStatus as error:
        raise HttpError(409, str(error)) from None
    return run

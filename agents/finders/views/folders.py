"""The pages of saved folders."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Max, OuterRef, Subquery, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from agents.access import Need, SignedInRequest, active_agent_for, agent_for, agents_for, has_role, may, require_role
from agents.background.models import WrongStatus
from agents.finders.folders import FolderError
from agents.finders.models import Finder, Run, SavedFolder
from agents.finders.models.saved import MAX_FOLDER_NAME
from agents.finders.saved import deleting, files, running
from agents.finders.saved.changes import Changes, changes_of, files_changed_since
from agents.finders.saved.files import NameTaken
from agents.finders.saved.forms import AddFilesForm, AskForm, FolderForm, NameForm, NewFolderForm, RunFinderForm
from agents.finders.saved.series import earlier_runs, latest_of_each_series
from agents.finders.table.rows import statements_in_table
from agents.finders.views.runs import choosing_files
from agents.runs.viewers import run_for

FILES_A_PAGE = 100
SERIES_SHOWN = 30
EARLIER_RUNS_SHOWN = 12

page_or_form = require_http_methods(["GET", "HEAD", "POST"])


@dataclass(frozen=True)
class Series:
    """A finder or a question as the folder's page shows it, by its latest run."""

    run: Run
    found: int
    changes: Changes | None
    files_changed: int
    earlier: list[Run]


@require_safe
def folder_list(request: SignedInRequest) -> HttpResponse:
    require_role(request.user)
    latest = Run.objects.filter(folder=OuterRef("pk")).values("created_at")[:1]
    listed = SavedFolder.objects.filter(agent__in=agents_for(request.user)).select_related("agent")
    held = SavedFolder.objects.filter(pk=OuterRef("pk"), files__taken_out=False).order_by().values("pk")
    listed = listed.annotate(
        last_run=Subquery(latest),
        file_count=Subquery(held.annotate(count=Count("files")).values("count")),
        changed_at=Subquery(held.annotate(at=Max("files__changed_at")).values("at")),
    )
    context = {"folders": listed, "may_save": has_role(request.user, Need.OPERATE)}
    return render(request, "finders/folders/list.html", context)


@page_or_form
def new_folder(request: SignedInRequest) -> HttpResponse:
    require_role(request.user, Need.OPERATE)
    form = NewFolderForm(request.user, **_posted(request))
    if form.is_valid():
        name, agent, chosen = (form.cleaned_data[field] for field in ("name", "agent", "folder"))
        try:
            return _go_to(
                request, files.create_folder(agent, files=chosen, by=request.user, name=name, pdf=not chosen.demo)
            )
        except (NameTaken, FolderError) as error:
            form.add_error(None, str(error))
    if "HX-Request" in request.headers:
        return render(request, "finders/estimate.html", {"form": form})
    return render(request, "finders/folders/new.html", {"form": form, **choosing_files()})


@require_safe
def folder_page(request: SignedInRequest, folder_id: int) -> HttpResponse:
    folder = _folder_for(request, folder_id)
    if "HX-Request" in request.headers:
        return render(request, "finders/folders/series.html", _series_context(request, folder))
    return _page(request, folder)


@require_POST
def ask(request: SignedInRequest, folder_id: int) -> HttpResponse:
    folder, form = _folder_to_run(request, folder_id), AskForm(request.POST)
    if not form.is_valid():
        return _page(request, folder, ask_form=form)
    return _run(request, folder, form.cleaned_data["question"])


@require_POST
def run_finder(request: SignedInRequest, folder_id: int) -> HttpResponse:
    folder, form = _folder_to_run(request, folder_id), RunFinderForm(request.POST)
    if not form.is_valid():
        return _page(request, folder, finder_form=form)
    return _run(request, folder, form.cleaned_data["finder"])


@require_POST
def run_again(request: SignedInRequest, run_id: int) -> HttpResponse:
    run = run_for(request.user, run_id)
    active_agent_for(request.user, run.agent.slug)
    if run.folder is None:
        return redirect("run-save-folder", run_id)
    return _run(request, run.folder, running.finder_of(run), afresh="afresh" in request.POST)


@require_POST
def add_files(request: SignedInRequest, folder_id: int) -> HttpResponse:
    folder, form = _folder_to_run(request, folder_id), AddFilesForm(**_posted(request))
    if form.is_valid():
        options = {field: form.cleaned_data[field] for field in ("into", "take_out_others")}
        try:
            added = files.add_files(folder, form.cleaned_data["folder"], by=request.user, **options)
        except FolderError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Files: {added}.")
            return _go_to(request, folder)
    if "HX-Request" in request.headers:
        return render(request, "finders/estimate.html", {"form": form})
    return _page(request, folder, add_form=form)


@page_or_form
@transaction.atomic
def edit(request: SignedInRequest, folder_id: int) -> HttpResponse:
    folder = _folder_for(request, folder_id, Need.OPERATE)
    form = FolderForm(**_posted(request), instance=files.locked(folder) if request.method == "POST" else folder)

    def save() -> str:
        files.change_folder(form.instance, form.changed_data, by=request.user)
        return folder.get_absolute_url()

    return _short_form(request, form, save, title="Folder settings", back=(folder, folder.get_absolute_url()))


@page_or_form
def save_folder(request: SignedInRequest, run_id: int) -> HttpResponse:
    run = run_for(request.user, run_id, Need.OPERATE)
    if run.folder:
        return redirect(run.folder)
    form = NameForm(**_posted(request), initial={"name": run.folder_name[:MAX_FOLDER_NAME]})

    def save() -> str:
        return files.save_folder_of(run, name=form.cleaned_data["name"], by=request.user).get_absolute_url()

    about = (
        "The folder keeps this run's files under a name, with this run as its first. You can then add files, run it "
        "again and ask it questions. Marks carry over, and only changed text is judged again."
    )
    return _short_form(request, form, save, title="Save this folder", about=about, back=_result_of(run))


@page_or_form
def save_finder(request: SignedInRequest, run_id: int) -> HttpResponse:
    run = run_for(request.user, run_id, Need.OPERATE)
    form = NameForm(**_posted(request))

    def save() -> str:
        finder = running.save_as_finder(run, name=form.cleaned_data["name"], by=request.user)
        messages.success(request, f"Saved the finder “{finder}”. Under Finders, it can be given columns and taught.")
        return reverse("folder", args=[run.folder_id])

    about = (
        f"“{run.objective}” becomes a finder, which can search any folder and keeps the marks made so far. Everyone "
        "who has a role on any agent can read a finder's wording, and deleting the folder does not delete it."
    )
    return _short_form(request, form, save, title="Save as a finder", about=about, back=_result_of(run))


@page_or_form
def delete(request: SignedInRequest, folder_id: int, file_id: int | None = None) -> HttpResponse:
    """Says what would go with a folder, or with one of its files, and then deletes it."""
    folder = _folder_for(request, folder_id, Need.OPERATE)
    file = None if file_id is None else get_object_or_404(folder.files, pk=file_id)
    if request.method != "POST":
        context = {"folder": folder, "file": file, "loss": deleting.loss_of(folder, file, request.user)}
        return render(request, "finders/folders/delete.html", context)
    try:
        deleting.delete_file(file, by=request.user) if file else deleting.delete_folder(folder, by=request.user)
    except WrongStatus as error:
        messages.error(request, str(error))
        return redirect(request.path)
    messages.success(request, f"The {'file' if file else 'folder'} is deleted, with its text.")
    return redirect(folder if file else "folders")


def _folder_for(request: SignedInRequest, folder_id: int, need: Need = Need.READ) -> SavedFolder:
    folder = get_object_or_404(SavedFolder.objects.select_related("agent"), pk=folder_id)
    agent_for(request.user, folder.agent.slug, need)
    return folder


def _folder_to_run(request: SignedInRequest, folder_id: int) -> SavedFolder:
    folder = _folder_for(request, folder_id)
    active_agent_for(request.user, folder.agent.slug)
    return folder


def _posted(request: SignedInRequest) -> dict[str, Any]:
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


def _go_to(request: SignedInRequest, folder: SavedFolder) -> HttpResponse:
    url = folder.get_absolute_url()
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)


def _result_of(run: Run) -> tuple[Run, str]:
    return run, reverse("run-result", args=[run.pk])


def _run(request: SignedInRequest, folder: SavedFolder, finder: Finder, *, afresh: bool = False) -> HttpResponse:
    try:
        return redirect(running.run_folder(folder, finder, by=request.user, afresh=afresh).playing_url)
    except (WrongStatus, FolderError) as error:
        messages.error(request, str(error))
        return redirect(folder)


def _short_form(
    request: SignedInRequest, form: forms.BaseForm, save: Callable[[], str], **context: Any
) -> HttpResponse:
    """Shows a form that has a `name` or, once it is valid, saves it and goes to the address that `save` gives."""
    if form.is_valid():
        try:
            return redirect(save())
        except (NameTaken, WrongStatus) as error:
            form.add_error("name" if isinstance(error, NameTaken) else None, str(error))
        except ValidationError as error:
            form.add_error("name", error)
    return render(request, "finders/folders/short_form.html", {"form": form, **context})


def _series_context(request: SignedInRequest, folder: SavedFolder) -> dict[str, Any]:
    latest, may_operate = latest_of_each_series(folder), may(request.user, folder.agent, Need.OPERATE)
    # Finders come first, so that many questions never push one off the page.
    shown = sorted(latest, key=lambda run: run.finder_id is None)[:SERIES_SHOWN]
    series = [
        Series(
            run,
            found=statements_in_table(run).count(),
            changes=changes_of(run),
            files_changed=files_changed_since(run, folder),
            earlier=list(earlier_runs(run)[:EARLIER_RUNS_SHOWN]),
        )
        for run in shown
    ]
    return {
        "folder": folder,
        "series": series,
        "series_not_shown": len(latest) - len(shown),
        "going": any(run.active for run in shown),
        "may_operate": may_operate,
        "may_run": may_operate and not folder.agent.archived,
    }


def _page(request: SignedInRequest, folder: SavedFolder, **bound_forms: forms.BaseForm) -> HttpResponse:
    present = files.present(folder)
    names = present.values_list("name", flat=True)
    context = {
        "ask_form": AskForm(),
        "finder_form": RunFinderForm(),
        "add_form": AddFilesForm(),
        "page": Paginator(folder.files.order_by("taken_out", "name"), FILES_A_PAGE).get_page(request.GET.get("page")),
        "totals": present.aggregate(files=Count("pk"), bytes=Sum("byte_count", default=0)),
        "sub_folders": sorted({name.rpartition("/")[0] for name in names} - {""}),
    }
    context |= _series_context(request, folder) | choosing_files() | bound_forms
    return render(request, "finders/folders/folder.html", context)

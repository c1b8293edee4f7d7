"""The API for a run's report, and for the links that open it."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import Field, StringConstraints

from agents.access import Need, agent_for
from agents.finders.models import AudienceLink, Run
from agents.finders.report.contents import Options, report_of
from agents.finders.report.links import MOST_DAYS, REPORT, USUAL_DAYS, make_report_link, report_links
from agents.finders.report.workbook import CONTENT_TYPE, excel_download
from agents.finders.table.api import RUN, TableOut
from agents.finders.table.exports import row_object
from agents.runs.viewers import revoke_link
from agents.web.api import Input, TokenRequest

router = Router(tags=["Finders and runs"])

LINKS = f"{RUN}/report/links"
Threshold = Annotated[float | None, Field(ge=0, le=1, description="The run's own, unless given.")]
EXCEL_FILE = {"description": "OK", "content": {CONTENT_TYPE: {"schema": {"type": "string", "format": "binary"}}}}


class ReportQuery(Schema):
    threshold: Threshold = None
    notes: bool = True


class FileGapOut(Schema):
    name: str
    detail: str = Field(description="Why it was not read, or how much of it. It may be empty.")


class GapOut(Schema):
    kind: Literal[
        "running",
        "stopped",
        "deleted",
        "refused",
        "unreached",
        "partly_read",
        "not_english",
        "unread",
        "skipped",
        "under_floor",
    ]
    what: str
    explanation: str
    files: list[FileGapOut]


class ReportOut(TableOut):
    title: str
    objective: str
    folder: str
    searched_at: datetime
    threshold: float
    complete: bool = Field(description="Whether the run is over and read everything, so that `not_read` is empty.")
    reading: str = Field(description="How much was read, in everyday words.")
    checking: str = Field(description="Who checked how many rows, in everyday words.")
    not_read: list[GapOut]


class ReportLinkIn(Input):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=80)] = ""
    expires_in_days: Annotated[int | None, Field(ge=1, le=MOST_DAYS, description="Null for never.")] = USUAL_DAYS
    threshold: Threshold = None
    notes: bool = Field(default=False, description="Whether it shows the notes on rows.")


class ReportLinkOut(Schema):
    id: int
    name: str
    created_by: str
    created_at: datetime
    expires_at: datetime | None
    expired: bool
    threshold: float | None
    notes: bool


class NewReportLinkOut(ReportLinkOut):
    url: str = Field(description="Given only now. It needs no token.")


@router.get(f"{RUN}/report", response=ReportOut)
def get_report(request: TokenRequest, slug: str, run_id: int, query: Query[ReportQuery]) -> dict[str, Any]:
    """The corrected table in date order, and what was not read."""
    run = _run(request, slug, run_id)
    report = report_of(run, Options(**query.model_dump()))
    return {
        "title": run.title,
        "objective": run.objective,
        "folder": run.folder_name,
        "searched_at": run.created_at,
        **{name: getattr(report, name) for name in ("threshold", "reading", "checking")},
        "complete": not report.gaps,
        "columns": report.table.columns,
        "rows": [row_object(row) for row in report.table.rows],
        "not_read": report.gaps,
    }


@router.get(f"{RUN}/report.xlsx", openapi_extra={"responses": {200: EXCEL_FILE}})
def get_report_as_excel(request: TokenRequest, slug: str, run_id: int, query: Query[ReportQuery]) -> HttpResponse:
    return excel_download(request, report_of(_run(request, slug, run_id), Options(**query.model_dump())))


@router.get(LINKS, response=list[ReportLinkOut])
def list_report_links(request: TokenRequest, slug: str, run_id: int) -> list[dict[str, Any]]:
    """Oldest first, and without their addresses, which are not stored."""
    return [_link_object(link) for link in report_links(_run(request, slug, run_id, Need.OPERATE))]


@router.post(LINKS, response={201: NewReportLinkOut})
def create_report_link(
    request: TokenRequest, slug: str, run_id: int, body: ReportLinkIn | None = None
) -> Status[dict[str, Any]]:
    """Makes a link that opens the report and its Excel file, and no document."""
    run, body = _run(request, slug, run_id, Need.OPERATE), body or ReportLinkIn()
    options = Options(body.threshold, body.notes)
    link, path = make_report_link(run, options, by=request.user, name=body.name, days=body.expires_in_days)
    return Status(201, _link_object(link) | {"url": request.build_absolute_uri(path)})


@router.delete(f"{LINKS}/{{link_id}}", response={204: None})
def revoke_report_link(request: TokenRequest, slug: str, run_id: int, link_id: int) -> Status[None]:
    revoke_link(_run(request, slug, run_id, Need.OPERATE), link_id, by=request.user, opens=REPORT)
    return Status(204, None)


def _run(request: TokenRequest, slug: str, run_id: int, need: Need = Need.READ) -> Run:
    return get_object_or_404(agent_for(request.user, slug, need).runs, pk=run_id, kind_name="finder")


def _link_object(link: AudienceLink) -> dict[str, Any]:
    fields = ("id", "name", "created_by", "created_at", "expires_at", "expired")
    return {**{name: getattr(link, name) for name in fields}, **asdict(Options(**link.options))}

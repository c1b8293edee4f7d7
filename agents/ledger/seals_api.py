"""The API routes that say how far the ledger is sealed, and give a checkpoint of it."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Field, Router, Schema
from ninja.errors import HttpError

from agents.access import is_administrator, require_role
from agents.sealing.status import NoCheckpoint, Status
from agents.web.api import Problem, TokenRequest
from agents.web.downloads import whole_download

router = Router(tags=["Ledger"])


class LastVerification(Schema):
    finished_at: datetime
    last_seal: int
    rows: int
    problem_count: int
    problems: list[str] = Field(description="The first 1,000. Empty unless you are an administrator.")


class SealingStatus(Schema):
    last_seal: int | None = Field(description="The number of the newest seal.")
    sealed_at: datetime | None
    fingerprint: str | None = Field(description="Of the key that signs now.")
    waiting: int = Field(description="New rows that are not yet sealed.")
    waiting_since: datetime | None = Field(description="When the first call or event among them was made.")
    backlog: int = Field(description="Rows from before the upgrade to sealing that are not yet sealed.")
    warnings: list[str] = Field(description="What is wrong with the chain, or keeps a machine from sealing.")
    notes: list[str] = Field(description="Restores and restarts, which limit what the chain proves.")
    verification: LastVerification | None = Field(description="The latest. Null until there has been one.")


@router.get("/ledger", response=SealingStatus, summary="Say how far the ledger is sealed, and when it was verified")
def sealing_status(request: TokenRequest) -> dict[str, Any]:
    require_role(request.user)
    status = Status()
    last, sees_all = status.verification, is_administrator(request.user)
    return {
        "last_seal": status.newest and status.newest.number,
        "sealed_at": status.newest and status.newest.moment,
        "fingerprint": status.fingerprint,
        "waiting": status.waiting,
        "waiting_since": status.waiting_since,
        "backlog": status.backlog,
        "warnings": [*map(str, status.alarms), *(obstacle.reason for obstacle in status.obstacles)],
        "notes": list(status.keys.notes()),
        "verification": last and vars(last) | {"problems": [" ".join(parts) for parts in last.problems if sees_all]},
    }


@router.get(
    "/ledger/checkpoint",
    response={409: Problem},
    summary="Download a checkpoint of the newest seal",
    openapi_extra={
        "responses": {200: {"description": "One line.", "content": {"text/plain": {"schema": {"type": "string"}}}}}
    },
)
def read_checkpoint(request: TokenRequest) -> HttpResponse:
    """Keep it elsewhere, for `meshsite ledger verify --checkpoint`."""
    require_role(request.user)
    try:
        return checkpoint_download(request)
    except NoCheckpoint as error:
        raise HttpError(409, str(error)) from None


def checkpoint_download(request: HttpRequest) -> HttpResponse:
    checkpoint = Status().checkpoint()
    name, what = f"checkpoint-{checkpoint.number}.txt", f"The checkpoint of seal {checkpoint.number}"
    return whole_download(request, name, "text/plain; charset=utf-8", f"{checkpoint}\n", what=what, agents=[])

"""The API route that gives an evidence bundle."""

from datetime import date

from django.http import StreamingHttpResponse
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from agents.access import agent_for, agents_for, require_role
from agents.ledger.evidence.bundle import Contents, NothingSealed
from agents.ledger.evidence.views import CONTENT_TYPE, bundle_download
from agents.web.api import Problem, TokenRequest, refusal
from decisions.providers.strict_json import InvalidRequest

ZIP_FILE = {"description": "OK", "content": {CONTENT_TYPE: {"schema": {"type": "string", "format": "binary"}}}}

router = Router(tags=["Ledger"])


class BundleQuery(Schema):
    agent: str = Field("", description="An agent's slug. Left out means every agent that you may read.")
    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day, in UTC.")
    bodies: bool = Field(default=False, description="Whether it holds requests, responses and references.")
    partial: bool = Field(default=False, description="Only these calls' rows, with no proof that it has them all.")


@router.get(
    "/ledger/bundle.zip",
    response={409: Problem},
    summary="Download an evidence bundle",
    openapi_extra={"responses": {200: ZIP_FILE}},
)
def download_bundle(request: TokenRequest, query: Query[BundleQuery]) -> StreamingHttpResponse:
    """Sealed calls with their seals, and a script that checks them with no Meshsite. Downloading it is logged."""
    require_role(request.user)
    agents = [agent_for(request.user, query.agent)] if query.agent else list(agents_for(request.user))
    if query.since and query.until and query.until < query.since:
        raise refusal(InvalidRequest(("until",), "is before `since`"), "query")
    try:
        return bundle_download(request, Contents(agents, **query.model_dump(exclude={"agent"})))
    except NothingSealed as error:
        raise HttpError(409, str(error)) from None

"""The operator API, put together from each package's routes, and the responses that its errors become."""

import sys
from typing import Any

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.db import DataError
from django.http import Http404, HttpRequest, HttpResponse
from django.views import defaults
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema

from agents.configuration import api as configuration
from agents.configuration import events_api as events
from agents.conversations import api as conversations
from agents.erasure import api as erasure
from agents.finders import api as finders
from agents.finders.saved import api as folders
from agents.gateway.openapi import add_gateway_routes
from agents.ledger import api as ledger
from agents.ledger import seals_api as seals
from agents.ledger.evidence import api as evidence
from agents.monitoring import alerts_api as alerts
from agents.monitoring import webhooks_api as webhooks
from agents.named import api as named
from agents.named import outcomes_api as outcomes
from agents.named.examples import api as examples
from agents.named.measuring import api as measuring
from agents.review import api as review
from agents.review.lessons import api as lessons
from agents.thinkers import api as thinkers
from agents.web import once
from agents.web.api import TokenAuth
from decisions.database import DATABASE_AWAY, is_outage
from decisions.errors import AuditError
from meshsite.api_docs import LocalDocs, signed_in_or_with_token
from meshsite.api_input import CheckingParser

RETRY_DURING_OUTAGE_SECONDS = 5


class Api(NinjaAPI):
    """The API, whose OpenAPI document also lists the routes that `agents.gateway` answers in front of Django."""

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        document = super().get_openapi_schema(**options)
        add_gateway_routes(document)
        once.describe_in(document)
        return document


api = Api(
    title="Meshsite",
    version="1",
    description="Send `Authorization: Bearer TOKEN`. Make a token under Settings, Tokens, or with `meshsite token`.",
    auth=TokenAuth(),
    parser=CheckingParser(),
    docs=LocalDocs(),
    docs_decorator=signed_in_or_with_token,
    urls_namespace="api",
)
for routes in (
    *(configuration, events, ledger, seals, evidence, finders, folders, thinkers, conversations),
    *(named, outcomes, examples, measuring, review, lessons, erasure, alerts, webhooks),
):
    api.add_router("", routes.router)


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": "Not found."}, status=404)


@api.exception_handler(PermissionDenied)
def forbidden(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=403)


@api.exception_handler(RequestDataTooBig)
def too_large(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": "The request body is larger than 2.5 MB."}, status=413)


@api.exception_handler(ValidationError)
def unprocessable(request: HttpRequest, error: ValidationError) -> HttpResponse:
    """Answers 422 with only the field and the reason. The rest can repeat the input, and the input can be a key."""
    detail = [{key: problem[key] for key in ("type", "loc", "msg")} for problem in error.errors]
    return api.create_response(request, {"detail": detail}, status=422)


@api.exception_handler(HttpError)
def refused(request: HttpRequest, error: HttpError) -> HttpResponse:
    """Answers with the error's status. The parser's own error is unwrapped, since Ninja makes it a bare 400."""
    if isinstance(error.__cause__, ValidationError):
        return api.on_exception(request, error.__cause__)
    return api.create_response(request, {"detail": str(error)}, status=error.status_code)


@api.exception_handler(DataError)
def unstorable(request: HttpRequest, error: Exception) -> HttpResponse:
    """Answers 404 to a path with a NUL in it, which the parser never sees and PostgreSQL refuses."""
    if "\0" not in request.path:
        raise error
    return api.on_exception(request, Http404())


def database_away(request: HttpRequest, error: Exception) -> HttpResponse:
    """Answers 503. The database's own message is neither sent nor logged, since it can quote a row."""
    detail = f"The database cannot be read or written just now. Try again later. ({type(error).__name__})"
    response = api.create_response(request, {"detail": detail}, status=503)
    response["Retry-After"] = RETRY_DURING_OUTAGE_SECONDS
    return response


for kind in (*DATABASE_AWAY, AuditError):
    api.add_exception_handler(kind, database_away)  # type: ignore[arg-type]


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's last resort, which also gives the API its 503 for an outage that middleware met, or a full disk."""
    error = sys.exception()
    if request.path_info.startswith("/api/") and isinstance(error, Exception) and is_outage(error):
        return database_away(request, error)
    return defaults.server_error(request)

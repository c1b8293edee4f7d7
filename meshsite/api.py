"""The operator API, put together from each package's routes."""

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.db import DataError
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError

from agents.configuration import api as configuration
from agents.conversations import api as conversations
from agents.finders import api as finders
from agents.gateway import routes as gateway
from agents.ledger import api as ledger
from agents.web.api import TokenAuth
from meshsite.api_docs import LocalDocs, signed_in_or_with_token
from meshsite.api_input import CheckingParser

api = NinjaAPI(
    title="Meshsite",
    version="1",
    description="Send `Authorization: Bearer TOKEN`. Make a token under Settings, Tokens, or with `meshsite token`.",
    auth=TokenAuth(),
    parser=CheckingParser(),
    docs=LocalDocs(),
    docs_decorator=signed_in_or_with_token,
    urls_namespace="api",
)
for routes in (configuration, ledger, gateway, finders, conversations):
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
    """Keeps only the field and the reason: the rest can repeat the input, and the input can be a key."""
    detail = [{key: problem[key] for key in ("type", "loc", "msg")} for problem in error.errors]
    return api.create_response(request, {"detail": detail}, status=422)


@api.exception_handler(HttpError)
def refused(request: HttpRequest, error: HttpError) -> HttpResponse:
    """Ninja wraps whatever the parser raises in a bare 400."""
    if isinstance(error.__cause__, ValidationError):
        return api.on_exception(request, error.__cause__)
    return api.create_response(request, {"detail": str(error)}, status=error.status_code)


@api.exception_handler(DataError)
def unstorable(request: HttpRequest, error: Exception) -> HttpResponse:
    """The parser never sees the path, and nothing has a NUL in its name."""
    if "\0" not in request.path:
        raise error
    return api.on_exception(request, Http404())

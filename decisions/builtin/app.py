"""The built-in model's HTTP routes, as a Starlette application."""

import asyncio
import hmac
import logging
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from decisions.builtin import schema
from decisions.builtin.service import Service
from decisions.builtin_limits import MAX_BATCH_BYTES, MAX_REQUEST_BYTES

if TYPE_CHECKING:
    from decisions.builtin.model import Model

Asked = TypeVar("Asked", bound=BaseModel)

logger = logging.getLogger(__name__)

DESCRIPTION = "Meshsite's built-in decision model. It reads 512 tokens of English."
# The listing must give a date. This is when the FLAN-T5 family was published.
RELEASE_DATE = "2022-10-20"
MAX_REPORTED_ERRORS = 20
ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 413: "request_too_large", 500: "api_error"}


def application(service: Service, key: str | None = None) -> Starlette:
    """Returns the application. With a `key`, every route but /health requires it as a bearer token."""

    def authenticate(request: Request) -> None:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if key and not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), key.encode())):
            message = "Send the installation's key for the built-in model as a bearer token."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    async def health(request: Request) -> JSONResponse:
        if service.status.state != "ready":
            raise HTTPException(503, "The built-in model is not ready.")
        return JSONResponse({"status": "ready", "model": service.name})

    async def models(request: Request) -> JSONResponse:
        authenticate(request)
        listed = {"name": service.name, "description": DESCRIPTION, "release_date": RELEASE_DATE}
        return JSONResponse({"models": [listed]})

    async def identity(request: Request) -> JSONResponse:
        authenticate(request)
        return JSONResponse(asdict(_loaded(service).identity))

    async def forget(request: Request) -> JSONResponse:
        authenticate(request)
        if service.model:
            service.model.forget()
        return JSONResponse({})

    def working_on(shape: type[Asked], max_bytes: int) -> Callable[[Request], Awaitable[JSONResponse]]:
        async def endpoint(request: Request) -> JSONResponse:
            authenticate(request)
            try:
                asked = shape.model_validate(from_json(await _body(request, max_bytes), allow_inf_nan=False))
            except ValueError as error:
                return JSONResponse({"detail": _faults(error)}, 422)
            return JSONResponse(await _answer(_loaded(service), asked, request))

        return endpoint

    async def explain(request: Request, error: Any) -> JSONResponse:
        """Gives any error System One's shape."""
        if not isinstance(error, HTTPException):
            if not isinstance(error, ClientDisconnect):
                logger.error("The built-in model failed on a request.", exc_info=error)
            error = HTTPException(500, "The built-in model failed.")
        kind = (ERROR_TYPES | {503: service.status.state}).get(error.status_code, "api_usage_error")
        return JSONResponse({"detail": {"error_type": kind, "message": error.detail}}, error.status_code, error.headers)

    async def name_the_routes(request: Request, error: Any) -> JSONResponse:
        return await explain(request, HTTPException(404, f"The routes are {', '.join(r.path for r in routes)}."))

    routes = [
        Route("/v1/systemone", working_on(schema.Request, MAX_REQUEST_BYTES), methods=["POST"]),
        Route("/v1/features", working_on(schema.FeaturesRequest, MAX_BATCH_BYTES), methods=["POST"]),
        Route("/v1/embed", working_on(schema.EmbeddingsRequest, MAX_BATCH_BYTES), methods=["POST"]),
        Route("/v1/forget", forget, methods=["POST"]),
        Route("/v1/identity", identity),
        Route("/v1/models", models),
        Route("/health", health),
    ]
    return Starlette(
        routes=routes, exception_handlers={404: name_the_routes, HTTPException: explain, Exception: explain}
    )


async def _body(request: Request, max_bytes: int) -> bytes:
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise HTTPException(415, "Send the body uncompressed.", {"Accept-Encoding": "identity"})
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise HTTPException(413, f"A request may hold at most {max_bytes:,} bytes.")
    return body.removeprefix(b"\xef\xbb\xbf")


def _faults(error: ValueError) -> list[dict[str, Any]]:
    if not isinstance(error, ValidationError):
        return [{"loc": ["body"], "msg": f"Invalid JSON: {error}", "type": "json_invalid"}]
    faults = error.errors()[:MAX_REPORTED_ERRORS]
    return [{"loc": ["body", *fault["loc"]], "msg": fault["msg"], "type": fault["type"]} for fault in faults]


def _loaded(service: Service) -> "Model":
    if service.model is None:
        raise HTTPException(503, f"The built-in model is not ready. {service.status.detail}", {"Retry-After": "2"})
    return service.model


async def _answer(model: "Model", asked: BaseModel, request: Request) -> object:
    """Does what is asked, and stops working on it as soon as the caller hangs up."""
    # Imported with the model, whose libraries it needs.
    from decisions.builtin.answers import reply_to

    work = asyncio.ensure_future(reply_to(model, asked))
    # After the body, all that can arrive is the news that the caller has gone.
    hung_up = asyncio.ensure_future(request.receive())
    hung_up.add_done_callback(lambda _: work.cancel())
    try:
        return await work
    except asyncio.CancelledError:
        # A caller who is still there was cut off by a shutdown, and takes a 503 as a reason to wait and ask anew.
        raise HTTPException(503, "The built-in model was stopped.") from None
    finally:
        hung_up.cancel()

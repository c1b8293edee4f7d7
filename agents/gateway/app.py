"""
The gateway's ASGI application, which stands in front of Django's.

Its routes take a token and answer JSON. They need none of the pages' middleware, each of which would cost every
call two trips to a thread.
"""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from io import BytesIO

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.middleware.security import SecurityMiddleware
from django.views.defaults import bad_request, server_error
from starlette.types import Receive, Scope, Send

from agents.gateway.callers import caller_of
from agents.gateway.sharing import MOST_CALLS, RETRY_AFTER_SECONDS, Shares, TooManyCalls
from agents.gateway.views import ask_decision, openai_decisions, served_models, system_one, with_message

PATH = re.compile(r"/api/agents/(?P<slug>[^/]+)/(?:v1/systemone|v1/decisions|v1/models|decisions/(?P<name>[^/]+)/ask)")
# By the last part of the path.
VIEWS: dict[str, tuple[str, Callable[..., Awaitable[HttpResponse]]]] = {
    "systemone": ("POST", system_one),
    "decisions": ("POST", openai_decisions),
    "models": ("GET", served_models),
    "ask": ("POST", ask_decision),
}

logger = logging.getLogger(__name__)


class Gateway:
    """
    Answers the gateway's routes, and passes every other request to `site`.

    `on_exception` turns a view's exception into the API's usual error response, and raises one that it does not know.
    """

    def __init__(
        self, site: Callable[..., Awaitable[None]], *, on_exception: Callable[[HttpRequest, Exception], HttpResponse]
    ) -> None:
        self.site = site
        self.on_exception = on_exception
        self.shares = Shares()
        # Only its two hooks are used. They never block, so they can run on the event loop.
        self.security = SecurityMiddleware(server_error)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (path := PATH.fullmatch(scope["path"])):
            await self.site(scope, receive, send)
        elif body := await _read_body(receive):
            async with asyncio.TaskGroup() as tasks:
                answering = tasks.create_task(self._answer(ASGIRequest(scope, body), path, send))
                # After the body, all that can arrive is the news that the client has left.
                leaving = asyncio.ensure_future(receive())
                leaving.add_done_callback(lambda _: answering.cancel())
                answering.add_done_callback(lambda _: leaving.cancel())

    async def _answer(self, request: HttpRequest, path: re.Match[str], send: Send) -> None:
        failure = None
        try:
            request.get_host()
            response = self.security.process_request(request) or await self._call_view(request, path)
        except DisallowedHost as error:
            logger.error("%s", error)
            response = bad_request(request, error)
        except Exception as error:
            response, failure = server_error(request), error
        if response.status_code >= 500:
            logger.error("%s: %r", response.reason_phrase, request.path, exc_info=failure)
        self.security.process_response(request, response)
        response["Content-Length"] = len(response.content)
        headers = [(name.encode("ascii"), value.encode("latin-1")) for name, value in response.items()]
        await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": response.content})

    async def _call_view(self, request: HttpRequest, path: re.Match[str]) -> HttpResponse:
        method, view = VIEWS[path[0].rpartition("/")[2]]
        if request.method != method:
            return HttpResponseNotAllowed([method], content=b"Method not allowed")
        try:
            caller = await caller_of(request, path["slug"])
            async with self.shares.turn(caller.asker.agent_id):
                response = await view(request, caller, *filter(None, [path["name"]]))
        except TooManyCalls:
            detail = f"The agent has {MOST_CALLS} calls under way, which is the most at once. Nothing was sent."
            response = JsonResponse({"detail": detail}, status=429, headers={"Retry-After": str(RETRY_AFTER_SECONDS)})
        except Exception as error:
            response = self.on_exception(request, error)
        return with_message(response) if view is openai_decisions and response.status_code >= 400 else response


async def _read_body(receive: Receive) -> BytesIO | None:
    """Returns the body, or None if the client leaves first. Of one past the limit, it keeps enough to show that."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        if len(body) <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            body += message.get("body", b"")
        if not message.get("more_body"):
            return BytesIO(body)
    return None

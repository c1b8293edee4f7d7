"""
Makes every POST take effect once, however often a double click, a reload or a lost reply repeats it.

A request is known by its sender and a key. A program sends the key as `Idempotency-Key`, and so do our pages when
htmx posts. A plain form needs nothing added: its CSRF field differs each time that its page is drawn.
"""

import hashlib
import json
import re
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction, sync_to_async
from django.contrib import messages
from django.core.exceptions import RequestDataTooBig
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.template.response import SimpleTemplateResponse
from django.utils.deprecation import MiddlewareMixin

from agents.access import bearer_secret, is_administrator
from agents.models import Membership, Token
from agents.models.submissions import KEPT_FOR
from agents.web.submissions import HEADER, REPLAYED, Identity, SentBefore, at_most_once

# Carries a redirect's messages into the stored reply. It is taken off before a reply is sent.
MESSAGES = "Meshsite-Messages"
CSRF_FIELD = re.compile(rb'(?<=name="csrfmiddlewaretoken" value=")\w+')


class OnceOnly(MiddlewareMixin):
    """Put it last, so that a request has passed the checks of sign-in and CSRF before it counts."""

    async def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponseBase | None:
        if request.method != "POST" or not (identity := await _identify(request)):
            return None
        # The view is called from here because Django skips the way back through the middleware if the client leaves.
        try:
            response = await at_most_once(identity, lambda: _call_view(request, view, args, kwargs))
        except SentBefore as reason:
            if _is_api(request):
                return JsonResponse({"detail": str(reason)}, status=409)
            return await sync_to_async(render)(request, "sent_before.html", {"explanation": reason}, status=409)
        if isinstance(response, HttpResponse) and REPLAYED in response and not _is_api(request):
            _renew(request, response)
        del response[MESSAGES]
        return response


@sync_to_async
def _call_view(request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponseBase:
    try:
        call = async_to_sync(view) if iscoroutinefunction(view) else view
        response: HttpResponseBase = call(request, *args, **kwargs)
        if isinstance(response, SimpleTemplateResponse):
            response.render()
        if "Location" in response or "HX-Redirect" in response:
            response[MESSAGES] = json.dumps(_waiting_messages(request))
        return response
    finally:
        connection.close()  # Storing the reply takes another from the same pool.


def _renew(request: HttpRequest, stored: HttpResponse) -> None:
    """Gives a stored page's forms a new key, so that they start new actions, and a stored redirect its messages."""
    stored.content = CSRF_FIELD.sub(get_token(request).encode(), stored.content)
    waiting = _waiting_messages(request)
    for message in json.loads(stored.get(MESSAGES, "[]")):
        if message not in waiting:
            messages.add_message(request, *message)


def _waiting_messages(request: HttpRequest) -> list[list[Any]]:
    """Returns the level and text of each message for the next page, and leaves them waiting."""
    storage: Any = messages.get_messages(request)
    waiting = [[message.level, str(message)] for message in storage]
    storage.used = False
    return waiting


@sync_to_async
def _identify(request: HttpRequest) -> Identity | None:
    """Returns None for a request that has no key, or that its view is about to refuse."""
    key = request.headers.get(HEADER)
    try:
        if _is_api(request):
            if key and (token := Token.find(bearer_secret(request))):
                sender, roles = f"token {token.pk}", _roles(token.user)
                return Identity.of(sender=sender, key=key, contents=_contents(request), access=roles)
        elif request.user.is_authenticated and (key := key or request.POST.get("csrfmiddlewaretoken")):
            # On a page, the same form with other contents is another action. A program that does that has erred.
            sender, contents = f"user {request.user.pk}", _contents(request)
            return Identity.of(sender=sender, key=[key, contents], contents=contents, access=_roles(request.user))
    except RequestDataTooBig:
        pass
    finally:
        connection.close()  # A repeat may have to wait.
    return None


def _roles(user: Any) -> list[object]:
    if is_administrator(user):
        return ["administrator"]
    return list(Membership.objects.filter(user=user).order_by("agent").values_list("agent", "role"))


def _contents(request: HttpRequest) -> list[object]:
    if request.content_type not in ("multipart/form-data", "application/x-www-form-urlencoded"):
        return [request.get_full_path(), request.body.hex()]
    # By field, since a browser picks a new multipart boundary each time.
    contents: list[object] = [request.get_full_path(), list(request.POST.lists())]
    for file in (file for _, files in request.FILES.lists() for file in files):
        contents += [file.name, *(hashlib.sha256(chunk).hexdigest() for chunk in file.chunks())]
        file.seek(0)
    return contents


def _is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")


def describe_in(document: dict[str, Any]) -> None:
    """Adds the header to each POST of an OpenAPI document."""
    description = f"Optional. For {KEPT_FOR.days} days, a repeat with this key gets the first reply and has no effect."
    for operation in (methods["post"] for methods in document["paths"].values() if "post" in methods):
        header = {"in": "header", "name": HEADER, "schema": {"type": "string"}, "description": description}
        operation["parameters"] = [*operation.get("parameters", []), header]

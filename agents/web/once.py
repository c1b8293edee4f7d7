"""
Makes every POST take effect once, however often a double click, a reload or a lost reply repeats it.

A request is known by its sender and a key. A program sends the key as `Idempotency-Key`, and so do our pages when
htmx posts. A plain form needs nothing added: its CSRF field differs each time that its page is drawn. The first
request is handled and its reply stored, and a repeat gets that reply.

A reply can hold a new token or someone's words. It is therefore encrypted under the request itself, which is not
stored, so only a repeat can open it.
"""

import base64
import hashlib
import json
import time
from dataclasses import dataclass
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction
from cryptography.fernet import Fernet
from django.core.exceptions import RequestDataTooBig
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.template.response import SimpleTemplateResponse
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from agents.models import Submission, Token
from agents.models.submissions import KEPT_FOR

HEADER = "Idempotency-Key"
# How long a repeat waits for the first request's reply.
WAIT_SECONDS = 60
POLL_SECONDS = 0.1
UNFINISHED = "This was sent before, and has had no reply yet. Check whether it took effect before you send it anew."
REUSED = {"type": "value_error", "loc": ["header", HEADER], "msg": "This key was used for a different request."}


@dataclass(frozen=True)
class Identity:
    """What identifies one request. `secret` encrypts its reply, and is never stored."""

    key: str
    contents: str
    secret: bytes


class OnceOnly(MiddlewareMixin):
    """Put it last, so that a request has passed the checks of sign-in and CSRF before it counts."""

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponseBase | None:
        if not (identity := _identify(request)):
            return None
        if reply := _earlier_reply(request, identity):
            return reply
        # The view is called from here because a second click drops the first connection, and Django then skips the
        # way back through the middleware. This thread runs to its end, so the reply is still stored.
        submission = Submission.objects.filter(key=identity.key)
        try:
            response: HttpResponseBase = (async_to_sync(view) if iscoroutinefunction(view) else view)(
                request, *args, **kwargs
            )
            if isinstance(response, SimpleTemplateResponse):
                response.render()
        except BaseException:
            submission.delete()
            raise
        if isinstance(response, HttpResponse) and response.status_code < 400:
            submission.update(reply=_encrypt(response, identity))
        else:
            submission.delete()  # It was refused or it failed, so it may be tried again.
        return response


def _earlier_reply(request: HttpRequest, identity: Identity) -> HttpResponse | None:
    """Returns the reply for a repeat, waiting for it if need be. For a first request, claims its key."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        earlier, first = Submission.objects.get_or_create(key=identity.key, defaults={"contents": identity.contents})
        if first:
            return None
        if earlier.contents != identity.contents:
            return JsonResponse({"detail": [REUSED]}, status=422)
        if earlier.reply is not None:
            return _decrypt(bytes(earlier.reply), identity)
        if time.monotonic() < deadline:
            connection.close()
            time.sleep(POLL_SECONDS)
        elif _is_api(request):
            return JsonResponse({"detail": UNFINISHED}, status=409)
        else:
            return render(request, "sent_before.html", {"explanation": UNFINISHED}, status=409)


def _identify(request: HttpRequest) -> Identity | None:
    """Returns None for a request that has no key, or that its view is about to refuse."""
    if request.method != "POST":
        return None
    key = request.headers.get(HEADER)
    if _is_api(request):
        token = Token.find(request.headers.get("Authorization", "").partition(" ")[2]) if key else None
        sender = token and f"token {token.pk}"
    else:
        sender = f"user {request.user.pk}" if request.user.is_authenticated else None
        key = sender and (key or request.POST.get("csrfmiddlewaretoken"))
    if not (sender and key):
        return None
    try:
        contents = _contents(request)
    except RequestDataTooBig:
        return None
    # On a page, the same form with other contents is another action. A program that does that has made a mistake.
    name = [sender, key] if _is_api(request) else [sender, key, contents]
    whole = [sender, key, contents]
    return Identity(_digest("key", name).hex(), _digest("contents", whole).hex(), _digest("secret", whole))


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


def _digest(use: str, parts: object) -> bytes:
    return salted_hmac(f"meshsite.once.{use}", json.dumps(parts), algorithm="sha256").digest()


def _encrypt(response: HttpResponse, identity: Identity) -> bytes:
    head = json.dumps([response.status_code, dict(response.items())]).encode()
    return Fernet(base64.urlsafe_b64encode(identity.secret)).encrypt(head + b"\n" + response.content)


def _decrypt(reply: bytes, identity: Identity) -> HttpResponse:
    head, _, content = Fernet(base64.urlsafe_b64encode(identity.secret)).decrypt(reply).partition(b"\n")
    status, headers = json.loads(head)
    return HttpResponse(content, status=status, headers=headers | {"Idempotent-Replayed": "true"})


def describe_in(document: dict[str, Any]) -> None:
    """Adds the header to each POST of an OpenAPI document."""
    description = f"Optional. For {KEPT_FOR.days} days, a repeat with this key gets the first reply and has no effect."
    for operation in (methods["post"] for methods in document["paths"].values() if "post" in methods):
        header = {"in": "header", "name": HEADER, "schema": {"type": "string"}, "description": description}
        operation["parameters"] = [*operation.get("parameters", []), header]

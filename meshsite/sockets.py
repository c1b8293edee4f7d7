"""Routes WebSocket connections to the live pages."""

from typing import Any

from channels.routing import URLRouter
from channels.security.websocket import WebsocketDenier
from channels.sessions import SessionMiddlewareStack
from django.conf import settings
from django.http.request import split_domain_port, validate_host
from django.urls import re_path

from agents.conversations import urls as conversations
from agents.runs import urls as runs

_deny = WebsocketDenier.as_asgi()
_routes = SessionMiddlewareStack(
    URLRouter([*runs.socket_urlpatterns, *conversations.socket_urlpatterns, re_path("", _deny)])
)


async def sockets(scope: dict[str, Any], receive: Any, send: Any) -> None:
    """Refuses a socket unless one of our own pages opened it, since a browser sends cookies with any page's."""
    headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
    allowed = _is_our_page(origin=headers.get(b"origin", ""), host=headers.get(b"host", ""))
    await (_routes if allowed else _deny)(scope, receive, send)


def _is_our_page(*, origin: str, host: str) -> bool:
    """Checks the origin and its port. Channels' validator ignores the port, and admits all if any host is allowed."""
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    return validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS) and origin.partition("://")[2] == host

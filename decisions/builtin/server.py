"""Listens on a socket, and serves the built-in model's application on it."""

import errno
import ipaddress
import socket
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette

from decisions.builtin.errors import CannotListen

# Longer than any client keeps an idle connection, so that none is closed just as it is being used again.
KEEP_ALIVE_SECONDS = 120


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host.strip("[]"), port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise CannotListen(f"Port {port} on {host} is in use. Choose another with --port.") from error
        raise CannotListen(f"Cannot listen on {host}, port {port}: {error}.") from error


def url_of(host: str, port: int) -> str:
    """Returns the URL of a listening socket. One that listens on every address goes by the machine's name."""
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(application: Starlette, listener: socket.socket, each_second: Callable[[], None] = lambda: None) -> None:
    """
    Answers until SIGINT or SIGTERM, which end the calls under way at once. The event loop calls `each_second`.

    The server is uvicorn because it hands a body over as it arrives, so an oversized one can be refused unread.
    """
    # asyncio sets this only on sockets that it made itself. Without it, each reply's body waits about 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    async def notify() -> None:
        each_second()

    config = uvicorn.Config(
        application,
        log_config=None,
        log_level="critical",
        lifespan="off",
        ws="none",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=0,
        callback_notify=notify,
        timeout_notify=0,
    )
    uvicorn.Server(config).run([listener])

"""The host and port that the site listens on."""

import errno
import socket
from argparse import ArgumentParser
from dataclasses import dataclass

from django.conf import settings

from meshsite.home import InstallationError, home, is_locked

LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}
USUAL_URL = "http://127.0.0.1:8000"
# In the home. `serve` holds it locked, and writes its address in it.
SERVE_LOCK = "serve.lock"


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @staticmethod
    def add_arguments(parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on (default: %(default)s).")
        parser.add_argument("--port", default=8000, type=int, help="0 picks a free one (default: %(default)s).")

    @classmethod
    def available(cls, host: str, port: int) -> "Address":
        """Returns the address after checking that it is free. Raises InstallationError with the reason if not."""
        host = host.strip("[] ")
        if not host or not 0 <= port <= 65535:
            raise InstallationError("--host needs a name or an address, and --port a number from 0 to 65535.")
        try:
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
                trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                trial.bind((host, port))
                return cls(host, trial.getsockname()[1])
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise InstallationError(
                    f"Port {port} is already in use on {host}. Choose another with --port."
                ) from error
            raise InstallationError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error

    @property
    def local_host(self) -> str:
        """The host by which this machine reaches the site."""
        return LOOPBACK_OF_WILDCARD.get(self.host, self.host)

    @property
    def url(self) -> str:
        host = f"[{self.local_host}]" if ":" in self.host else self.local_host
        return f"http://{host}:{self.port}"


def served_url() -> str:
    """Returns the address that people type: the public one, or that of this home's `serve`. It is blank if neither."""
    lock = home() / SERVE_LOCK
    return str(settings.PUBLIC_URL) or (lock.read_text() if lock.exists() and is_locked(lock) else "")

import fcntl
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import connections

from agents.invitations import first_administrator_path
from meshsite.home import InstallationError, create_home, home, locked
from meshsite.postgres.database import database_ready, private_cluster
from meshsite.processes.address import SERVE_LOCK, Address
from meshsite.processes.supervisor import say, supervising, wait_for_orphans


class Command(BaseCommand):
    help = "Run everything: the database, the site, the worker and the built-in model."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        Address.add_arguments(parser)

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        with suppress(KeyboardInterrupt), _only_server(host, port) as address, database_ready():
            commands = [
                ["web", "--host", address.host, "--port", str(address.port), "--verbosity", "0"],
                ["worker"],
                ["modelserver", "--port", "0"],
            ]
            environment = {"MESHSITE_BIND_HOST": address.host}
            with supervising(commands, environment=environment, cluster=private_cluster()) as supervisor:
                supervisor.keep_running()
                invitation = first_administrator_path() if settings.PASSWORDS else None
                connections.close_all()
                while not _answers(address):
                    supervisor.keep_running()
                _welcome(settings.PUBLIC_URL or address.url, invitation)
                while True:
                    supervisor.keep_running()


@contextmanager
def _only_server(host: str, port: int) -> Iterator[Address]:
    """Yields a free address, and keeps any other `serve` out of this home meanwhile."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(lock := create_home() / SERVE_LOCK, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            Address.available(host, port)
            raise InstallationError(
                f"Meshsite is already serving {home()}. Stop it first, or set MESHSITE_HOME to another folder."
            ) from None
        wait_for_orphans()
        address = Address.available(host, port)
        lock.write_text(address.url)
        yield address


def _answers(address: Address) -> bool:
    try:
        with closing(HTTPConnection(address.local_host, address.port, timeout=5)) as connection:
            connection.request("GET", "/healthz")
            connection.getresponse().read()
    except (OSError, HTTPException):
        return False
    return True


def _welcome(url: str, invitation: str | None) -> None:
    lines = [f"Meshsite is running at {url}", f"Logs are in {home() / 'logs'}. Stop with Ctrl-C."]
    if invitation:
        lines += ["", "Create the first administrator with this link, which works once:", f"  {url}{invitation}"]
    say("\n".join([*lines, ""]))

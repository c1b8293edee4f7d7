from argparse import ArgumentTypeError
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from decisions.builtin.app import application
from decisions.builtin.errors import CannotListen, ModelUnavailable
from decisions.builtin.prepare import prepare
from decisions.builtin.progress import ProgressDisplay
from decisions.builtin.server import listen, serve, url_of
from decisions.modelserver import OFF, TURNED_OFF, AnnouncedModel
from decisions.secrets import builtin_key
from meshsite.processes import heartbeat


class Command(BaseCommand):
    help = "Serve the built-in decision model, or only fetch it."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="Beyond loopback, callers need the installation's key.")
        parser.add_argument("--port", type=int, default=8008, help="0 takes any free port.")
        parser.add_argument("--advertise", type=root_url, metavar="URL", help="Where other machines reach this server.")
        parser.add_argument("--prepare", action="store_true", help="Download and convert the model, then exit.")

    def handle(self, *args: Any, **options: Any) -> None:
        terminal = ProgressDisplay()
        try:
            if options["prepare"]:
                self.prepare(terminal)
            else:
                self.serve(terminal, options)
        except (ModelUnavailable, CannotListen) as error:
            raise CommandError(error) from error
        finally:
            terminal.clear()

    def prepare(self, terminal: ProgressDisplay) -> None:
        if settings.BUILTIN_MODEL == OFF:
            raise CommandError(TURNED_OFF.detail)
        try:
            store = prepare(settings.BUILTIN_MODEL, terminal.show)
        except KeyboardInterrupt:
            raise CommandError("Interrupted. The next start continues from here.", returncode=130) from None
        terminal.clear()
        self.stdout.write(f"{store.name} is prepared in {store.reader}")

    def serve(self, terminal: ProgressDisplay, options: dict[str, Any]) -> None:
        with listen(options["host"], options["port"]) as listener, suppress(KeyboardInterrupt):
            host, port = listener.getsockname()[:2]
            key = None if ip_address(host).is_loopback and not options["advertise"] else builtin_key()
            url = options["advertise"] or url_of(host, port)
            with AnnouncedModel(settings.BUILTIN_MODEL, url, terminal) as service:
                serve(application(service, key), listener, heartbeat.beat)


def root_url(text: str) -> str:
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ArgumentTypeError("give a URL such as http://models.example.org:8008")
    return text.rstrip("/")

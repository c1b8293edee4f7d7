from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.utils.module_loading import import_string

from meshsite.processes.address import Address
from meshsite.processes.loading import loading_code


class Command(BaseCommand):
    help = "Serve the pages, the API and the live sockets from this one process."

    def add_arguments(self, parser: ArgumentParser) -> None:
        Address.add_arguments(parser)

    def handle(self, *, host: str, port: int, verbosity: int, **options: Any) -> None:
        address = Address.available(host, port)
        with loading_code():
            from meshsite.processes.webserver import serve_site

            site = import_string(settings.ASGI_APPLICATION)
            import_module(settings.ROOT_URLCONF)
        if verbosity:
            self.stdout.write(f"Listening at {address.url}")
            self.stdout.flush()
        serve_site(site, address)

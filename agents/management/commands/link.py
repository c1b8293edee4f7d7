from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError

from agents.configuration.people import new_link
from agents.invitations import first_administrator_path


class Command(BaseCommand):
    help = (
        "Prints a one-time link that sets a new password, for an administrator or anyone else who is locked out. "
        "If they may have no password, it only signs them in."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", help="Needed only when there are several administrators.")
        parser.add_argument(
            "--url",
            default=settings.PUBLIC_URL or "http://127.0.0.1:8000",
            help="Where the site is served (default: %(default)s).",
        )

    def handle(self, *args: Any, username: str | None, url: str, **options: Any) -> None:
        path = None if username else first_administrator_path()
        self.stdout.write(url.strip().rstrip("/") + (path or new_link(_person(username), by=None)))


def _person(username: str | None) -> User:
    active = User.objects.filter(is_active=True).order_by("username")
    administrators = active.filter(is_superuser=True)
    matches = active.filter(username=username) if username else administrators
    if len(matches) == 1:
        return matches[0]
    problem = f"There is no active user named {username!r}." if username else "Say whose link to make."
    names = ", ".join(user.username for user in administrators) or "none"
    raise CommandError(f"{problem} Administrators: {names}.")

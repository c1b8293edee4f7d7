from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError

from agents.access import is_administrator
from agents.models import Event, Token
from agents.models.credentials import MOST_TOKEN_DAYS
from agents.models.identities import tokens_lapse_at


class Command(BaseCommand):
    help = "Prints a new API token for a user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--name", default="Command line", help="What the token is for.")
        parser.add_argument("--metrics", action="store_true", help="Limit it to reading /metrics.")
        parser.add_argument("--days", type=int, help="Makes it expire after this many days (default: never).")

    def handle(self, *args: Any, username: str, name: str, metrics: bool, days: int | None, **options: Any) -> None:
        if days is not None and not 1 <= days <= MOST_TOKEN_DAYS:
            raise CommandError(f"--days takes a whole number from 1 to {MOST_TOKEN_DAYS}.")
        user = User.objects.filter(username=username, is_active=True).first()
        if user is None:
            raise CommandError(f"There is no active user named {username!r}.")
        if metrics and not is_administrator(user):
            raise CommandError("Only an administrator can read the metrics.")
        secret = Token.issue(user, name=name[:100], metrics_only=metrics, days=days)
        Event.log(None, "created a token", f"For {username}.")
        self.stdout.write(secret)
        if lapses_at := tokens_lapse_at(user):
            self.stderr.write(
                f"Unless {username} signs in again, it does not work after {lapses_at:%Y-%m-%d %H:%M} UTC."
            )

"""
Puts sign-ins, failed sign-ins and sign-outs on the event log.

It listens to Django's signals rather than to our views, so that a new way of signing in is logged too.
"""

from datetime import timedelta
from typing import Any

import axes.signals  # noqa: F401  Its receivers must run first, since they decide on a lockout.
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.db.models.lookups import Exact
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils import timezone

from agents.models.events import AGENT_OR_NONE, FAILED_TO_SIGN_IN, NO_AGENT, SIGNED_IN, SIGNED_OUT, VISITOR, Event
from agents.models.identities import may_use_password

# By the name of the route that signs a person in.
WAYS = {"sign-in": "With a password", "welcome": "With a one-time link", "sign-on-callback": "With sign-on"}
# Anyone can fail to sign in, and events are kept for good, so only this many are logged for each account.
FAILURES_AN_HOUR = 10


@receiver(user_logged_in)
def log_sign_in(request: HttpRequest, user: User, **signal: Any) -> None:
    route = request.resolver_match.view_name if request.resolver_match else ""
    Event.log(user, SIGNED_IN, WAYS.get(route, route))


@receiver(user_logged_out)
def log_sign_out(user: User | None, **signal: Any) -> None:
    if user:
        Event.log(user, SIGNED_OUT)


@receiver(user_login_failed)
def log_failure(credentials: dict[str, Any], request: HttpRequest | None = None, **signal: Any) -> None:
    """Names the account if there is one. Any other name is left out: it may be a password, or anybody's text."""
    account = User.objects.filter(username=credentials.get("username")).first()
    log_failed_sign_in(account, _why_it_failed(account, locked_out=getattr(request, "axes_locked_out", False)))


def log_failed_sign_in(account: User | None, detail: str) -> None:
    earlier = Event.objects.filter(
        Exact(AGENT_OR_NONE, NO_AGENT),
        username=account.username if account else VISITOR,
        action=FAILED_TO_SIGN_IN,
        created_at__gt=timezone.now() - timedelta(hours=1),
    ).count()
    if earlier >= FAILURES_AN_HOUR:
        return
    if earlier + 1 == FAILURES_AN_HOUR:
        detail += f" That makes {FAILURES_AN_HOUR} within an hour, and no more than that are logged."
    Event.log(account or AnonymousUser(), FAILED_TO_SIGN_IN, detail)


def _why_it_failed(account: User | None, *, locked_out: bool) -> str:
    if account is None:
        return "No account has the name that was typed."
    if not account.is_active:
        return "The account is deactivated."
    if not may_use_password(account):
        return "The account may not use a password."
    return "Locked out at one address, after too many failures." if locked_out else "The password was wrong."

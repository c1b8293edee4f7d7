"""One-time links that set a password."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from agents.models import Invitation
from agents.models.credentials import digest_of, new_secret

VALID_FOR = timedelta(days=7)


def has_administrator() -> bool:
    return User.objects.filter(is_superuser=True, is_active=True).exists()


def first_administrator_path() -> str | None:
    return None if has_administrator() else invitation_path(None, from_server=True)


@transaction.atomic
def invitation_path(user: User | None, *, from_server: bool = False) -> str:
    """Makes a link that replaces any earlier one, and returns its path. With no user, it creates an administrator."""
    secret = new_secret()
    Invitation.objects.filter(user=user).delete()
    expires_at = timezone.now() + VALID_FOR
    Invitation.objects.create(user=user, digest=digest_of(secret), expires_at=expires_at, from_server=from_server)
    return reverse("welcome", args=[secret])


def open_invitations(secret: str) -> QuerySet[Invitation]:
    """Finds the invitation with this secret, if it can still be used."""
    invitations = Invitation.objects.filter(digest=digest_of(secret), expires_at__gt=timezone.now())
    invitations = invitations.exclude(user__is_active=False)
    return invitations.exclude(user=None) if has_administrator() else invitations

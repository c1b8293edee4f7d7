"""Accounts that belong to an identity provider, and what follows from that for passwords, roles and tokens."""

from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models


class Identity(models.Model):
    """Ties an account to one person at one identity provider. Names and addresses play no part: they can be chosen."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="identity")
    issuer = models.CharField()
    subject = models.CharField(help_text="The provider's own id for the person.")

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(name="one_account_for_an_identity", fields=["issuer", "subject"])]

    def __str__(self) -> str:
        return f"Identity of {self.user}"


def signs_on(person: User) -> bool:
    """Says whether the person signs in through the provider that is set now."""
    return bool(settings.SIGN_ON and hasattr(person, "identity") and person.identity.issuer == settings.SIGN_ON.issuer)


def may_use_password(person: User | None) -> bool:
    """Says whether a password may let the person in, or with None a new account. It would outlast their leaving."""
    return settings.PASSWORDS and not (person and signs_on(person))


def can_sign_in(person: User) -> bool:
    """Says whether the person has a way in that needs no one-time link."""
    return signs_on(person) or (may_use_password(person) and person.has_usable_password())


def roles_come_from_groups(person: User) -> bool:
    return bool(settings.SIGN_ON and settings.SIGN_ON.rules) and signs_on(person)


def tokens_lapse_at(person: User) -> datetime | None:
    """
    Returns when the person's tokens stop working unless they sign in again, or None for a local account.
    It holds also if sign-on is turned off, which must not revive the tokens of those who have left.
    """
    if not hasattr(person, "identity"):
        return None
    return (person.last_login or person.date_joined) + timedelta(days=settings.LAPSE_DAYS)

"""Secrets that let someone in. Each is shown once, and only its hash is stored."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.template.defaultfilters import pluralize
from django.utils import timezone

from agents.models.agent import Agent
from agents.models.identities import tokens_lapse_at
from decisions.database import in_db_thread

TOKEN_PREFIX = "msh_"
MOST_TOKEN_DAYS = 3650
NEVER = datetime.max.replace(tzinfo=UTC)


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest_of(secret: str) -> str:
    """Returns the hash under which a secret is stored. A fast one is enough: these secrets are random."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Token(models.Model):
    """A user's key to the API. It is revoked, not deleted, so that the ledger can still say whose it was."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(unique=True, editable=False)
    ask_only = models.ForeignKey(
        Agent, null=True, blank=True, on_delete=models.CASCADE, help_text="Limits the token to asking on this agent."
    )
    metrics_only = models.BooleanField(default=False, db_default=False, help_text="Limits it to reading /metrics.")
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def issue(
        cls,
        user: User,
        *,
        name: str,
        ask_only: Agent | None = None,
        metrics_only: bool = False,
        days: int | None = None,
    ) -> str:
        """Makes a token and returns its secret, which cannot be read again. With `days`, it expires after so many."""
        secret = TOKEN_PREFIX + new_secret()
        expires_at = None if days is None else timezone.now() + timedelta(days=days)
        cls.objects.create(
            user=user,
            name=name,
            digest=digest_of(secret),
            ask_only=ask_only,
            metrics_only=metrics_only,
            expires_at=expires_at,
        )
        return secret

    @classmethod
    def find(cls, secret: str, *, for_metrics: bool = False) -> "Token | None":
        """
        Returns the token with this secret, unless it is revoked, expired or lapsed, or its user is deactivated. One
        that is limited to metrics is found only `for_metrics`, so that no other route can admit it by oversight.
        """
        token = cls._unrevoked(secret)
        if token is None or (token.metrics_only and not for_metrics):
            return None
        return token if timezone.now() < token.works_until else None

    @classmethod
    async def afind(cls, secret: str) -> "Token | None":
        return await in_db_thread(cls.find)(secret)

    @classmethod
    def why_refused(cls, secret: str) -> str:
        """Returns what to tell the holder of a secret for which `find` gave nothing."""
        token = cls._unrevoked(secret)
        if token and token.expired:
            return f"This token expired on {token.expires_at:%Y-%m-%d at %H:%M} UTC. Make a new one."
        if token and token.lapsed:
            return (
                f"This token has lapsed, because its owner has not signed in for {settings.LAPSE_DAYS} "
                f"day{pluralize(settings.LAPSE_DAYS)}. It works again once they do."
            )
        return "Unauthorized"

    @classmethod
    def _unrevoked(cls, secret: str) -> "Token | None":
        valid = cls.objects.filter(revoked_at=None, user__is_active=True)
        return valid.filter(digest=digest_of(secret)).select_related("user__identity").first()

    @property
    def works_until(self) -> datetime:
        """When it expires or lapses, whichever comes first."""
        return min(self.expires_at or NEVER, tokens_lapse_at(self.user) or NEVER)

    @property
    def expired(self) -> bool:
        return (self.expires_at or NEVER) <= timezone.now()

    @property
    def lapsed(self) -> bool:
        """Whether it waits for its owner to sign in again."""
        return (tokens_lapse_at(self.user) or NEVER) <= timezone.now()


class Invitation(models.Model):
    """A one-time link that sets a user's password. With no user, it creates the first administrator."""

    digest = models.CharField(unique=True, editable=False)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.CASCADE, related_name="invitations"
    )
    expires_at = models.DateTimeField()
    from_server = models.BooleanField(
        db_default=False, help_text="A command made it, so it also signs in someone who may have no password."
    )

    def __str__(self) -> str:
        return f"Invitation for {self.user or 'the first administrator'}"

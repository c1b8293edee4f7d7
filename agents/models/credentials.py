"""Secrets that let someone in. Each is shown once, and only its hash is stored."""

import hashlib
import secrets

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models

from agents.models.agent import Agent
from decisions.database import in_db_thread

TOKEN_PREFIX = "msh_"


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

    def __str__(self) -> str:
        return self.name

    @classmethod
    def issue(cls, user: User, *, name: str, ask_only: Agent | None = None, metrics_only: bool = False) -> str:
        """Makes a token and returns its secret, which cannot be read again."""
        secret = TOKEN_PREFIX + new_secret()
        cls.objects.create(user=user, name=name, digest=digest_of(secret), ask_only=ask_only, metrics_only=metrics_only)
        return secret

    @classmethod
    def find(cls, secret: str, *, for_metrics: bool = False) -> "Token | None":
        """
        Returns the token with this secret, unless it is revoked or its user is deactivated. One that is limited to
        metrics is found only `for_metrics`, so that no other route can admit it by oversight.
        """
        valid = cls.objects.filter(revoked_at=None, user__is_active=True, metrics_only__in=[False, for_metrics])
        return valid.filter(digest=digest_of(secret)).select_related("user").first()

    @classmethod
    async def afind(cls, secret: str) -> "Token | None":
        return await in_db_thread(cls.find)(secret)


class Invitation(models.Model):
    """A one-time link that sets a user's password. With no user, it creates the first administrator."""

    digest = models.CharField(unique=True, editable=False)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.CASCADE, related_name="invitations"
    )
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation for {self.user or 'the first administrator'}"

from datetime import timedelta

from django.db import models
from django.db.models.functions import Now

HEARTBEAT_TIMEOUT = timedelta(seconds=15)


class BuiltinServerQuerySet(models.QuerySet["BuiltinServer"]):
    def current(self) -> "BuiltinServer | None":
        """Returns the live server that is nearest to being ready, or None."""
        usefulness = BuiltinServer.State.values
        alive = self.filter(seen_at__gt=Now() - HEARTBEAT_TIMEOUT).order_by("-seen_at")
        return min(alive, key=lambda server: usefulness.index(server.state), default=None)


class BuiltinServer(models.Model):
    """A process that serves the built-in model. It keeps its row up to date, so that every machine can find it."""

    class State(models.TextChoices):
        READY = "ready"
        LOADING = "loading"
        FAILED = "failed"
        OFF = "off"

    url = models.CharField(unique=True)
    state = models.CharField(choices=State)
    model = models.CharField(blank=True)
    # Fingerprints of the two models' weights, once they are loaded. A lesson holds only for those it was taught on.
    reader = models.CharField(blank=True, db_default="")
    screen = models.CharField(blank=True, db_default="")
    detail = models.TextField(blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    seen_at = models.DateTimeField()

    objects = BuiltinServerQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.url} ({self.state})"


class StoredLesson(models.Model):
    """A lesson's bytes under their SHA-256, where the model server on any machine can load them."""

    digest = models.CharField(primary_key=True)
    content = models.BinaryField()
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"Lesson {self.digest[:8]}"

    @classmethod
    def content_of(cls, digest: str) -> bytes | None:
        content = cls.objects.filter(digest=digest).values_list("content", flat=True).first()
        return None if content is None else bytes(content)

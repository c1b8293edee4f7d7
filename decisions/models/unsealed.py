"""The queue of rows that wait to be sealed. `agents.sealing` empties it."""

from datetime import UTC, datetime

from django.conf import settings
from django.db import models
from django.utils.crypto import constant_time_compare, salted_hmac

PRUNING, ERASURE = "pruning", "erasure"


class Lane(models.IntegerChoices):
    """The part of the queue that a row is in. No seal mixes lanes."""

    NEW = 0
    BACKLOG = 1  # It was there before sealing began.
    REFUSED = 2  # A removal without a valid proof, which is never sealed.


class Unsealed(models.Model):
    """A closed row that waits for its seal. Triggers add calls, verdicts, labels and events as they commit."""

    pk = models.CompositePrimaryKey("lane", "kind", "row_id")
    lane = models.SmallIntegerField(choices=Lane, default=Lane.NEW, db_default=Lane.NEW)
    kind = models.CharField()
    row_id = models.BigIntegerField()
    proof = models.CharField(blank=True, db_default="", help_text="For a pruning or an erasure: that Meshsite did it.")

    def __str__(self) -> str:
        return f"{self.kind} {self.row_id}"

    def prove(self, at: datetime) -> "Unsealed":
        """Vouches for a removal at this time. It takes the secret key, which the database's owner need not have."""
        self.proof = self._proof(at, settings.SECRET_KEY)
        return self

    def is_proved(self, at: datetime) -> bool:
        keys = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
        return any(constant_time_compare(self.proof, self._proof(at, key)) for key in keys)

    def _proof(self, at: datetime, key: str | bytes) -> str:
        claim = f"{self} {at.astimezone(UTC).isoformat()}"
        return salted_hmac("meshsite.removals", claim, secret=key, algorithm="sha256").hexdigest()

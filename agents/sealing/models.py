"""Seals, the index that finds a row's seal, and what maintenance last found."""

import hashlib
import hmac
import json
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from django.db import models

from agents.sealing import keys
from agents.sealing.checkpoints import Checkpoint

FORMAT = 1
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"


class Name(NamedTuple):
    """Names one row of the ledger. A reference, a pruning and an erasure have the id of their call."""

    kind: str
    id: int

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


class SealKind(models.TextChoices):
    ROWS = "rows"
    BACKLOG = "backlog"
    START = "start"
    ROTATION = "rotation"
    RESTORE = "restore"
    RESTART = "restart"


# Seals of any other kind are key seals: they list nothing, and say which key signs from there on.
WITH_ROWS = (SealKind.ROWS, SealKind.BACKLOG)
WHAT_HAPPENED: dict[str, str] = {
    SealKind.START: "sealing began",
    SealKind.ROTATION: "the key was rotated",
    SealKind.RESTORE: "the ledger was restored from a backup",
    SealKind.RESTART: "sealing was restarted",
}


class Seal(models.Model):
    """One link of the chain. Its columns are plain text, so that it can still be read however it was tampered with."""

    number = models.BigIntegerField(primary_key=True)
    format = models.SmallIntegerField(default=FORMAT)
    kind = models.CharField(choices=SealKind)
    time = models.CharField(help_text="In UTC, such as 2026-03-01T09:30:00.000000Z.")
    previous = models.CharField(blank=True, help_text="The digest of the seal before.")
    previous_key_seal = models.CharField(blank=True, help_text="On a key seal, the digest of the key seal before.")
    digests = models.TextField(blank=True, help_text="A line for each row: its digest and its mark.")
    names = models.TextField(blank=True, help_text="A line for each row: its kind and id. Never given out.")
    secret = models.CharField(help_text="Each row's salt is derived from it. Never given out.")
    key = models.CharField(help_text="The public key that signed it.")
    signature = models.CharField()
    handover = models.CharField(blank=True, help_text="On a rotation, the old key's signature.")

    class Meta:
        indexes = [models.Index(name="key_seals", fields=["number"], condition=~models.Q(kind__in=WITH_ROWS))]

    def __str__(self) -> str:
        return f"seal {self.number}"

    @cached_property
    def header(self) -> str:
        """The text whose digest is the seal's. It commits to every column but the signatures."""
        plain = ("format", "number", "kind", "time", "key", "previous", "previous_key_seal")
        lists = {"digests": _sha256(self.digests), "names": self.derive(f"names\n{self.names}")}
        return json.dumps({name: getattr(self, name) for name in plain} | lists, sort_keys=True, separators=(",", ":"))

    @cached_property
    def digest(self) -> str:
        return _sha256(self.header)

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.number, self.time, self.digest, self.key, self.signature)

    @property
    def moment(self) -> datetime | None:
        """Its time, or None if that was garbled."""
        try:
            return datetime.strptime(self.time, TIME_FORMAT).replace(tzinfo=UTC)
        except ValueError:
            return None

    @property
    def fingerprint(self) -> str:
        return keys.fingerprint(self.key)

    @property
    def what_happened(self) -> str:
        return WHAT_HAPPENED.get(self.kind, "")

    @cached_property
    def listed(self) -> dict[Name, str]:
        """The digest of each row that it lists. Garbled lines are passed over, since the signature tells of them."""
        lines = zip(self.names.splitlines(), self.digests.splitlines(), strict=False)
        named = ((*name.partition(" "), digest.partition(" ")[0]) for name, digest in lines)
        return {Name(kind, int(id)): digest for kind, _, id, digest in named if id.isdecimal() and len(id) < 19}

    def salt_of(self, name: Name) -> str:
        """Returns the salt without which a row cannot be guessed from its digest."""
        return self.derive(f"salt\n{name}")

    def digest_of(self, name: Name, text: str) -> str:
        """Returns the digest that this seal gives a row with this canonical form."""
        return keyed_digest(self.salt_of(name), text)

    def derive(self, purpose: str) -> str:
        return keyed_digest(self.secret, purpose)


class Entry(models.Model):
    """Says which seal lists a row. It is only an index: it is not signed, and verifying checks it against the seals."""

    pk = models.CompositePrimaryKey("kind", "row_id")
    kind = models.CharField()
    row_id = models.BigIntegerField()
    seal_number = models.BigIntegerField(db_index=True)
    call_id = models.BigIntegerField(null=True, db_index=True, help_text="The call that the row is, or is about.")

    def __str__(self) -> str:
        return f"{self.kind} {self.row_id}"


class Verification(models.Model):
    """The outcome of verifying the whole ledger. Only the latest is kept."""

    started_at = models.DateTimeField()
    finished_at = models.DateTimeField()
    last_seal = models.BigIntegerField(default=0)
    rows = models.BigIntegerField(default=0)
    problem_count = models.BigIntegerField(default=0)
    problems = models.JSONField(default=list, help_text="The first of them, each as what it names and what is wrong.")

    def __str__(self) -> str:
        return f"Verification of {self.rows} rows"


class Obstacle(models.Model):
    """Why a machine last declined to seal."""

    machine = models.CharField(primary_key=True)
    reason = models.TextField()
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.machine}: {self.reason}"


def keyed_digest(key: str, text: str) -> str:
    return hmac.digest(key.encode(), text.encode(), "sha256").hex()


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

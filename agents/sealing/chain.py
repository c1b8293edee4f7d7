"""
What a machine knows of the chain from outside the database: its keys, and the last seal that it signed.

Whoever owns the database can write a whole new chain under a key of their own, or cut the real one short and queue
forged rows for a worker to sign. These two facts are what shows that.
"""

import json
from bisect import bisect_right
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection

from agents.sealing.checkpoints import Checkpoint
from agents.sealing.keys import fingerprint, held_keys, replace_file, signed_by
from agents.sealing.models import FORMAT, WITH_ROWS, Seal, SealKind, keyed_digest

MARK_DIGITS = 16
# At these, an operator accepted the chain as it stood.
BREAKS = (SealKind.RESTORE, SealKind.RESTART)


class Problem(NamedTuple):
    """Something that is wrong: what it is about, such as "call 12", and the rest of the sentence."""

    subject: str
    words: str

    def __str__(self) -> str:
        return f"{self.subject} {self.words}"


def newest_seal() -> Seal | None:
    return Seal.objects.order_by("-number").first()


def agent_key(first: Seal, slug: str) -> str:
    """Returns the key that tells which lines of any seal are this agent's. `first` is the first seal of all."""
    return first.derive(f"agent\n{slug}")


def mark_of(key: str, digest: str) -> str:
    return keyed_digest(key, digest)[:MARK_DIGITS]


def short_name(public_key: str) -> str:
    return fingerprint(public_key)[:16]


def when(time: str) -> str:
    """Returns a seal's time as a sentence gives it."""
    return f"{time[:10]} {time[11:19]} UTC"


class KeyHistory:
    """The key seals, which say which key signs which seals. There are few, and they form a chain of their own."""

    def __init__(self, held: Collection[str] | None = None) -> None:
        # The keys are read before the seals, since a rotation deletes the old key after it commits.
        self._held = held_keys() if held is None else held
        self.seals = list(Seal.objects.exclude(kind__in=WITH_ROWS).order_by("number"))
        self._numbers = [seal.number for seal in self.seals]

    def key_for(self, number: int) -> str | None:
        """Returns the public key that must have signed the seal with this number."""
        position = bisect_right(self._numbers, number)
        return self.seals[position - 1].key if position else None

    def is_sound(self, seal: Seal) -> bool:
        """Whether the seal is as the ledger's key signed it, in a format that this version knows."""
        in_form = seal.format == FORMAT and bool(seal.handover) == (seal.kind == SealKind.ROTATION)
        return in_form and seal.key == self.key_for(seal.number) and seal.checkpoint.is_signed

    @property
    def is_anchored(self) -> bool:
        """Whether a key on this machine vouches for the newest key: it is that key, or handed over to it."""
        for earlier, seal in reversed(list(self._pairs())):
            if seal.key in self._held:
                return True
            if not _continues(earlier, seal):
                return False
        return False

    def problems(self) -> Iterator[Problem]:
        for earlier, seal in self._pairs():
            if not seal.checkpoint.is_signed or seal.previous_key_seal != (earlier.digest if earlier else ""):
                yield Problem(str(seal), "starts a key, but is not signed or does not follow the key seal before it.")
            elif earlier and seal.kind not in BREAKS and not _continues(earlier, seal):
                yield Problem(str(seal), "starts a key that the key before it did not hand over to.")
        if self.seals and self._held and not self.is_anchored:
            yield Problem(
                "the ledger",
                f"is signed by key {short_name(self.seals[-1].key)}, for which no key on this machine vouches. "
                "Either someone has signed it anew, or this machine has the wrong signing key.",
            )

    def notes(self) -> Iterator[str]:
        """Yields what is no fault, but limits what the chain proves."""
        for earlier, seal in self._pairs():
            if seal.kind in BREAKS:
                note = f"At {seal}, on {when(seal.time)}, {seal.what_happened}."
                if earlier and earlier.key != seal.key:
                    note += (
                        f" Key {short_name(seal.key)} took over without key {short_name(earlier.key)}, so only a "
                        "checkpoint or a fingerprint from before then vouches for the seals before it."
                    )
                yield note
        if self.seals and not self._held:
            yield "This machine has no signing key, so compare the fingerprint with one that you got elsewhere."

    def _pairs(self) -> Iterator[tuple[Seal | None, Seal]]:
        return zip([None, *self.seals], self.seals, strict=False)


def _continues(earlier: Seal | None, seal: Seal) -> bool:
    """Whether the earlier key signed this key seal, as its own or as a handover."""
    signature = seal.handover if seal.kind == SealKind.ROTATION else seal.signature
    return earlier is not None and signed_by(earlier.key, seal.checkpoint.message, signature)


def remember(seal: Seal) -> None:
    """Notes in the home that this machine signed this seal. Call it once the seal is committed."""
    replace_file(_memory_file(), f"{seal.checkpoint}\n")


def last_signed() -> Checkpoint | None:
    """Returns the last seal that this machine signed. Read it before the seals, since it is written after them."""
    path = _memory_file()
    return Checkpoint.parse(path.read_text()) if path.exists() else None


def lost_seal(signed: Checkpoint | None) -> Problem | None:
    """Returns a problem if a seal that this machine signed is gone, and no later restore or restart accounts for it."""
    if signed is None or holds(signed):
        return None
    history = KeyHistory()
    later = [seal for seal in history.seals if seal.kind in BREAKS and seal.time > signed.time]
    if later and history.is_anchored and not any(history.problems()):
        return None
    return Problem(
        f"seal {signed.number}",
        f"was signed on this machine on {when(signed.time)}, and is no longer in the ledger as it was signed. "
        "The newest seals were changed or cut off, or the database was put back to an earlier state.",
    )


def holds(checkpoint: Checkpoint) -> bool:
    seal = Seal.objects.filter(number=checkpoint.number).first()
    return seal is not None and seal.digest == checkpoint.digest


def _memory_file() -> Path:
    """One home can serve several databases in turn, so each has a file of its own."""
    database = connection.settings_dict
    address = json.dumps(
        [database["HOST"], str(database["PORT"]), database["NAME"], database["OPTIONS"].get("service")]
    )
    folder: Path = settings.LAST_SEALS_FOLDER
    return folder / keyed_digest("database", address)[:16]

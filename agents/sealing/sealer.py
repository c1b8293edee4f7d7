"""Appends seals: of the rows that wait, and of each change of key."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agents.models import Event
from agents.sealing import chain, keys, removals
from agents.sealing.keys import SigningKey
from agents.sealing.models import TIME_FORMAT, WITH_ROWS, Name, Obstacle, Seal, SealKind
from agents.sealing.rows import CALL, PARTS_OF_A_CALL, REFERENCE, REMOVED_AT, Row, exact_floats, fetch, read_rows
from decisions.models.unsealed import Lane, Unsealed

BATCH = 1000
LANES = (Lane.NEW, Lane.BACKLOG)
NO_AGENTS_SLUG = "/"
LOCK = int.from_bytes(b"the seal")
TAKE = """
    DELETE FROM decisions_unsealed
    WHERE ctid = ANY(ARRAY(SELECT ctid FROM decisions_unsealed WHERE lane = %s ORDER BY kind, row_id LIMIT %s))
    RETURNING kind, row_id, proof
"""
SEALED = """
    SELECT kind, row_id FROM unnest(%s::text[], %s::bigint[]) AS wanted (kind, row_id)
    JOIN sealing_entry USING (kind, row_id)
"""
INDEX = """
    INSERT INTO sealing_entry (seal_number, kind, row_id, call_id)
    SELECT %s, * FROM unnest(%s::text[], %s::bigint[], %s::bigint[]) RETURNING 1
"""


class CannotSeal(Exception):
    """This machine must not add to the chain as it stands. The message says why, and what to do."""


def lanes_with_rows() -> list[Lane]:
    # Asking for the first makes PostgreSQL use the index, where `exists` may read all the rows of the other lane.
    return [lane for lane in LANES if Unsealed.objects.filter(lane=lane).order_by("kind", "row_id").first()]


def seal_all(lanes: Sequence[Lane] = LANES) -> Seal:
    """Seals every row that waits now, and returns the newest seal. Under traffic, later rows may still wait."""
    for lane in lanes:
        while seal_batch(lane) == BATCH:
            pass
    newest = chain.newest_seal()
    assert newest
    return newest


def seal_batch(lane: Lane, *, wait: bool = True) -> int:
    """
    Seals one batch of a lane's rows, in one transaction. Returns how many it took from the queue: none if another
    process is sealing and `wait` is false.
    """
    with _turn(wait=wait) as ours:
        if not ours:
            return 0
        newest, key = _newest_and_its_key()
        taken = [Unsealed(kind=kind, row_id=id, proof=proof) for kind, id, proof in fetch(TAKE, lane, BATCH)]
        if rows := _rows_to_seal(taken):
            _append(SealKind.BACKLOG if lane == Lane.BACKLOG else SealKind.ROWS, newest, key, rows)
    return len(taken)


def rotate_key() -> Seal:
    """Hands over to the first key in MESHSITE_SIGNING_KEY or, without that, to a new one in the home."""
    with _turn():
        newest, old = _newest_and_its_key()
        new = keys.preferred_key() if settings.SIGNING_KEYS else keys.generate_key()
        if any(seal.key == new.public for seal in chain.KeyHistory().seals):
            raise CannotSeal(
                "The first key in MESHSITE_SIGNING_KEY has signed this ledger already. "
                "Put a new key in front of the current one, with a space between them."
            )
        seal = _append(SealKind.ROTATION, newest, new, handed_over_by=old)
        names = map(keys.fingerprint, (old.public, new.public))
        Event.log(None, "rotated the signing key", "At seal {}, from {} to {}".format(seal.number, *names))
    with _turn():
        # Another rotation may have come between.
        keys.keep_only(_newest_and_its_key()[1])
    return seal


def restart(kind: SealKind) -> Seal | None:
    """
    Accepts the chain as it stands and goes on from there, on the record: after a restore, or when an operator says
    so. It takes a new key if this machine lacks the ledger's. Does nothing if sealing has never begun.
    """
    with _turn():
        signed, newest = chain.last_signed(), chain.newest_seal()
        if not (signed or newest):
            return None
        key = keys.held_keys().get(newest.key if newest else "") or keys.preferred_key()
        facts = [f"Signed from here by {keys.fingerprint(key.public)}."]
        if newest and newest.key != key.public:
            facts.append(f"The earlier key, {keys.fingerprint(newest.key)}, was not at hand.")
        if signed and not chain.holds(signed):
            facts.append(f"The last seal signed on this machine was not in the ledger: {signed}")
        seal = _append(kind, newest, key)
        removals.accept_waiting()
        Obstacle.objects.all().delete()
        action = "restored the ledger" if kind == SealKind.RESTORE else "restarted sealing"
        Event.log(None, action, " ".join([f"At {seal}.", *facts]))
    # At once, since the secret key that has just vouched for the waiting removals may soon be swapped for the old one.
    seal_all([Lane.NEW])
    return seal


@contextmanager
def _turn(*, wait: bool = True) -> Iterator[bool]:
    """Opens a transaction, and yields whether it holds the lock that lets one process append at a time."""
    with transaction.atomic(durable=True):
        exact_floats()
        yield fetch(f"SELECT pg_{'' if wait else 'try_'}advisory_xact_lock(%s)", LOCK)[0][0] is not False


def _newest_and_its_key() -> tuple[Seal, SigningKey]:
    """Returns the seal to follow and the key to sign with. Begins the chain if there has never been one."""
    if lost := chain.lost_seal(chain.last_signed()):
        raise CannotSeal(f"{str(lost)[0].upper()}{str(lost)[1:]} Find out why; `meshsite ledger restart` then goes on.")
    newest = chain.newest_seal()
    if newest is None:
        key = keys.preferred_key()
        return _append(SealKind.START, None, key), key
    if not (held := keys.held_keys().get(newest.key)):
        raise CannotSeal(
            f"The ledger is signed by key {chain.short_name(newest.key)}, which this machine does not have. Give "
            "every machine the same MESHSITE_SIGNING_KEY. If the key is lost, `meshsite ledger restart` starts another."
        )
    if not newest.checkpoint.is_signed:
        raise CannotSeal(f"Seal {newest.number} was changed. Find out why; `meshsite ledger restart` then goes on.")
    return newest, held


def _rows_to_seal(taken: list[Unsealed]) -> list[Row]:
    """Returns the rows that these stand for, but none that has been sealed before, or was removed without proof."""
    names = {Name(item.kind, item.row_id) for item in taken if item.kind not in PARTS_OF_A_CALL}
    names -= _sealed(names)
    names |= {Name(part, name.id) for name in names if name.kind == CALL for part in PARTS_OF_A_CALL}
    # The removal of a call that is not yet sealed needs no proof, and will be sealed with that call.
    claims = [item for item in taken if item.kind in REMOVED_AT]
    calls = _sealed({Name(CALL, item.row_id) for item in claims})
    due = [item for item in claims if Name(CALL, item.row_id) in calls]
    names |= {Name(item.kind, item.row_id) for item in removals.admit(due)}
    rows = list(read_rows(names, only_closed=True))
    done = _sealed({row.name for row in rows if row.name.kind in PARTS_OF_A_CALL})
    return [row for row in rows if row.name not in done]


def _sealed(names: set[Name]) -> set[Name]:
    found = fetch(SEALED, [name.kind for name in names], [name.id for name in names]) if names else []
    return {Name(*row) for row in found}


def _append(
    kind: SealKind,
    newest: Seal | None,
    key: SigningKey,
    rows: Sequence[Row] = (),
    *,
    handed_over_by: SigningKey | None = None,
) -> Seal:
    seal = Seal(
        number=newest.number + 1 if newest else 1,
        kind=kind,
        time=timezone.now().strftime(TIME_FORMAT),
        previous=newest.digest if newest else "",
        secret=secrets.token_hex(32),
        key=key.public,
    )
    if kind in WITH_ROWS:
        _list_rows(seal, rows)
    elif earlier := chain.KeyHistory().seals:
        seal.previous_key_seal = earlier[-1].digest
    seal.signature = key.sign(seal.checkpoint.message)
    seal.handover = handed_over_by.sign(seal.checkpoint.message) if handed_over_by else ""
    seal.save(force_insert=True)
    transaction.on_commit(partial(chain.remember, seal))
    return seal


def _list_rows(seal: Seal, rows: Sequence[Row]) -> None:
    """Lists the rows in the order of their digests, so that a line's place says nothing about its row."""
    agent_key = cache(partial(chain.agent_key, Seal.objects.earliest("number")))
    listed = sorted(((seal.digest_of(row.name, row.text), row) for row in rows), key=lambda pair: pair[0])
    # A reference goes with its call's bodies. With its agent's mark, it would then look like a row that was withheld.
    owners = ((digest, NO_AGENTS_SLUG if row.name.kind == REFERENCE else row.agent) for digest, row in listed)
    seal.digests = "".join(f"{digest} {chain.mark_of(agent_key(slug), digest)}\n" for digest, slug in owners)
    seal.names = "".join(f"{row.name}\n" for _, row in listed)
    columns = zip(*((*row.name, row.call_id) for row in rows), strict=True)
    fetch(INDEX, seal.number, *map(list, columns))

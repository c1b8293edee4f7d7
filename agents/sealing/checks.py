"""Compares rows and bodies with what their seals say. Call each function within `rows.snapshot`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from agents.sealing import removals
from agents.sealing.chain import Problem
from agents.sealing.models import Name, Seal
from agents.sealing.rows import CALL, PARTS_OF_A_CALL, REFERENCE, Kind, fetch, read_rows
from decisions.models.unsealed import ERASURE, PRUNING, Lane, Unsealed

PART_CHANGED = {
    REFERENCE: "has a reference that was changed after it was sealed.",
    PRUNING: "has a time of pruning that was changed after it was sealed.",
    ERASURE: "has a time of erasure that was changed after it was sealed.",
}
PART_ADDED = {
    REFERENCE: "has a reference that it did not have when it was sealed.",
    PRUNING: "is marked as pruned, but Meshsite has no record of pruning it.",
    ERASURE: "is marked as erased, but Meshsite has no record of erasing it.",
}

# The server hashes the bodies, so that they need not be sent.
BODIES = """
    SELECT id, fault FROM (
        SELECT c.id, CASE
            WHEN b.call_id IS NULL THEN
                CASE WHEN c.pruned_at IS NULL AND c.request_sha256 <> '' THEN 'vanished' END
            WHEN c.pruned_at IS NOT NULL THEN 'returned'
            WHEN encode(sha256(b.request), 'hex') IS DISTINCT FROM c.request_sha256 THEN 'request'
            WHEN coalesce(encode(sha256(b.response), 'hex'), '') <> c.response_sha256 THEN 'response'
        END AS fault
        FROM decisions_call c
        LEFT JOIN (SELECT * FROM decisions_callbody WHERE call_id = ANY(%s::bigint[])) b ON b.call_id = c.id
        WHERE c.id = ANY(%s::bigint[]) OFFSET 0
    ) AS checked WHERE fault IS NOT NULL ORDER BY id
"""
BODY_FAULTS = {
    "vanished": "has lost its bodies, which were neither pruned nor erased.",
    "returned": "is marked as pruned, yet has bodies.",
    "request": "has a request that does not match its digest.",
    "response": "has a response that does not match its digest.",
}

NOT_SEALED = """
    SELECT {id} FROM {table} t WHERE {id} BETWEEN %s AND %s AND {closed} AND NOT EXISTS (
        SELECT FROM sealing_entry e WHERE e.kind = %s AND e.row_id = {id} AND e.row_id BETWEEN %s AND %s
    ) AND {overdue} ORDER BY 1
"""
NOT_WAITING = f"""NOT EXISTS (
    SELECT FROM decisions_unsealed u
    WHERE u.lane IN ({Lane.NEW}, {Lane.BACKLOG}) AND u.kind = '{{name}}' AND u.row_id = {{id}}
    AND u.row_id BETWEEN %s AND %s
)"""
CALL_IS_SEALED = f"""EXISTS (
    SELECT FROM sealing_entry e WHERE e.kind = '{CALL}' AND e.row_id = {{id}} AND e.row_id BETWEEN %s AND %s
)"""
SEALED_TWICE = """
    SELECT row_id FROM sealing_entry WHERE kind = %s AND row_id BETWEEN %s AND %s GROUP BY 1 HAVING count(*) > 1
"""


def subject_of(name: Name) -> str:
    """Returns what people know a row as: the parts of a call go by that call."""
    return str(Name(CALL, name.id) if name.kind in PARTS_OF_A_CALL else name)


def changed_rows(sealed: Sequence[tuple[Name, Seal]]) -> Iterator[Problem]:
    """Yields a problem for each of these rows that is gone or is not as that seal lists it, and for calls' bodies."""
    texts = defaultdict(list)
    for row in read_rows(name for name, _ in sealed):
        texts[row.name].append(row.text)
    for name, seal in sealed:
        # A part goes only with its call or its bodies, and the loss of those is named.
        if name not in texts and name.kind not in PARTS_OF_A_CALL:
            yield Problem(str(name), f"is missing. It was in {seal}.")
        elif any(seal.digest_of(name, text) != seal.listed[name] for text in texts[name]):
            yield Problem(subject_of(name), PART_CHANGED.get(name.kind, "was changed after it was sealed."))
    yield from changed_bodies([name.id for name, _ in sealed if name.kind == CALL])


def changed_bodies(call_ids: list[int]) -> Iterator[Problem]:
    for id, fault in fetch(BODIES, call_ids, call_ids) if call_ids else []:
        yield Problem(str(Name(CALL, id)), BODY_FAULTS[fault])


def unproved(name: Name, number: int) -> Problem:
    return Problem(subject_of(name), f"cannot be checked, because seal {number} is changed or missing.")


def wrongly_indexed(seals: Sequence[Seal]) -> Iterator[Problem]:
    """Compares these seals' lists with the index."""
    sql = "SELECT kind, row_id, seal_number FROM sealing_entry WHERE seal_number = ANY(%s::bigint[])"
    indexed = {(Name(kind, id), number) for kind, id, number in fetch(sql, [seal.number for seal in seals])}
    signed = {(name, seal.number) for seal in seals for name in seal.listed}
    for name, number in sorted(indexed - signed):
        yield Problem(subject_of(name), f"is indexed under seal {number}, which does not list it.")
    for name, number in sorted(signed - indexed):
        yield Problem(subject_of(name), f"is listed in seal {number}, but is not indexed under it.")


def never_sealed(kind: Kind, first: int, last: int) -> Iterator[Problem]:
    """Yields a problem for each closed row with an id in this range that is neither sealed nor rightly waiting."""
    overdue = (CALL_IS_SEALED if kind.name in PARTS_OF_A_CALL else NOT_WAITING).format(id=kind.id, name=kind.name)
    sql = NOT_SEALED.format(id=kind.id, table=kind.table, closed=kind.closed, overdue=overdue)
    ids = [id for (id,) in fetch(sql, first, last, kind.name, first, last, first, last)]
    if ids and kind.name in (PRUNING, ERASURE):
        waiting = Unsealed.objects.filter(lane=Lane.NEW, kind=kind.name, row_id__range=(first, last))
        ids = sorted(set(ids) - {item.row_id for item in removals.proved(waiting)})
    for (id,) in fetch(SEALED_TWICE, kind.name, first, last):
        yield Problem(subject_of(Name(kind.name, id)), "was sealed more than once.")
    for id in ids:
        words = PART_ADDED.get(kind.name, "is not sealed and is not waiting to be: it got around sealing.")
        yield Problem(subject_of(Name(kind.name, id)), words)

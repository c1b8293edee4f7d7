"""What pages and the API say of sealing: how far it has come, and whether one call still fits its seals."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Count
from django.utils import timezone

from agents.sealing import chain, checks
from agents.sealing.chain import Problem
from agents.sealing.checkpoints import Checkpoint
from agents.sealing.models import Name, Obstacle, Seal, SealKind, Verification
from agents.sealing.rows import CALL, EVENT, KINDS, LABEL, PARTS_OF_A_CALL, VERDICT, fetch, snapshot
from decisions.models import Call, Verdict
from decisions.models.unsealed import Lane, Unsealed

# Longer than any call can take, so a row that is older than this and unsealed has been kept waiting.
LATE = timedelta(minutes=15)
OBSTACLES_SHOWN_FOR = timedelta(days=1)

OLDEST_WAITING = f"""
    SELECT created_at FROM {{table}} WHERE created_at BETWEEN '0001-01-02Z' AND now()
    AND id = (SELECT min(row_id) FROM decisions_unsealed WHERE lane = {Lane.NEW} AND kind = %s)
"""
ENTRIES = """
    SELECT kind, row_id, seal_number FROM sealing_entry WHERE call_id = %s UNION
    SELECT kind, row_id, seal_number FROM unnest(%s::text[], %s::bigint[]) AS wanted (kind, row_id)
    JOIN sealing_entry USING (kind, row_id)
"""


class NoCheckpoint(Exception):
    """There is no checkpoint to give. The message says why."""


class Status:
    """The state of sealing as a whole. Each part is read when it is first asked for."""

    @cached_property
    def newest(self) -> Seal | None:
        return chain.newest_seal()

    @cached_property
    def verification(self) -> Verification | None:
        return Verification.objects.order_by("-started_at").first()

    @cached_property
    def keys(self) -> chain.KeyHistory:
        return chain.KeyHistory()

    @property
    def fingerprint(self) -> str | None:
        return self.keys.seals[-1].fingerprint if self.keys.seals else None

    @property
    def waiting(self) -> int:
        return self._lanes.get(Lane.NEW, 0)

    @property
    def backlog(self) -> int:
        return self._lanes.get(Lane.BACKLOG, 0)

    @cached_property
    def waiting_since(self) -> datetime | None:
        """When the first of the new calls and events that wait was made."""
        oldest = (fetch(OLDEST_WAITING.format(table=KINDS[kind].table), kind) for kind in (CALL, EVENT))
        return min((rows[0][0] for rows in oldest if rows), default=None)

    @property
    def is_late(self) -> bool:
        return self.waiting_since is not None and timezone.now() - self.waiting_since > LATE

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        return list(Obstacle.objects.filter(seen_at__gt=timezone.now() - OBSTACLES_SHOWN_FOR).order_by("machine"))

    @cached_property
    def alarms(self) -> list[Problem]:
        """What this machine can see to be wrong with the chain at once, without verifying it."""
        return [*self.keys.problems(), *filter(None, [chain.lost_seal(chain.last_signed())])]

    def checkpoint(self) -> Checkpoint:
        if self.newest is None:
            raise NoCheckpoint("Nothing is sealed yet. A worker seals new rows within seconds.")
        if not self.newest.checkpoint.is_signed:
            raise NoCheckpoint(f"The newest seal, number {self.newest.number}, was changed after it was signed.")
        return self.newest.checkpoint

    @cached_property
    def _lanes(self) -> dict[int, int]:
        return dict(Unsealed.objects.values_list("lane").annotate(count=Count("*")))


@dataclass(frozen=True)
class CallCheck:
    """A call's seal, or None if it has none yet, and what is wrong with the call or with what belongs to it."""

    seal: Seal | None
    problems: list[Problem]
    is_late: bool

    @property
    def is_backlog(self) -> bool:
        return self.seal is not None and self.seal.kind == SealKind.BACKLOG


def check_call(call_id: int) -> CallCheck:
    """Checks a call, its bodies, verdicts and labels against their seals, and those seals' signatures."""
    status, own = Status(), Name(CALL, call_id)
    alarms = status.alarms
    with snapshot():
        present = _rows_about(call_id)
        found = fetch(ENTRIES, call_id, [name.kind for name in present], [name.id for name in present])
        indexed = {Name(kind, id): number for kind, id, number in sorted(found)}
        seals, keys = Seal.objects.in_bulk(indexed.values()), chain.KeyHistory()
        sound = {number: seal for number, seal in seals.items() if keys.is_sound(seal)}
        sealed = {name: sound[number] for name, number in indexed.items() if number in sound}
        sealed = {name: seal for name, seal in sealed.items() if name in seal.listed}
        problems = [
            *checks.changed_rows(list(sealed.items())),
            *(checks.unproved(name, number) for name, number in indexed.items() if name not in sealed),
            *checks.changed_bodies([] if own in sealed else [call_id]),
            *_never_sealed(present - indexed.keys()),
        ]
    # Only the whole chain shows that a row was sealed a second time, or that its place in the index was taken away.
    if not problems and status.verification:
        subjects = {checks.subject_of(name) for name in present | indexed.keys()}
        earlier = (Problem(*problem) for problem in status.verification.problems)
        problems = [problem for problem in earlier if problem.subject in subjects]
    seal = sealed.get(own)
    return CallCheck(seal, list(dict.fromkeys([*problems, *alarms])), _came_late(seal, call_id))


def _came_late(seal: Seal | None, call_id: int) -> bool:
    if not (seal and seal.kind == SealKind.ROWS and seal.moment):
        return False
    return Call.objects.filter(pk=call_id, created_at__lt=seal.moment - LATE).exists()


def _rows_about(call_id: int) -> set[Name]:
    names = {Name(kind, call_id) for kind in (CALL, *PARTS_OF_A_CALL)}
    for verdict, label in Verdict.objects.filter(call=call_id).values_list("pk", "labels"):
        names |= {Name(VERDICT, verdict), Name(LABEL, label)} if label else {Name(VERDICT, verdict)}
    return names


def _never_sealed(names: set[Name]) -> Iterator[Problem]:
    for name in sorted(names):
        yield from checks.never_sealed(KINDS[name.kind], name.id, name.id)

"""
Verifies the whole ledger, a page at a time.

Each page is read in a snapshot of its own, and is judged only by what holds at every moment. So sealing, pruning and
erasure can go on meanwhile, and no transaction is open for long.
"""

from collections.abc import Iterator

from django.db.models import Max
from django.utils import timezone

from agents.sealing import chain, checks
from agents.sealing.chain import Problem, when
from agents.sealing.checkpoints import Checkpoint
from agents.sealing.keys import held_keys
from agents.sealing.models import Name, Seal, Verification
from agents.sealing.rows import KINDS, Kind, fetch, snapshot
from decisions.models.unsealed import Lane, Unsealed

ROWS_IN_A_PAGE = 2000
SEALS_IN_A_PAGE = 1000
IDS_IN_A_PAGE = 20_000
PROBLEMS_KEPT = 1000
BYTES_IN_A_LINE = 64 + 1 + chain.MARK_DIGITS + 1
LOWEST, HIGHEST = -(2**63), 2**63 - 1

SIZES = "SELECT number, octet_length(digests) FROM sealing_seal WHERE number BETWEEN %s AND %s ORDER BY number LIMIT %s"
PAGE_END = "SELECT max(id) FROM (SELECT {id} AS id FROM {table} t WHERE {id} >= %s ORDER BY 1 LIMIT %s) AS page"
LOST_SEALS = """
    SELECT DISTINCT seal_number FROM sealing_entry
    WHERE seal_number >= %s AND NOT EXISTS (SELECT FROM sealing_seal WHERE number = seal_number) ORDER BY 1 LIMIT %s
"""
INDEXED_UNDER = "SELECT kind, row_id FROM sealing_entry WHERE seal_number = %s ORDER BY 1, 2"


class Verifier:
    """One pass over the ledger. Go through `pages`; `result` and `notes` then say what it found."""

    def __init__(self) -> None:
        self.result = Verification(started_at=timezone.now())
        self.notes: list[str] = []
        self.key = ""
        self.waiting = 0

    def pages(self) -> Iterator[list[Problem]]:
        """Yields the problems of each page. No transaction is open between pages, which may run in any thread."""
        for problems in self._pages():
            yield self._counted(problems)
        self.result.finished_at = timezone.now()

    def save(self) -> None:
        self.result.save()
        Verification.objects.filter(started_at__lt=self.result.started_at).delete()

    def _counted(self, problems: list[Problem]) -> list[Problem]:
        self.result.problem_count += len(problems)
        self.result.problems += problems[: PROBLEMS_KEPT - len(self.result.problems)]
        return problems

    def _pages(self) -> Iterator[list[Problem]]:
        signed, held = chain.last_signed(), held_keys()
        with snapshot():
            self._keys = chain.KeyHistory(held)
            self.result.last_seal = Seal.objects.aggregate(last=Max("number", default=0))["last"]
            self.key, self.notes = self._keys.key_for(HIGHEST) or "", list(self._keys.notes())
            problems = [*self._keys.problems(), *filter(None, [chain.lost_seal(signed)])]
        yield problems
        yield from self._seals()
        yield from self._rows_of_lost_seals()
        for kind in KINDS.values():
            yield from self._never_sealed(kind)
        self.waiting = Unsealed.objects.filter(lane__lt=Lane.REFUSED).count()

    def _seals(self) -> Iterator[list[Problem]]:
        previous, first = None, LOWEST
        while True:
            with snapshot():
                seals = self._page_from(first)
                if not seals:
                    return
                problems: list[Problem] = []
                for seal in seals:
                    problems += self._link(previous, seal)
                    previous = seal
                sealed = [(name, seal) for seal in seals for name in seal.listed]
                problems += [*checks.changed_rows(sealed), *checks.wrongly_indexed(seals)]
            self.result.rows += len(sealed)
            yield problems
            first = seals[-1].number + 1

    def _page_from(self, first: int) -> list[Seal]:
        """Returns as many seals as fill a page, be they few and large or many and small."""
        numbers, size = [], 0
        for number, length in fetch(SIZES, first, self.result.last_seal, SEALS_IN_A_PAGE):
            numbers.append(number)
            if (size := size + length) >= ROWS_IN_A_PAGE * BYTES_IN_A_LINE:
                break
        return list(Seal.objects.filter(number__in=numbers).order_by("number"))

    def _link(self, previous: Seal | None, seal: Seal) -> Iterator[Problem]:
        expected = previous.number + 1 if previous else 1
        if seal.number == expected + 1:
            yield Problem(f"seal {expected}", "is missing.")
        elif seal.number > expected:
            yield Problem(f"seals {expected} to {seal.number - 1}", "are missing.")
        elif seal.previous != (previous.digest if previous else "") and (not previous or self._keys.is_sound(previous)):
            yield Problem(str(seal), "does not follow the seal before it: one of them was replaced.")
        if not self._keys.is_sound(seal):
            yield Problem(str(seal), "was changed, or was not signed by the ledger's key.")
            yield from (checks.unproved(name, seal.number) for name in seal.listed)

    def _rows_of_lost_seals(self) -> Iterator[list[Problem]]:
        """Names the rows that the index puts in a seal that does not exist."""
        first = LOWEST
        while numbers := fetch(LOST_SEALS, first, SEALS_IN_A_PAGE):
            for (number,) in numbers:
                yield [checks.unproved(Name(*row), number) for row in fetch(INDEXED_UNDER, number)]
            first = numbers[-1][0] + 1

    def _never_sealed(self, kind: Kind) -> Iterator[list[Problem]]:
        first = LOWEST
        while True:
            with snapshot():
                last = fetch(PAGE_END.format(id=kind.id, table=kind.table), first, IDS_IN_A_PAGE)[0][0]
                if last is None:
                    return
                problems = list(checks.never_sealed(kind, first, last))
            yield problems
            first = last + 1

    def against(self, checkpoint: Checkpoint) -> list[Problem]:
        """Checks that the chain holds the checkpoint's seal, and says why if it does not. Call it after `pages`."""
        if not checkpoint.is_signed:
            words = "has a signature that does not fit it. The line was changed or damaged."
        elif not chain.holds(checkpoint):
            words = f"was made on {when(checkpoint.time)}, but {self._why_not(checkpoint)}"
        else:
            return []
        return self._counted([Problem(f"the checkpoint of seal {checkpoint.number}", words)])

    def _why_not(self, checkpoint: Checkpoint) -> str:
        if self._keys.seals and all(seal.key != checkpoint.key for seal in self._keys.seals):
            stranger = f" Its key, {chain.short_name(checkpoint.key)}, never signed this ledger."
        else:
            stranger = ""
        for seal in self._keys.seals:
            if seal.kind in chain.BREAKS and seal.number <= checkpoint.number and seal.time > checkpoint.time:
                return (
                    f"on {when(seal.time)} {seal.what_happened}, when it ended at seal {seal.number - 1}. "
                    f"That state is older than the checkpoint, and what was sealed in between is not here.{stranger}"
                )
        if checkpoint.number > self.result.last_seal:
            return (
                f"the ledger ends at seal {self.result.last_seal}. Either this is an older copy of it, such as a "
                f"backup from before then, or its newest seals were cut off.{stranger}"
            )
        return f"the ledger does not hold that seal. Either it was rewritten, or this is another ledger.{stranger}"

"""Works out which artifact came from which, and what the model made of each, from the records of a run's turns."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from string import digits
from typing import Any, NamedTuple

from agents.runs.kinds import RunKind
from agents.runs.models import Run, Turn
from agents.runs.records import TurnRecord
from agents.thinker.goal import MAX_TURN_BUDGET

# Of the options that a turn passed over, only the likeliest can find room in a tree.
OPTIONS_KEPT = 24


class Use(NamedTuple):
    """One use of a tool on an artifact. `made` counts the new artifacts by the prefix of their ids."""

    turn: int
    input: str
    label: str
    refusal: str
    summary: str
    made: Mapping[str, int]


class Rating(NamedTuple):
    """An artifact's line, and the probability that the model gave it in a turn. That is None if it was not asked."""

    turn: int
    text: str
    probability: float | None


@dataclass(frozen=True)
class Growth:
    """What one turn added: its tool's uses in order, and its options and the matches with the likeliest first."""

    turn: int
    uses: list[Use]
    options: dict[str, Rating]
    matches: dict[str, Rating]


class Lineage:
    """A run's artifacts as they stood at the end of `turns`, by id. An option that was taken keeps that rating."""

    def __init__(self, turns: Sequence[Growth]) -> None:
        self.turns = turns
        self.start = next(chain((use.input for use in turns[0].uses), turns[0].options), "")
        self.uses: dict[str, list[Use]] = {}
        self.options: dict[str, Rating] = {}
        self.matches: dict[str, Rating] = {}
        # Ids follow the order of creation. So for each prefix, the first number that each use made tells what made any.
        self._firsts: dict[str, list[int]] = defaultdict(list)
        self._makers: dict[str, list[Use]] = defaultdict(list)
        counts = Counter([prefix_of(self.start)])
        for growth in turns:
            self.options |= {name: rating for name, rating in growth.options.items() if name not in self.uses}
            self.matches |= growth.matches
            for use in growth.uses:
                self.uses.setdefault(use.input, []).append(use)
                for prefix, count in use.made.items():
                    self._firsts[prefix].append(counts[prefix] + 1)
                    self._makers[prefix].append(use)
                    counts[prefix] += count

    def maker_of(self, artifact_id: str) -> Use | None:
        """Returns the use that first gave an artifact, or None for the start."""
        prefix = prefix_of(artifact_id)
        place = bisect_right(self._firsts[prefix], number_of(artifact_id))
        return self._makers[prefix][place - 1] if place else None

    def ancestors_of(self, artifact_id: str) -> Iterator[str]:
        """Yields what an artifact came from, then what that came from, and so on to the start."""
        while maker := self.maker_of(artifact_id):
            artifact_id = maker.input
            yield artifact_id


def prefix_of(artifact_id: str) -> str:
    return artifact_id.rstrip(digits)


def number_of(artifact_id: str) -> int:
    return int(artifact_id.removeprefix(prefix_of(artifact_id)))


def lineage_at(turn: Turn) -> Lineage:
    """Returns the run's lineage up to and including a turn, which may still be open."""
    earlier = turn.run.turns.filter(number__lt=turn.number).values_list("id", "revision")
    growths = [_stored_growth(turn.run, *row) for row in earlier]
    return Lineage([*filter(None, growths), _growth(turn.run.kind, turn.number, turn.record)])


# A record can be a hundred times the size of its growth, and every later turn's tree needs that.
@lru_cache(maxsize=MAX_TURN_BUDGET)
def _stored_growth(run: Run, turn_id: int, revision: int) -> Growth | None:
    """Returns None if the run has just been deleted."""
    row = Turn.objects.filter(pk=turn_id).values_list("number", "record").first()
    return _growth(run.kind, *row) if row else None


def _growth(kind: RunKind[Any], turn: int, record: TurnRecord) -> Growth:
    options = {}
    for choice in record["choices"][1:]:
        # A choice of input counts if its tool ran or may yet run.
        if record.get("move") in (None, choice["tool"]):
            probabilities: Sequence[float | None] = choice.get("probabilities") or [None] * len(choice["options"])
            for (name, text), probability in zip(choice["options"], probabilities, strict=True):
                options[name] = Rating(turn, text, probability)
    options = _likeliest_first(options)
    uses = [
        Use(turn, move["input"], move["label"], move["refusal"], move["summary"], kind.made_by(move))
        for move in record.get("moves", [])
    ]
    kept = {*list(options)[:OPTIONS_KEPT], *(use.input for use in uses)}
    prefix = kind.answer_type.prefix
    matches = {f"{prefix}{row['number']}": Rating(turn, row["text"], row["probability"]) for row in record["judged"]}
    return Growth(turn, uses, {name: one for name, one in options.items() if name in kept}, _likeliest_first(matches))


def _likeliest_first(ratings: dict[str, Rating]) -> dict[str, Rating]:
    return dict(sorted(ratings.items(), key=lambda item: -(item[1].probability or 0)))

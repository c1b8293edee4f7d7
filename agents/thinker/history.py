"""Everything that has happened in a run. A resumed run is rebuilt from its artifacts, moves, judgements and rounds."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from agents.thinker.artifacts import AnyArtifact, Artifact, ArtifactType, Value


@dataclass(frozen=True)
class Move:
    """One run of a tool on one artifact, with what it produced or why it refused."""

    turn: int
    tool: str
    input: AnyArtifact
    produced: tuple[AnyArtifact, ...] = ()
    refusal: str = ""
    # How many more values it gave, which the run already had.
    repeated: int = 0

    @property
    def produced_by_type(self) -> dict[ArtifactType, list[AnyArtifact]]:
        by_type = defaultdict(list)
        for artifact in self.produced:
            by_type[artifact.value.type].append(artifact)
        return by_type


@dataclass(frozen=True)
class Judgement:
    """
    Each condition's probability of yes, for one artifact of the answer type. If asking stopped under the goal's floor,
    the later conditions are missing, and `probability` is the most that it could have been.
    """

    conditions: tuple[float, ...]
    screened: bool = False
    # How likely the goal's lesson finds it to belong, if that was asked. It counts as much as all the conditions.
    taught: float | None = None

    @property
    def probability(self) -> float:
        product = math.prod(self.conditions)
        return product if self.taught is None else (product + self.taught) / 2


@dataclass(frozen=True)
class Round:
    """
    The artifacts that one turn of best-first reading judges, by number, each with its place in the order of reading.
    Those with the same text share a place. A `sample` is spread over all that is unread, to check that little is left.
    """

    places: dict[int, int]
    sample: bool = False


class Unjudged(StrEnum):
    """Why an artifact was given up on."""

    REFUSED = "refused"
    TOO_LONG = "too_long"


class History:
    def __init__(self, start: Value, types: Iterable[ArtifactType] = ()) -> None:
        """`types` fixes the order in which the state lists them, whichever is made first."""
        self.turns = 0
        self.moves: list[Move] = []
        self.judgements: dict[str, Judgement] = {}
        self.unjudged: dict[str, Unjudged] = {}
        self.rounds: list[Round] = []
        self.artifacts: dict[ArtifactType, list[AnyArtifact]] = defaultdict(list, {kind: [] for kind in types})
        self.sizes = Counter[ArtifactType]()
        self._done: set[tuple[str, str]] = set()
        self._known: set[tuple[ArtifactType, Hashable]] = set()
        self._keep([Artifact(1, start)])

    def numbered(self, values: Iterable[Value], of: ArtifactType) -> tuple[AnyArtifact, ...]:
        """Makes artifacts of new values, with the next free numbers of their type. `add` is what keeps them."""
        return tuple(Artifact(number, value) for number, value in enumerate(values, len(self.artifacts[of]) + 1))

    def new_artifacts(self, values: Iterable[Value]) -> tuple[AnyArtifact, ...]:
        """Like `numbered`, for values of any types. It leaves out each value that is equal to an earlier one."""
        by_type, seen = defaultdict(list), set()
        for value in values:
            key = value.type, value.identity
            if value.identity is None or not (key in self._known or key in seen):
                by_type[value.type].append(value)
                seen.add(key)
        return tuple(artifact for kind, new in by_type.items() for artifact in self.numbered(new, kind))

    def add(self, move: Move) -> None:
        self.moves.append(move)
        self._done.add((move.tool, move.input.id))
        self._keep(move.produced)

    def has_run(self, tool: str, artifact: AnyArtifact) -> bool:
        return (tool, artifact.id) in self._done

    def _keep(self, artifacts: Iterable[AnyArtifact]) -> None:
        for artifact in artifacts:
            self.artifacts[artifact.value.type].append(artifact)
            self.sizes[artifact.value.type] += artifact.value.size
            self._known.add((artifact.value.type, artifact.value.identity))

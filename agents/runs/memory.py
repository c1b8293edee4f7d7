"""What a run keeps of its answers for later runs, and takes from earlier ones."""

from collections.abc import Collection, Mapping, Sequence

from agents.thinker.artifacts import AnyArtifact
from agents.thinker.best_first import BestFirst
from agents.thinker.history import Judgement, Move
from decisions.routing import Route


class Memory:
    """
    Keeps and recalls nothing; a kind of run that does gives a subclass. It lasts while one process holds the run.
    Its methods may use the database, and those that keep or save are called in the turn's transaction.
    """

    def __init__(self, planner: BestFirst) -> None:
        # Plans the turns of a large run, and all those of one that reuses answers.
        self.planner = planner
        # The numbers of the artifacts whose follow-ups were recalled, and are not to be asked if they are found anew.
        self.followed_up: Collection[int] = ()

    def begin_turn(self, route: Route) -> list[AnyArtifact]:
        """Notes who answers this turn, and returns the recalled finds that still need their follow-ups."""
        return []

    def keep_judgements(self, judgements: Mapping[int, Judgement], *, call_id: int) -> None:
        """Notes which call judged these artifacts, which are keyed by number."""

    def keep_follow_ups(self, found: Sequence[AnyArtifact], call_of: Mapping[str, int]) -> None:
        """Notes which call answered each further question about these artifacts."""

    def recall(self, moves: Sequence[Move]) -> dict[int, Judgement]:
        """Returns what earlier runs made of the artifacts that these moves produced, by number."""
        return {}

    def save_recalled(self, *, turn: int) -> list[list[int]]:
        """Saves what `recall` last gave. Returns the curve of the reading that it comes from, if that was partial."""
        return []

"""What a kind of run has to supply: its tools, the storage of what they make, and its own parts of the page."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from agents.runs.memory import Memory
from agents.runs.records import MoveRecord
from agents.thinker.artifacts import AnyArtifact, ArtifactType
from agents.thinker.asks import FollowUp
from agents.thinker.best_first import BestFirst
from agents.thinker.history import History, Judgement, Move
from agents.thinker.offers import Candidates, Tools
from agents.thinker.thinker import DecisionThinker
from decisions.questions import Answers

Row = TypeVar("Row")


class RunKind(ABC, Generic[Row]):
    """Wraps one run's row; `run.kind` gives it. The methods that save are called in the turn's transaction."""

    answer_type: ArtifactType
    # The purpose of its calls on the ledger, and what an error calls it, such as "A finder".
    purpose: ClassVar[str]
    title: ClassVar[str]
    # It extends runs/run.html.
    template: ClassVar[str]
    # Its own words for some of the ways in which a run can end.
    endings: ClassVar[Mapping[str, str]] = {}

    def __init__(self, run: Row) -> None:
        self.run = run

    @property
    def offers_finish(self) -> bool:
        """Whether the model may choose to finish while there are moves left."""
        return True

    @property
    @abstractmethod
    def name(self) -> str:
        """What people called the search when the run began. It may be blank."""

    @property
    @abstractmethod
    def ran_on(self) -> str:
        """What the run was given, in a few words."""

    @abstractmethod
    def as_object(self) -> dict[str, Any]:
        """Returns the run as the API gives it: `agents.runs.objects.RunSummary`, its answer, and whatever else."""

    @abstractmethod
    def tools(self) -> Tools:
        """Returns the run's tools. Once it has begun they must stay the same, whatever has been installed since."""

    @abstractmethod
    def stop_tools(self) -> None:
        """Ends whatever the tools have under way, from another thread. The run has ended or is no longer ours."""

    @abstractmethod
    def restore_history(self) -> History:
        """Returns the history up to the last whole turn, from what was saved and without running any tool."""

    @abstractmethod
    def save_moves(self, moves: Sequence[Move]) -> None:
        """Saves what one turn's tool made or refused."""

    @abstractmethod
    def save_judgements(self, judgements: Mapping[int, Judgement], *, turn: int, call_id: int) -> None:
        """Saves one call's judgements, which are keyed by the number of the artifact."""

    def follow_ups(self, found: Sequence[AnyArtifact], answers: Answers) -> list[FollowUp]:
        """
        Returns further questions about the artifacts that entered the answer in this turn, given the turn's answers
        so far. It is called until all that it returns have been answered, and may not use the database.
        """
        return []

    def save_follow_ups(self, found: Sequence[AnyArtifact], answers: Answers, call_of: Mapping[str, int]) -> None:
        """Saves what the follow-ups showed, once, as the turn ends. `call_of` has each question's call."""
        return

    def memory(self, thinker: DecisionThinker, planner: BestFirst) -> Memory:
        """Returns what keeps the run's answers for later runs, and recalls earlier ones. `planner` is the usual one."""
        return Memory(planner)

    @abstractmethod
    def expected_judgements(self, history: History, candidates: Candidates) -> float:
        """Guesses how many artifacts the whole run will judge. It may not use the database."""

    @abstractmethod
    def seconds_left(self, judged: int, expected: float) -> float | None:
        """Guesses how much longer the run will take, if it can."""

    @abstractmethod
    def name_inputs(self, moves: Sequence[MoveRecord]) -> str:
        """Says in a few words what a turn's tool ran on, for the list of turns."""

    def made_by(self, move: MoveRecord) -> Mapping[str, int]:
        """Counts the new artifacts that a stored move made, by the prefix of their ids."""
        return move["made"]

    @abstractmethod
    def page_parts(self, since: int | None) -> dict[str, str]:
        """Renders the parts of `template`, by name, that changed after revision `since`. None asks for all."""


# Each kind adds itself, by name, when its app is ready.
KINDS: dict[str, type[RunKind[Any]]] = {}

"""A tool turns one artifact into one or several. It never calls a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from agents.thinker.artifacts import Artifact, ArtifactType, Value

V = TypeVar("V", bound=Value)


class Refused(Exception):
    """The tool will not run on this input. The run goes on, with the message as one of its facts."""


class Tool(ABC, Generic[V]):
    name: str
    # The tool as an option for the next move, and the question that picks its input.
    description: str
    question: str
    takes: ArtifactType
    gives: ArtifactType
    # Further types that may be among what it gives.
    also_gives: tuple[ArtifactType, ...] = ()

    def may_give(self, kind: ArtifactType) -> bool:
        return kind == self.gives or kind in self.also_gives

    def accepts(self, value: V) -> bool:
        """Whether an artifact of the right type is offered to this tool at all."""
        return True

    @abstractmethod
    def run(self, artifact: Artifact[V]) -> Sequence[Value]: ...

"""Artifacts: the data that a run's tools take and give. The model sees one line about each and can only pick it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar


@dataclass(frozen=True)
class ArtifactType:
    """A type of artifact, such as a file. `limit` bounds their summed size in one run, counted in `unit`."""

    noun: str
    plural: str
    prefix: str
    # Completes "One file is ..." while a tool has yet to run on it.
    while_waiting: str = "waiting"
    limit: int | None = None
    unit: str = ""

    def count(self, number: int) -> str:
        return f"{number:,} {self.one if number == 1 else self.many}"

    @property
    def one(self) -> str:
        """Its noun as people read it, such as "help page" for `help_page`."""
        return self.noun.replace("_", " ")

    @property
    def many(self) -> str:
        return self.plural.replace("_", " ")


@dataclass(frozen=True)
class Context:
    """The words around a value where it was found. The model must have room for both, with the value between."""

    before: str = ""
    after: str = ""


class Value(ABC):
    """What a tool takes or gives. Subclasses are frozen dataclasses."""

    type: ArtifactType

    @property
    @abstractmethod
    def digest(self) -> str:
        """The one line that the model sees."""

    @property
    def label(self) -> str:
        """What a person would call it."""
        return self.digest

    @property
    def identity(self) -> Hashable | None:
        """Values of one type with the same identity are one artifact. With none, each is an artifact of its own."""
        return None

    @property
    def size(self) -> int:
        return 1

    @property
    def views(self) -> Mapping[str, str]:
        """Other ways to show it, which a condition can name in backticks."""
        return {}

    @property
    def context(self) -> Context:
        """What a condition that names `context` or `outcome` may also read."""
        return Context()


V_co = TypeVar("V_co", bound=Value, covariant=True)


@dataclass(frozen=True)
class Artifact(Generic[V_co]):
    """A value that a run has kept, numbered among those of its type."""

    number: int
    value: V_co

    @property
    def id(self) -> str:
        """Its name in requests, such as `f3`. It follows the order of creation, so a repeated run asks the same."""
        return f"{self.value.type.prefix}{self.number}"


AnyArtifact = Artifact[Any]
